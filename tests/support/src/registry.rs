//! An image registry that knows every tag.
//!
//! A repository under `private/` needs the login `user:password`, and one under `slow/` never answers.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    },
};

use axum::{
    Json, Router,
    extract::{Path as Segments, State},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, StatusCode, header};
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Certificate;

const LOGIN: &str = "Basic dXNlcjpwYXNzd29yZA==";

#[derive(Default)]
struct Shared {
    basic: bool,
    moves: AtomicU32,
    lookups: AtomicU32,
    down: AtomicBool,
    realm: Mutex<Option<String>>,
}

pub struct Registry {
    /// As it is written in an image.
    pub host: String,
    certificate: Certificate,
    shared: Arc<Shared>,
}

impl Registry {
    /// Over TLS. It hands out tokens, or with `basic` takes the login itself.
    pub fn start(basic: bool) -> Self {
        let (shared, certificate) = (Arc::new(Shared { basic, ..Shared::default() }), Certificate::generate());
        let routes =
            Router::new().route("/v2/", get(challenge)).route("/token", get(token)).route("/v2/{*path}", get(manifest));
        Self {
            host: crate::serve_tls(routes.with_state(shared.clone()), &certificate).to_string(),
            certificate,
            shared,
        }
    }

    /// Appends its certificate to a file in `folder`, for `SSL_CERT_FILE`.
    pub fn trust(&self, folder: &Path) -> PathBuf {
        let path = folder.join("registries.pem");
        let known = std::fs::read_to_string(&path).unwrap_or_default();
        std::fs::write(&path, known + &self.certificate.certificate).expect("a file");
        path
    }

    /// An image such as `app:1`, with its host and its present digest.
    pub fn pinned(&self, image: &str) -> String {
        format!("{}/{image}@{}", self.host, self.shared.digest(image))
    }

    /// Points every tag at another digest.
    pub fn move_tags(&self) {
        self.shared.moves.fetch_add(1, SeqCst);
    }

    pub fn set_down(&self, down: bool) {
        self.shared.down.store(down, SeqCst);
    }

    /// Names another server as its token service.
    pub fn set_realm(&self, url: &str) {
        *self.shared.realm.lock() = Some(url.into());
    }

    pub fn lookups(&self) -> u32 {
        self.shared.lookups.load(SeqCst)
    }
}

impl Shared {
    fn digest(&self, image: &str) -> String {
        let hash = Sha256::digest(format!("{image} {}", self.moves.load(SeqCst)));
        format!("sha256:{}", hash.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }
}

async fn challenge(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let host = headers[header::HOST].to_str().unwrap_or_default();
    let realm = shared.realm.lock().clone().unwrap_or_else(|| format!("https://{host}/token"));
    let bearer = format!(r#"Bearer realm="{realm}",service="registry""#);
    let scheme = if shared.basic { r#"Basic realm="registry""#.into() } else { bearer };
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, scheme)]).into_response()
}

async fn token(headers: HeaderMap) -> Json<serde_json::Value> {
    Json(
        json!({"token": if headers.get(header::AUTHORIZATION).is_some_and(|it| it == LOGIN) { "member" } else { "guest" }}),
    )
}

async fn manifest(State(shared): State<Arc<Shared>>, Segments(path): Segments<String>, headers: HeaderMap) -> Response {
    shared.lookups.fetch_add(1, SeqCst);
    let image = path.replace("/manifests/", ":");
    let wanted = if shared.basic { LOGIN } else { "Bearer member" };
    if image.starts_with("slow/") {
        std::future::pending().await
    } else if shared.down.load(SeqCst) {
        StatusCode::SERVICE_UNAVAILABLE.into_response()
    } else if image.starts_with("private/") && headers.get(header::AUTHORIZATION).is_none_or(|given| given != wanted) {
        StatusCode::UNAUTHORIZED.into_response()
    } else {
        [("docker-content-digest", shared.digest(&image))].into_response()
    }
}
