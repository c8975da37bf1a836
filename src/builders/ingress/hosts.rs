//! Hostnames as users write them: `host`, or `host+secret`.

use std::collections::HashMap;

use crate::{plan::findings::Findings, settings::GatewaySide, syntax::names};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// In lower case.
    pub name: String,
    /// A TLS Secret to use instead of a certificate of ours.
    pub secret: Option<String>,
    pub side: GatewaySide,
    /// Where the spec names it.
    pub field: String,
}

impl Host {
    pub fn parse(entry: &str, field: String, internal_domains: &[String]) -> Result<Self, String> {
        let (name, secret) = entry.split_once('+').map_or((entry, None), |(name, secret)| (name, Some(secret)));
        let name = name.to_lowercase();
        if !name.is_ascii() {
            return Err(format!("{name:?} has letters outside ASCII; write it in Punycode, with xn--"));
        }
        if !names::is_hostname(&name) {
            return Err(format!("{name:?} is not a valid hostname; leave out any scheme, port, path and wildcard"));
        }
        if name.ends_with(names::MADE_UP_DOMAIN) {
            return Err(format!("{name:?} is in a domain that the operator keeps for itself; use another"));
        }
        if let Some(secret) = secret.filter(|secret| !names::is_object_name(secret)) {
            return Err(format!("{secret:?} is not the name of a Secret; write host+secret"));
        }
        let is_under =
            |domain: &String| name.strip_suffix(&domain.to_lowercase()).is_some_and(|sub| sub.ends_with('.'));
        let side = if internal_domains.iter().any(is_under) { GatewaySide::Internal } else { GatewaySide::External };
        Ok(Self { side, name, secret: secret.map(Into::into), field })
    }

    /// An Application's hosts are held to a stricter form than a Routing's.
    fn is_plain(&self) -> bool {
        let top = self.name.rsplit_once('.').map_or("", |(_, top)| top);
        top.starts_with("xn--") || (top.len() >= 2 && top.bytes().all(|byte| byte.is_ascii_lowercase()))
    }
}

/// An Application's `ingresses`, without repeats. A bad one refuses the resource.
pub fn ingresses(findings: &mut Findings, internal_domains: &[String], entries: &[String]) -> Vec<Host> {
    let (mut hosts, mut by_hash) = (Vec::<Host>::new(), HashMap::new());
    for (index, entry) in entries.iter().enumerate() {
        let field = format!("spec.ingresses[{index}]");
        let host = match Host::parse(entry, field.clone(), internal_domains) {
            Ok(host) if host.is_plain() => host,
            Ok(Host { name, .. }) => {
                findings.refuse(field, format!("{name:?} must end in a top-level domain of letters"));
                continue;
            }
            Err(message) => {
                findings.refuse(field, message);
                continue;
            }
        };
        let position = *by_hash.entry(names::hash(&host.name)).or_insert(hosts.len());
        match hosts.get_mut(position) {
            Some(known) if known.name != host.name => {
                let message = format!("{} would give its objects the names of {}'s; remove one", host.name, known.name);
                findings.refuse(field, message);
            }
            Some(known) if known.secret.is_some() => {
                findings.refuse(field, format!("{} is listed already, with a Secret; remove one", host.name));
            }
            Some(known) => known.secret = host.secret,
            None => hosts.push(host),
        }
    }
    hosts
}
