//! The names of a resource's routing objects, and those of them that exist.

use std::sync::Arc;

use skiperator_actors::{ApiKind, Id, Record, View};

use super::Host;
use crate::{
    cluster::{
        kinds::*,
        summaries::routing::{Routes, Server},
    },
    facts::Facts,
    settings::gateway_namespace,
    syntax::names,
};

/// istiod refuses a VirtualService that names a longer Gateway.
const MAX_GATEWAY_NAME: usize = 63;

pub(super) struct Names<'a> {
    view: &'a View<'a>,
    owner: &'a Id,
    /// The resource's name, with a suffix for a Routing.
    pub stem: String,
    pub is_routing: bool,
    /// The hosts of the live VirtualService.
    routed_hosts: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn of(facts: &Facts<'a>) -> Self {
        let owner = &facts.resource.id;
        let is_routing = owner.kind == &ROUTING;
        let stem = if is_routing { format!("{}-routing", facts.name) } else { facts.name.to_owned() };
        let mut names = Self { view: facts.view, owner, stem, is_routing, routed_hosts: Vec::new() };
        if let Some(service) = names.live(&VIRTUAL_SERVICE, &names.virtual_service()) {
            names.routed_hosts = service.summary::<Routes>().hosts;
        }
        names
    }

    pub fn virtual_service(&self) -> String {
        format!("{}-ingress", self.stem)
    }

    /// The name in Skiperator 2.18.
    fn usual_gateway(&self, host: &Host) -> String {
        if self.is_routing {
            self.virtual_service()
        } else {
            format!("{}-ingress-{}", self.stem, names::hash(&host.name))
        }
    }

    /// Istio reads a name with a dot as `name.namespace`. A long one that it has accepted all the same is kept.
    pub fn gateway(&self, host: &Host) -> String {
        let usual = self.usual_gateway(host);
        let is_accepted = || self.routed_hosts.contains(&host.name) && self.live(&GATEWAY, &usual).is_some();
        if !usual.contains('.') && (usual.len() <= MAX_GATEWAY_NAME || is_accepted()) {
            return usual;
        }
        names::dns_label(&usual)
    }

    pub fn listener_set(&self, host: &Host) -> String {
        format!("{}-listener-{}", self.stem, names::hash(&host.name))
    }

    /// The host's Gateway or ListenerSet.
    pub fn server(&self, kind: &'static ApiKind, host: &Host) -> Id {
        let name = if kind == &GATEWAY { self.gateway(host) } else { self.listener_set(host) };
        kind.id(self.owner.namespace(), &name)
    }

    pub fn certificate(&self, host: &Host) -> String {
        let name = format!("{}-{}", self.owner.namespace(), self.usual_gateway(host));
        // Shortening can leave a dot before the hyphen, which no name may have.
        if self.is_routing { names::short(&name).replace(".-", "--") } else { name }
    }

    pub fn handover_filter(&self) -> Id {
        let name = format!("{}.{}.handover", self.owner.namespace(), self.stem);
        ENVOY_FILTER.id(gateway_namespace(), &if self.is_routing { format!("{name}-routing") } else { name })
    }

    fn live(&self, kind: &'static ApiKind, name: &str) -> Option<Arc<Record>> {
        self.view.child(self.owner, &kind.id(self.owner.namespace(), name))
    }

    /// The resource's own Gateway or ListenerSet for the host. A Routing's Gateway has one name for any host, and
    /// may have been adopted from a namesake that had another.
    pub fn live_server(&self, kind: &'static ApiKind, host: &Host) -> Option<LiveServer> {
        let record = self.view.child(self.owner, &self.server(kind, host))?;
        let server: Server = record.summary();
        (server.host == host.name || server.retired.is_some()).then_some(LiveServer { record, server })
    }
}

pub(super) struct LiveServer {
    pub record: Arc<Record>,
    pub server: Server,
}
