//! What every namespace gets: a default-deny policy, a Sidecar that limits egress, and the pull Secret.

mod isolation;
pub mod leftovers;
mod pull_secret;

use skiperator_actors::{ApiKind, ChildOutcome, Pass, Report, Resource, View};

use super::{KindPlanner, planner::children};
use crate::{
    cluster::{exclusions, kinds::*},
    compat::status_schema::StatusSchema,
    facts::Facts,
    plan::{
        PlanBuilder, Reason,
        findings::{Disposition, Findings},
    },
    settings::Settings,
};

pub struct Namespace;

/// Whether it is to have the children below.
pub fn is_managed(settings: &Settings, view: &View, namespace: &Resource) -> bool {
    settings.selects(namespace) && exclusions::is_managed(view, Some(namespace))
}

children! {
    reads [ANY_SECRET, EXCLUSIONS];
    fn build_children(facts: &Facts, findings: &mut Findings) {
        [NETWORK_POLICY] => isolation::default_deny(facts.name, facts.mesh, facts.settings),
        [SIDECAR] => isolation::sidecar(facts.name),
        [SECRET] => pull_secret::pull_secret(facts, findings),
    }
}

impl KindPlanner for Namespace {
    const API: &'static ApiKind = &NAMESPACE;
    const USES: &'static [&'static ApiKind] = USES;

    fn plan(plan: &mut PlanBuilder) {
        if !is_managed(plan.facts.settings, plan.facts.view, plan.facts.resource) {
            leftovers::report(plan.facts, &mut plan.findings);
            plan.findings.disposition = Disposition::Skipped;
            return;
        }
        let children = build_children(plan.facts, &mut plan.findings);
        plan.add(children);
    }

    /// A namespace's status is Kubernetes's own, so all is told in events.
    fn report(_: &Resource, findings: &Findings, pass: &Pass, _: StatusSchema) -> Report {
        let failures = pass.outcomes.iter().filter_map(|(id, outcome)| match outcome {
            ChildOutcome::Failed(error) => Some((Reason::ReconcileEndFail, format!("{id} {error}"))),
            _ => None,
        });
        let found =
            findings.warnings.iter().map(|warning| (warning.reason, format!("The namespace {}", warning.message)));
        let events = failures.chain(found).map(|(reason, message)| reason.warning_event(message));
        Report { events: events.collect(), ..Report::default() }
    }
}
