//! Trying a lookup until it succeeds.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;
use jiff::Timestamp;
use skiperator_actors::backoff;

use super::LookupResult;

const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// Publishes the result of each attempt, with the time at which it began. A panic counts as a failure: nothing
/// supervises a lookup's task, and those who wait for it would never be woken.
pub async fn until_answered<F: Future<Output = LookupResult>>(
    attempt: impl Fn() -> F,
    mut publish: impl FnMut(LookupResult, Timestamp),
) {
    for failures in 3.. {
        let began = Timestamp::now();
        let outcome = AssertUnwindSafe(async { attempt().await }).catch_unwind().await;
        // The panic's own message may quote a Secret.
        let answer = outcome.unwrap_or_else(|_| LookupResult::Failed("the operator met an internal error".into()));
        let has_failed = matches!(answer, LookupResult::Failed(_));
        publish(answer, began);
        if !has_failed {
            return;
        }
        tokio::time::sleep(backoff(failures, MAX_BACKOFF)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_panic_is_a_failure_and_is_retried() {
        let (is_broken, mut answers) = (Cell::new(true), Vec::new());
        let attempt = || async {
            assert!(!is_broken.replace(false), "a secret");
            LookupResult::Digest(None)
        };
        until_answered(attempt, |answer, _| answers.push(answer)).await;
        let failure = LookupResult::Failed("the operator met an internal error".into());
        assert_eq!(answers, [failure, LookupResult::Digest(None)]);
    }
}
