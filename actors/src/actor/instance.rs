//! The actor of one resource: it waits for its turn, runs a pass, and arranges the next.
//!
//! It is a task with a [`Mailbox`]. An idle actor of ractor's takes 8.5 kB, mostly for queues, and this one never has
//! more than one message.

use std::sync::Arc;

use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::{
    actor::{
        context::ActorContext,
        large_plans::{PlanSize, on_a_thread_of_its_own},
        pass::{MAX_PASS_BACKOFF, PassEnd, PassRunner, PassState, Tenure},
        recorder::{PassOutcome, PassRecorder},
    },
    cache::{mailbox::Mailbox, subscriptions::Subscriber, wake::WakeCause},
    client::{backoff::backoff, error::ApiError},
    control::scheduler::Slot,
    model::{id::Id, kind::WatchScope},
    plan::Kind,
    reconcile::{apply::WriteHistory, repair_backoff::RepairBackoff, slow_writes::SlowWrites},
};

pub(super) struct Instance<K> {
    pub context: Arc<ActorContext>,
    pub kind: Arc<K>,
}

struct InstanceState {
    mailbox: Arc<Mailbox>,
    pass: PassState,
    /// Passes in a row that needed another try.
    failures: u32,
    timer: Option<AbortOnDropHandle<()>>,
}

impl<K: Kind> Instance<K> {
    /// Returns when nothing is left for it to look after.
    pub async fn run(self, mailbox: Arc<Mailbox>) {
        let mut state = InstanceState::new(&self.context, mailbox);
        loop {
            state.mailbox.wait_for_wake_up().await;
            // Boxed, because an idle actor would otherwise keep room for it.
            let tenure = Box::pin(self.answer_wake_up(&mut state)).await;
            // The router refuses if a wake-up has arrived since the pass began, as for a namesake.
            if tenure == Tenure::Retire && self.context.store.router.retire(&state.mailbox.id) {
                return self.kind.forget(&state.mailbox.id);
            }
        }
    }

    async fn answer_wake_up(&self, state: &mut InstanceState) -> Tenure {
        let large_turn = self.wait_for_large_turn(state).await;
        let Some(_slot) = self.wait_for_slot(&state.mailbox).await else { return Tenure::Stay };
        // Taken after the wait, so that wake-ups during it merge into this pass, and before the store is read, so
        // that a change which the pass misses causes another.
        let Some((cause, woken_at)) = state.mailbox.take() else { return Tenure::Stay };
        if !self.context.fence.may_begin_pass(&state.mailbox.id) {
            state.pass.history.slow.leave_the_queue();
            // The wake-up can be dropped: every actor is woken when writing becomes possible.
            return self.tenure_without_pass(&state.mailbox.id);
        }
        let is_large = large_turn.is_some();
        // Boxed, because all actors wait for their slot at once in a sweep.
        let reconcile = Box::pin(self.reconcile(state, cause, woken_at, large_turn));
        if is_large { on_a_thread_of_its_own(reconcile).await } else { reconcile.await }
    }

    /// `None` at once, unless the plan is expected to be large.
    async fn wait_for_large_turn(&self, state: &mut InstanceState) -> Option<Slot> {
        let (id, urgency) = (&state.mailbox.id, state.mailbox.peek()?.urgency());
        let last = state.pass.last_plan;
        if self.context.store.resource(id).map_or(last, |resource| last.expected(&resource)) == PlanSize::Ordinary {
            return None;
        }
        // First, so that a kind that is out of sight does not keep the turn from the others.
        self.context.watchers.doubts().wait_until_pass_is_allowed(K::API, K::USES).await;
        Some(self.context.large_plans.acquire(id.tenant(), urgency).await)
    }

    /// Moves to a faster queue if the cause becomes more urgent. `None` if no wake-up is pending.
    async fn wait_for_slot(&self, mailbox: &Mailbox) -> Option<Slot> {
        let doubts = self.context.watchers.doubts();
        loop {
            doubts.wait_until_pass_is_allowed(K::API, K::USES).await;
            let urgency = mailbox.peek()?.urgency();
            let slot = tokio::select! {
                // The slot is checked first, or one that was granted at the same moment would be given up.
                biased;
                slot = self.context.scheduler.acquire(mailbox.id.tenant(), urgency) => slot,
                () = mailbox.hurry.notified() => continue,
            };
            // Asked again, because the wait for a slot can be long.
            if doubts.allow_pass(K::API, K::USES) {
                return Some(slot);
            }
        }
    }

    fn tenure_without_pass(&self, id: &Id) -> Tenure {
        let store = &self.context.store;
        let is_gone =
            K::API.scope != WatchScope::Virtual && store.resource(id).is_none() && store.children(id).is_empty();
        if is_gone { Tenure::Retire } else { Tenure::Stay }
    }

    /// Runs one pass as one trace.
    async fn reconcile(
        &self,
        state: &mut InstanceState,
        cause: WakeCause,
        woken_at: Instant,
        large_turn: Option<Slot>,
    ) -> Tenure {
        let id = &state.mailbox.id;
        let recorder = PassRecorder::start(&self.context.metrics, id, cause, woken_at);
        state.timer = None;
        let runner = PassRunner { context: &self.context, kind: &*self.kind, id, trace_id: &recorder.trace_id };
        let end = match runner.run(&mut state.pass, large_turn).instrument(recorder.span.clone()).await {
            Ok(end) => end,
            Err(error) => {
                // Losing a race with an edit is routine, and so is a pause in the middle of a pass.
                let failed = !matches!(error, ApiError::Closed) && error.code() != 409;
                if failed {
                    recorder.span.in_scope(|| tracing::warn!(%error, "the reconcile was cut short"));
                }
                PassEnd { failed, retry: Some(error.retry_after()), ..PassEnd::default() }
            }
        };
        state.pass.subscriber.finish_pass();
        if end.is_postponed {
            state.mailbox.wake(cause);
        } else {
            state.pass.history.slow.finish_pass();
            state.set_timer(&end);
        }

        if end.wrote {
            recorder.span.in_scope(|| tracing::info!("reconciled"));
        }
        recorder.finish(match end {
            PassEnd { failed: true, .. } => PassOutcome::Error,
            PassEnd { wrote: true, .. } => PassOutcome::Changed,
            _ => PassOutcome::Unchanged,
        });
        end.tenure
    }
}

impl InstanceState {
    fn new(context: &ActorContext, mailbox: Arc<Mailbox>) -> Self {
        let subscriber = Subscriber::new(context.store.topics.clone(), mailbox.clone());
        let repairs = RepairBackoff::new(context.metrics.contested.clone());
        let history = WriteHistory::new(repairs, SlowWrites::new(mailbox.clone()));
        Self { mailbox, pass: PassState::new(subscriber, history), failures: 0, timer: None }
    }

    /// Arranges a wake-up for the earliest of a retry, the kind's own wish and a delayed repair.
    fn set_timer(&mut self, end: &PassEnd) {
        self.failures = if end.retry.is_some() { self.failures + 1 } else { 0 };
        let retry_at = end.retry.map(|least| Instant::now() + backoff(self.failures, MAX_PASS_BACKOFF).max(least));
        let times = [retry_at, end.wake_at, self.pass.history.repairs.next_check()];
        let Some(earliest) = times.into_iter().flatten().min() else { return };
        let mailbox = self.mailbox.clone();
        self.timer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            sleep_until(earliest).await;
            mailbox.wake(WakeCause::Retry);
        })));
    }
}
