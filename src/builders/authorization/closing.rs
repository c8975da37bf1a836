//! While a guard cannot be written, a policy that is too plain to be refused stands in for it.

use skiperator_crds::ApplicationSpec;

use super::from_gateways;
use crate::{
    builders::{exposure, last_pass},
    cluster::kinds::GUARDS,
    facts::{Facts, failures::Guards},
    objects::{
        Object,
        istio_security::{Action, AuthorizationPolicySpec, Selector},
        metadata_at,
    },
    plan::{
        Planned, Reason,
        findings::{Finding, Findings},
    },
};

/// `guards` are the policies that the spec asks for.
pub(super) fn close_if_unguarded(
    facts: &Facts,
    findings: &mut Findings,
    spec: &ApplicationSpec,
    guards: &[Planned],
) -> Option<Object<AuthorizationPolicySpec>> {
    // Only the labels of these can be out of date, so a failed write leaves nothing open.
    let is_intact = |guard: &&Planned| {
        let live = facts.child(guard.id()).filter(|_| GUARDS.contains(&guard.id().kind));
        live.is_some_and(|live| guard.spec_digest() == Some(live.summary()))
    };
    findings.harmless_failures.extend(guards.iter().filter(is_intact).map(|guard| guard.id().clone()));

    let (reason, state) = match last_pass::failures(facts, facts.resource).guards {
        Guards::Written => return None,
        Guards::Unwritten => (Reason::ClosedToGateways, "it refuses the gateways"),
        Guards::Unclosable => (Reason::RoutesWithdrawn, "no route leads to it"),
    };
    if !exposure::has_sidecar(facts, spec) {
        return None;
    }
    findings.warn(reason, "spec", format!("one of its policies cannot be written, so {state} until that is cured"));
    let spec = AuthorizationPolicySpec {
        selector: Selector::of_app(facts.name),
        action: Action::Deny,
        rules: vec![from_gateways(Vec::new())],
    };
    Some(Object::new(metadata_at(&last_pass::closing_policy(&facts.resource.id)), spec))
}

pub fn tells_of_closing(warning: &Finding) -> bool {
    [Reason::ClosedToGateways, Reason::RoutesWithdrawn].contains(&warning.reason)
}
