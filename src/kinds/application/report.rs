//! An Application's status.

use skiperator_actors::{ChildOutcome, Pass, Report, Resource};
use skiperator_crds::RolloutPhase;

use super::rollout::rollout;
use crate::{
    cluster::{
        kinds::{DEPLOYMENT, STATEFUL_SET},
        summaries::Trouble,
    },
    compat::status_schema::StatusSchema,
    plan::{
        Reason,
        findings::{Findings, WorkloadRef},
    },
    status::{BadRules, Composer, bounded},
};

pub(super) fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
    let mut composer = Composer::new(resource, findings, pass, schema);
    composer.access_rules(BadRules::FailReadyAndSummary);
    composer.routing();

    let was_stateful = composer.previous.application_kind.as_deref() == Some(STATEFUL_SET.kind);
    let last_kind = if was_stateful { &STATEFUL_SET } else { &DEPLOYMENT };
    let last = || WorkloadRef { id: last_kind.id(resource.namespace(), resource.name()), held_back: 0 };
    let WorkloadRef { id: workload, held_back } = findings.workload.clone().unwrap_or_else(last);
    let outcome = pass.outcomes.iter().find(|(id, _)| *id == workload).map(|(_, outcome)| outcome);
    let obstacle = match outcome {
        Some(ChildOutcome::Failed(error)) => {
            Some(Trouble(Reason::ProcessorFailure.as_str().into(), format!("{} {error}", workload.kind.kind)))
        }
        None | Some(ChildOutcome::Held) => {
            findings.errors.first().map(|error| Trouble(error.reason.as_str().into(), error.to_string()))
        }
        _ => None,
    };
    let written = matches!(outcome, Some(ChildOutcome::Synced)).then(|| workload.kind.kind.to_owned());
    composer.status.application_kind = composer.previous.application_kind.clone().or(written);
    let awaited = findings.awaited.as_ref().filter(|_| obstacle.is_none());
    let mut rollout = rollout(resource, pass.view, &workload, held_back, obstacle);
    // The pods that run are those of an earlier spec, however well they do.
    if let Some(awaited) = awaited {
        rollout.phase = RolloutPhase::Progressing;
        rollout.reason = Some(Reason::LookupPending.as_str().into());
        rollout.message = Some(bounded(awaited.clone()));
    }
    composer.status.rollout = Some(rollout);
    composer.finish()
}
