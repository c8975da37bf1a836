//! What a resource's live routes serve, and keeping a host without serving it.

use std::collections::HashSet;

use super::{Host, object_names::Names, wildcard};
use crate::{
    cluster::{kinds::*, summaries::routing::Routes},
    facts::Facts,
    plan::Planned,
    settings::gateway_namespace,
};

#[derive(Default)]
pub struct Served {
    hosts: HashSet<String>,
    /// Prefix and Service.
    backends: HashSet<(String, String)>,
}

impl Served {
    pub fn of(facts: &Facts) -> Self {
        let mut routes = facts.children();
        routes.retain(|child| [&VIRTUAL_SERVICE, &HTTP_ROUTE].contains(&child.id.kind) && !child.terminating);
        let mut served = Self::default();
        for routes in routes.iter().map(|route| route.summary::<Routes>()) {
            served.hosts.extend(routes.hosts);
            served.backends.extend(routes.backends);
        }
        served
    }

    pub fn has_host(&self, host: &Host) -> bool {
        self.hosts.contains(&host.name)
    }

    pub fn has_route(&self, host: &Host, prefix: &str, service: &str) -> bool {
        self.has_host(host) && self.backends.contains(&(prefix.into(), service.into()))
    }
}

/// The host's servers and certificates stay, so that nobody else takes it while it has no routes.
pub fn withhold(facts: &Facts, host: &Host) -> Vec<Planned> {
    let (names, mut held) = (Names::of(facts), Vec::new());
    for (kind, secret_namespace) in [(&GATEWAY, gateway_namespace()), (&LISTENER_SET, facts.namespace)] {
        let Some(live) = names.live_server(kind, host).filter(|live| live.server.retired.is_none()) else { continue };
        held.push(Planned::held(live.record.id.clone()));
        held.extend(wildcard::held_with(facts, &live.record));
        let certificate = facts.child(&CERTIFICATE.id(secret_namespace, &live.server.secret));
        held.extend(certificate.map(|certificate| Planned::held(certificate.id.clone())));
    }
    held
}
