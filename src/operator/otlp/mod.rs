//! Sending spans to a collector, with certificates that may be renewed while the process runs.

mod credentials;
mod transport;
mod variables;

use std::{fmt, sync::Arc};

use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{SpanData, SpanExporter},
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

pub use self::variables::{Variable, variable};
use self::{
    credentials::{Credentials, Files},
    transport::Transport,
};

pub struct Exporter {
    transport: Transport,
    files: Files,
    /// Batches are exported on a thread of the SDK's own, and a gRPC channel runs on the runtime.
    runtime: Handle,
    resource: Resource,
    current: Mutex<Connection>,
}

struct Connection {
    credentials: Credentials,
    exporter: Arc<opentelemetry_otlp::SpanExporter>,
}

impl Exporter {
    pub fn from_env() -> anyhow::Result<Self> {
        let (transport, files) = (Transport::from_env(), Files::from_env()?);
        let credentials = files.read()?;
        let exporter = Arc::new(transport.exporter(&credentials)?);
        let current = Mutex::new(Connection { credentials, exporter });
        Ok(Self { transport, files, runtime: Handle::current(), resource: Resource::builder_empty().build(), current })
    }

    /// Connects anew if the files have changed.
    fn renew(&self) -> anyhow::Result<()> {
        let (credentials, mut current) = (self.files.read()?, self.current.lock());
        if credentials != current.credentials {
            let _runtime = self.runtime.enter();
            let mut exporter = self.transport.exporter(&credentials)?;
            exporter.set_resource(&self.resource);
            *current = Connection { credentials, exporter: Arc::new(exporter) };
            tracing::info!("reloaded the certificates for traces");
        }
        Ok(())
    }
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        // In the middle of a renewal, a key may not match its certificate.
        if let Err(error) = self.renew() {
            tracing::warn!("keeping the old certificates for traces: {error:#}");
        }
        let exporter = self.current.lock().exporter.clone();
        exporter.export(batch).await
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.resource = resource.clone();
        let exporter = Arc::get_mut(&mut self.current.get_mut().exporter);
        exporter.expect("only an export shares it, and that borrows self").set_resource(resource);
    }
}

impl fmt::Debug for Exporter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Exporter").field("transport", &self.transport).finish_non_exhaustive()
    }
}
