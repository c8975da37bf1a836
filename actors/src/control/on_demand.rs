//! Watches of one kind in one namespace, which run only while some plan asks for them.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use dashmap::DashMap;
use tokio::{sync::Semaphore, time::sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    control::watcher::{WatchContext, Watcher},
    model::kind::ApiKind,
};

/// Most are let go sooner than this, and so cost no request.
const DELAY: Duration = Duration::from_secs(3);
/// Each watch holds a connection.
const MAX_WATCHES: usize = 64;
/// With no watch to spare, each gives way after this long, so that lasting ones cannot shut out new ones.
const TURN: Duration = Duration::from_secs(20);

/// Keeps a watch going for as long as any actor holds it.
pub(crate) struct OnDemandWatch {
    _end: DropGuard,
}

pub(crate) struct OnDemandWatches {
    context: Arc<WatchContext>,
    /// Ends all of them.
    stopped: CancellationToken,
    held: DashMap<(&'static ApiKind, String), Weak<OnDemandWatch>>,
    permits: Semaphore,
}

impl OnDemandWatches {
    pub fn new(context: Arc<WatchContext>, stopped: CancellationToken) -> Arc<Self> {
        Arc::new(Self { context, stopped, held: DashMap::new(), permits: Semaphore::new(MAX_WATCHES) })
    }

    /// Shares the watch of a kind in a namespace, and starts it if nobody holds it.
    pub fn hold(self: &Arc<Self>, kind: &'static ApiKind, namespace: &str) -> Arc<OnDemandWatch> {
        // The entry stays locked until it is filled, so that two actors cannot both start a watch.
        let mut entry = self.held.entry((kind, namespace.to_owned())).or_default();
        if let Some(running) = entry.upgrade() {
            return running;
        }
        let end = self.stopped.child_token();
        let started = Arc::new(OnDemandWatch { _end: end.clone().drop_guard() });
        *entry = Arc::downgrade(&started);
        tokio::spawn(self.clone().run(kind, namespace.to_owned(), end));
        started
    }

    async fn run(self: Arc<Self>, kind: &'static ApiKind, namespace: String, end: CancellationToken) {
        let watcher = Watcher::new(self.context.clone(), kind, &namespace);
        end.run_until_cancelled(self.take_turns(&watcher)).await;
        if watcher.has_listed() {
            watcher.remove_objects();
        }
        // A new watch may have taken the entry since this one ended.
        self.held.remove_if(&(kind, namespace), |_, held| held.strong_count() == 0);
    }

    /// Between turns, the store keeps what the last one showed.
    async fn take_turns(&self, watcher: &Watcher) {
        sleep(DELAY).await;
        loop {
            let _permit = self.permits.acquire().await;
            let crowded = async {
                sleep(TURN).await;
                while self.permits.available_permits() > 0 {
                    sleep(TURN).await;
                }
            };
            tokio::select! {
                () = watcher.run() => {}
                () = crowded => {}
            }
        }
    }
}
