//! What a resource's live routes serve, and keeping a host without serving it.

use super::{Host, object_names::Names};
use crate::{
    cluster::{kinds::*, summaries::routing::Routes},
    facts::Facts,
    plan::Planned,
    settings::GATEWAYS,
};

pub struct Served(Vec<Routes>);

impl Served {
    pub fn of(facts: &Facts) -> Self {
        let mut routes = facts.children();
        routes.retain(|child| [&VIRTUAL_SERVICE, &HTTP_ROUTE].contains(&child.id.kind) && !child.terminating);
        Self(routes.iter().map(|route| route.summary()).collect())
    }

    pub fn has_host(&self, host: &Host) -> bool {
        self.0.iter().any(|routes| routes.hosts.contains(&host.name))
    }

    pub fn has_route(&self, host: &Host, prefix: &str, service: &str) -> bool {
        let mut backends = self.0.iter().flat_map(|routes| &routes.backends);
        self.has_host(host) && backends.any(|backend| backend.0 == prefix && backend.1 == service)
    }
}

/// The host's servers and certificates stay, so that nobody else takes it while it has no routes.
pub fn withhold(facts: &Facts, host: &Host) -> Vec<Planned> {
    let (names, mut held) = (Names::of(facts), Vec::new());
    for (kind, secret_namespace) in [(&GATEWAY, GATEWAYS), (&LISTENER_SET, facts.namespace)] {
        let Some(live) = names.live_server(kind, host).filter(|live| live.server.retired.is_none()) else { continue };
        held.push(Planned::held(live.record.id.clone()));
        let certificate = facts.child(&CERTIFICATE.id(secret_namespace, &live.server.secret));
        held.extend(certificate.map(|certificate| Planned::held(certificate.id.clone())));
    }
    held
}
