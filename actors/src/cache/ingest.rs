//! Taking states of objects into the store. Lists, watches and replies race each other, and versions decide.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;

use crate::{
    cache::{notify::Source, store::Store, wake::WakeCause},
    client::watch_event::{EventType, WatchEvent},
    model::{id::Id, kind::ApiKind, parts::Parts, record::Record, resource::Resource},
};

impl Store {
    /// Takes in an object, as JSON.
    pub fn put(&self, kind: &'static ApiKind, json: &str) -> serde_json::Result<Id> {
        self.ingest(kind, json, Source::Watch)
    }

    /// Takes in an object from a list or a reply.
    pub(crate) fn ingest(&self, kind: &'static ApiKind, json: &str, source: Source) -> serde_json::Result<Id> {
        let parts = Parts::split(kind, json)?;
        if !matches!(source, Source::Reply(_))
            && let Some(mut deferred) = self.writing.get_mut(&parts.id)
        {
            deferred.push(WatchEvent::listed(parts.id.clone(), parts.version, json));
            return Ok(parts.id);
        }
        self.apply(&parts, false, source).map(|()| parts.id)
    }

    /// Takes in a watch's event.
    pub(crate) fn ingest_event(&self, event: WatchEvent) {
        if let Some(mut deferred) = self.writing.get_mut(&event.id) {
            return deferred.push(event);
        }
        self.apply_event(&event);
    }

    pub(super) fn apply_event(&self, event: &WatchEvent) {
        let deleted = event.event_type == EventType::Deleted;
        if !deleted && self.version(&event.id) >= Some(event.version) {
            return;
        }
        let parts = event.object().and_then(|json| Parts::split(event.id.kind, json));
        if let Err(error) = parts.and_then(|parts| self.apply(&parts, deleted, Source::Watch)) {
            tracing::warn!(object = %event.id, %error, "passing over an object that cannot be read");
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
            new.status_expected = old.status_expected;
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
                if new.status != old.status && !new.status_expected {
                    self.wake(&new.id, WakeCause::Drift, source);
                }
            }
            old => self.resource_changed(&new.id, old.as_deref(), Some(&new), source),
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
    pub(crate) fn remove_unlisted(&self, kind: &ApiKind, namespace: &str, listed: &HashSet<Id>, version: u64) {
        let missed =
            |id: &Id| id.kind == kind && (namespace.is_empty() || id.namespace() == namespace) && !listed.contains(id);
        let mut gone: Vec<Id> = self.resources.iter().map(|entry| entry.key().clone()).filter(missed).collect();
        gone.extend(self.records.iter().filter(|entry| missed(entry.key())).map(|entry| entry.key().clone()));
        gone.iter().for_each(|id| self.remove(id, version, Source::Watch));
    }
}
