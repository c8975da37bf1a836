//! Serving hostnames, with Istio's own kinds or with Gateway API, and moving between the two without a gap.

mod certificate;
pub mod conflicts;
mod hosts;
mod legacy;
mod readiness;
pub mod standard;

pub use certificate::certificate;
pub use hosts::{Host, ingresses};
pub use readiness::Progress;
use skiperator_crds::{Retries, RoutingProvider};

use super::{Draft, Mesh, names};
use crate::cluster::{GATEWAYS, kinds::*};

/// Hosts, and where their requests go.
pub struct Site<'a> {
    pub hosts: Vec<Host>,
    pub targets: Vec<Target<'a>>,
    pub provider: RoutingProvider,
    pub redirect: bool,
    /// The listener and certificate belong to a shared hostname.
    pub shared: bool,
    pub retries: Option<&'a Retries>,
}

#[derive(Clone)]
pub struct Target<'a> {
    pub name: &'a str,
    /// Unset for an Application, which takes all paths.
    pub prefix: Option<&'a str>,
    pub service: &'a str,
    pub port: i64,
    pub rewrite: bool,
    /// Where the spec names it.
    pub field: String,
}

/// The names of a resource's routing objects.
struct Names<'a> {
    namespace: &'a str,
    /// The resource's name, with a suffix for a Routing.
    stem: String,
    is_routing: bool,
}

impl<'a> Names<'a> {
    fn of(draft: &Draft<'a>) -> Self {
        let is_routing = draft.resource.id.kind == &ROUTING;
        let stem = if is_routing { format!("{}-routing", draft.name) } else { draft.name.to_owned() };
        Self { namespace: draft.namespace, stem, is_routing }
    }

    fn virtual_service(&self) -> String {
        format!("{}-ingress", self.stem)
    }

    fn gateway(&self, host: &Host) -> String {
        if self.is_routing {
            self.virtual_service()
        } else {
            format!("{}-ingress-{}", self.stem, names::hash(&host.name))
        }
    }

    fn listener_set(&self, host: &Host) -> String {
        format!("{}-listener-{}", self.stem, names::hash(&host.name))
    }

    fn certificate(&self, host: &Host) -> String {
        let name = format!("{}-{}", self.namespace, self.gateway(host));
        if self.is_routing { names::short(&name) } else { name }
    }
}

/// Refuses Standard routing where no gateway could reach the pods.
pub fn check_mesh(draft: &mut Draft, provider: RoutingProvider) {
    if provider == RoutingProvider::Standard && draft.mesh == Mesh::Outside {
        let message = format!(
            "Standard routing needs the namespace {} in the mesh; label it istio.io/rev or istio.io/dataplane-mode=ambient",
            draft.namespace
        );
        draft.refuse_as("NamespaceNotInMesh", "spec.routingProvider", message);
    }
}

pub fn build(draft: &mut Draft, site: &Site) {
    let names = Names::of(draft);
    let (legacy_hosts, standard_hosts) = conflicts::share_out(draft, site, &names);
    if site.provider == RoutingProvider::Legacy {
        let checks = legacy::build(draft, site, &legacy_hosts, &names);
        return keep_standard_until_ready(draft, &checks);
    }
    let mut progress = standard::build(draft, site, &standard_hosts, &names);
    let mut live = legacy_hosts.iter().map(|host| draft.live(&GATEWAY, &names.gateway(host)));
    let legacy_exists = live.any(|gateway| gateway.is_some_and(|gateway| !gateway.terminating))
        || draft.live(&VIRTUAL_SERVICE, &names.virtual_service()).is_some_and(|service| !service.terminating);
    // A host that Gateway API may not serve stays where it is served.
    let stranded = legacy_hosts.iter().any(|host| !standard_hosts.contains(host));
    progress.blocked = stranded.then(|| "a hostname is held by another resource".to_owned()).or(progress.blocked);
    progress.fallback = legacy_exists && progress.unready(draft.view).is_some();
    if progress.fallback {
        legacy::build(draft, site, &legacy_hosts, &names);
    }
    draft.findings.routing = Some(progress);
}

/// On the way back to Legacy, Gateway API objects that serve traffic stay until the certificates are issued.
fn keep_standard_until_ready(draft: &mut Draft, checks: &[skiperator_actors::Id]) {
    let mut old = draft.view.children(&draft.resource.id);
    old.retain(|child| {
        let (kind, is_local) = (child.id.kind, child.id.namespace() != GATEWAYS);
        child.is_prunable() && (kind == &HTTP_ROUTE || kind == &LISTENER_SET || (kind == &CERTIFICATE && is_local))
    });
    let serving = old.iter().any(|child| child.id.kind == &HTTP_ROUTE)
        && old.iter().all(|child| readiness::unready(draft.view, &child.id).is_none());
    if !serving {
        return;
    }
    if let Some(cause) = checks.iter().find_map(|id| readiness::unready(draft.view, id)) {
        old.iter().for_each(|child| draft.hold(child.id.clone()));
        draft.warn("LegacyRoutingNotReady", "spec.routingProvider", format!("Gateway API still serves, since {cause}"));
    }
}
