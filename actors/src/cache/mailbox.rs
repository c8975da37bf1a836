//! Waking actors. At most one wake-up is queued per actor; what changed is in the store, not in the message.

use std::sync::Arc;

use dashmap::DashMap;
use parking_lot::Mutex;
use ractor::ActorRef;
use tokio::{sync::Notify, time::Instant};

use crate::{ApiKind, Id, control::scheduler::Urgency};

/// Why an actor was woken. When wake-ups merge, the greatest cause is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Retry,
    /// A child's status changed.
    Progress,
    /// The first list, a takeover of leadership, or the end of a pause.
    Sweep,
    Restart,
    /// Something that the last plan read changed.
    Fact,
    /// Someone else changed a child or the status.
    Drift,
    Edit,
}

impl Cause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Retry => "retry",
            Self::Progress => "progress",
            Self::Sweep => "sweep",
            Self::Restart => "restart",
            Self::Fact => "fact",
            Self::Drift => "drift",
            Self::Edit => "edit",
        }
    }

    pub fn urgency(self) -> Urgency {
        if self >= Self::Fact { Urgency::Fresh } else { Urgency::Background }
    }
}

/// The only message that an instance actor gets.
pub(crate) struct Wake;

#[derive(Default)]
struct State {
    actor: Option<ActorRef<Wake>>,
    pending: Option<(Cause, Instant)>,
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

    pub fn wake(&self, cause: Cause) {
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
                let _ = state.actor.as_ref().map(|actor| actor.cast(Wake));
            }
        }
    }

    pub fn attach(&self, actor: ActorRef<Wake>) {
        let mut state = self.state.lock();
        if state.pending.is_some() {
            let _ = actor.cast(Wake);
        }
        state.actor = Some(actor);
    }

    pub fn peek(&self) -> Option<Cause> {
        self.state.lock().pending.map(|(cause, _)| cause)
    }

    /// Takes the pending cause and the time since which it has waited. Call it before reading the store, so that no
    /// later change is missed.
    pub fn take(&self) -> Option<(Cause, Instant)> {
        self.state.lock().pending.take()
    }
}

/// Asks a supervisor for an actor to serve a mailbox.
pub(crate) struct Spawn(pub Arc<Mailbox>);

/// Finds the mailbox of a resource, and has its kind's supervisor start an actor if there is none.
#[derive(Default)]
pub(crate) struct Router {
    mailboxes: DashMap<Id, Arc<Mailbox>>,
    supervisors: DashMap<&'static ApiKind, ActorRef<Spawn>>,
}

impl Router {
    pub fn register(&self, kind: &'static ApiKind, supervisor: ActorRef<Spawn>) {
        self.supervisors.insert(kind, supervisor);
    }

    pub fn wake(&self, id: &Id, cause: Cause) {
        let Some(supervisor) = self.supervisors.get(id.kind) else { return };
        // The entry stays locked during the wake, so that the actor cannot retire in between.
        let mailbox = self.mailboxes.entry(id.clone()).or_insert_with(|| {
            let mailbox = Mailbox::new(id.clone());
            let _ = supervisor.cast(Spawn(mailbox.clone()));
            mailbox
        });
        mailbox.wake(cause);
    }

    pub fn wake_where(&self, wanted: impl Fn(&Id) -> bool) {
        self.mailboxes.iter().filter(|mailbox| wanted(&mailbox.id)).for_each(|mailbox| mailbox.wake(Cause::Sweep));
    }

    /// Removes a mailbox, unless a wake-up has arrived since the actor last looked.
    pub fn retire(&self, id: &Id) -> bool {
        self.mailboxes.remove_if(id, |_, mailbox| mailbox.peek().is_none()).is_some()
    }

    pub fn supervisors_alive(&self) -> bool {
        self.supervisors.iter().all(|supervisor| supervisor.get_status() < ractor::ActorStatus::Stopping)
    }
}
