//! The client against servers on loopback. `localhost` and `127.0.0.1` stand for two hosts.

mod destinations;
mod protocol;

use std::{convert::Infallible, future::ready, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    response::{IntoResponse, Redirect, Response},
};
use futures::{StreamExt, stream};
use http::{HeaderMap, Method, StatusCode, Uri, header};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use serde_json::json;

use super::{
    RegistryOptions,
    client::{MAX_KEPT_TOKEN_BYTES, RegistryClient},
    failure::Failure,
    session::MAX_REDIRECTS,
};
use crate::{facts::lookups::credentials::Login, syntax::image::Image};

/// Of the manifest `{}`.
const DIGEST: &str = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";

struct Mock {
    port: u16,
    /// Each as its method, target, `Authorization` and body.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    async fn start(answer: impl Fn(&Method, &str) -> Response + Clone + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let authorization = headers.get(header::AUTHORIZATION).map_or("", |value| value.to_str().unwrap());
            log.lock().push(format!("{method} {uri} {authorization}{body}").trim().to_owned());
            ready(answer(&method, uri.path()))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { port, requests }
    }

    /// A registry that has every tag, and names `realm` as its token service.
    async fn registry(realm: String) -> Self {
        Self::start(move |_, path| if path == "/v2/" { challenge(&realm) } else { found() }).await
    }

    fn url(&self, host: &str) -> String {
        format!("http://{host}:{}/t", self.port)
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock())
    }

    fn client(&self, host: &str, private_hosts: &[&str]) -> (RegistryClient, Image) {
        crate::crypto::provider();
        let registry = format!("{host}:{}", self.port);
        let image = Image::parse(&format!("{registry}/app:1")).unwrap();
        let options = RegistryOptions {
            insecure_registries: vec![registry],
            private_token_services: private_hosts.iter().map(ToString::to_string).collect(),
            ..RegistryOptions::default()
        };
        (RegistryClient::new(options, Matcher::builder().build()), image)
    }

    async fn digest(&self, login: &Login) -> Result<String, Failure> {
        let (client, image) = self.client("127.0.0.1", &["127.0.0.1"]);
        client.digest(&image, login).await
    }
}

fn password() -> Login {
    Login::Password("u".into(), "p".into())
}

fn challenge(realm: &str) -> Response {
    let challenge = format!(r#"Bearer realm="{realm}",service="r""#);
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
}

fn found() -> Response {
    [("docker-content-digest", DIGEST)].into_response()
}

fn token(token: &str) -> Response {
    json!({"access_token": token}).to_string().into_response()
}

fn redirect(url: &str) -> Response {
    Redirect::temporary(url).into_response()
}

fn endless(status: StatusCode) -> Response {
    (status, Body::from_stream(stream::repeat(" ".repeat(8192)).map(Ok::<_, Infallible>))).into_response()
}

async fn digest_with_token_service(login: Login, answer: fn() -> Response) -> Result<String, Failure> {
    let service = Mock::start(move |_, _| answer()).await;
    Mock::registry(service.url("127.0.0.1")).await.digest(&login).await
}
