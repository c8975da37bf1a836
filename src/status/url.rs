//! The address at which a resource is served.

use serde::Deserialize;

use super::Composer;
use crate::syntax::names;

/// The part of an Application's or a Routing's spec that names hosts.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Hosts {
    ingresses: Vec<String>,
    hostname: Option<String>,
}

impl Composer<'_> {
    pub(super) fn add_url(&mut self) {
        // What is served stays as it is when a spec is refused.
        if self.findings.is_halted() {
            return self.status.url.clone_from(&self.previous.url);
        }
        let Hosts { ingresses, hostname } = self.resource.spec().unwrap_or_default();
        let entry = hostname.or(ingresses.into_iter().next()).unwrap_or_default().to_lowercase();
        let host = entry.split_once('+').map_or(entry.as_str(), |(host, _secret)| host);
        self.status.url = names::is_hostname(host).then(|| format!("https://{host}"));
    }
}
