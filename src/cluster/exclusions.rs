//! The namespaces that the operator leaves alone.

use skiperator_actors::{Resource, View};
use wildmatch::WildMatch;

use super::kinds::EXCLUSIONS;
use crate::settings::{gateway_namespace, istio_namespace, system_namespace};

/// Left alone while there is no `namespace-exclusions`: denying their traffic would take the cluster down.
pub fn system_namespaces() -> [&'static str; 8] {
    [
        "cert-manager",
        "default",
        gateway_namespace(),
        istio_namespace(),
        "kube-node-lease",
        "kube-public",
        "kube-system",
        system_namespace(),
    ]
}

/// Whether this namespace has the operator's objects, or would if it were selected. One that has left the selector
/// still has them, and the resources in it are refused, so their plans need not ask about that.
pub fn is_managed(view: &View, namespace: Option<&Resource>) -> bool {
    let Some(namespace) = namespace.filter(|namespace| !namespace.ignored) else { return false };
    match view.record(&EXCLUSIONS.id(system_namespace(), "namespace-exclusions")) {
        Some(exclusions) => {
            !exclusions.summary::<Vec<String>>().iter().any(|pattern| WildMatch::new(pattern).matches(namespace.name()))
        }
        None => !system_namespaces().contains(&namespace.name()) && view.unavailable(&EXCLUSIONS).is_none(),
    }
}
