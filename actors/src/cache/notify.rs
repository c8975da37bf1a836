//! What follows a change in the store: the indexes are updated, and the actors that it concerns are woken.

use std::hash::Hash;

use dashmap::DashMap;

use crate::{
    cache::{store::Store, wake::WakeCause},
    model::{content::hash, id::Id, record::Record, resource::Resource},
};

/// Where a state of an object came from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    FirstList,
    Watch,
    /// The reply to a request by this resource's actor, which needs no waking.
    Reply(&'a Id),
}

impl Store {
    pub(super) fn resource_changed(&self, id: &Id, old: Option<&Resource>, new: Option<&Resource>, source: Source) {
        if old.map(|old| &old.uid) != new.map(|new| &new.uid) {
            self.departed.remove(id);
        }
        if id.namespace().is_empty() {
            self.set_paused(id.name(), new.is_some_and(|namespace| namespace.paused));
        }
        self.reindex_and_notify(
            id,
            old.map_or(&[], |old| &old.index_keys),
            new.map_or(&[], |new| &new.index_keys),
            source,
        );
        for shared in old.into_iter().chain(new).filter_map(self.conventions.shares) {
            self.wake(&shared, WakeCause::Fact, source);
        }
        self.wake(id, WakeCause::Edit, source);
    }

    fn set_paused(&self, namespace: &str, paused: bool) {
        if paused {
            self.paused.insert(namespace.into());
        } else if self.paused.remove(namespace).is_some() {
            self.router.wake_where(|id| namespace == self.conventions.home || id.tenant() == namespace);
        }
    }

    pub(super) fn record_changed(&self, id: &Id, old: Option<&Record>, new: Option<&Record>, source: Source) {
        let owners = [old, new].map(|record| record.and_then(|record| record.owner.as_ref()));
        let cause = match old.zip(new) {
            Some((old, new)) if old.fingerprint() == new.fingerprint() && owners[0] == owners[1] => {
                if (&old.summary, &old.index_keys) == (&new.summary, &new.index_keys) {
                    return;
                }
                WakeCause::Progress
            }
            _ => WakeCause::Drift,
        };
        if owners[0] != owners[1] {
            owners[0].inspect(|owner| remove_from_index(&self.by_owner, *owner, id));
            owners[1].inspect(|owner| self.by_owner.entry((*owner).clone()).or_default().push(id.clone()));
        }
        self.reindex_and_notify(
            id,
            old.map_or(&[], |old| &old.index_keys),
            new.map_or(&[], |new| &new.index_keys),
            source,
        );
        owners.into_iter().flatten().for_each(|owner| self.wake(owner, cause, source));
    }

    /// Moves an object between index keys, and wakes those who read it by name or by index key.
    fn reindex_and_notify(&self, id: &Id, old_keys: &[u64], new_keys: &[u64], source: Source) {
        for key in new_keys.iter().filter(|key| !old_keys.contains(key)) {
            self.by_index_key.entry(*key).or_insert_with(|| Vec::with_capacity(1)).push(id.clone());
        }
        old_keys
            .iter()
            .filter(|key| !new_keys.contains(key))
            .for_each(|key| remove_from_index(&self.by_index_key, key, id));
        let except = if let Source::Reply(actor) = source { Some(actor) } else { None };
        for topic in old_keys.iter().chain(new_keys).copied().chain([hash(id)]) {
            self.topics.notify(topic, except);
        }
    }

    pub(super) fn wake(&self, id: &Id, cause: WakeCause, source: Source) {
        match source {
            Source::Reply(actor) if actor == id => {}
            Source::FirstList => self.router.wake(id, WakeCause::Sweep),
            _ => self.router.wake(id, cause),
        }
    }
}

fn remove_from_index<K: Hash + Eq>(index: &DashMap<K, Vec<Id>>, key: &K, id: &Id) {
    index.remove_if_mut(key, |_, ids| {
        ids.retain(|listed| listed != id);
        ids.is_empty()
    });
}
