//! An image registry that knows every tag.
//!
//! The start of a repository's name chooses how it behaves, so that one registry can do all of this at once:
//!
//! | Under | It |
//! |---|---|
//! | `private/` | Needs the login `user:password` |
//! | `slow/` | Never answers |
//! | `huge/` | Gives no digest, and streams a manifest of 768 MiB |
//! | `limited/` | Needs that login, and answers it 429 with `Retry-After`. Others are refused, and so are not paused |
//! | `newline/` | Gets a token that ends in a newline, if the registry hands out tokens |

use std::{
    convert::Infallible,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    },
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{Path as Segments, Query, Request, State},
    middleware::map_request_with_state,
    response::{IntoResponse, Response},
    routing::get,
};
use futures::{StreamExt, stream};
use http::{HeaderMap, StatusCode, header};
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Certificate;

const LOGIN: &str = "Basic dXNlcjpwYXNzd29yZA==";
const HUGE_MANIFEST_BYTES: usize = 768 * 1024 * 1024;
static CHUNK: [u8; 64 * 1024] = [b' '; _];

#[derive(Default)]
struct Shared {
    basic: bool,
    moves: AtomicU32,
    lookups: AtomicU32,
    down: AtomicBool,
    realm: Mutex<Option<String>>,
    retry_after: Mutex<Option<String>>,
    throttled: AtomicU32,
    logins: AtomicU32,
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
        let (shared, certificate) = (
            Arc::new(Shared { basic, retry_after: Mutex::new(Some("60".into())), ..Shared::default() }),
            Certificate::generate(),
        );
        let routes =
            Router::new().route("/v2/", get(challenge)).route("/token", get(token)).route("/v2/{*path}", get(manifest));
        let routes = routes.layer(map_request_with_state(shared.clone(), count_login));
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

    /// The `Retry-After` of `limited/`, which is 60 at first. With `None`, those repositories are served.
    pub fn set_retry_after(&self, value: Option<&str>) {
        *self.shared.retry_after.lock() = value.map(Into::into);
    }

    /// A Docker config with the login that `private/` and `limited/` need.
    pub fn docker_config(&self) -> String {
        json!({"auths": {&self.host: {"username": "user", "password": "password"}}}).to_string()
    }

    /// How many requests have been answered 429.
    pub fn throttled(&self) -> u32 {
        self.shared.throttled.load(SeqCst)
    }

    /// How many requests have shown it a user name and a password, right or wrong.
    pub fn logins(&self) -> u32 {
        self.shared.logins.load(SeqCst)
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

async fn count_login(State(shared): State<Arc<Shared>>, request: Request) -> Request {
    if request.headers().get(header::AUTHORIZATION).is_some_and(|value| value.as_bytes().starts_with(b"Basic ")) {
        shared.logins.fetch_add(1, SeqCst);
    }
    request
}

async fn challenge(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let host = headers[header::HOST].to_str().unwrap_or_default();
    let realm = shared.realm.lock().clone().unwrap_or_else(|| format!("https://{host}/token"));
    let bearer = format!(r#"Bearer realm="{realm}",service="registry""#);
    let scheme = if shared.basic { r#"Basic realm="registry""#.into() } else { bearer };
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, scheme)]).into_response()
}

async fn token(Query(parameters): Query<Vec<(String, String)>>, headers: HeaderMap) -> Json<serde_json::Value> {
    let holder = if headers.get(header::AUTHORIZATION).is_some_and(|it| it == LOGIN) { "member" } else { "guest" };
    let has_newline = parameters.iter().any(|(_, value)| value.starts_with("repository:newline/"));
    Json(json!({"token": if has_newline { format!("{holder}\n") } else { holder.into() }}))
}

async fn manifest(State(shared): State<Arc<Shared>>, Segments(path): Segments<String>, headers: HeaderMap) -> Response {
    shared.lookups.fetch_add(1, SeqCst);
    let image = path.replace("/manifests/", ":");
    let wanted = if shared.basic { LOGIN } else { "Bearer member" };
    let needs_login = image.starts_with("private/") || image.starts_with("limited/");
    let retry_after = shared.retry_after.lock().clone().filter(|_| image.starts_with("limited/"));
    if image.starts_with("slow/") {
        std::future::pending().await
    } else if shared.down.load(SeqCst) {
        StatusCode::SERVICE_UNAVAILABLE.into_response()
    } else if needs_login && headers.get(header::AUTHORIZATION).is_none_or(|given| given != wanted) {
        StatusCode::UNAUTHORIZED.into_response()
    } else if let Some(retry_after) = retry_after {
        shared.throttled.fetch_add(1, SeqCst);
        (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, retry_after)]).into_response()
    } else if image.starts_with("huge/") {
        let chunks = stream::repeat(Ok::<_, Infallible>(Bytes::from_static(&CHUNK)));
        Body::from_stream(chunks.take(HUGE_MANIFEST_BYTES / CHUNK.len())).into_response()
    } else {
        [("docker-content-digest", shared.digest(&image))].into_response()
    }
}
