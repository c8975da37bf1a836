//! The library's exporter for either protocol. It reads the variables for headers and compression by itself, but
//! none of those for TLS.

use std::time::Duration;

use anyhow::Context;
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
    tonic_types::transport::{Certificate, ClientTlsConfig, Identity},
};

use super::{credentials::Credentials, variables::Variable};

#[derive(Clone, Copy, Debug)]
pub enum Transport {
    Grpc,
    Http,
}

impl Transport {
    pub fn from_env() -> Self {
        for protocol in Variable::all("PROTOCOL") {
            if protocol.is("grpc") {
                return Self::Grpc;
            } else if protocol.is("http/protobuf") {
                return Self::Http;
            }
            tracing::warn!("{} is neither grpc nor http/protobuf, and is ignored", protocol.name);
        }
        // gRPC's well-known port never speaks the default protocol.
        let is_grpc_port =
            Variable::find("ENDPOINT").is_some_and(|url| url.value.trim_end_matches('/').ends_with(":4317"));
        if is_grpc_port { Self::Grpc } else { Self::Http }
    }

    /// It needs Tokio's runtime in reach.
    pub fn exporter(self, credentials: &Credentials) -> anyhow::Result<SpanExporter> {
        match self {
            Self::Grpc => grpc(credentials),
            Self::Http => http(credentials),
        }
    }
}

fn grpc(credentials: &Credentials) -> anyhow::Result<SpanExporter> {
    let mut builder = SpanExporter::builder().with_tonic();
    let Some(endpoint) = Variable::find("ENDPOINT") else { return Ok(builder.build()?) };
    let url = with_scheme(&endpoint.value, Variable::find("INSECURE").is_some_and(|insecure| insecure.is("true")));
    if url.to_ascii_lowercase().starts_with("https://") {
        let mut tls = match &credentials.authority {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some(client) = &credentials.client {
            tls = tls.identity(Identity::from_pem(&client.certificate, &client.key));
        }
        builder = builder.with_tls_config(tls);
    }
    builder.with_endpoint(url).build().with_context(|| format!("cannot make a client for {}", endpoint.name))
}

/// A scheme that is given decides by itself.
fn with_scheme(endpoint: &str, is_insecure: bool) -> String {
    match (endpoint.contains("://"), is_insecure) {
        (true, _) => endpoint.to_owned(),
        (false, true) => format!("http://{endpoint}"),
        (false, false) => format!("https://{endpoint}"),
    }
}

fn http(credentials: &Credentials) -> anyhow::Result<SpanExporter> {
    let timeout = Variable::all("TIMEOUT").find_map(|millis| millis.value.parse().ok().map(Duration::from_millis));
    let mut client =
        reqwest::blocking::Client::builder().timeout(timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT));
    if let Some(pem) = &credentials.authority {
        client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(pem)?);
    }
    if let Some(identity) = &credentials.client {
        let pem = [&identity.certificate[..], b"\n", &identity.key].concat();
        client = client.identity(reqwest::Identity::from_pem(&pem)?);
    }
    // A blocking client cannot be made on one of the runtime's threads.
    let client = std::thread::spawn(|| client.build()).join().ok().context("making the HTTP client panicked")??;
    Ok(SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary).with_http_client(client).build()?)
}
