//! The metadata of an object.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

pub type Labels = BTreeMap<String, String>;

/// The metadata that the operator reads.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: Labels,
    pub annotations: Labels,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
    managed_fields: Vec<ManagedFields>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct OwnerReference {
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ManagedFields {
    manager: String,
    operation: Operation,
    #[serde(rename = "fieldsV1")]
    fields: Fields,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
enum Operation {
    Apply,
    #[default]
    #[serde(other)]
    Update,
}

#[derive(Debug, Default, Deserialize)]
struct Fields {
    #[serde(default, rename = "f:metadata")]
    metadata: OwnedKeys,
    #[serde(rename = "f:spec")]
    spec: Option<OwnedSpec>,
}

#[derive(Debug, Deserialize)]
struct OwnedSpec {
    #[serde(rename = "f:replicas")]
    replicas: Option<IgnoredAny>,
}

/// Each is `{"f:KEY":{},...}`. It stays text, since no key can hold a character that JSON escapes.
#[derive(Debug, Default, Deserialize)]
struct OwnedKeys {
    #[serde(rename = "f:labels")]
    labels: Option<Box<RawValue>>,
    #[serde(rename = "f:annotations")]
    annotations: Option<Box<RawValue>>,
}

impl Meta {
    /// Whether `manager` was the last to change `spec.replicas`.
    pub fn has_replicas_from(&self, manager: &str) -> bool {
        self.fields_of(manager).any(|fields| fields.spec.as_ref().is_some_and(|spec| spec.replicas.is_some()))
    }

    /// Whether someone applies the object server-side, and would conflict with `manager` over a field or a label.
    pub(crate) fn obstructs_appliers(&self, manager: &str) -> bool {
        self.managed_fields.iter().any(|entry| entry.operation == Operation::Apply)
            && self.fields_of(manager).any(|fields| fields.spec.is_some() || fields.metadata.labels.is_some())
    }

    fn fields_of(&self, manager: &str) -> impl Iterator<Item = &Fields> {
        self.managed_fields.iter().filter(move |entry| entry.manager == manager).map(|entry| &entry.fields)
    }

    /// The keys of `labels` or `annotations` that `manager` was the last to set.
    pub(crate) fn keys_set_by(&self, manager: &str, section: &str) -> BTreeSet<&str> {
        let owned = self.fields_of(manager).map(|fields| &fields.metadata);
        let sets = owned.filter_map(|keys| if section == "labels" { &keys.labels } else { &keys.annotations }.as_ref());
        sets.flat_map(|set| set.get().split('"')).filter_map(|token| token.strip_prefix("f:")).collect()
    }
}
