//! Facts that no watch brings: the contents of named Secrets and children, and the digests of images.
//!
//! A plan reads the results that there are, and lists its requests. Each key is looked up once for all who request
//! it, outside any reconcile, and they are woken when the result changes.

mod credentials;
mod registry;
mod resolver;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

pub use credentials::covers;
use jiff::Timestamp;
use parking_lot::Mutex;
pub use registry::RegistryOptions;
pub use resolver::Resolver;
use skiperator_actors::{Id, Store, View, backoff};
use tokio_util::task::AbortOnDropHandle;

const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// How long a digest that nobody asks for is kept, for resources that are still waiting their turn.
const LINGER: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LookupKey {
    /// The values of `keys`, as of this version or later.
    Secret { id: Id, version: u64, keys: Vec<String> },
    /// A whole child, as of this version or later. Its record has too little to edit it by.
    Object { id: Id, version: u64 },
    /// The credentials are part of the key, so no answer is shared across different ones.
    Digest { image: String, credentials: Vec<Credential> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Credential {
    pub secret: Id,
    pub version: u64,
    /// The key that holds one registry's token. Without one, the Secret is a Docker config.
    pub token_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LookupResult {
    Secret(Arc<SecretFacts>),
    Object(Arc<serde_json::Value>),
    /// Without a digest, the image is left as typed.
    Digest(Option<String>),
    Failed(String),
}

/// What is held of a Secret.
#[derive(Default, PartialEq)]
pub struct SecretFacts {
    pub kind: String,
    /// The keys that are not empty.
    pub filled: BTreeSet<String>,
    /// Only those that were asked for.
    pub values: BTreeMap<String, String>,
}

impl std::fmt::Debug for SecretFacts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("SecretFacts").field("filled", &self.filled).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LookupRequest {
    pub key: LookupKey,
    /// An answer from before this time will not do.
    pub since: Timestamp,
}

#[derive(Default)]
struct Entry {
    /// With the time at which its lookup began.
    answer: Option<(LookupResult, Timestamp)>,
    /// With the time at which it began.
    lookup: Option<(AbortOnDropHandle<()>, Timestamp)>,
    askers: usize,
}

#[derive(Default)]
struct State {
    entries: HashMap<LookupKey, Entry>,
    requested: HashMap<Id, Vec<LookupRequest>>,
    swept: Timestamp,
}

pub struct Lookups {
    store: Arc<Store>,
    resolver: Option<Resolver>,
    state: Mutex<State>,
}

impl Lookups {
    pub fn new(store: Arc<Store>, resolver: Option<Resolver>) -> Arc<Self> {
        Arc::new(Self { store, resolver, state: Mutex::default() })
    }

    pub fn read(&self, view: &View, request: &LookupRequest) -> Option<LookupResult> {
        view.subscribe(&request.key);
        let state = self.state.lock();
        let (answer, time) = state.entries.get(&request.key)?.answer.as_ref()?;
        (*time >= request.since).then(|| answer.clone())
    }

    /// Gives a key its result for good, where there is no resolver.
    pub fn supply(&self, key: LookupKey, answer: LookupResult) {
        self.state.lock().entries.entry(key).or_default().answer = Some((answer, Timestamp::MAX));
    }

    /// Replaces the requests of `asker`, and starts the lookups that they need.
    pub fn request(self: &Arc<Self>, asker: &Id, requests: &[LookupRequest]) {
        let (state, now) = (&mut *self.state.lock(), Timestamp::now());
        for request in requests {
            let entry = state.entries.entry(request.key.clone()).or_default();
            entry.askers += 1;
            let begun = entry.lookup.as_ref().map(|(_, time)| *time).max(entry.answer.as_ref().map(|(_, time)| *time));
            if begun.is_none_or(|begun| begun < request.since) && self.resolver.is_some() {
                let lookup = tokio::spawn(self.clone().look_up(request.key.clone()));
                entry.lookup = Some((AbortOnDropHandle::new(lookup), now.max(request.since)));
            }
        }
        let old = if requests.is_empty() {
            state.requested.remove(asker)
        } else {
            state.requested.insert(asker.clone(), requests.into())
        };
        for LookupRequest { key, .. } in old.into_iter().flatten() {
            let Some(entry) = state.entries.get_mut(&key) else { continue };
            entry.askers -= 1;
            if entry.askers == 0 && !matches!(entry.answer, Some((LookupResult::Digest(_), _))) {
                state.entries.remove(&key);
            }
        }
        if state.swept + LINGER < now {
            state.swept = now;
            state.entries.retain(|_, entry| {
                entry.askers > 0 || entry.answer.as_ref().is_some_and(|(_, time)| *time > now - LINGER)
            });
        }
    }

    /// Tries until it succeeds, or until nobody asks any more and it is dropped.
    async fn look_up(self: Arc<Self>, key: LookupKey) {
        let Some(resolver) = &self.resolver else { return };
        for attempt in 3.. {
            let began = Timestamp::now();
            let answer = resolver.resolve(&key).await;
            let failed = matches!(answer, LookupResult::Failed(_));
            if let Some(entry) = self.state.lock().entries.get_mut(&key) {
                let began = entry.lookup.as_ref().map_or(began, |(_, requested)| began.max(*requested));
                entry.answer = Some((answer, began));
            }
            self.store.announce(&key);
            if !failed {
                return;
            }
            tokio::time::sleep(backoff(attempt, MAX_BACKOFF)).await;
        }
    }
}
