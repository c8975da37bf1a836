//! The supervisor of one kind: it starts an actor per resource, and restarts one that fails.

use std::{any::Any, collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use crate::{
    actor::{context::ActorContext, instance::Instance},
    cache::{mailbox::Mailbox, router::SupervisorMessage, wake::WakeCause},
    client::backoff::backoff,
    model::id::Id,
    plan::{Event, Kind, Report},
};

const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(crate) struct Supervisor<K> {
    pub context: Arc<ActorContext>,
    pub kind: Arc<K>,
}

#[derive(Default)]
pub(crate) struct SupervisorState {
    live_actors: i64,
    /// Recent panics per resource, and the time of the last.
    panics: HashMap<Id, (u32, Instant)>,
}

impl<K: Kind> Actor for Supervisor<K> {
    type Msg = SupervisorMessage;
    type State = SupervisorState;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<SupervisorState, ActorProcessingErr> {
        Ok(SupervisorState::default())
    }

    /// Requests for actors queue up until all that the kind reads has been listed, or a plan would take an object that
    /// is not listed yet for missing.
    async fn post_start(&self, _: ActorRef<Self::Msg>, _: &mut SupervisorState) -> Result<(), ActorProcessingErr> {
        for kind in K::USES.iter().chain([&K::API]) {
            self.context.watchers.wait_until_listed(kind).await;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        message: SupervisorMessage,
        state: &mut SupervisorState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            SupervisorMessage::Spawn(mailbox) => {
                state.live_actors += 1;
                self.spawn_instance(myself, mailbox);
            }
            SupervisorMessage::Retired => state.live_actors -= 1,
            SupervisorMessage::Panicked { mailbox, message } => {
                state.live_actors -= 1;
                let delay = self.note_panic(&mailbox.id, &message, state).await;
                // The pass that panicked took the wake-up, so the successor needs a new one.
                mailbox.wake(WakeCause::Restart);
                myself.send_after(delay, move || SupervisorMessage::Spawn(mailbox));
            }
        }
        self.context.metrics.actors.get_or_create(&[("kind", K::API.kind)]).set(state.live_actors);
        Ok(())
    }
}

impl<K: Kind> Supervisor<K> {
    fn spawn_instance(&self, myself: ActorRef<SupervisorMessage>, mailbox: Arc<Mailbox>) {
        let instance = Instance { context: self.context.clone(), kind: self.kind.clone() };
        // A panic drops the actor's state, and what it shares with others is behind locks that do not poison.
        let life = AssertUnwindSafe(instance.run(mailbox.clone())).catch_unwind();
        tokio::spawn(life.map(move |end| {
            let _ = myself.cast(match end {
                Ok(()) => SupervisorMessage::Retired,
                Err(panic) => SupervisorMessage::Panicked { mailbox, message: panic_message(&*panic).into() },
            });
        }));
    }

    /// Gives the delay before the restart.
    async fn note_panic(&self, id: &Id, error: &str, state: &mut SupervisorState) -> Duration {
        tracing::error!(resource = %id, error, "an actor panicked; restarting it");
        self.context.metrics.restarts.get_or_create(&[("kind", K::API.kind)]).inc();
        state.panics.retain(|_, (_, last)| last.elapsed() < MAX_BACKOFF * 2);
        let (count, last) = state.panics.entry(id.clone()).or_insert((0, Instant::now()));
        *count += 1;
        *last = Instant::now();
        if let Some(resource) = self.context.store.resource(id).filter(|_| *count == 1) {
            let message =
                "the operator hit a bug while reconciling this resource, and will try again; see its log".into();
            let events = vec![Event { warning: true, reason: "InternalError".into(), message }];
            self.context.aggregator.report(&resource, Report { events, ..Report::default() }).await;
        }
        backoff(*count, MAX_BACKOFF)
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
