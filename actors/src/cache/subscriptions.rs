//! Who has read what. A topic is the hash of whatever names a fact.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use dashmap::DashMap;
use parking_lot::Mutex;

use crate::{
    cache::{mailbox::Mailbox, wake::WakeCause},
    model::id::Id,
};

#[derive(Default)]
pub(crate) struct Topics(DashMap<u64, BTreeMap<usize, Arc<Mailbox>>>);

impl Topics {
    /// Wakes the subscribers of a topic, apart from the one that caused the change.
    pub fn notify(&self, topic: u64, except: Option<&Id>) {
        if let Some(subscribers) = self.0.get(&topic) {
            for mailbox in subscribers.values().filter(|mailbox| Some(&mailbox.id) != except) {
                mailbox.wake(WakeCause::Fact);
            }
        }
    }
}

/// One actor's subscriptions. They end when it is dropped, after a panic too.
pub(crate) struct Subscriber {
    topics: Arc<Topics>,
    pub(super) mailbox: Arc<Mailbox>,
    /// Read by the last pass, sorted.
    held: Box<[u64]>,
    /// Read by the pass under way.
    read: Mutex<BTreeSet<u64>>,
}

impl Subscriber {
    pub fn new(topics: Arc<Topics>, mailbox: Arc<Mailbox>) -> Self {
        Self { topics, mailbox, held: Box::default(), read: Mutex::default() }
    }

    fn key(&self) -> usize {
        Arc::as_ptr(&self.mailbox).addr()
    }

    /// Call this before reading the fact: a change is then either seen or announced.
    pub fn subscribe(&self, topic: u64) {
        let is_first_read = self.read.lock().insert(topic);
        if is_first_read && self.held.binary_search(&topic).is_err() {
            self.topics.0.entry(topic).or_default().insert(self.key(), self.mailbox.clone());
        }
    }

    pub fn facts_read(&self) -> usize {
        self.read.lock().len()
    }

    /// Ends a pass, and with it the subscriptions that the pass did not renew. Ending them as the pass began would
    /// leave a gap in which a change woke nobody.
    pub fn finish_pass(&mut self) {
        let read = std::mem::take(self.read.get_mut());
        for topic in self.held.iter().filter(|topic| !read.contains(topic)) {
            self.topics.0.remove_if_mut(topic, |_, subscribers| {
                subscribers.remove(&self.key());
                subscribers.is_empty()
            });
        }
        self.held = read.into_iter().collect();
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        // The first call takes over what an unfinished pass read; the second releases it all.
        self.finish_pass();
        self.finish_pass();
    }
}
