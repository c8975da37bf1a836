//! Where a watcher stands, and what a failure makes of that.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::{error::ApiError, query::Freshness};

/// An API server that was away for this long may have come back on a backup, whose versions have since passed ours.
/// Only a list can tell. A shorter gap is a connection that moves between servers, which is not worth one.
const OUTAGE: Duration = Duration::from_secs(1);
/// An attempt that ran for this long had been working, so its failure is the first in a row.
const LONG_ATTEMPT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    List(Freshness),
    Follow,
    /// A watch from a version that the cluster has lost brings neither events nor an error, so that is checked first.
    Resume,
}

pub(super) struct Progress {
    pub step: Step,
    /// That of the last list or event.
    pub version: u64,
    pub failures: u32,
    pub refused_since: Option<Instant>,
    pub unreachable_since: Option<Instant>,
}

impl Progress {
    pub fn new(first_list: Freshness) -> Self {
        Self { step: Step::List(first_list), version: 0, failures: 0, refused_since: None, unreachable_since: None }
    }

    pub fn note_success(&mut self) {
        (self.refused_since, self.unreachable_since) = (None, None);
    }

    pub fn note_failure(&mut self, error: &ApiError, attempt: Duration) {
        self.refused_since = match error.code() {
            403 | 404 => self.refused_since.or(Some(Instant::now())),
            _ => None,
        };
        self.failures = if attempt > LONG_ATTEMPT { 1 } else { self.failures + 1 };
        let was_away = self.unreachable_since.is_some_and(|since| since.elapsed() >= OUTAGE);
        // A cached list can be too long for one request. A 429 only says that the cache is being filled.
        let needs_pages = self.step == Step::List(Freshness::Cached) && error.code() != 429;
        // A server that is behind our version answers 504, as after a restore from backup.
        if was_away || needs_pages || matches!(error.code(), 403 | 404 | 410 | 504) {
            self.step = Step::List(Freshness::Latest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cached_list_is_tried_again_only_while_the_cache_fills() {
        let mut progress = Progress::new(Freshness::Cached);
        progress.note_failure(&ApiError::from_status(429, "", None), Duration::ZERO);
        assert!(progress.step == Step::List(Freshness::Cached));
        progress.note_failure(&ApiError::Timeout, Duration::ZERO);
        assert!(progress.step == Step::List(Freshness::Latest));
    }
}
