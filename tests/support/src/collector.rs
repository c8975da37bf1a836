//! An OTLP receiver, for gRPC and HTTP.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{Router, body::Bytes, extract::DefaultBodyLimit, routing::post};
use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::any_value::Value,
};
use parking_lot::{Mutex, MutexGuard};
use prost::Message;

#[derive(Clone, Debug)]
pub struct Span {
    pub trace: String,
    pub id: String,
    /// Empty for a root.
    pub parent: String,
    pub name: String,
    pub attributes: BTreeMap<String, String>,
    pub start: u64,
    pub duration: Duration,
}

#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<Span>>>);

pub struct Collector {
    /// For `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub grpc: String,
    pub http: String,
    spans: Spans,
}

impl Spans {
    fn receive(&self, request: ExportTraceServiceRequest) {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let text = |value: Value| match value {
            Value::StringValue(text) => text,
            Value::IntValue(number) => number.to_string(),
            Value::DoubleValue(number) => format!("{number:.2}"),
            other => format!("{other:?}"),
        };
        let spans = request.resource_spans.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans);
        self.0.lock().extend(spans.map(|span| Span {
            trace: hex(&span.trace_id),
            id: hex(&span.span_id),
            parent: hex(&span.parent_span_id),
            name: span.name,
            attributes: span.attributes.into_iter().filter_map(|it| Some((it.key, text(it.value?.value?)))).collect(),
            start: span.start_time_unix_nano,
            duration: Duration::from_nanos(span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano)),
        }));
    }
}

#[tonic::async_trait]
impl TraceService for Spans {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> tonic::Result<tonic::Response<ExportTraceServiceResponse>> {
        self.receive(request.into_inner());
        Ok(tonic::Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Collector {
    pub fn start() -> Self {
        let spans = Spans::default();
        let receiver = spans.clone();
        let receive = async move |body: Bytes| receiver.receive(Message::decode(body).expect("OTLP"));
        let http = crate::serve(Router::new().route("/v1/traces", post(receive)).layer(DefaultBodyLimit::disable()));
        let grpc = crate::serve(tonic::service::Routes::new(TraceServiceServer::new(spans.clone())).into_axum_router());
        Self { grpc: format!("http://{grpc}"), http: format!("http://{http}"), spans }
    }

    pub fn spans(&self) -> MutexGuard<'_, Vec<Span>> {
        self.spans.0.lock()
    }

    pub fn roots(&self) -> usize {
        self.spans().iter().filter(|span| span.parent.is_empty()).count()
    }
}
