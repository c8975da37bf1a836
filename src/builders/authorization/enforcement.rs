//! Where the rules about requests have no effect, since no sidecar would look into them.

use skiperator_crds::ApplicationSpec;

use super::allows_all;
use crate::{
    builders::{exposure, identity::token_check::TokenCheck, ports},
    cluster::mesh::{Mesh, NoSidecar},
    facts::Facts,
    plan::{Reason, findings::Findings},
};

const UNGUARDED: &str = "nothing keeps /actuator paths from being served";

/// The exposed ports of the pod on which the sidecar sees no requests. There, a DENY rule about paths would refuse
/// every connection.
pub(super) fn opaque_ports(findings: &mut Findings, spec: &ApplicationSpec, exposed: &[i64]) -> Vec<String> {
    let opaque: Vec<_> = exposed.iter().copied().filter(|port| ports::is_opaque(spec, *port)).collect();
    for &port in &opaque {
        let field = if ports::main_port(spec) == Some(port) { "spec.appProtocol" } else { "spec.additionalPorts" };
        let cause = format!("gateways send requests to the port {port}, which Istio takes for plain TCP");
        if !TokenCheck::all(spec).is_empty() {
            findings.fail(
                Reason::PolicyNotEnforced,
                field,
                format!("{cause}, so tokens cannot be checked; make it HTTP"),
            );
        } else if !allows_all(spec) {
            let message = format!("{cause}, so /actuator paths are served there; make it HTTP, or set allowAll");
            findings.warn(Reason::PolicyNotEnforced, field, message);
        }
    }
    opaque.into_iter().filter_map(|port| ports::behind(spec, port)).map(|port| port.to_string()).collect()
}

/// These policies are attached by selector, and only a sidecar can look into requests for those.
pub(super) fn check(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec, exposed: &[i64]) {
    let mut ports = exposed.iter().copied().chain(ports::main_port(spec));
    let Some(cause) = ports.find_map(|port| exposure::missing_sidecar(facts, spec, port)) else { return };
    for check in TokenCheck::all(spec) {
        findings.fail(Reason::PolicyNotEnforced, check.field, exposure::cure(cause));
    }
    if !exposed.is_empty() && !allows_all(spec) {
        let message = match (cause, facts.mesh) {
            (_, Mesh::Ambient) => {
                "ztunnel cannot see paths, so the rule against /actuator denies all gateway traffic; set allowAll"
                    .into()
            }
            (NoSidecar::Namespace, _) => format!("{UNGUARDED}, since the namespace is outside the mesh"),
            (NoSidecar::TurnedOffBy(key), _) => format!("{UNGUARDED}, since {key} bypasses the sidecar"),
        };
        findings.warn(Reason::PolicyNotEnforced, "spec.authorizationSettings", message);
    }
}
