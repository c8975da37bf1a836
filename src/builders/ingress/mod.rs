//! Serving hostnames, with Istio's own kinds or with Gateway API, and moving between the two without a gap.

mod certificate;
pub mod conflicts;
mod handover;
mod hosts;
mod legacy;
mod matching;
mod moves;
mod object_names;
mod served;
pub mod sharing;
pub mod standard;

use skiperator_crds::{Retries, RoutingProvider};

use self::object_names::Names;
use crate::{
    compat::injection,
    plan::{PlanBuilder, Reason},
};
pub use certificate::certificate;
pub use hosts::{Host, ingresses};
pub use served::{Served, withhold};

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

/// Refuses Standard routing where no gateway could reach the pods.
pub fn check_mesh(draft: &mut PlanBuilder, provider: RoutingProvider) {
    if provider == RoutingProvider::Standard && !injection::may_be_in_mesh(draft.facts.namespace_object()) {
        let message = format!(
            "Standard routing needs the namespace {} in the mesh; label it istio.io/rev or istio.io/dataplane-mode=ambient",
            draft.facts.namespace
        );
        draft.findings.refuse_as(Reason::NamespaceNotInMesh, "spec.routingProvider", message);
    }
}

pub fn build(draft: &mut PlanBuilder, site: &Site) {
    let names = Names::of(draft);
    let placements: Vec<_> = site.hosts.iter().map(|host| conflicts::place(draft, site, &names, host)).collect();
    certificate::warn_if_shared(draft, site, &names);
    matching::warn_of_changes(draft, site);
    moves::Move { site, names: &names, placements: &placements }.build(draft);
}
