//! What every namespace gets: a default-deny policy, a Sidecar that limits egress, and the pull Secret.

mod isolation;
mod pull_secret;

use skiperator_actors::{ApiKind, Outcome, Pass, Report, Resource};

use super::KindPlanner;
use crate::{
    builders::pod::PULL_SECRET,
    cluster::{exclusions, kinds::*},
    compat::status_schema::StatusSchema,
    plan::{
        PlanBuilder, Reason,
        findings::{Disposition, Findings},
    },
};

pub struct Namespace;

impl KindPlanner for Namespace {
    const API: &'static ApiKind = &NAMESPACE;
    const USES: &'static [&'static ApiKind] = &[&NETWORK_POLICY, &SIDECAR, &SECRET, &ANY_SECRET, &EXCLUSIONS];

    fn plan(draft: &mut PlanBuilder) {
        if !exclusions::is_managed(draft.facts.view, Some(draft.facts.resource)) {
            if draft.facts.live(&SECRET, PULL_SECRET).is_some() {
                let message =
                    format!("is excluded, but still has the registry credentials; delete the Secret {PULL_SECRET}");
                draft.findings.warn(Reason::Leftovers, "metadata.name", message);
            }
            draft.findings.disposition = Disposition::Skipped;
            return;
        }
        let facts = draft.facts;
        draft.add(isolation::default_deny(facts.name, facts.mesh, facts.settings));
        draft.add(isolation::sidecar(facts.name));
        let secret = pull_secret::pull_secret(facts, &mut draft.findings);
        draft.add(secret);
    }

    /// A namespace's status is Kubernetes's own, so all is told in events.
    fn report(_: &Resource, findings: &Findings, pass: &Pass, _: StatusSchema) -> Report {
        let failures = pass.outcomes.iter().filter_map(|(id, outcome)| match outcome {
            Outcome::Failed(error) => Some((Reason::ReconcileEndFail, format!("{id} {error}"))),
            _ => None,
        });
        let found =
            findings.warnings.iter().map(|warning| (warning.reason, format!("The namespace {}", warning.message)));
        let events = failures.chain(found).map(|(reason, message)| reason.warning_event(message));
        Report { events: events.collect(), ..Report::default() }
    }
}
