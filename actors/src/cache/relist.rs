//! What a list does to all that is known of a kind. An empty `namespace` means all.

use std::{collections::HashSet, sync::Arc};

use crate::{
    cache::{own_writes::DeferredEvent, store::Store},
    model::{id::Id, kind::ApiKind},
};

/// Older than any real version. 0 would not do: as a precondition, it means that there is none.
const FORGOTTEN: u64 = 1;

impl Store {
    /// Forgets the objects that a list at `version` should have held, but did not.
    pub(crate) fn remove_unlisted(&self, kind: &ApiKind, namespace: &str, listed: &HashSet<Id>, version: u64) {
        let missed = |id: &Id| is_within(id, kind, namespace) && !listed.contains(id);
        // Those being written come first, so that a write that ends meanwhile is found among the rest.
        let mut gone: Vec<Id> = self.writing.iter().map(|entry| entry.key().clone()).filter(missed).collect();
        gone.extend(self.resources.iter().map(|entry| entry.key().clone()).filter(missed));
        gone.extend(self.records.iter().filter(|entry| missed(entry.key())).map(|entry| entry.key().clone()));
        // The version spares what we have created since the list was taken.
        for id in &gone {
            match self.writing.get_mut(id) {
                // A reply that is still on its way would bring the object back, and no event would ever remove it.
                Some(mut deferred) => deferred.push(DeferredEvent::Unlisted { version }),
                None => self.remove(id, version),
            }
        }
    }

    pub(crate) fn newest_version(&self, kind: &ApiKind, namespace: &str) -> u64 {
        let is_wanted = |id: &Id| is_within(id, kind, namespace);
        let newest = match kind.whole {
            true => self.resources.iter().filter(|it| is_wanted(&it.id)).map(|it| it.status_version).max(),
            false => self.records.iter().filter(|it| is_wanted(&it.id)).map(|it| it.version).max(),
        };
        newest.unwrap_or(0)
    }

    /// After a restore, versions say nothing about which state is newer. Whatever comes next replaces what is known.
    pub(crate) fn forget_versions(&self, kind: &ApiKind, namespace: &str) {
        let is_wanted = |id: &Id| is_within(id, kind, namespace);
        // First, or a write that ends in between would let the lost versions in again.
        for mut deferred in self.writing.iter_mut().filter(|it| is_wanted(it.key())) {
            deferred.clear();
        }
        for mut resource in self.resources.iter_mut().filter(|it| is_wanted(it.key())) {
            let resource = Arc::make_mut(&mut resource);
            (resource.version, resource.status_version) = (FORGOTTEN, FORGOTTEN);
        }
        for mut record in self.records.iter_mut().filter(|it| is_wanted(it.key())) {
            Arc::make_mut(&mut record).version = FORGOTTEN;
        }
    }
}

fn is_within(id: &Id, kind: &ApiKind, namespace: &str) -> bool {
    id.kind == kind && (namespace.is_empty() || id.namespace() == namespace)
}
