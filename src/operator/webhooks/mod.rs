//! The conversion and defaulting webhooks of SKIPJob. They need no cache and no Lease.

mod budget;
pub(crate) mod conversion;
pub(crate) mod defaulting;
mod raw;
#[cfg(test)]
mod tests;

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::bail;
use axum::{
    Extension, Router,
    body::Body,
    extract::{Request, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::post,
};
use clap::Args;
use skiperator_actors::Api;

use self::{budget::Budget, raw::Raw};
use super::{
    certificates::CertificateRotator,
    server::{Capacity, Connection, Server},
    tls::{self, Identity},
};
use crate::syntax::names;

const JSON: &str = "application/json";
/// The API server converts a whole list in one request.
const MAX_CONVERSION: usize = 64 << 20;
/// Twice the API server's own limit on an object, since an update brings the old one too.
const MAX_ADMISSION: usize = 7 << 20;
/// The API server opens a connection for each request that it has in flight, and needs time for a handshake.
const CAPACITY: Capacity = Capacity { connections: 256, grace: Duration::from_millis(250) };

#[derive(Clone, Debug, Args)]
#[group(id = "webhooks")]
#[command(next_help_heading = "Webhooks")]
pub struct Flags {
    /// Folder with the webhooks' certificate and key, which are reloaded when they change
    #[arg(long, env = "SKIPERATOR_WEBHOOK_CERT_DIR", value_name = "FOLDER")]
    webhook_cert_dir: Option<String>,
    /// Name of the certificate in that folder
    #[arg(long, value_name = "FILE", default_value = "tls.crt")]
    webhook_cert_name: String,
    /// Name of the key in that folder
    #[arg(long, value_name = "FILE", default_value = "tls.key")]
    webhook_key_name: String,
    /// Make and renew the certificate instead, in this Secret
    #[arg(long, env = "SKIPERATOR_WEBHOOK_CERT_SECRET", value_name = "NAME", conflicts_with = "webhook_cert_dir")]
    webhook_cert_secret: Option<String>,
    /// Address to serve the webhooks on; all by default
    #[arg(long, env = "SKIPERATOR_WEBHOOK_HOST", value_name = "HOST", default_value = "", hide_default_value = true)]
    webhook_host: String,
    /// Port to serve the webhooks on
    #[arg(long, env = "SKIPERATOR_WEBHOOK_PORT", value_name = "PORT", default_value = "9443")]
    webhook_port: u16,
}

/// Serves them if there is a certificate. It is an error that there is none only if they are `required`.
pub async fn serve(flags: &Flags, required: bool, api: &Api) -> anyhow::Result<()> {
    let identity = Arc::new(Identity::default());
    if let Some(secret) = flags.webhook_cert_secret.clone() {
        CertificateRotator { api: api.clone(), identity: identity.clone(), secret }.start().await;
    } else if let Some(folder) = names::given(&flags.webhook_cert_dir).map(PathBuf::from) {
        match identity.follow_files(folder.join(&flags.webhook_cert_name), folder.join(&flags.webhook_key_name)) {
            Err(error) if !required => {
                tracing::warn!(error = format!("{error:#}"), "not serving the webhooks");
                return Ok(());
            }
            loaded => loaded?,
        }
    } else if required {
        bail!("enableWebhooks needs --webhook-cert-dir or --webhook-cert-secret");
    } else {
        return Ok(());
    }
    let port = flags.webhook_port;
    let everywhere: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    let listener = match flags.webhook_host.as_str() {
        "" => TcpListener::bind(&everywhere[..])?,
        host => TcpListener::bind((host, port))?,
    };
    Server::new(routes(), Some(tls::acceptor(identity)), CAPACITY).spawn("webhooks", listener)?;
    Ok(())
}

fn routes() -> Router {
    Router::new()
        .route("/convert", post(convert))
        .route("/mutate-skiperator-kartverket-no-v1beta1-skipjob", post(mutate))
        .with_state(Arc::default())
}

/// The reply to what is not a review that we can answer.
pub type Refusal = (StatusCode, String);

async fn convert(
    State(budget): State<Arc<Budget>>,
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
) -> Result<impl IntoResponse, Refusal> {
    let (body, share) = budget.read(json_body(request)?, MAX_CONVERSION, connection).await?;
    Ok(([(CONTENT_TYPE, JSON)], conversion::answer(body, share).await?))
}

async fn mutate(
    State(budget): State<Arc<Budget>>,
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
) -> Result<impl IntoResponse, Refusal> {
    let (body, share) = budget.read(json_body(request)?, MAX_ADMISSION, connection).await?;
    Ok(([(CONTENT_TYPE, JSON)], defaulting::answer(body, share).await?))
}

fn json_body(request: Request) -> Result<Body, Refusal> {
    let content_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    if media_type != JSON && !media_type.ends_with("+json") {
        return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the content type must be {JSON}")));
    }
    Ok(request.into_body())
}

fn request_of(review: &[u8]) -> Result<Raw<'_>, Refusal> {
    let review =
        Raw::parse(review).map_err(|cause| (StatusCode::BAD_REQUEST, format!("cannot read the body: {cause}")))?;
    let [request] = review.pick(["request"]);
    request.ok_or_else(|| lacks("request"))
}

fn lacks(field: &str) -> Refusal {
    (StatusCode::UNPROCESSABLE_ENTITY, format!("{field} is missing, too long or of the wrong type"))
}
