//! An OTLP receiver, for gRPC and HTTP.

use std::{
    collections::BTreeMap,
    io::Read,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    routing::post,
};
use flate2::read::GzDecoder;
use http::{HeaderMap, header::CONTENT_ENCODING};
use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::any_value::Value,
};
use parking_lot::{Mutex, MutexGuard};
use prost::Message;
use tonic::codec::CompressionEncoding;

use crate::Authority;

#[derive(Clone, Debug)]
pub struct Span {
    pub service: String,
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
struct Received {
    spans: Arc<Mutex<Vec<Span>>>,
    compressed: Arc<AtomicUsize>,
}

pub struct Collector {
    /// For `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub grpc: String,
    pub http: String,
    received: Received,
    refused: Arc<AtomicUsize>,
}

impl Received {
    fn receive(&self, request: ExportTraceServiceRequest) {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let text = |value: Value| match value {
            Value::StringValue(text) => text,
            Value::IntValue(number) => number.to_string(),
            Value::DoubleValue(number) => format!("{number:.2}"),
            other => format!("{other:?}"),
        };
        let spans = request.resource_spans.into_iter().flat_map(|batch| {
            let name = batch.resource.into_iter().flat_map(|it| it.attributes).find(|it| it.key == "service.name");
            let service = name.and_then(|it| it.value?.value).map(text).unwrap_or_default();
            batch.scope_spans.into_iter().flat_map(|it| it.spans).map(move |span| (service.clone(), span))
        });
        self.spans.lock().extend(spans.map(|(service, span)| Span {
            service,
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
impl TraceService for Received {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> tonic::Result<tonic::Response<ExportTraceServiceResponse>> {
        if request.metadata().get("grpc-encoding").is_some_and(|encoding| encoding == "gzip") {
            self.compressed.fetch_add(1, Relaxed);
        }
        self.receive(request.into_inner());
        Ok(tonic::Response::new(ExportTraceServiceResponse::default()))
    }
}

async fn export_over_http(State(received): State<Received>, headers: HeaderMap, mut body: Bytes) {
    if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
        let mut plain = Vec::new();
        GzDecoder::new(&body[..]).read_to_end(&mut plain).expect("gzip");
        body = plain.into();
        received.compressed.fetch_add(1, Relaxed);
    }
    received.receive(Message::decode(body).expect("OTLP"));
}

impl Collector {
    pub fn start() -> Self {
        Self::serving(Arc::default(), |routes| format!("http://{}", crate::serve(routes)))
    }

    /// With a certificate from `authority`. Given `clients`, it takes only those that have a certificate from there.
    pub fn start_tls(authority: &Authority, clients: Option<&Authority>) -> Self {
        let refused = Arc::new(AtomicUsize::new(0));
        Self::serving(refused.clone(), |routes| {
            format!("https://{}", authority.serve(routes, clients, refused.clone()))
        })
    }

    /// `serve` returns the URL of the routes.
    fn serving(refused: Arc<AtomicUsize>, serve: impl Fn(Router) -> String) -> Self {
        let received = Received::default();
        let http = Router::new().route("/v1/traces", post(export_over_http)).layer(DefaultBodyLimit::disable());
        let grpc = TraceServiceServer::new(received.clone()).accept_compressed(CompressionEncoding::Gzip);
        Self {
            grpc: serve(tonic::service::Routes::new(grpc).into_axum_router()),
            http: serve(http.with_state(received.clone())),
            received,
            refused,
        }
    }

    /// For a value of `OTEL_EXPORTER_OTLP_PROTOCOL`.
    pub fn endpoint(&self, protocol: &str) -> &str {
        if protocol == "grpc" { &self.grpc } else { &self.http }
    }

    /// The batches that came in gzip.
    pub fn compressed_batches(&self) -> usize {
        self.received.compressed.load(Relaxed)
    }

    /// The TLS handshakes that either side gave up.
    pub fn failed_handshakes(&self) -> usize {
        self.refused.load(Relaxed)
    }

    pub fn spans(&self) -> MutexGuard<'_, Vec<Span>> {
        self.received.spans.lock()
    }

    pub fn roots(&self) -> usize {
        self.spans().iter().filter(|span| span.parent.is_empty()).count()
    }
}
