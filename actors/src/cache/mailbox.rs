//! Waking actors. A mailbox holds at most one wake-up; what changed is in the store, not in the message.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use crate::{cache::wake::WakeCause, model::id::Id};

/// The wake-up state of one resource. It outlives a panic of its actor.
pub(crate) struct Mailbox {
    pub id: Id,
    pending: Mutex<Option<(WakeCause, Instant)>>,
    filled: Notify,
    /// Tells an actor that is waiting for its turn that its cause became more urgent.
    pub hurry: Notify,
}

impl Mailbox {
    pub fn new(id: Id) -> Arc<Self> {
        Arc::new(Self { id, pending: Mutex::default(), filled: Notify::new(), hurry: Notify::new() })
    }

    pub fn wake(&self, cause: WakeCause) {
        match &mut *self.pending.lock() {
            Some((pending, _)) => {
                if cause.urgency() < pending.urgency() {
                    self.hurry.notify_one();
                }
                *pending = cause.max(*pending);
            }
            empty => {
                *empty = Some((cause, Instant::now()));
                self.filled.notify_one();
            }
        }
    }

    /// A wake-up between the look and the wait is not lost, since `notify_one` leaves a permit.
    pub async fn wait_for_wake_up(&self) {
        while self.peek().is_none() {
            self.filled.notified().await;
        }
    }

    pub fn peek(&self) -> Option<WakeCause> {
        self.pending.lock().map(|(cause, _)| cause)
    }

    /// Takes the pending cause and the time since which it has waited. Call it before reading the store, so that no
    /// later change is missed.
    pub fn take(&self) -> Option<(WakeCause, Instant)> {
        self.pending.lock().take()
    }
}
