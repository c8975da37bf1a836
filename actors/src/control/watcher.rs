//! Keeping the store in step with one kind: list, watch, and list again when the watch has expired.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::{
    cache::notify::Source,
    client::{
        backoff::backoff,
        error::ApiError,
        query::Query,
        watch_event::{EventType, WatchEvent},
    },
    engine::Engine,
    model::kind::{ApiKind, Scope},
};

/// Short, because nothing is repaired while a watch is down.
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// How often a kind is tried again when no watch can tell that it has become usable.
const RECHECK: Duration = Duration::from_secs(30);
/// An API server that is starting refuses requests until it has read its roles and definitions.
const REFUSAL_GRACE: Duration = Duration::from_secs(10);

static DEFINITION: ApiKind = ApiKind {
    scope: Scope::Metadata,
    ..ApiKind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
};

pub(crate) struct Watcher {
    pub query: Query,
    /// True once the kind has been listed, or found to be unavailable.
    pub listed: watch::Sender<bool>,
    /// When the API server last showed that the watch is alive.
    last_alive: Mutex<Instant>,
}

impl Watcher {
    pub fn new(query: Query) -> Arc<Self> {
        Arc::new(Self { query, listed: watch::Sender::new(false), last_alive: Mutex::new(Instant::now()) })
    }

    pub fn age(&self) -> Duration {
        self.last_alive.lock().elapsed()
    }

    fn mark_alive(&self) {
        *self.last_alive.lock() = Instant::now();
    }

    pub async fn run(&self, engine: &Engine) {
        let (kind, mut version, mut failures) = (self.query.kind, None, 0);
        let mut refused: Option<Instant> = None;
        loop {
            let started = Instant::now();
            let result = match &mut version {
                None => self.list(engine).await.map(|listed| version = Some(listed)),
                Some(version) => self.follow(engine, version, &mut failures).await,
            };
            let is_refusal = result.as_ref().is_err_and(|error| matches!(error.code(), 403 | 404));
            refused = refused.or(Some(Instant::now())).filter(|_| is_refusal);
            let Err(error) = result else { continue };
            failures = if started.elapsed() > RECHECK { 1 } else { failures + 1 };
            let is_blip = refused.is_some_and(|since| since.elapsed() < REFUSAL_GRACE)
                && *self.listed.borrow()
                && !engine.store.unavailable.contains_key(kind);
            match error.code() {
                403 | 404 if is_blip => tracing::debug!(kind = kind.kind, %error, "refused; trying again"),
                // Someone may only lack the right to look, so what is known stays; it is gone only with its CRD.
                403 => {
                    self.wait_until_usable(engine, format!("the operator may not list and watch {}", kind.full_name()))
                        .await
                }
                404 => {
                    engine.store.set_unavailable(kind, Some(missing(kind)));
                    engine.store.remove_unlisted(kind, &self.query.namespace, &HashSet::new(), u64::MAX);
                    self.wait_until_usable(engine, missing(kind)).await;
                }
                410 => tracing::info!(kind = kind.kind, "the watch expired; listing again"),
                429 => tracing::debug!(kind = kind.kind, %error, "asked to wait"),
                _ => tracing::warn!(kind = kind.kind, %error, "cannot watch; trying again"),
            }
            // A server that is behind our version answers 504, as after a restore from backup.
            if matches!(error.code(), 403 | 404 | 410 | 504) {
                version = None;
            }
            let asked = if *self.listed.borrow() { error.retry_after() } else { Duration::ZERO };
            sleep(backoff(failures, MAX_BACKOFF).max(asked)).await;
        }
    }

    async fn list(&self, engine: &Engine) -> Result<u64, ApiError> {
        let (kind, first, mut listed) = (self.query.kind, !*self.listed.borrow(), HashSet::new());
        let source = if first { Source::FirstList } else { Source::Watch };
        let each = |json: &str| match engine.store.ingest(kind, json, source) {
            Ok(id) => drop(listed.insert(id)),
            Err(error) => tracing::warn!(kind = kind.kind, %error, "passing over an object that cannot be read"),
        };
        let version = engine.api.list_pages(&self.query, each).await?;
        if !first {
            engine.store.remove_unlisted(kind, &self.query.namespace, &listed, version);
        }
        engine.store.set_unavailable(kind, None);
        self.mark_alive();
        self.listed.send_replace(true);
        Ok(version)
    }

    /// Returns when the watch ends or falls silent; the next one resumes from `version`.
    async fn follow(&self, engine: &Engine, version: &mut u64, failures: &mut u32) -> Result<(), ApiError> {
        let (kind, opened) = (self.query.kind, Instant::now());
        let mut lines = engine.api.watch(&self.query, *version).await?;
        self.mark_alive();
        while let Ok(Some(line)) = timeout(engine.options.watch_silence, lines.next()).await {
            let line = line?;
            let event = WatchEvent::read(kind, line).map_err(ApiError::transport)?;
            if event.event_type == EventType::Error {
                return Err(ApiError::from_status(500, event.object().map_err(ApiError::transport)?, None));
            }
            (*version, *failures) = (event.version, 0);
            if event.event_type != EventType::Bookmark {
                engine.store.ingest_event(event);
            }
            self.mark_alive();
        }
        // A server that keeps closing the watch at once must not be asked in a tight loop.
        sleep(Duration::from_millis(200).saturating_sub(opened.elapsed())).await;
        Ok(())
    }

    /// Marks the kind as unusable, and waits until that may have changed.
    async fn wait_until_usable(&self, engine: &Engine, reason: String) {
        let kind = self.query.kind;
        if !self.listed.send_replace(true) {
            tracing::warn!(kind = kind.kind, "{reason}; resources that need it will say so in their status");
        }
        engine.store.set_unavailable(kind, Some(reason));
        let definition_changed = async {
            let (query, mut exists) = (Query::named(&DEFINITION, "", &kind.full_name()), false);
            let version = engine.api.list_pages(&query, |_| exists = true).await.ok().filter(|_| !exists)?;
            engine.api.watch(&query, version).await.ok()?.next().await?.ok()
        };
        if definition_changed.await.is_none() {
            // A definition that was just made is served within moments; anything else takes a person to fix.
            sleep(self.age().clamp(Duration::from_millis(200), RECHECK)).await;
        } else {
            self.mark_alive();
        }
    }
}

fn missing(kind: &ApiKind) -> String {
    format!("the cluster does not serve {} at {}; install its CRD", kind.full_name(), kind.api_version)
}
