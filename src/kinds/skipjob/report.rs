//! A SKIPJob's status, which follows its newest Job.

use skiperator_actors::{Pass, Report, Resource};
use skiperator_crds::{Status, Truth};

use super::{
    blocked,
    ending::{Ending, LastRun},
    runs,
};
use crate::{
    cluster::{
        kinds::{CRON_JOB, JOB},
        summaries::Job,
    },
    compat::status_schema::StatusSchema,
    plan::{Reason, findings::Findings},
    status::{BadRules, Composer, causes::Inquiry},
};

enum State {
    Pending,
    Suspended,
    Running,
    Finished,
    Failed(String),
    /// It ran and expired while nobody watched.
    Expired,
}

impl State {
    fn of(job: &Job) -> Self {
        match Ending::of(job) {
            Some(ending) => Self::ended(ending),
            None if job.suspended => Self::Suspended,
            None => Self::Running,
        }
    }

    fn ended(ending: Ending) -> Self {
        match ending {
            Ending::Finished => Self::Finished,
            Ending::Failed { cause } => Self::Failed(cause),
            Ending::Expired => Self::Expired,
        }
    }

    /// What is remembered of a one-off job whose Job is gone.
    fn remembered(resource: &Resource, status: &Status) -> Self {
        match Ending::in_status(status).or_else(|| Some(LastRun::of(resource)?.ending)) {
            Some(ending) => Self::ended(ending),
            None if status.holds("Running") || runs::note(status).is_some() => Self::Expired,
            None => Self::Pending,
        }
    }
}

pub(super) fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
    let mut composer = Composer::new(resource, findings, pass, schema);
    let own = JOB.id(resource.namespace(), resource.name());
    let is_one_off = pass.outcomes.iter().any(|(id, _)| *id == own);
    let is_scheduled = pass.outcomes.iter().any(|(id, _)| id.kind == &CRON_JOB);
    let jobs = blocked::jobs(resource, pass.view);

    let kept = || runs::note(&composer.previous).map(|(key, note)| (key.clone(), note.clone()));
    let note = jobs.iter().find(|job| job.id == own && !job.indirect).map(|job| runs::note_of(job)).or_else(kept);
    // The Job is released by the pass that finds its note stored.
    let stored = |key: &String| resource.status::<Status>().is_some_and(|status| status.subresources.contains_key(key));
    let awaits_note = !findings.is_halted() && note.as_ref().is_some_and(|(key, _)| !stored(key));
    composer.notes.extend(note);

    let state = match blocked::newest(&jobs) {
        Some(job) => State::of(&job.summary()),
        None if is_one_off || findings.is_halted() => State::remembered(resource, &composer.previous),
        None => State::Pending,
    };
    let (ready, reason, message) = match &state {
        State::Pending => (Truth::Unknown, Reason::JobPending, "Job has not started yet"),
        State::Suspended => (Truth::Unknown, Reason::JobPending, "Job is suspended"),
        State::Running => (Truth::Unknown, Reason::JobRunning, "Job is running"),
        State::Finished => (Truth::True, Reason::JobFinished, "Job has completed"),
        State::Failed(cause) => (Truth::False, Reason::JobFailed, cause.as_str()),
        State::Expired => {
            (Truth::Unknown, Reason::JobExpired, "Job expired before its result was seen, and is not run again")
        }
    };
    let mut inquiry = Inquiry::new(resource, pass.view);
    let obstacle = blocked::cause(&mut inquiry);
    composer.look_again_at(inquiry.wake_at);
    if composer.is_healthy() {
        match obstacle {
            Some(obstacle) => composer.hold_up_job(reason, &obstacle),
            // kstatus would wait for a schedule's first run, and for every later one.
            None if is_scheduled && ready == Truth::Unknown && findings.adds_kstatus_conditions => {
                composer.set_ready(Truth::True, reason, message)
            }
            None => composer.set_ready(ready, reason, message),
        }
    }
    let cause = if let State::Failed(cause) = &state { format!(": {cause}") } else { String::new() };
    composer.condition("Failed", !cause.is_empty(), Reason::JobFailed, &format!("Job failed previous run{cause}"));
    composer.condition(
        "Running",
        matches!(state, State::Running),
        Reason::JobRunning,
        "Job has been created and is now running",
    );
    composer.condition("Finished", matches!(state, State::Finished), Reason::JobFinished, "Job has finished");
    composer.access_rules(BadRules::FailReady);
    Report { wake_when_stored: awaits_note, ..composer.finish() }
}
