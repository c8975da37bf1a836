//! From findings and outcomes to status and events. Nothing is reported twice, and a timestamp moves only with a change.

mod access_rules;
pub mod causes;
pub mod health;
mod outcomes;
mod progress;
mod restart;
mod routing;
mod url;
mod warnings;

use std::collections::BTreeMap;

use jiff::Timestamp;
use skiperator_actors::{ChildOutcome, Event, Pass, Report, Resource};
use skiperator_crds::{Condition, Status, StatusEntry, Truth};

use self::causes::Cause;
use crate::{
    cluster::release,
    compat::status_schema::{self, StatusSchema},
    plan::{
        Reason, SyncState,
        findings::{Disposition, Findings},
    },
};
pub use access_rules::BadRules;
pub use restart::RESTART_PENDING;

/// Bytes of one message. With the limits on children and warnings, this bounds a status.
const MAX_MESSAGE: usize = 1024;
const MAX_WARNINGS: usize = 20;

pub fn bounded(mut message: String) -> String {
    if message.len() > MAX_MESSAGE {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE - 3));
        message.push_str("...");
    }
    message
}

fn joined<T: ToString>(items: &[T]) -> String {
    bounded(items.iter().take(MAX_WARNINGS).map(T::to_string).collect::<Vec<_>>().join("; "))
}

/// Puts one status together. It starts with what all kinds share; a kind adds its conditions in their stored order.
pub struct Composer<'a> {
    resource: &'a Resource,
    findings: &'a Findings,
    pass: &'a Pass<'a>,
    schema: StatusSchema,
    pub previous: Status,
    pub status: Status,
    /// Entries for `subresources` that come with their own timestamp.
    pub notes: BTreeMap<String, StatusEntry>,
    /// What keeps a SKIPJob's pod from starting.
    job_obstacle: Option<Cause>,
    report: Report,
}

impl<'a> Composer<'a> {
    pub fn new(resource: &'a Resource, findings: &'a Findings, pass: &'a Pass<'a>, schema: StatusSchema) -> Self {
        let mut previous: Status = pass.previous.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        status_schema::unfold(&mut previous);
        let status = Status { access_policies: "Pending".into(), ..Status::default() };
        let mut composer = Self {
            resource,
            findings,
            pass,
            schema,
            previous,
            status,
            notes: BTreeMap::new(),
            job_obstacle: None,
            report: Report::default(),
        };
        composer.children();
        composer.verdict();
        composer
    }

    fn set_awaited(&mut self, awaited: &str) {
        self.set_summary(SyncState::Progressing, awaited);
        self.set_ready(Truth::Unknown, Reason::LookupPending, awaited);
    }

    /// A plan that waits has judged nothing, so all else stays as it was last reported. Later plans read some of it.
    fn only_tell_of_waiting(mut self, awaited: &str) -> Report {
        self.status = self.previous.clone();
        if self.status.access_policies.is_empty() {
            self.status.access_policies = "Pending".into();
        }
        self.report = Report::default();
        self.notes.clear();
        self.set_awaited(awaited);
        self.add_health();
        self.stamp();
        self.schema.trim(&mut self.status);
        if self.status != self.previous {
            self.report.status = Some(self.schema.fold(self.status));
        }
        self.report
    }

    fn fail(&mut self, reason: Reason, message: &str) {
        self.set_summary(SyncState::Error, message);
        self.set_ready(Truth::False, reason, message);
        if self.previous.summary.message != message {
            self.tell(reason.warning_event(message));
        }
    }

    /// Whether nothing has gone wrong so far.
    pub fn is_healthy(&self) -> bool {
        SyncState::Synced.is_state_of(&self.status.summary)
    }

    fn set_summary(&mut self, state: SyncState, message: &str) {
        self.status.summary = state.entry(bounded(message.into()));
    }

    pub fn set_ready(&mut self, status: Truth, reason: Reason, message: &str) {
        self.condition("Ready", status, reason, message);
    }

    pub fn condition(&mut self, kind: &str, status: impl Into<Truth>, reason: Reason, message: &str) {
        self.put_condition(kind, status.into(), reason.as_str(), message);
    }

    fn put_condition(&mut self, kind: &str, status: Truth, reason: &str, message: &str) {
        let condition = Condition {
            kind: kind.into(),
            status,
            reason: reason.into(),
            message: bounded(message.into()),
            observed_generation: Some(self.resource.generation),
            last_transition_time: String::new(),
        };
        match self.status.conditions.iter_mut().find(|known| known.kind == kind) {
            Some(known) => *known = condition,
            None => self.status.conditions.push(condition),
        }
    }

    pub fn tell(&mut self, event: Event) {
        self.report.events.push(event);
    }

    pub fn look_again_at(&mut self, time: Option<Timestamp>) {
        self.report.wake_at = self.report.wake_at.into_iter().chain(time).min();
    }

    /// `Ready` keeps the reason that it has under Skiperator 2.18. An obstacle that lasts is a warning too.
    pub fn hold_up_job(&mut self, reason: Reason, obstacle: &Cause) {
        self.set_ready(Truth::Unknown, reason, &obstacle.trouble.to_string());
        self.job_obstacle = Some(obstacle.clone());
    }

    /// Gives everything that has not changed its old timestamp.
    fn stamp(&mut self) {
        let now = self.pass.view.now().strftime("%FT%TZ").to_string();
        let stamp = |entry: &mut StatusEntry, old: Option<&StatusEntry>| {
            let same = old.filter(|old| (&old.status, &old.message) == (&entry.status, &entry.message));
            entry.timestamp = same.map_or(&now, |old| &old.timestamp).clone();
            same.is_some()
        };
        stamp(&mut self.status.summary, Some(&self.previous.summary));
        for (key, entry) in &mut self.status.subresources {
            if !stamp(entry, self.previous.subresources.get(key)) && SyncState::Error.is_state_of(entry) {
                let message = format!("{key}: {}", entry.message);
                self.report.events.push(Reason::ReconcileEndFail.warning_event(message));
            }
        }
        for condition in &mut self.status.conditions {
            let same = self.previous.condition(&condition.kind).filter(|old| old.status == condition.status);
            condition.last_transition_time = same.map_or(&now, |old| &old.last_transition_time).clone();
        }
        self.status.subresources.append(&mut self.notes);
    }

    /// A release's next state has the time in it. A pass by the clock would give up a slow write of it for another, again
    /// and again, while the end of that write wakes the actor anyway.
    fn awaits_release_state(&self) -> bool {
        let state = || release::state_id(self.resource.namespace(), self.resource.name());
        self.pass.outcomes.iter().any(|(id, outcome)| matches!(outcome, ChildOutcome::Waiting(_)) && *id == state())
    }

    pub fn finish(mut self) -> Report {
        let findings = self.findings;
        if let Some(awaited) = findings.awaited.as_ref().filter(|_| findings.disposition == Disposition::Waiting) {
            return self.only_tell_of_waiting(awaited);
        }
        self.fail_if_shadowed();
        self.add_warnings();
        self.add_pending_restart();
        self.add_health();
        self.stamp();
        // After a failed write the retry's backoff decides, or a time that has passed would make a tight loop.
        let has_failed = self.pass.outcomes.iter().any(|(_, outcome)| matches!(outcome, ChildOutcome::Failed(_)));
        if !has_failed && !self.awaits_release_state() {
            self.look_again_at(self.findings.wake_at);
        }

        self.status.trace_id.clone_from(&self.previous.trace_id);
        self.schema.trim(&mut self.status);
        let is_mere_progress = !self.pass.wrote && progress::is_all_that_differs(&self.status, &self.previous);
        if !is_mere_progress {
            self.status.trace_id = Some(self.pass.trace_id.to_owned()).filter(|id| !id.is_empty());
            self.schema.trim(&mut self.status);
        }

        let has_new_warnings = self.status.warnings != self.previous.warnings;
        let is_news = |event: &&Event| if event.warning { has_new_warnings } else { self.pass.wrote };
        self.report.events.extend(self.findings.events.iter().filter(is_news).cloned());
        if self.status != self.previous {
            self.report.minor = is_mere_progress;
            self.report.status = Some(self.schema.fold(self.status));
        }
        self.report
    }
}
