//! How the rest of the runtime reaches the aggregator.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use opentelemetry::trace::TraceContextExt;
use ractor::{Actor, ActorRef, ActorStatus, SpawnErr};
use tokio::sync::oneshot;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{
    actor::aggregator::{
        actor::Aggregator,
        message::{StatusMessage, ask},
        queue::{Batch, COALESCE},
        write::StatusWriter,
    },
    model::{json::encode, resource::Resource},
    plan::Report,
};

pub(crate) struct AggregatorHandle {
    writer: Arc<StatusWriter>,
    actor: OnceLock<ActorRef<StatusMessage>>,
    backlog: Arc<AtomicUsize>,
}

impl AggregatorHandle {
    pub fn new(writer: StatusWriter) -> Self {
        Self { writer: Arc::new(writer), actor: OnceLock::new(), backlog: Arc::default() }
    }

    pub async fn start(&self) -> Result<(), SpawnErr> {
        let aggregator = Aggregator { writer: self.writer.clone(), backlog: self.backlog.clone() };
        let (actor, _) = Actor::spawn(None, aggregator, ()).await?;
        let _ = self.actor.set(actor);
        Ok(())
    }

    pub fn has_stopped(&self) -> bool {
        self.actor.get().is_some_and(|actor| actor.get_status() >= ActorStatus::Stopping)
    }

    /// The number of resources whose status or events wait to be written.
    pub fn backlog(&self) -> usize {
        self.backlog.load(Ordering::SeqCst)
    }

    /// The status that was last reported for the resource, whether or not it is stored yet.
    pub async fn last_status(&self, resource: &Resource) -> Option<Arc<str>> {
        let (id, uid) = (resource.id.clone(), resource.uid.clone());
        let unwritten = self.ask(|reply| StatusMessage::UnwrittenStatus { id, uid, reply }).await.flatten();
        // The store is read second: a status moves from the queue to the store, and the other order could miss it in
        // both.
        unwritten.or_else(|| Some(self.writer.store.resource(&resource.id)?.status.as_ref()?.unpack().into()))
    }

    /// Returns once the report is queued. Its patch joins the trace of the current span.
    pub async fn report(&self, resource: &Resource, report: Report) {
        if report.status.is_none() && report.events.is_empty() && !report.wake_when_stored {
            return;
        }
        let delay = if report.minor { COALESCE } else { Duration::ZERO };
        let report = Batch {
            uid: resource.uid.clone(),
            status: report.status.map(|status| encode(&status).into()),
            events: report.events,
            wake_when_stored: report.wake_when_stored,
            trace: Span::current().context().span().span_context().clone(),
        };
        self.ask(|queued| StatusMessage::Report { id: resource.id.clone(), report, delay, queued }).await;
    }

    async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> StatusMessage) -> Option<T> {
        ask(self.actor.get()?, message).await
    }
}
