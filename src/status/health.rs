//! A status in one verdict: for the column `Cause`, and for tools that go by kstatus, such as Flux and Helm.

use skiperator_crds::{Rollout, RolloutPhase, Status, Truth};

use super::Composer;
use crate::plan::{Reason, SyncState};

/// kstatus reads these two. Each is there only while it holds.
pub(super) const CONDITIONS: [&str; 2] = [RECONCILING, STALLED];
pub const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";

/// Bytes of `status.cause`, which has to fit a table.
const MAX_CAUSE: usize = 160;

/// Reasons of `Ready` that tell of a failure, although every child is written.
const FAILURES: [Reason; 4] = [Reason::JobFailed, Reason::JobExpired, Reason::InvalidConfig, Reason::MigrationStalled];

enum Health {
    Current,
    /// With what holds it up, if anything does.
    InProgress(Option<String>),
    Failed {
        reason: String,
        message: String,
    },
}

pub fn cause_of(rollout: &Rollout) -> Option<String> {
    Some(format!("{}: {}", rollout.reason.as_ref()?, rollout.message.as_ref()?))
}

/// The reason and the message, if anything but a rollout has failed.
pub fn failure(status: &Status) -> Option<(&str, &str)> {
    let ready = status.condition("Ready")?;
    if SyncState::Error.is_state_of(&status.summary) || FAILURES.iter().any(|reason| ready.reason == *reason) {
        return Some((&ready.reason, &ready.message));
    }
    let blocked = status.warnings.iter().find(|warning| warning.reason == Reason::JobBlocked)?;
    Some((&blocked.reason, &blocked.message))
}

impl Composer<'_> {
    fn health(&self) -> Health {
        let status = &self.status;
        let ready = status.condition("Ready").filter(|ready| ready.status != Truth::True);
        // The rest of the status is then about an earlier spec.
        if let Some(ready) = ready.filter(|ready| ready.reason == Reason::LookupPending) {
            return Health::InProgress(Some(ready.message.clone()));
        }
        if let Some((reason, message)) = failure(status) {
            return Health::Failed { reason: reason.into(), message: message.into() };
        }
        let is_plain_run = |reason: &String| *reason == Reason::JobPending || *reason == Reason::JobRunning;
        let wait = ready.filter(|ready| !is_plain_run(&ready.reason) || self.job_obstacle.is_some());
        let wait = wait.map(|ready| ready.message.clone());
        match &status.rollout {
            Some(rollout) if rollout.phase == RolloutPhase::Failed => Health::Failed {
                reason: Reason::RolloutFailed.as_str().into(),
                message: cause_of(rollout).unwrap_or_default(),
            },
            Some(rollout) if rollout.phase == RolloutPhase::Progressing => {
                Health::InProgress(cause_of(rollout).or(wait))
            }
            _ if ready.is_some() => Health::InProgress(wait),
            _ => Health::Current,
        }
    }

    /// It sums up the rest, and so comes last.
    pub(super) fn add_health(&mut self) {
        self.status.observed_generation = Some(self.resource.generation);
        self.status.conditions.retain(|condition| !CONDITIONS.contains(&condition.kind.as_str()));
        let (kind, reason, cause) = match self.health() {
            Health::Current => return self.status.cause = None,
            Health::InProgress(cause) => (RECONCILING, Reason::Reconciling.as_str().into(), cause),
            Health::Failed { reason, message } => (STALLED, reason, Some(message)),
        };
        self.status.cause = cause.as_deref().map(one_line);
        if self.findings.adds_kstatus_conditions {
            let usual = if self.status.rollout.is_some() { "Pods are being rolled out" } else { "Job has not ended" };
            self.put_condition(kind, Truth::True, &reason, cause.as_deref().unwrap_or(usual));
        }
    }
}

pub fn one_line(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    match line.len() > MAX_CAUSE {
        true => format!("{}...", &line[..line.floor_char_boundary(MAX_CAUSE - 3)]),
        false => line.into(),
    }
}
