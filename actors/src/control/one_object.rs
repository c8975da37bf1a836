//! Waiting for one object to change, for what is kept outside the store.

use std::time::Duration;

use futures::StreamExt;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    client::{
        api::Api,
        backoff::backoff,
        error::ApiError,
        query::{Freshness, Query},
        watch_event::{EventType, WatchEvent},
    },
    model::{id::Id, parts::Parts},
};

/// Short, because a change goes unseen while the watch is down.
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// Returns once the object's `resourceVersion` is no longer `known`, which is `None` for an object that did not exist.
///
/// It outlasts every failure, and replaces a watch that has been silent for `silence`.
pub async fn wait_for_change(api: &Api, id: &Id, known: Option<u64>, silence: Duration) {
    let mut failures = 0;
    loop {
        let started = Instant::now();
        let asked = match list_and_watch(api, id, known, silence).await {
            Ok(WatchEnd::Changed) => return,
            Ok(WatchEnd::Closed) => Duration::ZERO,
            Err(error) => {
                tracing::warn!(%error, "cannot watch the {id}; trying again");
                error.retry_after()
            }
        };
        // A watch that is closed at once counts as a failure too, or it would be opened in a tight loop.
        failures = if started.elapsed() > MAX_BACKOFF { 1 } else { failures + 1 };
        sleep(backoff(failures, MAX_BACKOFF).max(asked)).await;
    }
}

enum WatchEnd {
    Changed,
    Closed,
}

/// A watch is never resumed: a list of one object is cheap, and also shows a cluster that was restored from a backup.
async fn list_and_watch(api: &Api, id: &Id, known: Option<u64>, silence: Duration) -> Result<WatchEnd, ApiError> {
    let query = Query::named(id.kind, id.namespace(), id.name());
    let mut listed = None;
    let version = api
        .list_pages(&query, Freshness::Latest, |json| listed = Some(Parts::split(id.kind, json).map(|it| it.version)))
        .await?;
    if listed.transpose().map_err(ApiError::transport)? != known {
        return Ok(WatchEnd::Changed);
    }
    let mut lines = api.watch(&query, version).await?;
    while let Ok(Some(line)) = timeout(silence, lines.next()).await {
        match WatchEvent::read(id.kind, line?).map_err(ApiError::transport)?.event_type {
            EventType::Bookmark => {}
            EventType::Error => break,
            EventType::Added | EventType::Modified | EventType::Deleted => return Ok(WatchEnd::Changed),
        }
    }
    Ok(WatchEnd::Closed)
}
