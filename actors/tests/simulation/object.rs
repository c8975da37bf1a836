//! Objects as the simulated cluster stores them. All are in one namespace.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const NAMESPACE: &str = "playroom";
/// Names the toy that a part belongs to. The operator watches only the parts that have it.
pub const TOY_LABEL: &str = "toy";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObjectKind {
    Toy,
    Part,
    Fact,
}

impl ObjectKind {
    pub const ALL: [Self; 3] = [Self::Toy, Self::Part, Self::Fact];

    /// Few, so that users and toys keep running into each other.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::Toy => ["car", "train"],
            Self::Part => ["wheel", "horn"],
            Self::Fact => ["paint", "varnish"],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub metadata: Metadata,
    pub spec: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub status: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub resource_version: String,
    pub generation: i64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owner_references: Vec<OwnerReference>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnerReference {
    pub kind: String,
    pub uid: String,
    pub controller: bool,
}

impl Object {
    pub fn new(name: &str, spec: impl Serialize) -> Self {
        let metadata = Metadata { name: name.into(), namespace: NAMESPACE.into(), ..Metadata::default() };
        Self { metadata, spec: serde_json::to_value(spec).unwrap(), status: Value::Null }
    }

    pub fn version(&self) -> u64 {
        self.metadata.resource_version.parse().expect("a stored object has a version")
    }

    pub fn toy_label(&self) -> Option<&str> {
        self.metadata.labels.get(TOY_LABEL).map(String::as_str)
    }

    pub fn owner_uid(&self) -> Option<&str> {
        self.metadata.owner_references.first().map(|owner| owner.uid.as_str())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap()
    }
}
