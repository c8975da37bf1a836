//! What follows a change in the store: the indexes are updated, and the actors that it concerns are woken.

use std::hash::Hash;

use dashmap::DashMap;

use crate::{
    cache::{store::Store, wake::Cause},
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
        self.publish(id, old.map_or(&[], |old| &old.terms), new.map_or(&[], |new| &new.terms), source);
        for shared in old.into_iter().chain(new).filter_map(self.conventions.shares) {
            self.wake(&shared, Cause::Fact, source);
        }
        self.wake(id, Cause::Edit, source);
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
                if (&old.summary, &old.terms) == (&new.summary, &new.terms) {
                    return;
                }
                Cause::Progress
            }
            _ => Cause::Drift,
        };
        if owners[0] != owners[1] {
            owners[0].inspect(|owner| unlist(&self.by_owner, *owner, id));
            owners[1].inspect(|owner| self.by_owner.entry((*owner).clone()).or_default().push(id.clone()));
        }
        self.publish(id, old.map_or(&[], |old| &old.terms), new.map_or(&[], |new| &new.terms), source);
        owners.into_iter().flatten().for_each(|owner| self.wake(owner, cause, source));
    }

    /// Moves an object between terms, and wakes those who read it by name or by term.
    fn publish(&self, id: &Id, old_terms: &[u64], new_terms: &[u64], source: Source) {
        for term in new_terms.iter().filter(|term| !old_terms.contains(term)) {
            self.by_term.entry(*term).or_insert_with(|| Vec::with_capacity(1)).push(id.clone());
        }
        old_terms.iter().filter(|term| !new_terms.contains(term)).for_each(|term| unlist(&self.by_term, term, id));
        let except = if let Source::Reply(actor) = source { Some(actor) } else { None };
        for topic in old_terms.iter().chain(new_terms).copied().chain([hash(id)]) {
            self.topics.notify(topic, except);
        }
    }

    pub(super) fn wake(&self, id: &Id, cause: Cause, source: Source) {
        match source {
            Source::Reply(actor) if actor == id => {}
            Source::FirstList => self.router.wake(id, Cause::Sweep),
            _ => self.router.wake(id, cause),
        }
    }
}

fn unlist<K: Hash + Eq>(index: &DashMap<K, Vec<Id>>, key: &K, id: &Id) {
    index.remove_if_mut(key, |_, ids| {
        ids.retain(|listed| listed != id);
        ids.is_empty()
    });
}
