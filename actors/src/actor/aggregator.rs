//! The only writer of status and events.
//!
//! The newest report of each resource waits in the store, where a later one replaces it. The aggregator keeps at most
//! one patch per resource in flight, and retries a failed one without holding up any other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use opentelemetry::trace::TraceContextExt;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use serde_json::json;
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{
    cache::wake::{Urgency, WakeCause},
    client::{backoff::backoff, error::ApiError},
    engine::Engine,
    model::{id::Id, json::encode, kind::ApiKind, resource::Resource},
    plan::{Event, Report},
};

static EVENT: ApiKind = ApiKind::new("v1", "Event", "events");

/// How long a report of mere progress waits to be merged with the next.
const COALESCE: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// Events that may wait per resource; older ones give way.
const MAX_EVENTS: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Pending {
    /// Counts the reports merged into this one, which shows whether one arrived during a patch.
    serial: u64,
    pub uid: Box<str>,
    pub status: Option<Arc<str>>,
    events: Vec<Event>,
    wake: bool,
    trace: opentelemetry::Context,
}

pub(crate) enum Message {
    /// A resource has a report, where it had none. It may wait for the time given.
    Reported(Id, Duration),
    /// A patch has ended; with an error if it should be tried again.
    Flushed(Id, Option<ApiError>),
}

impl Engine {
    /// The status that was last reported for the resource, whether or not it is stored yet.
    pub(crate) fn last_status(&self, resource: &Resource) -> Option<Arc<str>> {
        let pending = self.store.reporting.get(&resource.id).filter(|pending| pending.uid == resource.uid);
        // In this order, because a report moves from waiting to stored.
        pending.and_then(|pending| pending.status.clone()).or_else(|| self.store.resource(&resource.id)?.status.clone())
    }

    pub(crate) fn report(&self, resource: &Resource, report: Report) {
        if report.status.is_none() && report.events.is_empty() && !report.wake_when_stored {
            return;
        }
        let mut pending = self.store.reporting.entry(resource.id.clone()).or_default();
        if pending.serial == 0 {
            let delay = if report.minor { COALESCE } else { Duration::ZERO };
            let _ = self.aggregator.get().map(|actor| actor.cast(Message::Reported(resource.id.clone(), delay)));
        }
        if pending.uid != resource.uid {
            *pending = Pending { serial: pending.serial, uid: resource.uid.clone(), ..Pending::default() };
        }
        pending.serial += 1;
        pending.wake |= report.wake_when_stored;
        pending.events.extend(report.events);
        let excess = pending.events.len().saturating_sub(MAX_EVENTS);
        pending.events.drain(..excess);
        if let Some(status) = report.status {
            pending.status = Some(encode(&status).into());
        }
        // Only the ids are kept: the whole context would hold the reconcile's span open.
        let parent = Span::current().context().span().span_context().clone();
        pending.trace = opentelemetry::Context::new().with_remote_span_context(parent);
    }
}

pub(crate) struct Aggregator(pub Arc<Engine>);

impl Actor for Aggregator {
    type Msg = Message;
    /// Failures in a row, per resource.
    type State = HashMap<Id, u32>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        Ok(HashMap::new())
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        failures: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let (id, delay) = match message {
            Message::Reported(id, delay) => (id, delay),
            Message::Flushed(id, Some(error)) => {
                tracing::warn!(resource = %id, %error, "cannot write the status; trying again");
                let count = failures.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
                (id, backoff(*count, MAX_BACKOFF).max(error.retry_after()))
            }
            Message::Flushed(id, None) => {
                failures.remove(&id);
                return Ok(());
            }
        };
        let engine = self.0.clone();
        tokio::spawn(async move {
            if !delay.is_zero() {
                engine.fence.draining.run_until_cancelled(tokio::time::sleep(delay)).await;
            }
            let error = flush(&engine, &id).await.err();
            let _ = myself.cast(Message::Flushed(id, error));
        });
        Ok(())
    }
}

/// Writes the resource's reports until none is left.
async fn flush(engine: &Engine, id: &Id) -> Result<(), ApiError> {
    let store = &engine.store;
    loop {
        let _slot = engine.scheduler.acquire(id.tenant(), Urgency::Status).await;
        let Some(report) = store.reporting.get(id).map(|pending| pending.clone()) else { return Ok(()) };
        let alive = store.resource(id).is_some_and(|resource| resource.uid == report.uid);
        let mut superseded = false;
        if let Some(status) = report.status.as_ref().filter(|_| alive) {
            let span = tracing::info_span!(parent: None, "status", otel.status_code = tracing::field::Empty);
            let _ = span.set_parent(report.trace.clone());
            match engine.fence.send(id, engine.api.replace_status(id, &report.uid, status)).instrument(span).await {
                Ok(version) => superseded = store.status_stored(id, &report.uid, status, version),
                // Whoever may write next works the status out afresh. A resource that is gone needs none.
                Err(error)
                    if matches!(error, ApiError::Closed)
                        || error.code() == 404
                        || engine.fence.draining.is_cancelled() =>
                {
                    store.reporting.remove(id);
                    if engine.fence.may_begin_pass(id) {
                        store.router.wake(id, WakeCause::Retry);
                    }
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
        }
        let taken = store.reporting.get_mut(id).filter(|pending| pending.uid == report.uid);
        for event in taken.map(|mut pending| std::mem::take(&mut pending.events)).iter().flatten().filter(|_| alive) {
            publish(engine, id, &report.uid, event).await;
        }
        let done = store.reporting.remove_if(id, |_, pending| pending.serial == report.serial).is_some();
        if report.wake || superseded {
            store.router.wake(id, WakeCause::Fact);
        }
        if done {
            return Ok(());
        }
    }
}

/// Events are a courtesy: one that cannot be written is not tried again.
async fn publish(engine: &Engine, id: &Id, uid: &str, event: &Event) {
    let now = Timestamp::now();
    let second = now.strftime("%FT%TZ").to_string();
    let name = &id.name()[..id.name().floor_char_boundary(200)];
    let body = json!({
        "metadata": {"name": format!("{}.{:x}", name.trim_end_matches(['-', '.']), now.as_nanosecond())},
        "involvedObject": {
            "apiVersion": id.kind.api_version, "kind": id.kind.kind, "namespace": id.namespace(), "name": id.name(), "uid": uid,
        },
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "message": event.message[..event.message.floor_char_boundary(1024)],
        "source": {"component": format!("{}-controller", id.kind.kind.to_lowercase())},
        "firstTimestamp": second,
        "lastTimestamp": second,
        "count": 1,
    });
    // Kubernetes keeps the events of cluster-scoped objects in `default`.
    let namespace = if id.namespace().is_empty() { "default" } else { id.namespace() };
    if let Err(error) = engine.fence.send(id, engine.api.create(&EVENT, namespace, &body)).await {
        tracing::debug!(resource = %id, %error, "cannot write an event");
    }
}
