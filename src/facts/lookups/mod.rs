//! Facts that no watch brings: the contents of named Secrets and children, and the digests of images.
//!
//! A plan reads the answers that there are, and lists the questions that it has. Each question is looked up once for
//! all who ask it, outside any reconcile, and its askers are woken when the answer changes.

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
pub enum Question {
    /// The values of `keys`, as of this version or later.
    Secret { id: Id, version: u64, keys: Vec<String> },
    /// A whole child, as of this version or later. Its record has too little to edit it by.
    Object { id: Id, version: u64 },
    /// The credentials are part of the question, so no answer is shared across different ones.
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
pub enum Answer {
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
pub struct Want {
    pub question: Question,
    /// An answer from before this time will not do.
    pub since: Timestamp,
}

#[derive(Default)]
struct Entry {
    /// With the time at which its lookup began.
    answer: Option<(Answer, Timestamp)>,
    /// With the time at which it began.
    lookup: Option<(AbortOnDropHandle<()>, Timestamp)>,
    askers: usize,
}

#[derive(Default)]
struct State {
    entries: HashMap<Question, Entry>,
    wanted: HashMap<Id, Vec<Want>>,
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

    pub fn read(&self, view: &View, want: &Want) -> Option<Answer> {
        view.subscribe(&want.question);
        let state = self.state.lock();
        let (answer, time) = state.entries.get(&want.question)?.answer.as_ref()?;
        (*time >= want.since).then(|| answer.clone())
    }

    /// Answers a question for good, where there is no resolver.
    pub fn supply(&self, question: Question, answer: Answer) {
        self.state.lock().entries.entry(question).or_default().answer = Some((answer, Timestamp::MAX));
    }

    /// Replaces the questions of `asker`, and starts the lookups that they need.
    pub fn want(self: &Arc<Self>, asker: &Id, wants: &[Want]) {
        let (state, now) = (&mut *self.state.lock(), Timestamp::now());
        for want in wants {
            let entry = state.entries.entry(want.question.clone()).or_default();
            entry.askers += 1;
            let begun = entry.lookup.as_ref().map(|(_, time)| *time).max(entry.answer.as_ref().map(|(_, time)| *time));
            if begun.is_none_or(|begun| begun < want.since) && self.resolver.is_some() {
                let lookup = tokio::spawn(self.clone().look_up(want.question.clone()));
                entry.lookup = Some((AbortOnDropHandle::new(lookup), now.max(want.since)));
            }
        }
        let old = if wants.is_empty() {
            state.wanted.remove(asker)
        } else {
            state.wanted.insert(asker.clone(), wants.into())
        };
        for Want { question, .. } in old.into_iter().flatten() {
            let Some(entry) = state.entries.get_mut(&question) else { continue };
            entry.askers -= 1;
            if entry.askers == 0 && !matches!(entry.answer, Some((Answer::Digest(_), _))) {
                state.entries.remove(&question);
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
    async fn look_up(self: Arc<Self>, question: Question) {
        let Some(resolver) = &self.resolver else { return };
        for attempt in 3.. {
            let began = Timestamp::now();
            let answer = resolver.resolve(&question).await;
            let failed = matches!(answer, Answer::Failed(_));
            if let Some(entry) = self.state.lock().entries.get_mut(&question) {
                let began = entry.lookup.as_ref().map_or(began, |(_, wanted)| began.max(*wanted));
                entry.answer = Some((answer, began));
            }
            self.store.announce(&question);
            if !failed {
                return;
            }
            tokio::time::sleep(backoff(attempt, MAX_BACKOFF)).await;
        }
    }
}
