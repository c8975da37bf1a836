//! What follows a change in the store: the indexes are updated, and the actors that it concerns are woken.

use std::hash::Hash;

use dashmap::DashMap;

use crate::{
    cache::{
        bulk::{Account, counted},
        store::Store,
        wake::WakeCause,
    },
    model::{content::hash, id::Id, kind::WatchScope, record::Record, reported::Reported, resource::Resource},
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
        // What departed from one resource says nothing about its namesake.
        if old.map(|old| &old.uid) != new.map(|new| &new.uid) {
            self.departed.remove(id);
        }
        // Before the wake-ups, or one of them could start a pass in a namespace that has just been paused.
        if id.namespace().is_empty() {
            match new {
                Some(namespace) if namespace.paused => self.pause(id.name()),
                _ => self.resume(id.name()),
            }
        }
        let [old_keys, new_keys] = [old, new].map(|resource| resource.map_or(&[][..], |it| &it.index_keys));
        self.reindex_and_notify(id, old_keys, new_keys, source);
        // A neighbour may be waiting for the room.
        if old.map_or(0, |old| counted(old.bulk())) > new.map_or(0, |new| counted(new.bulk())) {
            self.announce(Account::of(id));
        }
        for shared in old.into_iter().chain(new).filter_map(self.conventions.shares) {
            self.wake(&shared, WakeCause::Fact, source);
        }
        // One that was edited while no operator ran goes ahead of the sweep. One without a status does not, since
        // after a restore that is all of them.
        let is_awaited = new.is_some_and(|new| new.reported == Reported::Outdated);
        let source = if is_awaited && matches!(source, Source::FirstList) { Source::Watch } else { source };
        self.wake(id, WakeCause::Edit, source);
    }

    /// Has every actor plan again. Those whose edit the last leader has left unanswered go first.
    pub(crate) fn wake_for_takeover(&self) {
        let unanswered = self.resources.iter().filter(|resource| resource.reported != Reported::Current);
        let unanswered: Vec<Id> = unanswered.map(|resource| resource.id.clone()).collect();
        unanswered.iter().for_each(|id| self.router.wake(id, WakeCause::Edit));
        self.wake_all();
    }

    fn pause(&self, namespace: &str) {
        self.paused.insert(namespace.into());
    }

    fn resume(&self, namespace: &str) {
        // Removed before the wake-ups, which an actor drops for as long as it is paused.
        let was_paused = self.paused.remove(namespace).is_some();
        if was_paused {
            let is_whole_cluster = namespace == self.conventions.home;
            self.router.wake_where(|id| is_whole_cluster || id.tenant() == namespace);
        }
    }

    pub(super) fn record_changed(&self, id: &Id, old: Option<&Record>, new: Option<&Record>, source: Source) {
        let Some(cause) = wake_cause(old, new) else { return };
        let [old_owner, new_owner] = [old, new].map(|record| record.and_then(|record| record.owner.as_ref()));
        // Before the wake-ups, or the owner's pass could miss the child in the index and never prune it.
        if old_owner != new_owner {
            if let Some(owner) = old_owner {
                remove_from_index(&self.by_owner, owner, id);
            }
            if let Some(owner) = new_owner {
                self.by_owner.entry(owner.clone()).or_default().push(id.clone());
            }
        }
        let [old_keys, new_keys] = [old, new].map(|record| record.map_or(&[][..], |it| &it.index_keys));
        self.reindex_and_notify(id, old_keys, new_keys, source);
        for owner in old_owner.into_iter().chain(new_owner) {
            self.wake(owner, cause, source);
        }
    }

    /// Moves an object between index keys, and wakes those who read it by name or by index key.
    fn reindex_and_notify(&self, id: &Id, old_keys: &[u64], new_keys: &[u64], source: Source) {
        for key in new_keys.iter().filter(|key| old_keys.binary_search(key).is_err()) {
            self.by_index_key.entry(*key).or_insert_with(|| Vec::with_capacity(1)).push(id.clone());
        }
        for key in old_keys.iter().filter(|key| new_keys.binary_search(key).is_err()) {
            remove_from_index(&self.by_index_key, key, id);
        }
        // After the index is updated. A plan subscribes and then reads, so it either sees the change or is woken.
        let except = if let Source::Reply(actor) = source { Some(actor) } else { None };
        // What is watched on demand, such as pods, changes by the thousand in a wave of rollouts, and edits go first.
        let cause = if id.kind.scope == WatchScope::OnDemand { WakeCause::Progress } else { WakeCause::Fact };
        for topic in old_keys.iter().chain(new_keys).copied().chain([hash(id)]) {
            self.topics.notify(topic, cause, except);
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

/// `None` if nothing has changed that a plan can see or a write could put right.
fn wake_cause(old: Option<&Record>, new: Option<&Record>) -> Option<WakeCause> {
    let Some((old, new)) = old.zip(new) else { return Some(WakeCause::Drift) };
    if old.fingerprint() != new.fingerprint() || old.owner != new.owner {
        Some(WakeCause::Drift)
    } else if old.summary != new.summary || old.index_keys != new.index_keys {
        Some(WakeCause::Progress)
    } else {
        None
    }
}

fn remove_from_index<K: Hash + Eq>(index: &DashMap<K, Vec<Id>>, key: &K, id: &Id) {
    index.remove_if_mut(key, |_, ids| {
        ids.retain(|listed| listed != id);
        ids.is_empty()
    });
}
