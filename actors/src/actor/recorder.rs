//! The trace and the metrics of one reconcile.

use std::time::Duration;

use opentelemetry::trace::{Status, TraceContextExt};
use tokio::time::Instant;
use tracing::{Span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{cache::wake::WakeCause, client::metrics::Metrics, model::id::Id};

/// The `outcome` of a reconcile, in its span and its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PassOutcome {
    Unchanged,
    Changed,
    Error,
    Panic,
}

impl PassOutcome {
    fn as_str(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Changed => "changed",
            Self::Error => "error",
            Self::Panic => "panic",
        }
    }
}

/// Counts a reconcile and completes its span when it is dropped, so also after a panic.
pub(super) struct PassRecorder<'a> {
    metrics: &'a Metrics,
    pub span: Span,
    /// Empty if traces are not exported.
    pub trace_id: String,
    kind: &'static str,
    cause: WakeCause,
    started: Instant,
    queue_wait: Duration,
    outcome: PassOutcome,
}

impl<'a> PassRecorder<'a> {
    pub fn start(metrics: &'a Metrics, id: &Id, cause: WakeCause, woken_at: Instant) -> Self {
        let (kind, started) = (id.kind.kind, Instant::now());
        let queue_wait = started - woken_at;
        let span = tracing::info_span!(
            parent: None,
            "reconcile",
            kind,
            namespace = id.namespace(),
            name = id.name(),
            cause = cause.as_str(),
            queue_wait_ms = queue_wait.as_secs_f64() * 1000.0,
            generation = Empty,
            outcome = Empty,
            trace_id = Empty,
        );
        let context = span.context().span().span_context().clone();
        let trace_id = if context.is_valid() { context.trace_id().to_string() } else { String::new() };
        span.record("trace_id", &trace_id);
        // It stays a panic unless `finish` is reached.
        Self { metrics, span, trace_id, kind, cause, started, queue_wait, outcome: PassOutcome::Panic }
    }

    pub fn finish(mut self, outcome: PassOutcome) {
        self.outcome = outcome;
        let labels = [("kind", self.kind)];
        self.metrics.queue_wait.get_or_create(&labels).observe(self.queue_wait.as_secs_f64());
        self.metrics.duration.get_or_create(&labels).observe(self.started.elapsed().as_secs_f64());
    }
}

impl Drop for PassRecorder<'_> {
    fn drop(&mut self) {
        let outcome = self.outcome.as_str();
        self.span.record("outcome", outcome);
        if matches!(self.outcome, PassOutcome::Error | PassOutcome::Panic) {
            self.span.set_status(Status::error(outcome));
        }
        let labels = [("kind", self.kind), ("cause", self.cause.as_str()), ("outcome", outcome)];
        self.metrics.reconciles.get_or_create(&labels).inc();
    }
}
