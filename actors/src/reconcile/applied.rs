//! What the writes of one pass came to.

use std::time::Duration;

use crate::{
    client::error::ApiError,
    model::{id::Id, kind::Phase},
    plan::ChildOutcome,
};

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

    /// Takes a failed request as the child's outcome, or gives the error back if the pass should end here.
    pub(super) fn tolerate(&mut self, child: &Id, error: ApiError) -> Result<ChildOutcome, ApiError> {
        // The kind must hear of a guard that was not written, even if that is for a webhook that hangs.
        let is_cut_short = matches!(error, ApiError::Timeout) && child.kind.phase > Phase::Relax;
        if matches!(error, ApiError::Closed) || is_cut_short || error.code() == 429 {
            return Err(error);
        }
        tracing::warn!(%child, %error, "cannot write a child");
        self.retry_after(error.retry_after());
        Ok(ChildOutcome::Failed(error.into()))
    }

    pub fn has_failure(&self) -> bool {
        self.outcomes.iter().any(|(_, outcome)| matches!(outcome, ChildOutcome::Failed(_)))
    }
}
