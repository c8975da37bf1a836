//! Patching objects that are no children: a plan may change a part of one, and never creates or deletes it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{
    client::{backoff::backoff, error::ApiError},
    model::{content::hash, id::Id},
    plan::Kind,
    reconcile::{
        slow_writes::{Attempt, SlowWrites},
        writer::Writer,
    },
};

/// The cause of a refusal is often in an object that no watch sees, so it is tried again, but seldom.
const LEAST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The rest wait for another pass, so that many amendments do not keep a slot.
const MAX_PER_PASS: usize = 16;

/// The last time that an amendment was sent.
struct Sent {
    /// A hash of the patch, and of the version that it was for.
    subject: u64,
    count: u32,
    next_at: Instant,
    refusal: Option<ApiError>,
}

/// What an actor remembers of the amendments that its last plan asked for.
#[derive(Default)]
pub(crate) struct Amender {
    attempts: HashMap<Id, Sent>,
}

impl Amender {
    /// Sends those that are due, and tells the kind of each that stands refused. Gives the time of the next try.
    pub async fn run<K: Kind>(
        &mut self,
        writer: &Arc<Writer>,
        slow: &mut SlowWrites,
        kind: &K,
        findings: &mut K::Findings,
    ) -> Option<Instant> {
        let mut earlier = std::mem::take(&mut self.attempts);
        let (mut allowance, mut times) = (MAX_PER_PASS, Vec::new());
        for (index, amendment) in kind.amendments(findings).into_iter().enumerate() {
            let subject = hash((amendment.version, amendment.patch.to_string()));
            let mut attempt = earlier.remove(&amendment.id).filter(|attempt| attempt.subject == subject);
            let mut is_unanswered = false;
            if allowance > 0 && attempt.as_ref().is_none_or(|attempt| attempt.next_at <= Instant::now()) {
                let count = attempt.as_ref().map_or(1, |attempt| attempt.count + 1);
                match slow.amend(writer, &amendment, subject).await {
                    Attempt::Ended(result) => attempt = Some(Sent::new(subject, count, result.err())),
                    Attempt::Failing(error) => attempt = Some(Sent::new(subject, count, Some(error))),
                    // Its answer wakes the actor.
                    Attempt::Unanswered => is_unanswered = true,
                }
                allowance -= usize::from(!is_unanswered);
            }
            if !is_unanswered {
                times.push(attempt.as_ref().map_or_else(Instant::now, |attempt| attempt.next_at));
            }
            let Some(attempt) = attempt else { continue };
            if let Some(error) = &attempt.refusal {
                kind.amendment_refused(findings, index, error);
            }
            self.attempts.insert(amendment.id, attempt);
        }
        times.into_iter().min()
    }
}

impl Sent {
    /// One that succeeded waits too: until the watch shows its effect, plans go on asking for it.
    fn new(subject: u64, count: u32, error: Option<ApiError>) -> Self {
        let asked = error.as_ref().map_or(Duration::ZERO, ApiError::retry_after);
        let next_at = Instant::now() + backoff(count, LONGEST_WAIT).max(LEAST_WAIT).max(asked);
        // These only say that the object, or our right to write, has changed since the plan.
        let refusal = error.filter(|error| !matches!(error, ApiError::Closed) && !matches!(error.code(), 404 | 409));
        Self { subject, count, next_at, refusal }
    }
}
