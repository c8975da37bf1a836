//! Strict access: the mesh enforces a workload's rules too, and for that workload alone.
//!
//! A NetworkPolicy is judged when a connection opens, so a removed caller keeps the connections that it has. The
//! sidecar judges each request. And a ServiceEntry serves its whole namespace, unless a Sidecar hides it.

use serde_json::{Value, json};

use super::{Endpoint, principals};
use crate::{
    cluster::{
        kinds::{AUTHORIZATION_POLICY, SERVICE_ENTRY, SIDECAR},
        mesh::Mesh,
    },
    plan::{PlanBuilder, Reason},
    settings::GATEWAYS,
};

/// On a namespace.
const STRICT_ACCESS: &str = "skiperator.kartverket.no/strict-access";
/// The Services of the cluster, and the hosts that the platform registers for all.
const ALWAYS_KNOWN: [&str; 2] = ["*/*.svc.cluster.local", "istio-system/*"];

/// Ends the names of a workload's AuthorizationPolicy and Sidecar.
pub const STRICT_SUFFIX: &str = "-strict-access";

/// Call it once the workload's ServiceEntries are planned.
pub(super) fn build(draft: &mut PlanBuilder, endpoint: &Endpoint) {
    let is_labelled = draft.facts.namespace_object().is_some_and(|home| home.label(STRICT_ACCESS) == Some("true"));
    if !(is_labelled || (draft.facts.settings.strict_access && draft.facts.is_namespace_managed())) {
        return;
    }
    if endpoint.mesh == Mesh::Outside {
        let message = "strict access is on, but has no effect on pods outside the mesh";
        return draft.findings.warn(Reason::PolicyNotEnforced, "spec.accessPolicy", message);
    }
    let (name, labels) = (format!("{}{STRICT_SUFFIX}", endpoint.app), json!({"app": endpoint.app}));
    // A DENY, because an ALLOW would add up with those for tokens. What a gateway may ask for is up to them.
    let strangers = json!({"notNamespaces": [GATEWAYS], "notPrincipals": principals(draft, endpoint.policy)});
    let spec =
        json!({"selector": {"matchLabels": labels}, "action": "DENY", "rules": [{"from": [{"source": strangers}]}]});
    let policy = draft.add_spec(&AUTHORIZATION_POLICY, &name, spec).id.clone();
    draft.findings.harmless_failures.push(policy);

    if endpoint.mesh == Mesh::Sidecar {
        let entries = draft.planned().iter().filter(|child| child.id.kind == &SERVICE_ENTRY);
        let own = entries.filter_map(|entry| Some(format!("./{}", entry.body.as_ref()?["spec"]["hosts"][0].as_str()?)));
        let hosts: Value = ALWAYS_KNOWN.map(String::from).into_iter().chain(own).collect();
        // It replaces the namespace's Sidecar, and so repeats that only registered hosts can be reached.
        let spec =
            json!({"workloadSelector": {"labels": labels}, "egress": [{"hosts": hosts}], "outboundTrafficPolicy": {}});
        draft.add_spec(&SIDECAR, &name, spec);
    }
}
