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
pub(crate) struct Topics(DashMap<u64, Readers>);

/// Most topics have one, and a map would take 200 bytes for it.
enum Readers {
    One(Arc<Mailbox>),
    /// By the mailbox's address.
    #[expect(clippy::box_collection, reason = "every topic would pay for the size of a map")]
    Many(Box<BTreeMap<usize, Arc<Mailbox>>>),
}

fn address(mailbox: &Arc<Mailbox>) -> usize {
    Arc::as_ptr(mailbox).addr()
}

impl Topics {
    /// Wakes the subscribers of a topic, apart from the one that caused the change.
    pub fn notify(&self, topic: u64, cause: WakeCause, except: Option<&Id>) {
        let wake = |mailbox: &Arc<Mailbox>| {
            if Some(&mailbox.id) != except {
                mailbox.wake(cause);
            }
        };
        match self.0.get(&topic).as_deref() {
            None => {}
            Some(Readers::One(only)) => wake(only),
            Some(Readers::Many(all)) => all.values().for_each(wake),
        }
    }

    fn add(&self, topic: u64, mailbox: &Arc<Mailbox>) {
        let keyed = |mailbox: &Arc<Mailbox>| (address(mailbox), mailbox.clone());
        match &mut *self.0.entry(topic).or_insert_with(|| Readers::One(mailbox.clone())) {
            Readers::Many(all) => all.extend([keyed(mailbox)]),
            readers => {
                if let Readers::One(first) = &*readers
                    && !Arc::ptr_eq(first, mailbox)
                {
                    *readers = Readers::Many(Box::new([keyed(first), keyed(mailbox)].into()));
                }
            }
        }
    }

    fn remove(&self, topic: u64, mailbox: &Arc<Mailbox>) {
        self.0.remove_if_mut(&topic, |_, readers| match readers {
            Readers::One(only) => Arc::ptr_eq(only, mailbox),
            Readers::Many(all) => {
                all.remove(&address(mailbox));
                all.is_empty()
            }
        });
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

    /// Call this before reading the fact: a change is then either seen or announced.
    pub fn subscribe(&self, topic: u64) {
        let is_first_read = self.read.lock().insert(topic);
        if is_first_read && self.held.binary_search(&topic).is_err() {
            self.topics.add(topic, &self.mailbox);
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
            self.topics.remove(*topic, &self.mailbox);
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::model::kind::ApiKind;

    static KIND: ApiKind = ApiKind::new("v1", "Thing", "things");

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn a_topic_wakes_exactly_those_whose_last_pass_read_it(passes: Vec<(u8, bool)>) {
            let topics = Arc::new(Topics::default());
            let mut actors = ["a", "b", "c"].map(|name| Subscriber::new(topics.clone(), Mailbox::new(KIND.id("", name))));
            let mut has_read = [false; 3];
            for (actor, reads) in passes {
                let actor = usize::from(actor) % actors.len();
                if reads {
                    actors[actor].subscribe(7);
                }
                actors[actor].finish_pass();
                has_read[actor] = reads;
                topics.notify(7, WakeCause::Fact, None);
                prop_assert_eq!(actors.each_ref().map(|it| it.mailbox.take().is_some()), has_read);
            }
            drop(actors);
            prop_assert!(topics.0.is_empty());
        }
    }
}
