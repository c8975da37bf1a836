//! Finding the actor of a resource.

use std::sync::Arc;

use dashmap::DashMap;
use ractor::ActorRef;

use crate::{
    cache::{mailbox::Mailbox, wake::WakeCause},
    model::{id::Id, kind::ApiKind},
};

pub(crate) enum SupervisorMessage {
    /// Asks for an actor to serve the mailbox.
    Spawn(Arc<Mailbox>),
    /// From an actor whose resource is gone.
    Retired,
    Panicked {
        mailbox: Arc<Mailbox>,
        message: String,
    },
}

/// Finds the mailbox of a resource, and has its kind's supervisor start an actor if there is none.
#[derive(Default)]
pub(crate) struct Router {
    mailboxes: DashMap<Id, Arc<Mailbox>>,
    supervisors: DashMap<&'static ApiKind, ActorRef<SupervisorMessage>>,
}

impl Router {
    pub fn register(&self, kind: &'static ApiKind, supervisor: ActorRef<SupervisorMessage>) {
        self.supervisors.insert(kind, supervisor);
    }

    pub fn wake(&self, id: &Id, cause: WakeCause) {
        let Some(supervisor) = self.supervisors.get(id.kind) else { return };
        // The entry stays locked during the wake, so that the actor cannot retire in between.
        let mailbox = self.mailboxes.entry(id.clone()).or_insert_with(|| {
            let mailbox = Mailbox::new(id.clone());
            let _ = supervisor.cast(SupervisorMessage::Spawn(mailbox.clone()));
            mailbox
        });
        mailbox.wake(cause);
    }

    /// Wakes those of the existing actors whose resource is `wanted`.
    pub fn wake_where(&self, wanted: impl Fn(&Id) -> bool) {
        for mailbox in self.mailboxes.iter().filter(|mailbox| wanted(&mailbox.id)) {
            mailbox.wake(WakeCause::Sweep);
        }
    }

    /// Removes a mailbox, unless a wake-up has arrived since the actor last looked.
    pub fn retire(&self, id: &Id) -> bool {
        self.mailboxes.remove_if(id, |_, mailbox| mailbox.peek().is_none()).is_some()
    }

    pub fn supervisors_alive(&self) -> bool {
        self.supervisors.iter().all(|supervisor| supervisor.get_status() < ractor::ActorStatus::Stopping)
    }
}
