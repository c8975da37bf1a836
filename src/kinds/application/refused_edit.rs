//! What a refused edit of an Application still takes away.

use skiperator_crds::{ApplicationSpec, IntOrString};

use super::network;
use crate::{
    builders::{
        authorization,
        exposure::{self, Route},
        ingress, limits,
        ports::ingress_port,
    },
    cluster::{
        kinds::*,
        mesh::METRICS_PORT,
        summaries::{ServicePort, routing::Server},
    },
    plan::{PlanBuilder, Revocation},
    settings::GatewaySide,
};

pub(super) fn revoke(draft: &mut PlanBuilder, spec: &ApplicationSpec) {
    let Some(mut revocation) = Revocation::begin(draft) else { return };
    let is_closed =
        exposure::obstacle(draft.facts, &mut draft.findings, draft.facts.resource, spec, spec.port, Route::Served)
            .is_some();
    let (port, is_exposed) =
        (running_port(draft).unwrap_or(ingress_port(spec)), !is_closed && !spec.ingresses.is_empty());
    let (facts, gateways) = (draft.facts, if is_exposed { &GatewaySide::BOTH[..] } else { &[] });
    revocation.narrow_network(draft, |findings| network(facts, findings, spec, port, gateways));

    let mut wanted = draft.scratch();
    let policies = authorization::policies(facts, &mut wanted.findings, spec);
    wanted.add(policies);
    draft.findings.lookups.append(&mut wanted.findings.lookups);
    // A Secret that cannot be read is no reason to close what its earlier contents protect.
    let is_protected = authorization::is_protected(facts);
    if !wanted.findings.is_halted() || !(is_protected || !wanted.findings.disposition.is_reported()) {
        revocation.update_guards(draft, &wanted);
    }
    draft.findings.warnings.extend(wanted.findings.warnings.into_iter().filter(authorization::tells_of_closing));

    // A host that cannot be read may be a typing error in one that is served.
    let mut parsed = draft.scratch();
    let hosts = ingress::ingresses(
        &mut parsed.findings,
        &facts.settings.internal_domains,
        spec.ingresses.get(..limits::HOSTS).unwrap_or(&spec.ingresses),
    );
    let is_complete = !parsed.findings.is_halted() && spec.ingresses.len() <= limits::HOSTS;
    for child in draft.facts.children() {
        let is_removed = || is_complete && hosts.iter().all(|host| host.name != child.summary::<Server>().host);
        let is_route = [&VIRTUAL_SERVICE, &HTTP_ROUTE].contains(&child.id.kind);
        if (is_route && is_closed) || ([&GATEWAY, &LISTENER_SET].contains(&child.id.kind) && is_removed()) {
            revocation.deleted.push(child.id.clone());
        }
    }
    draft.revocation = revocation;
}

/// The port that the pods take traffic on. It is the Service's last, before that for metrics.
fn running_port(draft: &PlanBuilder) -> Option<i64> {
    let ports: Vec<ServicePort> = draft.facts.live(&SERVICE, draft.facts.name)?.summary();
    match ports.into_iter().rfind(|(port, ..)| *port != METRICS_PORT.1)? {
        (_, IntOrString::Int(port), _) => Some(port),
        _ => None,
    }
}
