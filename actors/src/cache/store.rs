//! All that the operator knows of the cluster. Watches and the replies to writes feed it, and it wakes the actors
//! that a change concerns.

use std::{collections::HashSet, hash::Hash, sync::Arc};

use dashmap::{DashMap, DashSet};
use jiff::Timestamp;

use crate::{
    ApiKind, Id, Meta, Record, Resource,
    cache::mailbox::{Cause, Router},
    cache::subscriptions::Topics,
    client::watch_event::{Change, What},
    model::content::{Wanted, hash},
    model::object::Parts,
};

/// How an operator marks and recognises what is its own.
pub struct Conventions {
    /// The field manager of all writes.
    pub manager: &'static str,
    /// A label selector that all children match.
    pub selector: &'static str,
    /// An object on which this label is `"true"` is never written.
    pub ignore_label: &'static str,
    /// While this annotation is `"true"` on a Namespace, nothing is written for the resources in it.
    pub pause_annotation: &'static str,
    /// The operator's namespace. Pausing it pauses all.
    pub home: &'static str,
    /// The resource that an object belongs to.
    pub owner_of: fn(&Id, &Meta) -> Option<Id>,
    /// The virtual resource that a resource takes part in.
    pub shares: fn(&Resource) -> Option<Id>,
}

/// Where a state of an object came from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    FirstList,
    Watch,
    /// The reply to a request by this resource's actor, which needs no waking.
    Reply(&'a Id),
}

pub struct Store {
    pub(crate) conventions: &'static Conventions,
    resources: DashMap<Id, Arc<Resource>>,
    records: DashMap<Id, Arc<Record>>,
    by_owner: DashMap<Id, Vec<Id>>,
    pub(crate) by_term: DashMap<u64, Vec<Id>>,
    pub(crate) departed: DashMap<Id, (Arc<Record>, Timestamp)>,
    pub(crate) unavailable: DashMap<&'static ApiKind, String>,
    pub(crate) paused: DashSet<String>,
    /// Objects being written. Their events wait for the reply, so that our own echo wakes nobody.
    writing: DashMap<Id, Vec<Change>>,
    /// Resources whose status the aggregator has yet to store.
    pub(crate) reporting: DashMap<Id, crate::actor::aggregator::Pending>,
    pub(crate) topics: Arc<Topics>,
    pub(crate) router: Router,
}

impl Store {
    pub fn new(conventions: &'static Conventions) -> Self {
        Self {
            conventions,
            resources: DashMap::new(),
            records: DashMap::new(),
            by_owner: DashMap::new(),
            by_term: DashMap::new(),
            departed: DashMap::new(),
            unavailable: DashMap::new(),
            paused: DashSet::new(),
            writing: DashMap::new(),
            reporting: DashMap::new(),
            topics: Arc::default(),
            router: Router::default(),
        }
    }

    pub fn resource(&self, id: &Id) -> Option<Arc<Resource>> {
        self.resources.get(id).map(|resource| resource.clone())
    }

    pub fn resources(&self, kind: &ApiKind) -> Vec<Arc<Resource>> {
        self.resources.iter().filter(|resource| resource.id.kind == kind).map(|resource| resource.clone()).collect()
    }

    pub fn record(&self, id: &Id) -> Option<Arc<Record>> {
        self.records.get(id).map(|record| record.clone())
    }

    pub fn records_where(&self, wanted: impl Fn(&Record) -> bool) -> Vec<Arc<Record>> {
        self.records.iter().filter(|record| wanted(record)).map(|record| record.clone()).collect()
    }

    pub fn children(&self, owner: &Id) -> Vec<Arc<Record>> {
        let mut ids = self.by_owner.get(owner).map(|ids| ids.clone()).unwrap_or_default();
        ids.sort();
        ids.iter().filter_map(|id| self.record(id)).collect()
    }

    /// Wakes the actors whose last plan subscribed to a fact that is kept outside the store.
    pub fn announce(&self, topic: impl Hash) {
        self.topics.notify(hash(topic), None);
    }

    /// Takes in an object, as JSON.
    pub fn put(&self, kind: &'static ApiKind, json: &str) -> serde_json::Result<Id> {
        self.ingest(kind, json, Source::Watch)
    }

    /// The record that an object would have.
    pub(crate) fn examine(&self, kind: &'static ApiKind, json: &str) -> serde_json::Result<Record> {
        Record::parse(&Parts::split(kind, json)?, self.conventions)
    }

    /// Records that a kind can or cannot be used, and has every actor look again if that is news.
    pub fn set_unavailable(&self, kind: &'static ApiKind, reason: Option<String>) {
        let old = match &reason {
            Some(reason) => self.unavailable.insert(kind, reason.clone()),
            None => self.unavailable.remove(kind).map(|(_, old)| old),
        };
        if old != reason {
            self.router.wake_where(|_| true);
        }
    }

    /// Takes in an object from a list or a reply.
    pub(crate) fn ingest(&self, kind: &'static ApiKind, json: &str, source: Source) -> serde_json::Result<Id> {
        let parts = Parts::split(kind, json)?;
        if !matches!(source, Source::Reply(_))
            && let Some(mut deferred) = self.writing.get_mut(&parts.id)
        {
            deferred.push(Change::listed(parts.id.clone(), parts.version, json));
            return Ok(parts.id);
        }
        self.apply(&parts, false, source).map(|()| parts.id)
    }

    /// Takes in a watch's event.
    pub(crate) fn offer(&self, change: Change) {
        if let Some(mut deferred) = self.writing.get_mut(&change.id) {
            return deferred.push(change);
        }
        self.accept_change(&change);
    }

    fn accept_change(&self, change: &Change) {
        let deleted = change.what == What::Deleted;
        if !deleted && self.version(&change.id) >= Some(change.version) {
            return;
        }
        let parts = change.object().and_then(|json| Parts::split(change.id.kind, json));
        if let Err(error) = parts.and_then(|parts| self.apply(&parts, deleted, Source::Watch)) {
            tracing::warn!(object = %change.id, %error, "passing over an object that cannot be read");
        }
    }

    fn apply(&self, parts: &Parts, deleted: bool, source: Source) -> serde_json::Result<()> {
        let (kind, known) = (parts.id.kind, self.version(&parts.id));
        if deleted {
            let last =
                (kind.remember && known.is_some()).then(|| Record::parse(parts, self.conventions)).transpose()?;
            if let Some(last) = last.filter(|last| !last.indirect && known <= Some(last.version))
                && let Some(owner) = last.owner.clone().filter(|owner| self.resources.contains_key(owner))
            {
                self.departed.insert(owner, (Arc::new(last), Timestamp::now()));
            }
            self.remove(&parts.id, parts.version, source);
        } else if parts.version == 0 || known < Some(parts.version) {
            if kind.whole {
                self.put_resource(Resource::parse(parts, self.conventions)?, source);
            } else {
                self.put_record(Record::parse(parts, self.conventions)?, source);
            }
        }
        Ok(())
    }

    fn version(&self, id: &Id) -> Option<u64> {
        match id.kind.whole {
            true => self.resources.get(id).map(|resource| resource.version),
            false => self.records.get(id).map(|record| record.version),
        }
    }

    fn put_resource(&self, mut new: Resource, source: Source) {
        let entry = self.resources.entry(new.id.clone());
        let old = if let dashmap::Entry::Occupied(old) = &entry { Some(old.get().clone()) } else { None };
        if let Some(old) = old.as_ref().filter(|old| old.uid == new.uid) {
            if old.version > new.version && new.version != 0 {
                return;
            }
            new.orphaning |= old.orphaning;
            // Our own patch is no edit by the user.
            if old.generation == new.generation || matches!(source, Source::Reply(_)) {
                new.seen = old.seen;
            }
            if old.status_version >= new.version && new.version != 0 {
                (new.status, new.status_version) = (old.status.clone(), old.status_version);
            }
        }
        let new = Arc::new(new);
        drop(entry.insert(new.clone()));
        match old {
            Some(old) if !new.edited_since(&old) => {
                if new.status != old.status && !self.reporting.contains_key(&new.id) {
                    self.wake(&new.id, Cause::Drift, source);
                }
            }
            old => self.resource_changed(&new.id, old.as_deref(), Some(&new), source),
        }
    }

    fn resource_changed(&self, id: &Id, old: Option<&Resource>, new: Option<&Resource>, source: Source) {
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

    fn put_record(&self, mut new: Record, source: Source) {
        // The owner's own key is shared, where there is one, to keep records small.
        if let Some(owner) = new.owner.as_ref().and_then(|owner| self.resource(owner)) {
            new.owner = Some(owner.id.clone());
        }
        let entry = self.records.entry(new.id.clone());
        let old = if let dashmap::Entry::Occupied(old) = &entry { Some(old.get().clone()) } else { None };
        if let Some(old) = &old {
            if old.version > new.version && new.version != 0 {
                return;
            }
            new.id = old.id.clone();
            new.accepted.clone_from(&old.accepted);
        }
        let new = Arc::new(new);
        drop(entry.insert(new.clone()));
        if let Some(owner) = new.owner.as_ref().filter(|_| new.id.kind.remember && !new.indirect) {
            self.departed.remove(owner);
        }
        self.record_changed(&new.id, old.as_deref(), Some(&new), source);
    }

    fn record_changed(&self, id: &Id, old: Option<&Record>, new: Option<&Record>, source: Source) {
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

    fn wake(&self, id: &Id, cause: Cause, source: Source) {
        match source {
            Source::Reply(actor) if actor == id => {}
            Source::FirstList => self.router.wake(id, Cause::Sweep),
            _ => self.router.wake(id, cause),
        }
    }

    /// Forgets an object that was gone at `version`, unless a later state of it is known.
    pub(crate) fn remove(&self, id: &Id, version: u64, source: Source) {
        if let Some((_, old)) = self.resources.remove_if(id, |_, known| known.version <= version) {
            self.resource_changed(id, Some(&old), None, source);
        } else if let Some((_, old)) = self.records.remove_if(id, |_, known| known.version <= version) {
            self.record_changed(id, Some(&old), None, source);
        }
    }

    /// Forgets an object.
    pub fn delete(&self, id: &Id) {
        self.remove(id, u64::MAX, Source::Watch);
    }

    /// Forgets the objects that a list at `version` should have held, but did not.
    pub(crate) fn sweep(&self, kind: &ApiKind, namespace: &str, listed: &HashSet<Id>, version: u64) {
        let missed =
            |id: &Id| id.kind == kind && (namespace.is_empty() || id.namespace() == namespace) && !listed.contains(id);
        let mut gone: Vec<Id> = self.resources.iter().map(|entry| entry.key().clone()).filter(missed).collect();
        gone.extend(self.records.iter().filter(|entry| missed(entry.key())).map(|entry| entry.key().clone()));
        gone.iter().for_each(|id| self.remove(id, version, Source::Watch));
    }

    /// Defers the object's watch events until the guard is dropped.
    pub(crate) fn writing<'a>(&'a self, id: &'a Id) -> Writing<'a> {
        self.writing.entry(id.clone()).or_default();
        Writing { store: self, id }
    }

    /// Notes that the record is what the server makes of `wanted`, so that a mutating webhook causes no loop.
    pub(crate) fn accept(&self, id: &Id, wanted: &Wanted) {
        if let Some(mut record) = self.records.get_mut(id).filter(|record| !wanted.is_met_by(record)) {
            tracing::debug!(child = %id, "the API server stored something other than what was sent; accepting it");
            let pair = (wanted.fingerprint(), record.fingerprint());
            Arc::make_mut(&mut record).accepted = Some(Box::new(pair));
        }
    }

    /// Notes that a delete was accepted. The record goes when the watch says that the object has.
    pub(crate) fn mark_terminating(&self, deleted: &Record) {
        if let Some(mut record) = self.records.get_mut(&deleted.id).filter(|record| record.uid == deleted.uid) {
            Arc::make_mut(&mut record).terminating = true;
        }
    }

    /// Notes a status that was stored at `version`, ahead of its watch event. True if something has replaced it since.
    pub(crate) fn status_stored(&self, id: &Id, uid: &str, status: &Arc<str>, version: u64) -> bool {
        let Some(mut resource) = self.resources.get_mut(id).filter(|resource| *resource.uid == *uid) else {
            return false;
        };
        let superseded = resource.status_version > version;
        if !superseded {
            let resource = Arc::make_mut(&mut resource);
            (resource.status, resource.status_version) = (Some(status.clone()), version);
        }
        superseded
    }
}

fn unlist<K: Hash + Eq>(index: &DashMap<K, Vec<Id>>, key: &K, id: &Id) {
    index.remove_if_mut(key, |_, ids| {
        ids.retain(|listed| listed != id);
        ids.is_empty()
    });
}

pub(crate) struct Writing<'a> {
    store: &'a Store,
    id: &'a Id,
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        // The entry stays until it is empty, so that a newer event cannot overtake those being replayed.
        while self.store.writing.remove_if(self.id, |_, deferred| deferred.is_empty()).is_none() {
            let Some(deferred) = self.store.writing.get_mut(self.id).map(|mut list| std::mem::take(&mut *list)) else {
                return;
            };
            deferred.iter().for_each(|change| self.store.accept_change(change));
        }
    }
}
