//! Waking actors. At most one wake-up is queued per actor; what changed is in the store, not in the message.

use std::sync::Arc;

use parking_lot::Mutex;
use ractor::ActorRef;
use tokio::{sync::Notify, time::Instant};

use crate::{cache::wake::WakeCause, model::id::Id};

/// The only message that an instance actor gets.
pub(crate) struct Wake;

#[derive(Default)]
struct State {
    actor: Option<ActorRef<Wake>>,
    pending: Option<(WakeCause, Instant)>,
}

/// The wake-up state of one resource. It outlives a panic of its actor.
pub(crate) struct Mailbox {
    pub id: Id,
    state: Mutex<State>,
    /// Tells an actor that is waiting for its turn that its cause became more urgent.
    pub hurry: Notify,
}

impl Mailbox {
    pub fn new(id: Id) -> Arc<Self> {
        Arc::new(Self { id, state: Mutex::default(), hurry: Notify::new() })
    }

    pub fn wake(&self, cause: WakeCause) {
        let state = &mut *self.state.lock();
        match &mut state.pending {
            Some((pending, _)) => {
                if cause.urgency() < pending.urgency() {
                    self.hurry.notify_one();
                }
                *pending = cause.max(*pending);
            }
            None => {
                state.pending = Some((cause, Instant::now()));
                // An actor that has failed misses this; its successor finds the pending cause.
                if let Some(actor) = &state.actor {
                    let _ = actor.cast(Wake);
                }
            }
        }
    }

    pub fn attach(&self, actor: ActorRef<Wake>) {
        // Under one lock, so that a wake-up is either pending here or finds the actor.
        let mut state = self.state.lock();
        if state.pending.is_some() {
            let _ = actor.cast(Wake);
        }
        state.actor = Some(actor);
    }

    pub fn peek(&self) -> Option<WakeCause> {
        self.state.lock().pending.map(|(cause, _)| cause)
    }

    /// Takes the pending cause and the time since which it has waited. Call it before reading the store, so that no
    /// later change is missed.
    pub fn take(&self) -> Option<(WakeCause, Instant)> {
        self.state.lock().pending.take()
    }
}
