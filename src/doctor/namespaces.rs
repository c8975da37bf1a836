//! Namespaces and their own children, kept and judged as the operator does it.

use std::sync::Arc;

use jiff::Timestamp;
use skiperator_actors::{ApiKind, Id, Record, Resource, Store, View};

use super::reader::{Reader, Unread};
use crate::{
    builders::access::DEFAULT_DENY,
    cluster::{kinds::*, ownership::CONVENTIONS},
    kinds::namespace::{self, leftovers},
    settings::{Settings, system_namespace},
};

/// What is listed, and what it is kept as. Of Secrets, only the metadata is asked for.
static CHILDREN: [(&ApiKind, &ApiKind); 3] =
    [(&NETWORK_POLICY, &NETWORK_POLICY), (&SIDECAR, &SIDECAR), (&ANY_SECRET, &SECRET)];

pub struct Namespaces<'a> {
    settings: &'a Settings,
    store: Store,
}

impl<'a> Namespaces<'a> {
    /// Reads the one that is named, or all if `name` is empty. Their children are not read yet.
    pub async fn read(reader: &Reader, settings: &'a Settings, name: &str) -> Result<Self, Unread> {
        let namespaces = Self { settings, store: Store::new(&CONVENTIONS) };
        namespaces.read_one(reader, &EXCLUSIONS.id(system_namespace(), "namespace-exclusions")).await?;
        match name {
            "" => reader.each(&NAMESPACE, "", "", |text| _ = namespaces.store.put(&NAMESPACE, text)).await?,
            _ => namespaces.read_one(reader, &NAMESPACE.id("", name)).await?,
        }
        Ok(namespaces)
    }

    async fn read_one(&self, reader: &Reader, id: &Id) -> Result<(), Unread> {
        if let Some(object) = reader.get(id).await? {
            _ = self.store.put(id.kind, &object.to_string());
        }
        Ok(())
    }

    /// A kind that cannot be read does not keep the others from it. An error says that the policies are unknown.
    pub async fn read_children(&self, reader: &Reader, namespace: &str) -> Result<(), Unread> {
        let mut policies = Ok(());
        for (listed, kept) in CHILDREN {
            let read =
                reader.each(listed, namespace, CONVENTIONS.selector, |text| _ = self.store.put(kept, text)).await;
            if kept == &NETWORK_POLICY {
                policies = read;
            }
        }
        policies
    }

    /// By name, and without those that are being deleted.
    pub fn all(&self) -> Vec<Arc<Resource>> {
        let mut all = self.store.resources(&NAMESPACE);
        all.retain(|namespace| !namespace.deleting);
        all.sort_by_key(|namespace| namespace.id.clone());
        all
    }

    pub fn managed(&self) -> impl Iterator<Item = Arc<Resource>> {
        self.all().into_iter().filter(|namespace| self.is_managed(namespace))
    }

    pub fn is_managed(&self, namespace: &Resource) -> bool {
        namespace::is_managed(self.settings, &self.view(), namespace)
    }

    pub fn is_closed(&self, namespace: &Resource) -> bool {
        self.store.record(&NETWORK_POLICY.id(namespace.name(), DEFAULT_DENY)).is_some()
    }

    /// What would be left in it, were it not managed.
    pub fn leftovers(&self, namespace: &Resource) -> Vec<Arc<Record>> {
        leftovers::find(self.settings, &self.view(), namespace.name())
    }

    fn view(&self) -> View<'_> {
        View::detached(&self.store, Timestamp::now())
    }
}
