//! What the commands have to say of the PlatformPolicies in their input.

use std::collections::BTreeSet;

use skiperator_actors::Id;

use super::{
    input::{Input, Severity},
    simulation::Simulation,
};
use crate::{
    cluster::kinds::{APPLICATION, NAMESPACE, ROUTING, SKIPJOB},
    plan::{Reason, findings::Finding},
    platform_policy,
};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Reports the policies that are not valid. Call it once the input is loaded.
pub fn report_flaws(input: &mut Input, simulation: &Simulation) {
    for id in input.policies() {
        if let Some(flaw) = simulation.store().record(&id).and_then(|policy| platform_policy::flaw(&policy)) {
            input.report(&id, Severity::Error, &flaw);
        }
    }
}

/// The resources in the namespaces that the input's policies select, in order.
pub fn selected(input: &Input, simulation: &Simulation) -> BTreeSet<Id> {
    let store = simulation.store();
    let policies = input.policies().into_iter().filter_map(|id| store.record(&id));
    let selectors: Vec<_> = policies.map(|policy| platform_policy::selector(&policy)).collect();
    let is_selected = |id: &Id| {
        let namespace = store.resource(&NAMESPACE.id("", id.namespace()));
        namespace.is_some_and(|namespace| selectors.iter().any(|it| it.matches(|key| namespace.label(key))))
    };
    let resources = [&APPLICATION, &SKIPJOB, &ROUTING].into_iter().flat_map(|kind| store.resources(kind));
    resources.map(|resource| resource.id.clone()).filter(is_selected).collect()
}

/// Without a cluster, a namespace that is not in the input is made up without labels. A policy that selects by label
/// would then pass everything in it without a word.
pub fn report_unknown_namespaces(input: &mut Input, simulation: &Simulation) {
    let homes: BTreeSet<Id> = input.resources().iter().map(|id| NAMESPACE.id("", id.tenant())).collect();
    let made_up = homes.iter().filter(|home| !input.objects.contains_key(home));
    let made_up: Vec<_> = made_up.filter_map(|home| simulation.store().resource(home)).collect();
    for policy in input.policies().iter().filter_map(|id| simulation.store().record(id)) {
        let whole = platform_policy::selector(&policy);
        let mut by_name = whole.clone();
        by_name.0.retain(|requirement| requirement.key == NAME_LABEL);
        for namespace in &made_up {
            if by_name.matches(|key| namespace.label(key)) && !whole.matches(|key| namespace.label(key)) {
                let name = namespace.name();
                let message =
                    format!("is not applied in {name}, whose labels are not known; add its Namespace to the input");
                let finding =
                    Finding { reason: Reason::NamespaceUnknown, field: "spec.namespaceSelector".into(), message };
                input.report(&policy.id, Severity::Warning, &finding);
            }
        }
    }
}
