//! What a refused edit of an Application still takes away.

use skiperator_crds::{ApplicationSpec, IntOrString};

use super::{check, network};
use crate::{
    builders::{
        authorization,
        exposure::{self, Route},
        limits,
        ports::ingress_port,
    },
    cluster::{
        kinds::*,
        mesh::METRICS_PORT,
        summaries::{ServicePort, routing::Server},
    },
    facts::Facts,
    kinds::revocation,
    plan::{PlanBuilder, findings::Findings},
    settings::GatewaySide,
};

pub(super) fn revoke(plan: &mut PlanBuilder, spec: &ApplicationSpec) {
    if !revocation::is_due(plan) {
        return;
    }
    let is_closed =
        exposure::obstacle(plan.facts, &mut plan.findings, plan.facts.resource, spec, spec.port, Route::Served)
            .is_some();
    let (port, is_exposed) =
        (running_port(plan.facts).unwrap_or(ingress_port(spec)), !is_closed && !spec.ingresses.is_empty());
    let (facts, gateways) = (plan.facts, if is_exposed { &GatewaySide::BOTH[..] } else { &[] });
    revocation::narrow_network(plan, |findings| network(facts, findings, spec, port, gateways));

    let mut wanted = plan.scratch(|findings| authorization::policies(facts, findings, spec));
    plan.findings.lookups.append(&mut wanted.findings.lookups);
    // A Secret that cannot be read is no reason to close what its earlier contents protect.
    let is_protected = authorization::is_protected(facts);
    if !wanted.findings.is_halted() || !(is_protected || !wanted.findings.disposition.is_reported()) {
        revocation::update_guards(plan, &wanted);
    }
    plan.findings.warnings.extend(wanted.findings.warnings.into_iter().filter(authorization::tells_of_closing));

    // A host that cannot be read may be a typing error in one that is served.
    let mut parsing = Findings::default();
    let hosts = check::hosts(&mut parsing, facts.settings, spec);
    let is_complete = !parsing.is_halted() && spec.ingresses.len() <= limits::HOSTS;
    for child in plan.facts.children() {
        let is_removed = || is_complete && hosts.iter().all(|host| host.name != child.summary::<Server>().host);
        let is_route = [&VIRTUAL_SERVICE, &HTTP_ROUTE].contains(&child.id.kind);
        if (is_route && is_closed) || ([&GATEWAY, &LISTENER_SET].contains(&child.id.kind) && is_removed()) {
            plan.revocation.deleted.push(child.id.clone());
        }
    }
}

/// The port that the pods take traffic on. It is the Service's last, before that for metrics.
fn running_port(facts: &Facts) -> Option<i64> {
    let ports: Vec<ServicePort> = facts.live(&SERVICE, facts.name)?.summary();
    match ports.into_iter().rfind(|(port, ..)| *port != METRICS_PORT.1)? {
        (_, IntOrString::Int(port), _) => Some(port),
        _ => None,
    }
}
