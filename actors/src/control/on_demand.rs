//! Watches of one kind in one namespace, which run only while some plan asks for them.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use dashmap::DashMap;
use tokio::{sync::Semaphore, time::sleep};
use tokio_util::sync::DropGuard;

use crate::{client::query::Query, control::watcher::Watcher, engine::Engine, model::kind::ApiKind};

/// Most demands end sooner than this, and so cost no request.
const DELAY: Duration = Duration::from_secs(3);
/// Each watch holds a connection.
const MAX_WATCHES: usize = 64;
/// With no watch to spare, each gives way after this long, so that lasting demands cannot shut out new ones.
const TURN: Duration = Duration::from_secs(20);

/// Keeps a watch going for as long as any actor holds it.
pub(crate) struct OnDemandWatch {
    _end: DropGuard,
}

pub(crate) struct OnDemandWatches {
    held: DashMap<(&'static ApiKind, String), Weak<OnDemandWatch>>,
    permits: Semaphore,
}

impl Default for OnDemandWatches {
    fn default() -> Self {
        Self { held: DashMap::new(), permits: Semaphore::new(MAX_WATCHES) }
    }
}

impl Engine {
    pub(crate) fn demand(self: &Arc<Self>, kind: &'static ApiKind, namespace: &str) -> Arc<OnDemandWatch> {
        let key = (kind, namespace.to_owned());
        let mut entry = self.demands.held.entry(key.clone()).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let (engine, end) = (self.clone(), self.stopped.child_token());
            let demand = Arc::new(OnDemandWatch { _end: end.clone().drop_guard() });
            *entry = Arc::downgrade(&demand);
            tokio::spawn(async move {
                let watcher = Watcher::new(Query::new(kind, engine.store.conventions.selector, &key.1));
                end.run_until_cancelled(take_turns(&engine, &watcher)).await;
                if *watcher.listed.borrow() {
                    engine.store.remove_unlisted(kind, &key.1, &Default::default(), u64::MAX);
                }
                engine.demands.held.remove_if(&key, |_, demand| demand.strong_count() == 0);
            });
            demand
        })
    }
}

/// Between turns, the store keeps what the last one showed.
async fn take_turns(engine: &Engine, watcher: &Watcher) {
    let permits = &engine.demands.permits;
    sleep(DELAY).await;
    loop {
        let _permit = permits.acquire().await;
        let crowded = async {
            sleep(TURN).await;
            while permits.available_permits() > 0 {
                sleep(TURN).await;
            }
        };
        tokio::select! {
            () = watcher.run(engine) => {}
            () = crowded => {}
        }
    }
}
