//! What the aggregator is told and asked.
//!
//! Its mailbox stays small: a pass waits for the answer to each message, and so does a write until its last, and both
//! hold a slot of the scheduler meanwhile.

use std::{sync::Arc, time::Duration};

use ractor::ActorRef;
use tokio::sync::oneshot;

use crate::{actor::aggregator::queue::Batch, client::error::ApiError, model::id::Id};

pub(crate) enum StatusMessage {
    /// From a pass. The reply says that the report is queued.
    Report {
        id: Id,
        report: Batch,
        delay: Duration,
        queued: oneshot::Sender<()>,
    },
    /// From a pass: which status has been reported for this resource, but may not be stored yet?
    UnwrittenStatus {
        id: Id,
        uid: Box<str>,
        reply: oneshot::Sender<Option<Arc<str>>>,
    },
    /// From a write whose turn has come: what is there to write?
    BeginWrite {
        id: Id,
        reply: oneshot::Sender<Option<Arc<Batch>>>,
    },
    WriteEnded {
        id: Id,
        end: WriteEnd,
    },
}

pub(crate) enum WriteEnd {
    /// The batch is written, or its resource is gone.
    Done,
    /// It should be tried again.
    Failed(ApiError),
    /// It should not: writes are closed, or the process is stopping.
    Abandoned,
}

/// Sends a message and waits for its reply. `None` if the aggregator has stopped.
pub(super) async fn ask<T>(
    aggregator: &ActorRef<StatusMessage>,
    message: impl FnOnce(oneshot::Sender<T>) -> StatusMessage,
) -> Option<T> {
    let (sender, reply) = oneshot::channel();
    aggregator.cast(message(sender)).ok()?;
    reply.await.ok()
}
