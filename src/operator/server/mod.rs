//! The HTTP server behind each of the three ports. Any pod may be able to reach them, so a client gets a bounded
//! share of time, memory and file descriptors, and cannot keep another out by holding on to it.

mod connection;
#[cfg(test)]
mod tests;

use std::{
    convert::Infallible,
    net::{SocketAddr, TcpListener},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use hyper::{
    Request,
    body::Incoming,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    task::JoinHandle,
    time::{Instant, sleep, sleep_until},
};
use tokio_rustls::TlsAcceptor;

pub use self::connection::Connection;
use self::connection::{Metered, Phase};

/// What a connection may buffer in each direction, and so the limit on a request's headers.
const BUFFER: usize = 16 << 10;
/// Requests at a time on one HTTP/2 connection. A prober or a scraper sends one.
const MAX_STREAMS: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub connections: usize,
    /// How long a new connection is safe from being dropped for a newer one, so that it can have its request answered.
    /// In a flood, `connections` are let in for each such period.
    pub grace: Duration,
}

/// Speaks HTTP/1 over TLS, or else HTTP/1 and HTTP/2 in the clear. Handlers find their [`Connection`] as an extension.
pub struct Server {
    routes: Router,
    tls: Option<TlsAcceptor>,
    capacity: Capacity,
    open: Vec<(Arc<Connection>, JoinHandle<()>)>,
}

impl Server {
    pub fn new(routes: Router, tls: Option<TlsAcceptor>, capacity: Capacity) -> Self {
        Self { routes, tls, capacity, open: Vec::new() }
    }

    /// Serves on a thread of its own, so that it answers while the operator's threads are busy, and so that a flood
    /// on one port slows neither them nor another port.
    pub fn spawn(self, name: &'static str, listener: TcpListener) -> std::io::Result<SocketAddr> {
        let address = listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let (started, outcome) = std::sync::mpsc::channel();
        std::thread::Builder::new().name(name.into()).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let failure = runtime.and_then(|runtime| {
                runtime.block_on(async {
                    let listener = tokio::net::TcpListener::from_std(listener)?;
                    let _ = started.send(Ok(()));
                    self.accept(listener).await
                })
            });
            let _ = started.send(failure);
        })?;
        outcome.recv().map_err(std::io::Error::other)??;
        tracing::info!(server = name, %address, "listening");
        Ok(address)
    }

    async fn accept(mut self, listener: tokio::net::TcpListener) -> ! {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    self.admit(stream).await;
                }
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                // Out of file descriptors, most likely.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    pub(super) async fn admit(&mut self, stream: impl Stream) {
        self.make_room().await;
        let connection = Arc::new(Connection::default());
        let serving = serve(stream, self.tls.clone(), self.routes.clone(), connection.clone());
        let watched = connection.clone();
        let task = tokio::spawn(async move {
            tokio::select! { () = serving => {}, () = watched.closed() => {} }
        });
        self.open.push((connection, task));
    }

    /// At the cap, drops the connection that has been silent for longest. Refusing the new one instead would let
    /// whoever came first shut out the kubelet and the API server.
    async fn make_room(&mut self) {
        loop {
            self.open.retain(|(_, task)| !task.is_finished());
            if self.open.len() < self.capacity.connections {
                return;
            }
            // A client that waits for us is silent through no fault of its own. But if most do, that is the flood.
            let waiting = self.open.iter().filter(|(connection, _)| connection.waits_for_us()).count();
            let spares_waiting = waiting * 2 <= self.open.len();
            let now = Instant::now();
            let droppable_at = |connection: &Connection| connection.opened + self.capacity.grace;
            let connections = self.open.iter().map(|(connection, _)| connection).enumerate();
            let candidates = connections.filter(|(_, connection)| !(spares_waiting && connection.waits_for_us()));
            let (index, idlest) = candidates
                .min_by_key(|(_, connection)| (droppable_at(connection).max(now), connection.last_heard()))
                .expect("at most half are spared");
            if droppable_at(idlest) > now {
                sleep_until(droppable_at(idlest)).await;
                continue;
            }
            let (connection, task) = self.open.swap_remove(index);
            connection.close();
            // Its descriptor is free only once the task has ended.
            let _ = task.await;
        }
    }
}

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

async fn serve(stream: impl Stream, tls: Option<TlsAcceptor>, routes: Router, connection: Arc<Connection>) {
    let mut http = auto::Builder::new(TokioExecutor::new());
    // Without `writev`, each part of a reply would be copied whole into the connection's buffer.
    http.http1().max_buf_size(BUFFER).writev(true);
    http.http2()
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(BUFFER as u32)
        .max_send_buf_size(BUFFER)
        // The protocol's own default, and the least that a server can ask for.
        .initial_connection_window_size(u16::MAX as u32);
    let Some(tls) = tls else { return speak(http, stream, routes, connection).await };
    let limit_buffer = |session: &mut rustls::ServerConnection| session.set_buffer_limit(Some(BUFFER));
    let Ok(stream) = tls.accept_with(stream, limit_buffer).await else { return };
    // The API server may open a connection, and put it in its pool unused.
    connection.enter(Phase::Idle);
    speak(http.http1_only(), stream, routes, connection).await;
}

async fn speak(http: auto::Builder<TokioExecutor>, stream: impl Stream, routes: Router, connection: Arc<Connection>) {
    let stream = TokioIo::new(Metered { stream, connection: connection.clone() });
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: Request<Incoming>| {
        let exchange = connection.begin_exchange();
        request.extensions_mut().insert(connection.clone());
        let response = routes.call(request);
        async move { Ok::<_, Infallible>(response.await?.map(|body| exchange.lasting_through(body))) }
    });
    let _ = http.serve_connection(stream, service).await;
}
