//! What every namespace gets: a default-deny policy, a Sidecar that limits egress, and the pull Secret.

mod isolation;
mod pull_secret;

use skiperator_actors::{ApiKind, ChildOutcome, Pass, Report, Resource};

use super::{KindPlanner, planner::children};
use crate::{
    cluster::{exclusions, kinds::*},
    compat::status_schema::StatusSchema,
    facts::Facts,
    plan::{
        PlanBuilder, Reason,
        findings::{Disposition, Findings},
    },
};

pub struct Namespace;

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
        let namespace = plan.facts.resource;
        if !plan.facts.settings.selects(namespace) || !exclusions::is_managed(plan.facts.view, Some(namespace)) {
            report_leftovers(plan.facts, &mut plan.findings);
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

/// Nothing is deleted for a namespace that leaves, since that would open it.
fn report_leftovers(facts: &Facts, findings: &mut Findings) {
    let children = facts.children();
    let left = children.iter().filter(|child| child.is_prunable());
    let names: Vec<_> = left.map(|child| format!("{} {}", child.id.kind.kind, child.id.name())).collect();
    if !names.is_empty() {
        let (names, namespace) = (names.join(", "), facts.name);
        let message =
            format!("is no longer managed, but still has the {names}; `skiperator cleanup {namespace}` removes that");
        findings.warn(Reason::Leftovers, "metadata.name", message);
    }
}
