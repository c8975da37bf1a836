//! Keeping the store in step with one kind: list, watch, and list again when the watch has expired.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::{
    cache::{notify::Source, store::Store},
    client::{
        api::Api,
        backoff::backoff,
        error::ApiError,
        query::Query,
        watch_event::{EventType, WatchEvent},
    },
    model::kind::{ApiKind, WatchScope},
};

/// Short, because nothing is repaired while a watch is down.
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// The least time between two attempts that the API server ended at once.
const MIN_INTERVAL: Duration = Duration::from_millis(200);
/// How often a kind is tried again when no watch can tell that it has become usable.
const RECHECK: Duration = Duration::from_secs(30);
/// An API server that is starting refuses requests until it has read its roles and definitions.
const REFUSAL_GRACE: Duration = Duration::from_secs(10);

static DEFINITION: ApiKind = ApiKind {
    scope: WatchScope::Metadata,
    ..ApiKind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
};

/// What all watchers share.
pub(crate) struct WatchContext {
    pub api: Api,
    pub store: Arc<Store>,
    /// A watch that is silent for this long is replaced.
    pub silence: Duration,
}

pub(crate) struct Watcher {
    context: Arc<WatchContext>,
    query: Query,
    /// True once the kind has been listed, or found to be unavailable.
    listed: watch::Sender<bool>,
    /// Even a list that fails halfway leaves objects in the store, which may be gone by the next.
    list_begun: AtomicBool,
    /// When the API server last showed that the watch is alive.
    last_alive: Mutex<Instant>,
}

impl Watcher {
    /// An empty `namespace` leaves it to the kind's scope.
    pub fn new(context: Arc<WatchContext>, kind: &'static ApiKind, namespace: &str) -> Self {
        let query = Query::new(kind, context.store.conventions.selector, namespace);
        Self {
            context,
            query,
            listed: watch::Sender::new(false),
            list_begun: AtomicBool::new(false),
            last_alive: Mutex::new(Instant::now()),
        }
    }

    pub fn kind(&self) -> &'static ApiKind {
        self.query.kind
    }

    /// A kind that was found to be unavailable counts as listed.
    pub fn has_listed(&self) -> bool {
        *self.listed.borrow()
    }

    pub async fn wait_until_listed(&self) {
        // This fails only without a sender, which `self` holds.
        let _ = self.listed.subscribe().wait_for(|listed| *listed).await;
    }

    /// Drops all that this watcher has put in the store.
    pub fn remove_objects(&self) {
        self.context.store.remove_unlisted(self.kind(), &self.query.namespace, &HashSet::new(), u64::MAX);
    }

    /// How long the watch has been silent.
    pub fn age(&self) -> Duration {
        self.last_alive.lock().elapsed()
    }

    fn mark_alive(&self) {
        *self.last_alive.lock() = Instant::now();
    }

    pub async fn run(&self) {
        // The version to watch from. Without one, the kind is listed.
        let mut resume_at: Option<u64> = None;
        let mut failures = 0;
        let mut refused_since: Option<Instant> = None;
        loop {
            let started = Instant::now();
            let result = match &mut resume_at {
                Some(version) => self.follow(version, &mut failures).await,
                None => {
                    let listed = self.list().await;
                    resume_at = listed.as_ref().ok().copied();
                    listed.map(drop)
                }
            };
            let Err(error) = result else {
                refused_since = None;
                continue;
            };
            refused_since = match error.code() {
                403 | 404 => refused_since.or(Some(Instant::now())),
                _ => None,
            };
            failures = if started.elapsed() > RECHECK { 1 } else { failures + 1 };
            self.on_error(&error, refused_since).await;
            // A server that is behind our version answers 504, as after a restore from backup.
            if matches!(error.code(), 403 | 404 | 410 | 504) {
                resume_at = None;
            }
            let asked = if self.has_listed() { error.retry_after() } else { Duration::ZERO };
            sleep(backoff(failures, MAX_BACKOFF).max(asked)).await;
        }
    }

    /// Logs a failure. If it shows that the kind is unusable, waits until that may have changed.
    async fn on_error(&self, error: &ApiError, refused_since: Option<Instant>) {
        let (kind, store) = (self.kind(), &self.context.store);
        let may_be_starting = refused_since.is_some_and(|since| since.elapsed() < REFUSAL_GRACE)
            && self.has_listed()
            && !store.unavailable.contains_key(kind);
        match error.code() {
            403 | 404 if may_be_starting => tracing::debug!(kind = kind.kind, %error, "refused; trying again"),
            // Someone may only lack the right to look, so what is known stays; it is gone only with its CRD.
            403 => self.wait_until_usable(format!("the operator may not list and watch {}", kind.full_name())).await,
            404 => {
                // Marked first: an actor woken by the removal would otherwise take the objects for deleted.
                store.set_unavailable(kind, Some(not_served(kind)));
                self.remove_objects();
                self.wait_until_usable(not_served(kind)).await;
            }
            410 => tracing::info!(kind = kind.kind, "the watch expired; listing again"),
            429 => tracing::debug!(kind = kind.kind, %error, "asked to wait"),
            _ => tracing::warn!(kind = kind.kind, %error, "cannot watch; trying again"),
        }
    }

    /// Gives the version of the list.
    async fn list(&self) -> Result<u64, ApiError> {
        let (kind, store) = (self.kind(), &self.context.store);
        let is_first = !self.has_listed();
        let source = if is_first { Source::FirstList } else { Source::Watch };
        let may_have_objects = self.list_begun.swap(true, Ordering::Relaxed);
        let mut listed = HashSet::new();
        let each = |json: &str| match store.ingest(kind, json, source) {
            Ok(id) => {
                listed.insert(id);
            }
            Err(error) => tracing::warn!(kind = kind.kind, %error, "passing over an object that cannot be read"),
        };
        let version = self.context.api.list_pages(&self.query, each).await?;
        if may_have_objects {
            store.remove_unlisted(kind, &self.query.namespace, &listed, version);
        }
        // These come last, because they let actors plan, and half a list would look like missing objects.
        store.set_unavailable(kind, None);
        self.mark_alive();
        self.listed.send_replace(true);
        Ok(version)
    }

    /// Returns when the watch ends or falls silent. Each event moves `version` on, and resets `failures`.
    async fn follow(&self, version: &mut u64, failures: &mut u32) -> Result<(), ApiError> {
        let opened = Instant::now();
        let mut lines = self.context.api.watch(&self.query, *version).await?;
        self.mark_alive();
        while let Ok(Some(line)) = timeout(self.context.silence, lines.next()).await {
            let event = WatchEvent::read(self.kind(), line?).map_err(ApiError::transport)?;
            if event.event_type == EventType::Error {
                return Err(ApiError::from_status(500, event.object().map_err(ApiError::transport)?, None));
            }
            *version = event.version;
            *failures = 0;
            if event.event_type != EventType::Bookmark {
                self.context.store.ingest_event(event);
            }
            self.mark_alive();
        }
        // A server that keeps closing the watch at once must not be asked in a tight loop.
        sleep(MIN_INTERVAL.saturating_sub(opened.elapsed())).await;
        Ok(())
    }

    /// Marks the kind as unusable, and waits until that may have changed.
    async fn wait_until_usable(&self, reason: String) {
        if !self.has_listed() {
            tracing::warn!(kind = self.kind().kind, "{reason}; resources that need it will say so in their status");
        }
        // Marked before it counts as listed, or a plan in between would take the kind for usable and empty.
        self.context.store.set_unavailable(self.kind(), Some(reason));
        self.listed.send_replace(true);
        match self.wait_for_definition().await {
            Some(()) => self.mark_alive(),
            // A definition that was just made is served within moments; anything else takes a person to fix.
            None => sleep(self.age().clamp(MIN_INTERVAL, RECHECK)).await,
        }
    }

    /// Waits for the next event on the kind's missing CRD. `None` if the CRD exists, or cannot be watched.
    async fn wait_for_definition(&self) -> Option<()> {
        let (api, query) = (&self.context.api, Query::named(&DEFINITION, "", &self.kind().full_name()));
        let mut exists = false;
        let version = api.list_pages(&query, |_| exists = true).await.ok()?;
        if exists {
            return None;
        }
        // From the list's version, so that a CRD made since the list is not missed.
        let mut events = api.watch(&query, version).await.ok()?;
        events.next().await?.ok().map(drop)
    }
}

fn not_served(kind: &ApiKind) -> String {
    format!("the cluster does not serve {} at {}; install its CRD", kind.full_name(), kind.api_version)
}
