//! Making sure that a one-off job runs once.
//!
//! Its Job is created suspended, noted in the status as `Run[<uid>]`, and only then released. So a missing Job with
//! no such note has never run. With a note, it either expired or was deleted by hand, which asks for another run; the
//! note's timestamp is the earliest time at which it could have expired, and tells the two apart.

use jiff::{SignedDuration, Timestamp};
use skiperator_actors::{Id, Record};
use skiperator_crds::{Status, StatusEntry};

use crate::{cluster::summaries::Job, compat::job, facts::Facts, plan::SyncState};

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
    match view.child(&owner.id, job).filter(|record| !record.controlled_by_other_than(owner)) {
        Some(record) if record.terminating => Step::Leave,
        Some(record) => {
            let job = record.summary::<Job>();
            let unnoted = job.suspended && !job.started && !status.subresources.contains_key(&key(&record));
            if unnoted { Step::Suspend } else { Step::Release }
        }
        None => {
            let departed = view.departed(&owner.id).filter(|(record, _)| !record.controlled_by_other_than(owner));
            let may_run = match (departed, note(&status)) {
                (Some((record, gone)), _) => record.summary::<Job>().ended.is_none() || gone < deadline(&record),
                (None, Some((_, note))) => {
                    note.timestamp.parse().is_ok_and(|deadline: Timestamp| view.now() < deadline)
                }
                (None, None) => !job::shows_a_run(&status),
            };
            if may_run { Step::Suspend } else { Step::Leave }
        }
    }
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
