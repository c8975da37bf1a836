//! What one client is doing, and how long it may take.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::body::Body;
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    sync::Notify,
    time::{Instant, sleep_until},
};

/// Each phase has a deadline as a whole, which a trickle of bytes does not put off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// A TLS handshake, or the headers of a request.
    Opening,
    /// From the end of a request's headers to the end of its reply.
    Exchange,
    Idle,
}

impl Phase {
    fn limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Opening => 10,
            // The API server waits no longer for any webhook.
            Self::Exchange => 30,
            // Longer than the API server keeps an idle connection, so that it is never we who close one under it.
            Self::Idle => 120,
        })
    }
}

pub struct Connection {
    pub(super) opened: Instant,
    state: Mutex<State>,
    /// The deadline has moved, or the connection is to be closed.
    changed: Notify,
}

struct State {
    phase: Phase,
    deadline: Instant,
    is_closed: bool,
    /// More than one only with HTTP/2.
    exchanges: usize,
    our_turns: usize,
    last_heard: Instant,
    bytes_moved: u64,
}

impl Default for Connection {
    fn default() -> Self {
        let now = Instant::now();
        let state = State {
            phase: Phase::Opening,
            deadline: now + Phase::Opening.limit(),
            is_closed: false,
            exchanges: 0,
            our_turns: 0,
            last_heard: now,
            bytes_moved: 0,
        };
        Self { opened: now, state: Mutex::new(state), changed: Notify::new() }
    }
}

impl Connection {
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_one();
    }

    /// Ends when the connection is closed, or has outstayed a phase.
    pub(super) async fn closed(&self) {
        loop {
            let (is_closed, deadline) = {
                let state = self.state.lock();
                (state.is_closed, state.deadline)
            };
            if is_closed || deadline <= Instant::now() {
                return;
            }
            tokio::select! { () = sleep_until(deadline) => {}, () = self.changed.notified() => {} }
        }
    }

    /// Runs something that the client has to wait for, so that its silence is not held against it.
    pub async fn our_turn<T>(&self, work: impl Future<Output = T>) -> T {
        struct Turn<'a>(&'a Connection);
        impl Drop for Turn<'_> {
            fn drop(&mut self) {
                let mut state = self.0.state.lock();
                state.our_turns -= 1;
                state.last_heard = Instant::now();
            }
        }
        self.state.lock().our_turns += 1;
        let _turn = Turn(self);
        work.await
    }

    pub fn waits_for_us(&self) -> bool {
        self.state.lock().our_turns > 0
    }

    /// In both directions together.
    pub fn bytes_moved(&self) -> u64 {
        self.state.lock().bytes_moved
    }

    pub(super) fn last_heard(&self) -> Instant {
        self.state.lock().last_heard
    }

    pub(super) fn enter(&self, phase: Phase) {
        self.set_phase(&mut self.state.lock(), phase);
    }

    fn set_phase(&self, state: &mut State, phase: Phase) {
        state.phase = phase;
        state.deadline = Instant::now() + phase.limit();
        self.changed.notify_one();
    }

    pub(super) fn begin_exchange(self: &Arc<Self>) -> Exchange {
        let mut state = self.state.lock();
        state.exchanges += 1;
        // A second request must not buy time for a first that has stalled.
        if state.exchanges == 1 {
            self.set_phase(&mut state, Phase::Exchange);
        }
        Exchange(self.clone())
    }

    fn note_read(&self, bytes: usize) {
        self.note_moved(bytes);
        let mut state = self.state.lock();
        if bytes > 0 && state.phase == Phase::Idle {
            self.set_phase(&mut state, Phase::Opening);
        }
    }

    fn note_moved(&self, bytes: usize) {
        if bytes > 0 {
            let mut state = self.state.lock();
            state.bytes_moved += bytes as u64;
            state.last_heard = Instant::now();
        }
    }
}

/// A request and its reply, which end when this is dropped.
pub(super) struct Exchange(Arc<Connection>);

impl Exchange {
    pub(super) fn lasting_through(self, body: Body) -> Reply {
        Reply { body, _exchange: self }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.exchanges -= 1;
        if state.exchanges == 0 {
            self.0.set_phase(&mut state, Phase::Idle);
        }
    }
}

pub(super) struct Reply {
    body: Body,
    _exchange: Exchange,
}

impl hyper::body::Body for Reply {
    type Data = bytes::Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A stream that tells its connection of the bytes that pass.
pub(super) struct Metered<S> {
    pub stream: S,
    pub connection: Arc<Connection>,
}

impl<S> Metered<S> {
    fn note_written(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if let Poll::Ready(Ok(bytes)) = written {
            self.connection.note_moved(bytes);
        }
        written
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        self.connection.note_read(buffer.filled().len() - before);
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.note_written(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, parts);
        self.note_written(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
