//! All that the operator knows of the cluster. Watches and the replies to writes feed it, and it wakes the actors
//! that a change concerns.

use std::{hash::Hash, sync::Arc};

use dashmap::{DashMap, DashSet};
use jiff::Timestamp;

use crate::{
    cache::{bulk::BulkAccounts, own_writes::Deferred, router::Router, subscriptions::Topics, wake::WakeCause},
    model::{
        content::hash, conventions::Conventions, id::Id, kind::ApiKind, parts::Parts, record::Record,
        resource::Resource,
    },
};

pub struct Store {
    pub(crate) conventions: &'static Conventions,
    pub(super) resources: DashMap<Id, Arc<Resource>>,
    pub(super) records: DashMap<Id, Arc<Record>>,
    /// The children of each resource.
    pub(super) by_owner: DashMap<Id, Vec<Id>>,
    /// The objects under each index key, by its hash.
    pub(super) by_index_key: DashMap<u64, Vec<Id>>,
    /// Per owner, the last child that was seen deleted, of the kinds that ask for this.
    pub(super) departed: DashMap<Id, (Arc<Record>, Timestamp)>,
    /// The kinds that cannot be used, and why.
    pub(crate) unavailable: DashMap<&'static ApiKind, String>,
    /// The kinds whose watch a plan has started, once they have been listed or found to be unavailable.
    pub(super) listed_late: DashSet<&'static ApiKind>,
    /// The namespaces that have the pause annotation.
    pub(crate) paused: DashSet<String>,
    /// Objects being written. Their events wait for the reply, so that our own echo wakes nobody.
    pub(super) writing: DashMap<Id, Deferred>,
    pub(crate) bulk: BulkAccounts,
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
            by_index_key: DashMap::new(),
            departed: DashMap::new(),
            unavailable: DashMap::new(),
            listed_late: DashSet::new(),
            paused: DashSet::new(),
            writing: DashMap::new(),
            bulk: BulkAccounts::default(),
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
        self.topics.notify(hash(topic), WakeCause::Fact, None);
    }

    pub(crate) fn set_listed_late(&self, kind: &'static ApiKind) {
        self.listed_late.insert(kind);
        self.announce(("listed", kind));
    }

    /// Wakes a resource's actor, behind those that an edit has woken.
    pub fn wake_in_background(&self, resource: &Id) {
        self.router.wake(resource, WakeCause::Sweep);
    }

    /// Has every actor plan again, behind those that an edit has woken.
    pub fn wake_all(&self) {
        self.router.wake_where(|_| true);
    }

    /// Whether the operator's own namespace is paused, which pauses all.
    pub(crate) fn is_cluster_paused(&self) -> bool {
        self.paused.contains(self.conventions.home)
    }

    /// The record that an object would have.
    pub(crate) fn parse_record(&self, kind: &'static ApiKind, json: &str) -> serde_json::Result<Record> {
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
}
