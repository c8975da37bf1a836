//! The types of children: `k8s-openapi`'s for Kubernetes's kinds, and small structs for other projects'.
//!
//! A field that is `None` or an empty list is left out of the child. An empty map is not, so use [`non_empty`].

/// Declares parts of other projects' objects. They have only the fields that we write.
macro_rules! parts {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// Says which kind each spec is that of.
macro_rules! specs {
    ($($spec:ty => $kind:ident,)*) => {$(
        impl $crate::objects::Spec for $spec {
            const KIND: &'static skiperator_actors::ApiKind = &$crate::cluster::kinds::$kind;
        }
    )*};
}

pub mod cert_manager;
pub mod digdirator;
pub mod gateway_api;
pub mod istio_networking;
pub mod istio_security;
pub mod istio_telemetry;
mod kubernetes;
pub mod prometheus;

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use skiperator_actors::{ApiKind, Id};

pub use crate::syntax::to_json;
pub use kubernetes::{app_selector, int32, port_reference, reference_to};

/// A type that a plan can have as a child.
pub trait ChildObject: Serialize {
    const KIND: &'static ApiKind;

    fn metadata_mut(&mut self) -> &mut ObjectMeta;
}

/// The spec of another project's kind.
pub trait Spec: Serialize {
    const KIND: &'static ApiKind;
}

/// An object of another project's kind.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Object<S> {
    api_version: &'static str,
    kind: &'static str,
    pub metadata: ObjectMeta,
    pub spec: S,
}

impl<S: Spec> Object<S> {
    pub fn new(metadata: ObjectMeta, spec: S) -> Self {
        Self { api_version: S::KIND.api_version, kind: S::KIND.kind, metadata, spec }
    }
}

impl<S: Spec> ChildObject for Object<S> {
    const KIND: &'static ApiKind = S::KIND;

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

pub fn metadata(namespace: &str, name: &str) -> ObjectMeta {
    ObjectMeta { namespace: Some(namespace.into()), name: Some(name.into()), ..ObjectMeta::default() }
}

/// The namespace and name of `id`, whatever its kind.
pub fn metadata_at(id: &Id) -> ObjectMeta {
    metadata(id.namespace(), id.name())
}

pub fn non_empty<V>(map: BTreeMap<String, V>) -> Option<BTreeMap<String, V>> {
    (!map.is_empty()).then_some(map)
}

pub fn strings<T: Into<String>>(texts: impl IntoIterator<Item = T>) -> Vec<String> {
    texts.into_iter().map(Into::into).collect()
}
