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
        query::{Freshness, Query},
        watch_event::{EventType, WatchEvent},
    },
    control::{
        definition::{not_served, wait_for_definition},
        doubts::{Doubts, Epoch},
        watch_progress::{Progress, Step},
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

/// What all watchers share.
pub(crate) struct WatchContext {
    pub api: Api,
    pub store: Arc<Store>,
    /// A watch that is silent for this long is replaced.
    pub silence: Duration,
    pub doubts: Doubts,
}

pub(crate) struct Watcher {
    context: Arc<WatchContext>,
    query: Query,
    /// True once the kind has been listed, or found to be unavailable.
    listed: watch::Sender<bool>,
    /// Even a list that fails halfway leaves objects in the store, which may be gone by the next.
    list_begun: AtomicBool,
    /// The epoch that its objects' versions are from.
    epoch: Mutex<Epoch>,
    /// When the API server last showed that the watch is alive.
    last_alive: Mutex<Instant>,
}

impl Watcher {
    /// An empty `namespace` leaves it to the kind's scope.
    pub fn new(context: Arc<WatchContext>, kind: &'static ApiKind, namespace: &str) -> Self {
        let query = context.api.query(kind, context.store.conventions.selector, namespace);
        Self {
            epoch: Mutex::new(context.doubts.epoch()),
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

    fn epoch(&self) -> Epoch {
        *self.epoch.lock()
    }

    fn note_restore(&self) {
        self.context.doubts.note_restore(self.epoch(), self.kind());
    }

    pub async fn run(&self) {
        loop {
            let epoch = self.context.doubts.epoch();
            // By the watcher itself, so that no event of the lost past can come after it.
            if std::mem::replace(&mut *self.epoch.lock(), epoch) != epoch {
                self.context.store.forget_versions(self.kind(), &self.query.namespace);
            }
            tokio::select! {
                biased;
                () = self.context.doubts.wait_for_end_of(epoch) => {}
                () = self.list_and_follow() => {}
            }
        }
    }

    async fn list_and_follow(&self) {
        let mut progress = Progress::new(self.first_freshness());
        loop {
            let started = Instant::now();
            let result = match progress.step {
                Step::List(freshness) => self.list(freshness, &mut progress).await,
                Step::Follow => self.follow(&mut progress).await,
                Step::Resume => self.check_version(&mut progress).await,
            };
            let Err(error) = result else {
                progress.note_success();
                continue;
            };
            progress.note_failure(&error, started.elapsed());
            self.on_error(&error, progress.refused_since).await;
            let asked = if self.has_listed() { error.retry_after() } else { Duration::ZERO };
            sleep(backoff(progress.failures, MAX_BACKOFF).max(asked)).await;
        }
    }

    /// A standby that takes over knows no more than its watches have brought, so a process that starts need not either.
    /// Specs are the exception, since an old one would be written over the children of a new one. So are the
    /// platform's few objects, and any later list, which must be able to contradict the store.
    fn first_freshness(&self) -> Freshness {
        let is_platforms = matches!(self.kind().scope, WatchScope::Named(..) | WatchScope::Namespace(_));
        if self.kind().whole || is_platforms || self.list_begun.load(Ordering::Relaxed) {
            Freshness::Latest
        } else {
            Freshness::Cached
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

    async fn list(&self, freshness: Freshness, progress: &mut Progress) -> Result<(), ApiError> {
        let (kind, namespace, store) = (self.kind(), &self.query.namespace, &self.context.store);
        let is_first = !self.has_listed();
        let source = if is_first { Source::FirstList } else { Source::Watch };
        let may_have_objects = self.list_begun.swap(true, Ordering::Relaxed);
        // A list is at least as new as all that was known when it began, unless the cluster has lost some of that.
        let known = if may_have_objects { store.newest_version(kind, namespace).max(progress.version) } else { 0 };
        let mut listed = HashSet::new();
        let each = |json: &str| match store.ingest(kind, json, source) {
            Ok((id, version)) => {
                if store.known_version(&id).is_some_and(|stored| version < stored && stored <= known) {
                    self.note_restore();
                }
                listed.insert(id);
            }
            Err(error) => tracing::warn!(kind = kind.kind, %error, "passing over an object that cannot be read"),
        };
        let version = self.context.api.list_pages(&self.query, freshness, each).await?;
        if version < known {
            self.note_restore();
        }
        if may_have_objects {
            store.remove_unlisted(kind, namespace, &listed, version);
        }
        (progress.step, progress.version) = (Step::Follow, version);
        // These come last, because they let actors plan, and half a list would look like missing objects.
        store.set_unavailable(kind, None);
        self.mark_alive();
        self.context.doubts.set_current(kind, self.epoch());
        self.listed.send_replace(true);
        Ok(())
    }

    /// Returns when the watch ends or falls silent.
    async fn follow(&self, progress: &mut Progress) -> Result<(), ApiError> {
        let opened = Instant::now();
        let result = self.read_events(progress).await;
        progress.step = Step::Resume;
        self.context.doubts.set_interrupted(self.kind());
        // A server that keeps closing the watch at once must not be asked in a tight loop.
        if result.is_ok() {
            sleep(MIN_INTERVAL.saturating_sub(opened.elapsed())).await;
        }
        result
    }

    async fn read_events(&self, progress: &mut Progress) -> Result<(), ApiError> {
        let mut lines = self.context.api.watch(&self.query, progress.version).await?;
        self.mark_alive();
        self.context.doubts.set_current(self.kind(), self.epoch());
        while let Ok(Some(line)) = timeout(self.context.silence, lines.next()).await {
            let event = WatchEvent::read(self.kind(), line?).map_err(ApiError::transport)?;
            if event.event_type == EventType::Error {
                return Err(ApiError::from_status(500, event.object().map_err(ApiError::transport)?, None));
            }
            (progress.version, progress.failures) = (event.version, 0);
            if event.event_type != EventType::Bookmark {
                self.context.store.ingest_event(event);
            }
            self.mark_alive();
        }
        Ok(())
    }

    async fn check_version(&self, progress: &mut Progress) -> Result<(), ApiError> {
        let asked = Instant::now();
        let current = self.context.api.current_version(&self.query).await.inspect_err(|error| {
            if matches!(error.code(), 0 | 500..) {
                progress.unreachable_since.get_or_insert(asked);
            }
        })?;
        if current < progress.version {
            self.note_restore();
        }
        progress.step = Step::Follow;
        Ok(())
    }

    /// Marks the kind as unusable, and waits until that may have changed.
    async fn wait_until_usable(&self, reason: String) {
        if !self.has_listed() {
            tracing::warn!(kind = self.kind().kind, "{reason}; resources that need it will say so in their status");
        }
        // Marked before it counts as listed, or a plan in between would take the kind for usable and empty.
        self.context.store.set_unavailable(self.kind(), Some(reason));
        self.context.doubts.set_current(self.kind(), self.epoch());
        self.listed.send_replace(true);
        match wait_for_definition(&self.context.api, self.kind()).await {
            Some(()) => self.mark_alive(),
            // A definition that was just made is served within moments; anything else takes a person to fix.
            None => sleep(self.age().clamp(MIN_INTERVAL, RECHECK)).await,
        }
    }
}
