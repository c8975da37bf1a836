//! An Application's status.

use skiperator_actors::{ChildOutcome, Pass, Report, Resource};
use skiperator_crds::{ReleasePhase, ReleaseStatus, Rollout, RolloutPhase};

use super::rollout::{is_looping, rollout};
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
    status::{BadRules, Composer, bounded, causes::Inquiry, health},
};

pub(super) fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
    let mut composer = Composer::new(resource, findings, pass, schema);
    composer.access_rules(BadRules::FailReadyAndSummary);
    composer.routing();

    let was_stateful = composer.previous.application_kind.as_deref() == Some(STATEFUL_SET.kind);
    let last_kind = if was_stateful { &STATEFUL_SET } else { &DEPLOYMENT };
    let last = || WorkloadRef { id: last_kind.id(resource.namespace(), resource.name()), held_back: 0 };
    let workload = findings.workload.clone().unwrap_or_else(last);
    let outcome = pass.outcomes.iter().find(|(id, _)| *id == workload.id).map(|(_, outcome)| outcome);
    let obstacle = match outcome {
        Some(ChildOutcome::Failed(error)) => {
            Some(Trouble(Reason::ProcessorFailure.as_str().into(), format!("{} {error}", workload.id.kind.kind)))
        }
        None | Some(ChildOutcome::Held) => {
            findings.errors.first().map(|error| Trouble(error.reason.as_str().into(), error.to_string()))
        }
        _ => None,
    };
    let written = matches!(outcome, Some(ChildOutcome::Synced)).then(|| workload.id.kind.kind.to_owned());
    composer.status.application_kind = composer.previous.application_kind.clone().or(written);
    let awaited = findings.awaited.as_ref().filter(|_| obstacle.is_none());
    // An obstacle has an event of its own.
    let is_unobstructed = obstacle.is_none();
    let previous = composer.previous.rollout.clone();
    let mut inquiry = Inquiry::new(resource, pass.view);
    let mut rollout = rollout(&mut inquiry, &workload, previous.as_ref(), obstacle);
    composer.look_again_at(inquiry.wake_at);
    // A workload that has yet to be written is complete with the spec before this one.
    let is_unwritten = matches!(outcome, Some(ChildOutcome::Waiting(_)));
    let was_complete = previous
        .as_ref()
        .is_some_and(|it| it.phase == RolloutPhase::Complete && it.observed_generation == resource.generation);
    if is_unwritten && !was_complete && rollout.phase == RolloutPhase::Complete {
        rollout.phase = RolloutPhase::Progressing;
    }
    let release = if findings.is_halted() { &composer.previous.release } else { &findings.release };
    composer.status.release = release.clone();
    if let Some(release) = findings.release.as_ref().filter(|_| !findings.is_halted()) {
        follow_release(&mut rollout, release, is_unobstructed);
    }
    // The pods that run are those of an earlier spec, however well they do.
    if let Some(awaited) = awaited {
        rollout.phase = RolloutPhase::Progressing;
        rollout.reason = Some(Reason::LookupPending.as_str().into());
        rollout.message = Some(bounded(awaited.clone()));
    }
    if is_unobstructed && is_new_failure(&rollout, previous.as_ref()) {
        composer.tell(Reason::RolloutFailed.warning_event(health::cause_of(&rollout).unwrap_or_default()));
    }
    // The plan goes by the stored status in keeping the pods watched.
    let [was_looping, is_looping] = [previous.as_ref(), Some(&rollout)].map(|it| is_looping(it, resource.generation));
    composer.status.rollout = Some(rollout);
    Report { wake_when_stored: was_looping && !is_looping, ..composer.finish() }
}

/// Tools wait for the rollout of the spec, and the workload may still have another revision.
fn follow_release(rollout: &mut Rollout, release: &ReleaseStatus, is_unobstructed: bool) {
    let (phase, reason) = match release.phase {
        ReleasePhase::Rejected => (RolloutPhase::Failed, Reason::RevisionRejected),
        ReleasePhase::Complete => return,
        _ if !is_unobstructed => return,
        ReleasePhase::RollingOut | ReleasePhase::CleaningUp if rollout.reason.is_some() => return,
        _ => (RolloutPhase::Progressing, Reason::Releasing),
    };
    (rollout.phase, rollout.reason, rollout.message) =
        (phase, Some(reason.as_str().into()), Some(release.message.clone()));
}

fn is_new_failure(rollout: &Rollout, previous: Option<&Rollout>) -> bool {
    let is_same = |it: &Rollout| {
        (it.phase, it.observed_generation, &it.reason) == (rollout.phase, rollout.observed_generation, &rollout.reason)
    };
    rollout.phase == RolloutPhase::Failed && !previous.is_some_and(is_same)
}
