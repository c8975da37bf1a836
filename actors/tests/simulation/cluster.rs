//! The API server's storage: the objects, and the history of their versions.

use std::{collections::BTreeMap, sync::Arc};

use fastrand::Rng;
use tokio::sync::Notify;

use crate::object::{Object, ObjectKind};

/// An object at one version. Its JSON is made once, since that is most of what the server costs.
pub struct Stored {
    pub object: Object,
    pub json: String,
}

pub struct Change {
    pub version: u64,
    pub kind: ObjectKind,
    pub name: String,
    pub before: Option<Arc<Stored>>,
    pub after: Option<Arc<Stored>>,
}

pub struct Cluster {
    pub version: u64,
    pub history: Vec<Change>,
    /// Wakes the watches.
    pub changed: Arc<Notify>,
    objects: BTreeMap<(ObjectKind, String), Arc<Stored>>,
    rng: Rng,
}

impl Cluster {
    pub fn new(mut rng: Rng) -> Self {
        // Most runs pass 100, where versions compared as text would be out of order.
        Self { version: rng.u64(70..100), history: Vec::new(), changed: Arc::default(), objects: BTreeMap::new(), rng }
    }

    pub fn stored(&self, kind: ObjectKind, name: &str) -> Option<&Arc<Stored>> {
        self.objects.get(&(kind, name.to_owned()))
    }

    pub fn get(&self, kind: ObjectKind, name: &str) -> Option<&Object> {
        self.stored(kind, name).map(|stored| &stored.object)
    }

    pub fn all(&self, kind: ObjectKind) -> impl Iterator<Item = &Object> {
        kind.names().into_iter().filter_map(move |name| self.get(kind, name))
    }

    /// The objects of a kind as they were at `version`, by name.
    pub fn snapshot(&self, kind: ObjectKind, version: u64) -> Vec<Arc<Stored>> {
        let mut objects = BTreeMap::new();
        for change in self.history.iter().filter(|change| change.kind == kind && change.version <= version) {
            objects.insert(&change.name, change.after.clone());
        }
        objects.into_values().flatten().collect()
    }

    /// Creates or replaces an object. As in Kubernetes, a write that changes nothing makes no new version.
    pub fn put(&mut self, kind: ObjectKind, mut object: Object) -> Arc<Stored> {
        let name = object.metadata.name.clone();
        let before = self.stored(kind, &name).cloned();
        let version = self.next_version();
        match &before {
            Some(before) if before.object == object => return before.clone(),
            Some(before) => {
                let old = &before.object;
                object.metadata.uid = old.metadata.uid.clone();
                object.metadata.generation = old.metadata.generation + i64::from(old.spec != object.spec);
            }
            None => {
                object.metadata.uid = format!("uid-{version}");
                object.metadata.generation = 1;
            }
        }
        object.metadata.resource_version = version.to_string();
        let after = Arc::new(Stored { json: object.to_json(), object });
        self.objects.insert((kind, name.clone()), after.clone());
        self.commit(Change { version, kind, name, before, after: Some(after.clone()) });
        after
    }

    /// No garbage collector follows, so the operator has to clean up after a deleted toy.
    pub fn delete(&mut self, kind: ObjectKind, name: &str) {
        if let Some(before) = self.objects.remove(&(kind, name.to_owned())) {
            let version = self.next_version();
            self.commit(Change { version, kind, name: name.into(), before: Some(before), after: None });
        }
    }

    /// Versions have gaps, as if other objects were written too.
    fn next_version(&mut self) -> u64 {
        self.version + self.rng.u64(1..=4)
    }

    fn commit(&mut self, change: Change) {
        self.version = change.version;
        self.history.push(change);
        self.changed.notify_waiters();
    }
}
