//! A proxy in front of the API server that injects faults.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, header};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;

use crate::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    None,
    /// Answer with this status, and pass nothing on.
    Refuse(u16),
    /// Pass the request on, and break the connection instead of answering.
    LoseReply,
    /// Neither pass it on nor answer.
    Hang,
    /// Pass it on after this long, unless the client has given up by then.
    Delay(Duration),
    /// Tell a watch that its resourceVersion is too old.
    Expire,
    /// Open a watch, and let it bring nothing.
    Silence,
}

type Rule = Box<dyn FnMut(&Method, &str) -> Fault + Send>;

struct Shared {
    upstream: String,
    token: String,
    client: reqwest::Client,
    rule: Mutex<Rule>,
    /// How many times the open watches have been silenced, and cut.
    watches: watch::Sender<(u32, u32)>,
}

pub struct Proxy {
    pub(crate) address: SocketAddr,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Self {
        let root = reqwest::Certificate::from_pem(cluster.certificate.certificate.as_bytes()).expect("PEM");
        let shared = Arc::new(Shared {
            upstream: cluster.server.clone(),
            token: cluster.operator_token.clone(),
            client: reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().expect("a client"),
            rule: Mutex::new(Box::new(|_, _| Fault::None)),
            watches: watch::Sender::new((0, 0)),
        });
        Self { address: crate::serve(Router::new().fallback(forward).with_state(shared.clone())), shared }
    }

    /// `rule` is given the method and the path with its query.
    pub fn inject(&self, rule: impl FnMut(&Method, &str) -> Fault + Send + 'static) {
        *self.shared.rule.lock() = Box::new(rule);
    }

    pub fn heal(&self) {
        self.inject(|_, _| Fault::None);
    }

    /// The watches that are open stay open, and bring nothing more.
    pub fn silence_watches(&self) {
        self.shared.watches.send_modify(|(silenced, _)| *silenced += 1);
    }

    pub fn cut_watches(&self) {
        self.shared.watches.send_modify(|(_, cut)| *cut += 1);
    }
}

fn status(code: u16) -> serde_json::Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": "an injected fault"})
}

fn broken() -> Response {
    Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("an injected fault"))]))
        .into_response()
}

async fn forward(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let (uri, watches) = (parts.uri.to_string(), shared.watches.subscribe());
    let opened = *watches.borrow();
    let fault = shared.rule.lock()(&parts.method, &uri);
    match fault {
        Fault::Refuse(code) => {
            let head = (
                StatusCode::from_u16(code).expect("a status"),
                [(header::RETRY_AFTER, if code == 429 { "1" } else { "0" })],
            );
            return (head.0, head.1, axum::Json(status(code))).into_response();
        }
        Fault::Hang => return std::future::pending().await,
        Fault::Delay(delay) => tokio::time::sleep(delay).await,
        Fault::Expire => return format!("{}\n", json!({"type": "ERROR", "object": status(410)})).into_response(),
        Fault::None | Fault::LoseReply | Fault::Silence => {}
    }
    let mut headers = parts.headers;
    [header::HOST, header::AUTHORIZATION].iter().for_each(|name| drop(headers.remove(name)));
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return broken() };
    let upstream = shared.client.request(parts.method, format!("{}{uri}", shared.upstream));
    let answer = upstream.headers(headers).bearer_auth(&shared.token).body(body).send().await;
    let Some(answer) = answer.ok().filter(|_| fault != Fault::LoseReply) else { return broken() };

    let (code, is_watch) = (answer.status(), uri.contains("watch="));
    let chunks = futures::stream::unfold((answer, watches), move |(mut answer, mut watches)| async move {
        loop {
            let chunk = tokio::select! {
                chunk = answer.chunk() => chunk.ok()??,
                _ = watches.wait_for(|now| is_watch && now.1 != opened.1) => return None,
            };
            let is_silenced = is_watch && (fault == Fault::Silence || watches.borrow().0 != opened.0);
            if !is_silenced {
                return Some((Ok::<_, Infallible>(chunk), (answer, watches)));
            }
        }
    });
    (code, [(header::CONTENT_TYPE, "application/json")], Body::from_stream(chunks)).into_response()
}
