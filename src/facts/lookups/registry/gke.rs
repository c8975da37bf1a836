//! The login that GKE's workload identity gives the operator.

use std::time::Duration;

use super::{auth::MAX_TOKEN_BYTES, connections::read_body};
use crate::facts::lookups::credentials::Login;

/// Only Google's own registries are shown the token.
pub fn is_googles(registry: &str) -> bool {
    registry == "gcr.io" || [".gcr.io", ".pkg.dev"].iter().any(|suffix| registry.ends_with(suffix))
}

/// From the workload identity of the operator's pod.
pub async fn from_metadata_server(host: &str) -> anyhow::Result<Login> {
    #[derive(serde::Deserialize)]
    struct Token {
        access_token: String,
    }
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(5)).build()?;
    let request = client.get(format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token"));
    let response = request.header("Metadata-Flavor", "Google").send().await?.error_for_status()?;
    let token: Token = serde_json::from_slice(&read_body(response, MAX_TOKEN_BYTES).await?)?;
    Ok(Login::Password("oauth2accesstoken".into(), token.access_token))
}

#[cfg(test)]
mod tests {
    use axum::{Json, Router, http::HeaderMap, routing::get};
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn the_workload_identity_comes_from_the_metadata_server_and_is_for_google_alone() {
        crate::crypto::provider();
        let token = |headers: HeaderMap| async move {
            Json(json!({"access_token": headers["metadata-flavor"].to_str().unwrap()}))
        };
        let mock = Router::new().route("/computeMetadata/v1/instance/service-accounts/default/token", get(token));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, mock).into_future());
        let login = from_metadata_server(&host).await.unwrap();
        assert_eq!(login, Login::Password("oauth2accesstoken".into(), "Google".into()));
        assert!(is_googles("europe-north1-docker.pkg.dev") && is_googles("eu.gcr.io"));
        assert!(!is_googles("evilgcr.io") && !is_googles("gcr.io.evil.example"));
    }
}
