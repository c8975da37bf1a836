//! What the store is told of our own writes, ahead of their watch events.

use std::sync::Arc;

use crate::{
    cache::store::Store,
    model::{id::Id, record::Record, wanted::Wanted},
};

impl Store {
    /// Defers the object's watch events until the guard is dropped.
    pub(crate) fn begin_write<'a>(&'a self, id: &'a Id) -> WriteInProgress<'a> {
        self.writing.entry(id.clone()).or_default();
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

pub(crate) struct WriteInProgress<'a> {
    store: &'a Store,
    id: &'a Id,
}

impl Drop for WriteInProgress<'_> {
    fn drop(&mut self) {
        // The entry stays until it is empty, so that a newer event cannot overtake those being replayed.
        while self.store.writing.remove_if(self.id, |_, deferred| deferred.is_empty()).is_none() {
            let Some(deferred) = self.store.writing.get_mut(self.id).map(|mut list| std::mem::take(&mut *list)) else {
                return;
            };
            deferred.iter().for_each(|event| self.store.apply_event(event));
        }
    }
}
