//! OIDC issuers. Istio's control plane fetches their keys, from wherever a spec points it.

use skiperator_crds::OidcIssuer;

use super::{
    Policies,
    demands::{Demand, Wish, demand},
    live::Live,
};
use crate::{
    facts::Facts,
    plan::findings::Findings,
    syntax::names::{self, MADE_UP_DOMAIN, given},
};

pub(super) fn demands(issuers: &[OidcIssuer]) -> Vec<Demand<'_>> {
    issuers.iter().enumerate().flat_map(|(index, issuer)| demands_of_one(index, issuer)).collect()
}

fn demands_of_one(index: usize, entry: &OidcIssuer) -> [Demand<'_>; 2] {
    let (field, url) = given(&entry.jwks_uri).map_or(("issuer", entry.issuer.as_str()), |url| ("jwksUri", url));
    [
        demand(format!("spec.oidc[{index}].issuer"), Wish::Issuer(&entry.issuer)),
        demand(format!("spec.oidc[{index}].{field}"), Wish::KeySource(url)),
    ]
}

/// The hostname of a URL, in lower case. Unset for an address, and for anything that two parsers could read differently.
pub(super) fn host_of(url: &str) -> Option<String> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    (names::is_hostname(host) && port.bytes().all(|byte| byte.is_ascii_digit())).then(|| host.to_ascii_lowercase())
}

impl Policies {
    /// A refused spec still has its guards written. So an issuer that is refused gives way to one that does not exist:
    /// nothing is fetched from it, and its paths stay closed. False while it is not known which are refused.
    pub fn replace_refused_issuers(&self, facts: &Facts, findings: &mut Findings, issuers: &mut [OidcIssuer]) -> bool {
        for (index, entry) in issuers.iter_mut().enumerate() {
            let mut is_refused = false;
            for Demand { wish, .. } in demands_of_one(index, entry).iter().filter(|it| self.refuse(&it.wish)) {
                let Ok(runs_already) = Live::of(facts).has(findings, wish) else { return false };
                is_refused |= !runs_already;
            }
            if is_refused {
                entry.issuer = format!("https://refused-{index}{MADE_UP_DOMAIN}");
                entry.jwks_uri = Some(format!("{}/keys", entry.issuer));
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::host_of;

    #[test]
    fn only_a_plain_hostname_is_read_from_a_url() {
        for url in ["https://Login.example", "https://login.example:8443/a@b", "http://login.example?a=/b"] {
            assert_eq!(host_of(url).as_deref(), Some("login.example"), "{url}");
        }
        let unclear = [
            "login.example",
            "https://login.example@other.example",
            "https://login.example:1@other.example",
            r"https://login.example\@other.example",
            "https://login.example./",
            "https://192.0.2.1/",
            "https://[2001:db8::1]/",
        ];
        for url in unclear {
            assert_eq!(host_of(url), None, "{url}");
        }
    }
}
