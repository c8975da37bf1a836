//! The conversion and defaulting webhooks of SKIPJob. They need no cache and no Lease.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::bail;
use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use base64::prelude::*;
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use skiperator_actors::Api;
use skiperator_crds::convert_skipjob;

use super::{
    certificates::CertificateRotator,
    server::{Capacity, Server},
    tls::{self, Identity},
};
use crate::{
    builders::defaults::without_nulls,
    cluster::{kinds::SKIPJOB, labels::IGNORE, ownership::identity},
    kinds::skipjob,
    objects::to_json,
    syntax::names,
};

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
    Router::new().route("/convert", post(convert).layer(DefaultBodyLimit::max(MAX_CONVERSION))).route(
        "/mutate-skiperator-kartverket-no-v1beta1-skipjob",
        post(mutate).layer(DefaultBodyLimit::max(MAX_ADMISSION)),
    )
}

#[derive(Deserialize)]
struct Review<T> {
    request: T,
}

#[derive(Deserialize)]
struct Conversion {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    version: String,
    /// Parsed one at a time, since a tree takes many times the room of its text.
    objects: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reviewed<T> {
    api_version: &'static str,
    kind: &'static str,
    response: T,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Converted {
    uid: String,
    result: ConversionResult,
    converted_objects: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
#[serde(tag = "status")]
enum ConversionResult {
    Success,
    Failure { message: String },
}

async fn convert(Json(Review { request }): Json<Review<Conversion>>) -> Json<Reviewed<Converted>> {
    let convert_one = |object: &RawValue| {
        let converted = convert_skipjob(serde_json::from_str(object.get())?, &request.version)?;
        anyhow::Ok(serde_json::value::to_raw_value(&converted)?)
    };
    let (result, converted_objects) = match request.objects.iter().map(|object| convert_one(object)).collect() {
        Ok(objects) => (ConversionResult::Success, objects),
        Err(error) => (ConversionResult::Failure { message: error.to_string() }, Vec::new()),
    };
    let response = Converted { uid: request.uid, result, converted_objects };
    Json(Reviewed { api_version: "apiextensions.k8s.io/v1", kind: "ConversionReview", response })
}

#[derive(Deserialize)]
struct Admission {
    uid: String,
    #[serde(default)]
    object: Value,
}

#[derive(Serialize)]
struct Admitted {
    uid: String,
    allowed: bool,
    #[serde(flatten)]
    patch: Option<EncodedPatch>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EncodedPatch {
    patch_type: &'static str,
    patch: String,
}

async fn mutate(Json(Review { request }): Json<Review<Admission>>) -> Json<Reviewed<Admitted>> {
    let patch = json_patch::diff(&request.object, &with_defaults(&request.object));
    let patch = (!patch.is_empty())
        .then(|| EncodedPatch { patch_type: "JSONPatch", patch: BASE64_STANDARD.encode(to_json(patch).to_string()) });
    let response = Admitted { uid: request.uid, allowed: true, patch };
    Json(Reviewed { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response })
}

/// Labels that could not be stored are left out, so that the status can say what is wrong with them.
fn with_defaults(job: &Value) -> Value {
    let (mut job, spec, metadata) = (job.clone(), &job["spec"], &job["metadata"]);
    if !spec.is_object() || metadata["deletionTimestamp"].is_string() || metadata["labels"][IGNORE] == "true" {
        return job;
    }
    let mut labels: skiperator_actors::Labels = serde_json::from_value(spec["labels"].clone()).unwrap_or_default();
    labels.extend(identity(&SKIPJOB.id("", metadata["name"].as_str().unwrap_or_default())));
    labels.retain(|key, value| key != IGNORE && !value.is_empty() && names::is_label(key, value));
    let additions = without_nulls(json!({"metadata": {"labels": labels}, "spec": skipjob::missing_fields(spec)}));
    json_patch::merge(&mut job, &additions.unwrap_or(json!({})));
    job
}

#[cfg(test)]
mod tests {
    use axum::{body::Body, http::Request};
    use tower::ServiceExt;

    use super::*;

    #[test]
    fn defaults_leave_explicit_zeros_and_spellings_alone() {
        let spec = json!({"job": {"backoffLimit": 0}, "cron": {"schedule": "@daily"}, "resources": {"limits": {"cpu": "0.5"}}});
        let job = with_defaults(&json!({"metadata": {"name": "a"}, "spec": spec}));
        assert_eq!(
            job["spec"]["job"],
            json!({"backoffLimit": 0, "suspend": false, "ttlSecondsAfterFinished": 604_800})
        );
        assert_eq!(job["spec"]["cron"]["suspend"], false);
        assert_eq!(job["spec"]["resources"], spec["resources"]);
        assert_eq!(job["metadata"]["labels"]["skiperator.kartverket.no/skipjobName"], "a");
    }

    #[tokio::test]
    async fn oversized_and_malformed_bodies_are_refused() {
        let deep = format!(r#"{{"request":{{"uid":"1","object":{}"#, "[".repeat(10_000));
        for (body, status) in [(" ".repeat(MAX_ADMISSION + 1), 413), ("{}".into(), 422), (deep, 400)] {
            let request = Request::post("/mutate-skiperator-kartverket-no-v1beta1-skipjob")
                .header("content-type", "application/json");
            assert_eq!(routes().oneshot(request.body(Body::from(body)).unwrap()).await.unwrap().status(), status);
        }
    }
}
