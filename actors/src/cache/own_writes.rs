//! What the store is told of our own writes, ahead of their watch events.

use std::sync::Arc;

use dashmap::Entry;

use crate::{
    cache::store::Store,
    client::watch_event::WatchEvent,
    model::{id::Id, packed::PackedText, record::Record, wanted::Wanted},
};

/// The newest says all about an object that exists. A few more cover a deletion and what led up to it.
const MAX_DEFERRED: usize = 8;

/// What lists and watches have said of an object while it is being written.
#[derive(Default)]
pub(super) struct Deferred {
    /// Two actors may want one name. If the first to finish let the events in, the other's reply would come after them.
    /// It could then bring back a deleted object, or have a hand edit accepted as a webhook's.
    writers: usize,
    events: Vec<DeferredEvent>,
}

impl Deferred {
    /// A write can hang while someone keeps changing the object, so the oldest events give way.
    pub fn push(&mut self, event: DeferredEvent) {
        if self.events.len() == MAX_DEFERRED {
            self.events.remove(0);
        }
        self.events.push(event);
    }

    pub fn clear(&mut self) {
        self.events.clear();
    }
}

pub(super) enum DeferredEvent {
    Seen(WatchEvent),
    /// A list at this version did not hold the object.
    Unlisted {
        version: u64,
    },
}

impl Store {
    /// Defers the object's watch events until the guard is dropped.
    pub(crate) fn begin_write<'a>(&'a self, id: &'a Id) -> WriteInProgress<'a> {
        self.writing.entry(id.clone()).or_default().writers += 1;
        WriteInProgress { store: self, id }
    }

    /// Notes that the record is what the server makes of `wanted`, so that a mutating webhook causes no loop.
    pub(crate) fn accept_mutation(&self, id: &Id, wanted: &Wanted) {
        if let Some(mut record) = self.records.get_mut(id).filter(|record| !wanted.is_met_by(record)) {
            tracing::debug!(child = %id, "the API server stored something other than what was sent; accepting it");
            let pair = (wanted.fingerprint(), record.fingerprint());
            Arc::make_mut(&mut record).accepted = Some(Box::new(pair));
        }
    }

    /// Notes that a plan has found a child as it wants it. One that can have no owner reference, and whose field
    /// managers a backup has lost, has no other proof of being ours.
    pub(crate) fn adopt(&self, child: &Record) {
        if let Some(mut record) = self.records.get_mut(&child.id).filter(|record| record.uid == child.uid) {
            Arc::make_mut(&mut record).proven_ours = true;
        }
    }

    /// Notes that a delete was accepted. The record goes when the watch says that the object has.
    pub(crate) fn mark_terminating(&self, deleted: &Record) {
        // While the reply was on its way, the watch may have brought a new object of the same name.
        if let Some(mut record) = self.records.get_mut(&deleted.id).filter(|record| record.uid == deleted.uid) {
            Arc::make_mut(&mut record).terminating = true;
        }
    }

    /// Notes that a status is on its way to the resource with this UID. Until [`Store::stop_expecting_status`], a
    /// change of its status wakes nobody: it is our own echo, or about to be overwritten.
    pub(crate) fn expect_status(&self, id: &Id, uid: &str) {
        if let Some(mut resource) = self.resources.get_mut(id)
            && *resource.uid == *uid
            && !resource.status_expected
        {
            Arc::make_mut(&mut resource).status_expected = true;
        }
    }

    /// Gives the status as it is now. That is read under the same lock, so a change by someone else either shows in
    /// it or wakes the actor.
    pub(crate) fn stop_expecting_status(&self, id: &Id) -> Option<Arc<str>> {
        let mut resource = self.resources.get_mut(id)?;
        Arc::make_mut(&mut resource).status_expected = false;
        Some(resource.status.as_ref()?.unpack().into())
    }

    /// Notes a status that was stored at `version`, ahead of its watch event.
    pub(crate) fn status_stored(&self, id: &Id, uid: &str, status: &str, version: u64) {
        // While the reply was on its way, the watch may have brought a namesake, or a later status.
        if let Some(mut resource) = self.resources.get_mut(id)
            && *resource.uid == *uid
            && resource.status_version <= version
        {
            let resource = Arc::make_mut(&mut resource);
            resource.status = Some(PackedText::new(status));
            resource.status_version = version;
        }
    }
}

pub(crate) struct WriteInProgress<'a> {
    store: &'a Store,
    id: &'a Id,
}

impl Drop for WriteInProgress<'_> {
    fn drop(&mut self) {
        // The entry stays until it is empty, so that a newer event cannot overtake those being replayed.
        while let Entry::Occupied(mut entry) = self.store.writing.entry(self.id.clone()) {
            let deferred = entry.get_mut();
            if deferred.writers > 1 {
                deferred.writers -= 1;
                return;
            }
            let events = std::mem::take(&mut deferred.events);
            if events.is_empty() {
                entry.remove();
                return;
            }
            drop(entry);
            for event in events {
                match event {
                    DeferredEvent::Seen(event) => self.store.apply_event(&event),
                    DeferredEvent::Unlisted { version } => self.store.remove(self.id, version),
                }
            }
        }
    }
}
