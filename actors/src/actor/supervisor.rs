//! The supervisor of one kind: it starts an actor per resource, and restarts one that fails.

use std::{collections::HashMap, sync::Arc, time::Duration};

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::time::Instant;

use crate::{
    actor::{context::ActorContext, instance::Instance},
    cache::{mailbox::Mailbox, router::Spawn, wake::WakeCause},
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
    actors: HashMap<ActorId, Arc<Mailbox>>,
    /// Recent panics per resource, and the time of the last.
    panics: HashMap<Id, (u32, Instant)>,
}

impl<K: Kind> Actor for Supervisor<K> {
    type Msg = Spawn;
    type State = SupervisorState;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Spawn>, (): ()) -> Result<SupervisorState, ActorProcessingErr> {
        Ok(SupervisorState::default())
    }

    /// Requests for actors queue up until all that the kind reads has been listed, or a plan would take an object that
    /// is not listed yet for missing.
    async fn post_start(&self, _: ActorRef<Spawn>, _: &mut SupervisorState) -> Result<(), ActorProcessingErr> {
        for kind in K::USES.iter().chain([&K::API]) {
            self.context.watchers.wait_until_listed(kind).await;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Spawn>,
        Spawn(mailbox): Spawn,
        state: &mut SupervisorState,
    ) -> Result<(), ActorProcessingErr> {
        let instance = Instance { context: self.context.clone(), kind: self.kind.clone() };
        // Unnamed, because names are global and a recreated resource would collide with its predecessor.
        let (actor, _) = Actor::spawn_linked(None, instance, mailbox.clone(), myself.get_cell()).await?;
        state.actors.insert(actor.get_id(), mailbox);
        self.update_gauge(state);
        Ok(())
    }

    /// Replaces the default, which would stop the supervisor, and so every actor, when one of them ends.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Spawn>,
        event: SupervisionEvent,
        state: &mut SupervisorState,
    ) -> Result<(), ActorProcessingErr> {
        match event {
            SupervisionEvent::ActorTerminated(actor, ..) => {
                state.actors.remove(&actor.get_id());
            }
            SupervisionEvent::ActorFailed(actor, error) => {
                if let Some(mailbox) = state.actors.remove(&actor.get_id()) {
                    let delay = self.note_panic(&mailbox.id, &error.to_string(), state).await;
                    // The pass that panicked took the wake-up, so the successor needs a new one.
                    mailbox.wake(WakeCause::Restart);
                    myself.send_after(delay, move || Spawn(mailbox));
                }
            }
            _ => {}
        }
        self.update_gauge(state);
        Ok(())
    }
}

impl<K: Kind> Supervisor<K> {
    fn update_gauge(&self, state: &SupervisorState) {
        self.context.metrics.actors.get_or_create(&[("kind", K::API.kind)]).set(state.actors.len() as i64);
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
