//! The types of children: `k8s-openapi`'s for Kubernetes's kinds, and small structs for other projects'.
//!
//! A field that is `None` or an empty list is left out of the child. An empty map is not, so use [`non_empty`].

mod kubernetes;

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::Value;
use skiperator_actors::{ApiKind, Id};

pub use kubernetes::{app_selector, int32, port_reference, reference_to};

/// A type that a plan can have as a child.
pub trait ChildObject: Serialize {
    const KIND: &'static ApiKind;

    fn metadata_mut(&mut self) -> &mut ObjectMeta;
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

/// The form in which an object, or a part of one, is compared and sent.
pub fn to_json(object: impl Serialize) -> Value {
    serde_json::to_value(object).expect("all keys are strings")
}
