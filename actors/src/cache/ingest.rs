//! Taking states of objects into the store. Lists, watches and replies race each other, and versions decide.
//!
//! An object that was read from a file has no version, which is 0 here, and always replaces what is known.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    cache::{bulk::Fit, notify::Source, own_writes::DeferredEvent, store::Store, wake::WakeCause},
    client::watch_event::{EventType, WatchEvent},
    model::{id::Id, kind::ApiKind, parts::Parts, record::Record, resource::Resource},
};

impl Store {
    /// Takes in an object, as JSON.
    pub fn put(&self, kind: &'static ApiKind, json: &str) -> serde_json::Result<Id> {
        self.ingest(kind, json, Source::Watch).map(|(id, _)| id)
    }

    /// Takes in an object from a list or a reply, and gives its version.
    pub(crate) fn ingest(&self, kind: &'static ApiKind, json: &str, source: Source) -> serde_json::Result<(Id, u64)> {
        let parts = Parts::split(kind, json)?;
        // A list can hold our write before the reply does, just as a watch can.
        if !matches!(source, Source::Reply(_))
            && let Some(mut deferred) = self.writing.get_mut(&parts.id)
        {
            deferred.push(DeferredEvent::Seen(WatchEvent::listed(parts.id.clone(), parts.version, json)));
            return Ok((parts.id, parts.version));
        }
        self.put_if_newer(&parts, source)?;
        Ok((parts.id, parts.version))
    }

    /// Takes in a watch's event.
    pub(crate) fn ingest_event(&self, event: WatchEvent) {
        // Ahead of the reply, the echo of our write would look like someone else's change.
        if let Some(mut deferred) = self.writing.get_mut(&event.id) {
            deferred.push(DeferredEvent::Seen(event));
            return;
        }
        self.apply_event(&event);
    }

    pub(super) fn apply_event(&self, event: &WatchEvent) {
        let is_deletion = event.event_type == EventType::Deleted;
        // The watch lags behind the replies to our writes. What they have overtaken need not even be parsed.
        if !is_deletion && self.known_version(&event.id) >= Some(event.version) {
            return;
        }
        let parts = event.object().and_then(|json| Parts::split(event.id.kind, json));
        let result = match parts {
            Ok(parts) if is_deletion => self.apply_deletion(&parts),
            Ok(parts) => self.put_if_newer(&parts, Source::Watch),
            Err(error) => Err(error),
        };
        if let Err(error) = result {
            tracing::warn!(object = %event.id, %error, "passing over an object that cannot be read");
        }
    }

    fn apply_deletion(&self, parts: &Parts) -> serde_json::Result<()> {
        // Before the removal, which wakes the owner, whose pass looks for it.
        if parts.id.kind.remember {
            self.remember_departed(parts)?;
        }
        self.remove(&parts.id, parts.version);
        Ok(())
    }

    fn remember_departed(&self, parts: &Parts) -> serde_json::Result<()> {
        let Some(known) = self.known_version(&parts.id) else { return Ok(()) };
        let last = Record::parse(parts, self.conventions)?;
        // A deletion can be seen after the reply that made the child anew, and then nothing has departed.
        if last.indirect || known > last.version {
            return Ok(());
        }
        if let Some(owner) = last.owner.clone().filter(|owner| self.resources.contains_key(owner)) {
            self.departed.insert(owner, (Arc::new(last), Timestamp::now()));
        }
        Ok(())
    }

    fn put_if_newer(&self, parts: &Parts, source: Source) -> serde_json::Result<()> {
        // A list that began before our write, or a slow reply, must not undo a later state.
        if parts.version != 0 && self.known_version(&parts.id) >= Some(parts.version) {
            return Ok(());
        }
        if parts.id.kind.whole {
            self.put_resource(self.conventions.parse_resource(parts)?, source);
        } else {
            self.put_record(Record::parse(parts, self.conventions)?, source);
        }
        Ok(())
    }

    /// Takes in a resource that was read again for its bulk, and so may have the version that is known.
    pub(crate) fn ingest_again(&self, id: &Id, json: &str) -> serde_json::Result<()> {
        self.put_resource(self.conventions.parse_resource(&Parts::split(id.kind, json)?)?, Source::Reply(id));
        Ok(())
    }

    /// Takes in the reply to a patch of `patched` whose events were not held back. If any has come since, the reply is
    /// no news, and could bring back a resource that has been deleted.
    pub(crate) fn ingest_late_reply(&self, patched: &Resource, json: &str) -> serde_json::Result<()> {
        let new = self.conventions.parse_resource(&Parts::split(patched.id.kind, json)?)?;
        let entry = self.resources.entry(patched.id.clone());
        if occupant(&entry).is_some_and(|known| known.version == patched.version) {
            self.fill_resource_entry(entry, new, Source::Reply(&patched.id));
        }
        Ok(())
    }

    pub(crate) fn known_version(&self, id: &Id) -> Option<u64> {
        match id.kind.whole {
            true => self.resources.get(id).map(|resource| resource.version),
            false => self.records.get(id).map(|record| record.version),
        }
    }

    fn put_resource(&self, new: Resource, source: Source) {
        self.fill_resource_entry(self.resources.entry(new.id.clone()), new, source);
    }

    fn fill_resource_entry(&self, entry: dashmap::Entry<Id, Arc<Resource>>, mut new: Resource, source: Source) {
        let old = occupant(&entry);
        if let Some(old) = old.as_ref().filter(|old| old.uid == new.uid) {
            // Checked again under the lock: a reply and the watch can both have passed the check in `put_if_newer`.
            if is_older(new.version, old.version) {
                return;
            }
            // The garbage collector takes its finalizer off again, perhaps before our actor has run.
            new.orphaning |= old.orphaning && new.deleting;
            new.status_expected = old.status_expected;
            // Our own patch is no edit by the user.
            if new.has_spec_of(old) || matches!(source, Source::Reply(_)) {
                new.seen = old.seen;
            }
            // An event from before our status patch must not bring the old status back.
            if new.version != 0 && old.status_version >= new.version {
                new.status = old.status.clone();
                new.status_version = old.status_version;
            }
        }
        if self.bulk.exchange(&new.id, old.as_ref().map_or(0, |old| old.bulk()), new.bulk()) == Fit::MustShed {
            new.shed_bulk();
        }
        let new = Arc::new(new);
        // Stored before anyone is woken, or a pass could read the old state and never be woken again.
        entry.insert(new.clone());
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
        self.share_with_family(&mut new);
        let entry = self.records.entry(new.id.clone());
        let old = occupant(&entry);
        if let Some(old) = &old {
            // Checked again under the lock: a reply and the watch can both have passed the check in `put_if_newer`.
            if is_older(new.version, old.version) {
                return;
            }
            new.id = old.id.clone();
            new.accepted.clone_from(&old.accepted);
            new.proven_ours |= old.proven_ours && (&old.uid, &old.owner) == (&new.uid, &new.owner);
        }
        if self.bulk.exchange(&new.id, old.as_ref().map_or(0, |old| old.bulk()), new.bulk()) == Fit::MustShed {
            tracing::warn!(object = %new.id, "its namespace has too many large objects, so its details are not kept");
            new.shed_bulk();
        }
        let new = Arc::new(new);
        // Stored before anyone is woken, as a resource is.
        entry.insert(new.clone());
        if let Some(owner) = new.owner.as_ref().filter(|_| new.id.kind.remember && !new.indirect) {
            self.departed.remove(owner);
        }
        self.record_changed(&new.id, old.as_deref(), Some(&new), source);
    }

    /// Forgets an object that was gone at `version`, unless a later state of it is known.
    pub(super) fn remove(&self, id: &Id, version: u64) {
        // A deletion can be seen after the reply that made the object anew, and must not remove that one.
        if let Some((_, old)) = self.resources.remove_if(id, |_, known| known.version <= version) {
            self.bulk.exchange(id, old.bulk(), 0);
            self.resource_changed(id, Some(&old), None, Source::Watch);
        } else if let Some((_, old)) = self.records.remove_if(id, |_, known| known.version <= version) {
            self.bulk.exchange(id, old.bulk(), 0);
            self.record_changed(id, Some(&old), None, Source::Watch);
        }
    }

    /// Forgets an object.
    pub fn delete(&self, id: &Id) {
        self.remove(id, u64::MAX);
    }
}

fn occupant<T>(entry: &dashmap::Entry<Id, Arc<T>>) -> Option<Arc<T>> {
    match entry {
        dashmap::Entry::Occupied(occupied) => Some(occupied.get().clone()),
        dashmap::Entry::Vacant(_) => None,
    }
}

fn is_older(version: u64, known: u64) -> bool {
    version != 0 && version < known
}
