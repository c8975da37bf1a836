//! What a builder returns.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use skiperator_actors::{Child, Id, Phase, Resource, digest};

use super::labelling::Labelling;
use crate::{
    cluster::kinds::{CONFIG_MAP, HOSTNAME, NAMESPACE},
    objects::{self, ChildObject},
};

/// A child of any kind, still without the marks of its owner.
pub struct Planned {
    child: Child,
    metadata: ObjectMeta,
}

impl<T: ChildObject> From<T> for Planned {
    fn from(mut object: T) -> Self {
        let metadata = std::mem::take(object.metadata_mut());
        let [namespace, name] = [&metadata.namespace, &metadata.name].map(|it| it.as_deref().unwrap_or_default());
        Self { child: Child::new(T::KIND.id(namespace, name), objects::to_json(object)), metadata }
    }
}

impl Planned {
    /// Leaves a child as it is, whether or not it exists.
    pub fn held(id: Id) -> Self {
        Self { child: Child::held(id), metadata: ObjectMeta::default() }
    }

    pub fn id(&self) -> &Id {
        &self.child.id
    }

    /// Unset if it is held.
    pub fn spec_digest(&self) -> Option<u64> {
        self.child.body.as_ref().map(|body| digest(&body["spec"], &[]))
    }

    /// Has it written in another phase than its kind's.
    pub fn in_phase(mut self, phase: Phase) -> Self {
        self.child.phase = phase;
        self
    }

    /// Has an update keep the live values at these JSON pointers.
    pub fn keeping(mut self, pointers: &'static [&'static str]) -> Self {
        self.child.keep = pointers;
        self
    }

    /// See [`Child::disposable`].
    pub fn disposable(mut self) -> Self {
        self.child.disposable = true;
        self
    }

    /// Adds the owner's labels, and the reference that has Kubernetes delete it with the owner.
    pub(super) fn owned_by(self, owner: &Resource, labelling: &Labelling) -> Child {
        let Self { mut child, mut metadata } = self;
        let Some(body) = &mut child.body else { return child };
        let labels = labelling.of_child(child.id.kind.kind, metadata.labels.take().unwrap_or_default());
        let is_bookkeeping = owner.id.kind == &HOSTNAME && child.id.kind == &CONFIG_MAP;
        if owner.id.kind != &NAMESPACE && !is_bookkeeping {
            let annotations = metadata.annotations.get_or_insert_default();
            annotations.insert("argocd.argoproj.io/sync-options".into(), "Prune=false".into());
        }
        if child.id.namespace() == owner.namespace() && !owner.uid.is_empty() {
            let reference = OwnerReference {
                controller: Some(true),
                block_owner_deletion: Some(true),
                ..objects::reference_to(owner)
            };
            metadata.owner_references = Some(vec![reference]);
        }
        let mut metadata = objects::to_json(metadata);
        // They are most of a small child, and serializing would copy each once more.
        metadata["labels"] = labels.into_iter().collect();
        body["metadata"] = metadata;
        child
    }
}

/// None, one or several children.
pub trait Children {
    fn into_planned(self) -> Vec<Planned>;
}

impl<T: Into<Planned>> Children for T {
    fn into_planned(self) -> Vec<Planned> {
        vec![self.into()]
    }
}

impl<T: Into<Planned>> Children for Option<T> {
    fn into_planned(self) -> Vec<Planned> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T: Into<Planned>> Children for Vec<T> {
    fn into_planned(self) -> Vec<Planned> {
        self.into_iter().map(Into::into).collect()
    }
}
