//! Where requests go that the API server is slow to answer, as when an admission webhook hangs for one kind.
//!
//! They have slots of their own, so that they cannot fill those of all other work. There are no more of these than of
//! the ordinary ones, because each also holds one of the operator's seats in the API server's flow control.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    cache::wake::Urgency,
    control::scheduler::{Scheduler, Slot},
    model::{id::Id, kind::ApiKind},
};

const MIN_PATIENCE: Duration = Duration::from_secs(1);
const MAX_PATIENCE: Duration = Duration::from_secs(5);
/// A server that is slow for everyone gets this many times its best recent answer, and not twice the requests.
const PATIENCE_FACTOR: u32 = 8;
const RECENT_REQUESTS: usize = 16;
/// Longer than the longest backoff, so that a route stays slow between the retries on it.
const MEMORY: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Write,
    Delete,
    Status,
}

/// Requests that meet the same webhooks, as far as we can tell.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub operation: Operation,
    pub kind: &'static ApiKind,
    tenant: Box<str>,
}

impl Route {
    pub fn new(operation: Operation, kind: &'static ApiKind, owner: &Id) -> Self {
        Self { operation, kind, tenant: owner.tenant().into() }
    }
}

struct SlowRoute {
    last_stall: Instant,
    recovered: CancellationToken,
}

#[derive(Default)]
struct State {
    routes: HashMap<Route, SlowRoute>,
    /// How long the last requests took.
    recent: VecDeque<Duration>,
}

pub(crate) struct SlowLane {
    slots: Arc<Scheduler>,
    state: Mutex<State>,
}

impl SlowLane {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { slots: Scheduler::new(limit), state: Mutex::default() })
    }

    pub fn running(&self) -> usize {
        self.slots.running()
    }

    /// How long a request may keep an ordinary slot.
    pub fn patience(&self) -> Duration {
        let best = self.state.lock().recent.iter().min().copied().unwrap_or_default();
        (best * PATIENCE_FACTOR).clamp(MIN_PATIENCE, MAX_PATIENCE)
    }

    pub fn is_slow(&self, route: &Route) -> bool {
        self.state.lock().routes.get(route).is_some_and(|slow| slow.last_stall.elapsed() < MEMORY)
    }

    /// Sends the route's next requests here from the start.
    pub fn note_stall(&self, route: &Route) {
        let routes = &mut self.state.lock().routes;
        routes.retain(|_, slow| slow.last_stall.elapsed() < MEMORY);
        let new = || SlowRoute { last_stall: Instant::now(), recovered: CancellationToken::new() };
        routes.entry(route.clone()).or_insert_with(new).last_stall = Instant::now();
    }

    /// Runs a request, and learns from how long it takes whether its route is slow.
    pub async fn timed<T>(self: Arc<Self>, route: Route, request: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let result = request.await;
        let elapsed = started.elapsed();
        if elapsed >= self.patience() {
            self.note_stall(&route);
        } else if let Some(slow) = self.state.lock().routes.remove(&route) {
            slow.recovered.cancel();
        }
        let recent = &mut self.state.lock().recent;
        recent.push_front(elapsed);
        recent.truncate(RECENT_REQUESTS);
        result
    }

    pub fn try_acquire(&self, route: &Route) -> Option<Slot> {
        self.slots.try_acquire(&route.tenant)
    }

    pub async fn acquire(&self, route: &Route, urgency: Urgency) -> Slot {
        self.slots.acquire(&route.tenant, urgency).await
    }

    /// `None` as soon as the route is not slow.
    pub async fn acquire_while_slow(&self, route: &Route, urgency: Urgency) -> Option<Slot> {
        let recovered = self.state.lock().routes.get(route)?.recovered.clone();
        recovered.run_until_cancelled(self.acquire(route, urgency)).await
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::sleep;

    use super::*;

    static KIND: ApiKind = ApiKind::new("v1", "Thing", "things");

    fn route(tenant: &str) -> Route {
        Route::new(Operation::Write, &KIND, &KIND.id(tenant, "a"))
    }

    #[tokio::test(start_paused = true)]
    async fn a_route_is_slow_from_a_slow_answer_until_a_quick_one() {
        let lane = SlowLane::new(1);
        lane.clone().timed(route("a"), sleep(Duration::from_secs(30))).await;
        assert!(lane.is_slow(&route("a")) && !lane.is_slow(&route("b")));

        let (_held, route) = (lane.try_acquire(&route("b")).unwrap(), route("a"));
        let mut waiting = Box::pin(lane.acquire_while_slow(&route, Urgency::Fresh));
        assert!((&mut waiting).now_or_never().is_none());
        lane.clone().timed(route.clone(), sleep(Duration::from_millis(5))).await;
        assert!(waiting.await.is_none() && !lane.is_slow(&route));
    }

    #[tokio::test(start_paused = true)]
    async fn patience_grows_only_when_every_request_is_slow() {
        let lane = SlowLane::new(1);
        for _ in 0..RECENT_REQUESTS {
            lane.clone().timed(route("a"), sleep(Duration::from_millis(500))).await;
        }
        assert!(lane.patience() > MIN_PATIENCE * 3);
        lane.clone().timed(route("b"), sleep(Duration::from_millis(5))).await;
        lane.clone().timed(route("a"), sleep(Duration::from_secs(30))).await;
        assert_eq!(lane.patience(), MIN_PATIENCE);
    }
}
