//! What the writes of one pass came to.

use std::time::Duration;

use crate::{
    client::error::ApiError,
    model::id::Id,
    plan::ChildOutcome,
    reconcile::{child_write::Written, slow_writes::Attempt},
};

const UNANSWERED: &str =
    "waits for the API server, which is slow to answer for this kind; an admission webhook may hang";

#[derive(Default)]
pub(crate) struct Applied {
    pub outcomes: Vec<(Id, ChildOutcome)>,
    pub wrote: bool,
    /// Set if something needs another try, to the least delay that the server asked for.
    pub retry: Option<Duration>,
}

impl Applied {
    /// Asks for another pass, no sooner than `delay` from now.
    pub(super) fn retry_after(&mut self, delay: Duration) {
        self.retry = self.retry.max(Some(delay));
    }

    /// Gives what became of a write, or else the child's outcome. Fails if the pass should end here.
    pub(super) fn take_in(&mut self, child: &Id, attempt: Attempt) -> Result<Result<Written, ChildOutcome>, ApiError> {
        let error = match attempt {
            Attempt::Ended(Ok(written)) => {
                self.wrote |= matches!(written, Written::Stored);
                return Ok(Ok(written));
            }
            Attempt::Unanswered => return Ok(Err(ChildOutcome::Waiting(UNANSWERED))),
            Attempt::Ended(Err(error)) if matches!(error, ApiError::Closed) || error.code() == 429 => {
                return Err(error);
            }
            Attempt::Ended(Err(error)) => {
                tracing::warn!(%child, %error, "cannot write a child");
                error
            }
            Attempt::Failing(error) => error,
        };
        self.retry_after(error.retry_after());
        Ok(Err(ChildOutcome::Failed(error.into())))
    }

    pub fn has_failure(&self) -> bool {
        self.outcomes.iter().any(|(_, outcome)| matches!(outcome, ChildOutcome::Failed(_)))
    }
}
