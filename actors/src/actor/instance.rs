//! The actor of one resource.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use opentelemetry::trace::{Status, TraceContextExt};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{
    cache::{
        mailbox::{Mailbox, Wake},
        subscriptions::Subscriber,
        view::View,
        wake::WakeCause,
    },
    client::{backoff::backoff, error::ApiError},
    control::{on_demand::OnDemandWatch, scheduler::Slot},
    engine::Engine,
    model::{content::hash, kind::Scope, resource::Resource},
    plan::{Kind, Pass},
    reconcile::{
        applied::Applied,
        apply::{Applier, WriteHistory},
        cleanup::{Cleanup, delete_remaining_children, finalize, remaining_children},
        repair_backoff::RepairBackoff,
    },
};

const MAX_BACKOFF: Duration = Duration::from_secs(120);
/// The garbage collector's head start on a vanished resource's children, in which orphaning also shows.
const COLLECTOR_HEAD_START: Duration = Duration::from_secs(2);
/// A plan is redone after its patch and after a lost reservation; more than this means that something disagrees.
const MAX_PLANS: usize = 4;

pub(crate) struct Instance<K> {
    pub engine: Arc<Engine>,
    pub kind: Arc<K>,
}

pub(crate) struct State {
    mailbox: Arc<Mailbox>,
    subscriber: Subscriber,
    history: WriteHistory,
    failures: u32,
    /// A hash of the last events, so that a kind without a status does not repeat them.
    announced: u64,
    vanished: Option<Instant>,
    demand: Option<Arc<OnDemandWatch>>,
    timer: Option<AbortOnDropHandle<()>>,
}

/// How a pass ended.
#[derive(Default)]
struct PassEnd {
    wrote: bool,
    failed: bool,
    retry: Option<Duration>,
    wake_at: Option<Instant>,
    /// Nothing is left for this actor to look after.
    retire: bool,
}

impl<K: Kind> Actor for Instance<K> {
    type Msg = Wake;
    type State = State;
    type Arguments = Arc<Mailbox>;

    async fn pre_start(&self, myself: ActorRef<Wake>, mailbox: Arc<Mailbox>) -> Result<State, ActorProcessingErr> {
        mailbox.attach(myself);
        Ok(State {
            subscriber: Subscriber::new(self.engine.store.topics.clone(), mailbox.clone()),
            mailbox,
            history: WriteHistory::new(RepairBackoff::new(self.engine.metrics.contested.clone())),
            failures: 0,
            announced: 0,
            vanished: None,
            demand: None,
            timer: None,
        })
    }

    async fn handle(&self, myself: ActorRef<Wake>, _: Wake, state: &mut State) -> Result<(), ActorProcessingErr> {
        // The futures are boxed, because an idle actor would otherwise keep room for them.
        let Some(_slot) = Box::pin(self.turn(&state.mailbox)).await else { return Ok(()) };
        let Some((cause, since)) = state.mailbox.take() else { return Ok(()) };
        let id = state.mailbox.id.clone();
        let retire = if self.engine.fence.may_begin_pass(&id) {
            Box::pin(self.reconcile(state, cause, since)).await
        } else {
            // Every actor is woken when writing becomes possible.
            K::API.scope != Scope::Virtual
                && self.engine.store.resource(&id).is_none()
                && self.engine.store.children(&id).is_empty()
        };
        if retire && self.engine.store.router.retire(&id) {
            self.kind.forget(&id);
            myself.stop(None);
        }
        Ok(())
    }
}

impl<K: Kind> Instance<K> {
    /// Waits for a slot, and moves to a faster queue if the cause becomes more urgent.
    async fn turn(&self, mailbox: &Mailbox) -> Option<Slot> {
        loop {
            let urgency = mailbox.peek()?.urgency();
            tokio::select! {
                biased;
                slot = self.engine.scheduler.acquire(mailbox.id.tenant(), urgency) => return Some(slot),
                () = mailbox.hurry.notified() => {}
            }
        }
    }

    /// Runs one pass as one trace. True if the actor can retire.
    async fn reconcile(&self, state: &mut State, cause: WakeCause, since: Instant) -> bool {
        let (started, id, metrics) = (Instant::now(), state.mailbox.id.clone(), &self.engine.metrics);
        let waited = started - since;
        let span = tracing::info_span!(
            parent: None,
            "reconcile",
            kind = K::API.kind,
            namespace = id.namespace(),
            name = id.name(),
            cause = cause.as_str(),
            queue_wait_ms = waited.as_secs_f64() * 1000.0,
            generation = Empty,
            outcome = Empty,
            trace_id = Empty,
        );
        let context = span.context().span().span_context().clone();
        let trace_id = if context.is_valid() { context.trace_id().to_string() } else { String::new() };
        span.record("trace_id", &trace_id);
        let mut tally = PassRecorder { engine: &self.engine, span: &span, kind: K::API.kind, cause, outcome: "panic" };

        state.timer = None;
        let ending = self.pass(state, &trace_id).instrument(span.clone()).await.unwrap_or_else(|error| {
            // Losing a race with an edit is routine, and so is a pause in the middle of a pass.
            let failed = !matches!(error, ApiError::Closed) && error.code() != 409;
            if failed {
                span.in_scope(|| tracing::warn!(%error, "the reconcile was cut short"));
            }
            PassEnd { failed, retry: Some(error.retry_after()), ..PassEnd::default() }
        });
        state.subscriber.finish_pass();
        state.failures = if ending.retry.is_some() { state.failures + 1 } else { 0 };
        let retry_at = ending.retry.map(|asked| Instant::now() + backoff(state.failures, MAX_BACKOFF).max(asked));
        if let Some(time) = [retry_at, ending.wake_at, state.history.repairs.next_check()].into_iter().flatten().min() {
            let mailbox = state.mailbox.clone();
            state.timer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                sleep_until(time).await;
                mailbox.wake(WakeCause::Retry);
            })));
        }

        tally.outcome = match ending {
            PassEnd { failed: true, .. } => "error",
            PassEnd { wrote: true, .. } => "changed",
            _ => "unchanged",
        };
        if ending.wrote {
            span.in_scope(|| tracing::info!("reconciled"));
        }
        metrics.queue_wait.get_or_create(&[("kind", K::API.kind)]).observe(waited.as_secs_f64());
        metrics.duration.get_or_create(&[("kind", K::API.kind)]).observe(started.elapsed().as_secs_f64());
        ending.retire
    }

    async fn pass(&self, state: &mut State, trace_id: &str) -> Result<PassEnd, ApiError> {
        let (engine, id) = (&*self.engine, state.mailbox.id.clone());
        let is_virtual = K::API.scope == Scope::Virtual;
        let (mut patched, mut refused) = (false, None);
        for _ in 0..MAX_PLANS {
            let resource =
                engine.store.resource(&id).or_else(|| is_virtual.then(|| Arc::new(Resource::bare(id.clone()))));
            let Some(resource) = resource else { return self.on_deleted(state).await };
            state.vanished = None;
            Span::current().record("generation", resource.generation);
            if resource.deleting || resource.ignored {
                state.demand = None;
                let wrote =
                    resource.deleting && finalize(&engine.writer, &resource, K::FINALIZERS).await? == Cleanup::Done;
                return Ok(PassEnd { wrote, ..PassEnd::default() });
            }

            let mut view = View::new(&engine.store, &state.subscriber);
            view.patches_first = !patched;
            let mut plan = self.kind.plan(&resource, &view);
            if let Some(patch) = plan.patch.take().filter(|_| !patched) {
                patched = true;
                match engine.writer.patch(&resource, patch).await {
                    Ok(()) => {}
                    // A resource that cannot be patched, say for an admission policy, still gets its children.
                    Err(error) if matches!(error.code(), 400 | 403 | 422) => {
                        tracing::warn!(%error, "cannot add the defaults and the finalizer");
                        refused = Some(MAX_BACKOFF);
                    }
                    Err(error) => return Err(error),
                }
                continue;
            }
            if !self.kind.prepare(&resource, &plan) {
                continue;
            }
            state.demand = plan.watch.map(|kind| self.engine.on_demand.hold(kind, id.namespace()));
            let applier = Applier {
                writer: &engine.writer,
                metrics: &engine.metrics,
                owner: &resource,
                view: &view,
                history: &mut state.history,
                applied: Applied::default(),
            };
            let applied = applier.run(&plan).await?;
            let failed = applied.has_failure();
            let Applied { outcomes, wrote, retry } = applied;

            let previous = engine.aggregator.last_status(&resource).await;
            let contested = &state.history.repairs.contested();
            let pass =
                Pass { view: &view, outcomes: &outcomes, contested, wrote, previous: previous.as_deref(), trace_id };
            let mut report = self.kind.report(&resource, &plan.findings, &pass);
            if std::mem::replace(&mut state.announced, hash(&report.events)) == state.announced
                && report.status.is_none()
            {
                report.events.clear();
            }
            let from_now =
                |time: Timestamp| Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
            let wake_at = report.wake_at.map(|time| Instant::now() + from_now(time));
            engine.aggregator.report(&resource, report).await;
            return Ok(PassEnd {
                wrote: wrote || (patched && refused.is_none()),
                failed,
                retry: retry.or(refused),
                wake_at,
                retire: is_virtual && plan.children.is_empty() && engine.store.children(&id).is_empty(),
            });
        }
        Ok(PassEnd { retry: Some(Duration::ZERO), ..PassEnd::default() })
    }

    async fn on_deleted(&self, state: &mut State) -> Result<PassEnd, ApiError> {
        let id = &state.mailbox.id;
        state.demand = None;
        if remaining_children(&self.engine.store, id).is_empty() {
            return Ok(PassEnd { retire: true, ..PassEnd::default() });
        }
        let due = *state.vanished.get_or_insert_with(Instant::now) + COLLECTOR_HEAD_START;
        if Instant::now() < due {
            return Ok(PassEnd { wake_at: Some(due), ..PassEnd::default() });
        }
        let buried = delete_remaining_children(&self.engine.writer, id).await? == Cleanup::Done;
        Ok(PassEnd { wrote: buried, retire: buried, ..PassEnd::default() })
    }
}

/// Counts a reconcile and completes its span, also when it panics.
struct PassRecorder<'a> {
    engine: &'a Engine,
    span: &'a Span,
    kind: &'static str,
    cause: WakeCause,
    outcome: &'static str,
}

impl Drop for PassRecorder<'_> {
    fn drop(&mut self) {
        self.span.record("outcome", self.outcome);
        if matches!(self.outcome, "error" | "panic") {
            self.span.set_status(Status::error(self.outcome));
        }
        let labels = [("kind", self.kind), ("cause", self.cause.as_str()), ("outcome", self.outcome)];
        self.engine.metrics.reconciles.get_or_create(&labels).inc();
    }
}
