//! Making sure that a one-off job runs once.
//!
//! Its Job is created suspended, noted in the status as `Run[<uid>]`, and only then released. So a missing Job with
//! no such note has never run. With a note, it either expired or was deleted by hand, which asks for another run; the
//! note's timestamp is the earliest time at which it could have expired, and tells the two apart.
//! A backup keeps no status, so a restored job goes by its [`LastRun`].

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use skiperator_actors::{Id, Record};
use skiperator_crds::{Status, StatusEntry};

use super::ending::{Ending, LastRun};
use crate::{
    cluster::{kinds::JOB, summaries::Job},
    compat::job,
    facts::Facts,
    plan::SyncState,
};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Create the Job, or keep it, suspended.
    Suspend,
    Release,
    /// It has run, or is on its way out.
    Leave,
}

pub(super) fn next_step(facts: &Facts, job: &Id) -> Step {
    let (view, owner) = (facts.view, facts.resource);
    let status = owner.status::<Status>().unwrap_or_default();
    match live(facts, job) {
        Some(record) if record.terminating => Step::Leave,
        Some(record) => {
            let job = record.summary::<Job>();
            let unnoted = job.suspended && !job.started && !status.subresources.contains_key(&key(&record));
            if unnoted { Step::Suspend } else { Step::Release }
        }
        None => {
            let last_run = LastRun::of(owner);
            let may_run = match (departed(facts), note(&status)) {
                (Some((record, gone)), _) => record.summary::<Job>().ended.is_none() || gone < deadline(&record),
                // Its status can be restored too, and the note would then make the Job look deleted by hand.
                (None, _) if last_run.as_ref().is_some_and(|run| run.is_restored(owner)) => false,
                (None, Some((_, note))) => {
                    note.timestamp.parse().is_ok_and(|deadline: Timestamp| view.now() < deadline)
                }
                (None, None) => last_run.is_none() && !job::shows_a_run(&status),
            };
            if may_run { Step::Suspend } else { Step::Leave }
        }
    }
}

fn live(facts: &Facts, job: &Id) -> Option<Arc<Record>> {
    facts.child(job).filter(|record| !record.controlled_by_other_than(facts.resource))
}

fn departed(facts: &Facts) -> Option<(Arc<Record>, Timestamp)> {
    facts.view.departed(&facts.resource.id).filter(|(record, _)| !record.controlled_by_other_than(facts.resource))
}

pub(super) fn has_failed(facts: &Facts, job: &Id) -> bool {
    live(facts, job).is_some_and(|record| record.summary::<Job>().failure.is_some())
}

/// What the annotation should say. Unset while a run is under way or due.
pub(super) fn last_run(facts: &Facts) -> Option<LastRun> {
    let (owner, job) = (facts.resource, JOB.id(facts.namespace, facts.name));
    // A Job that cannot be seen is not known to be gone.
    if facts.view.unavailable(&JOB).is_some() {
        return LastRun::of(owner);
    }
    let of_record = |record: &Record| Some(LastRun::new(owner, Ending::of(&record.summary())?));
    if let Some(record) = live(facts, &job) {
        return of_record(&record);
    }
    if next_step(facts, &job) != Step::Leave {
        return None;
    }
    let by_status = || {
        let ending = owner.status().and_then(|status| Ending::in_status(&status));
        LastRun::new(owner, ending.unwrap_or(Ending::Expired))
    };
    let seen = departed(facts).and_then(|(record, _)| of_record(&record));
    Some(seen.or_else(|| LastRun::of(owner)).unwrap_or_else(by_status))
}

/// A Job that is gone before this time was deleted by hand. It allows for clocks that differ a little.
fn deadline(record: &Record) -> Timestamp {
    let job = record.summary::<Job>();
    let ttl = job.ttl.unwrap_or(i32::MAX.into());
    let kept = SignedDuration::from_secs(ttl - (ttl / 10).clamp(2, 60));
    job.ended.unwrap_or(record.created).saturating_add(kept).unwrap_or(Timestamp::MAX)
}

fn key(record: &Record) -> String {
    format!("Run[{}]", record.uid)
}

pub(super) fn note(status: &Status) -> Option<(&String, &StatusEntry)> {
    status.subresources.iter().find(|(key, _)| key.starts_with("Run["))
}

pub(super) fn note_of(record: &Record) -> (String, StatusEntry) {
    let message = "Deleting the Job before this time runs it again".into();
    (key(record), StatusEntry { timestamp: deadline(record).to_string(), ..SyncState::Synced.entry(message) })
}
