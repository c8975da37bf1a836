//! The namespaces that the operator leaves alone.

use skiperator_actors::{Resource, View};

use super::kinds::EXCLUSIONS;
use crate::settings::{GATEWAYS, SYSTEM};

/// Left alone while there is no `namespace-exclusions`: denying their traffic would take the cluster down.
pub const SYSTEM_NAMESPACES: [&str; 8] =
    ["cert-manager", "default", GATEWAYS, "istio-system", "kube-node-lease", "kube-public", "kube-system", SYSTEM];

/// Whether the operator keeps this namespace's objects.
pub fn is_managed(view: &View, namespace: Option<&Resource>) -> bool {
    let Some(namespace) = namespace.filter(|namespace| !namespace.ignored) else { return false };
    match view.record(&EXCLUSIONS.id(SYSTEM, "namespace-exclusions")) {
        Some(exclusions) => !exclusions.summary::<Vec<String>>().iter().any(|name| name == namespace.name()),
        None => !SYSTEM_NAMESPACES.contains(&namespace.name()) && view.unavailable(&EXCLUSIONS).is_none(),
    }
}
