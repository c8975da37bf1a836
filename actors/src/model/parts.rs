//! An object that is parsed only as far as it is needed.

use std::collections::BTreeMap;

use serde_json::{Map, Value, value::RawValue};

use crate::model::{
    content::{hash, is_content},
    id::Id,
    kind::ApiKind,
    meta::Meta,
};

/// Parsed, a small map takes some 80 times the room of its text. This many are about 20 MiB, and more than any child
/// that a plan makes.
const MAX_MAPS: usize = 30_000;

/// An object split into its top-level fields, of which only the metadata is parsed yet.
pub(crate) struct Parts<'a> {
    fields: BTreeMap<&'a str, &'a RawValue>,
    pub meta: Meta,
    pub id: Id,
    /// The resourceVersion. Kubernetes makes those of one kind comparable as integers.
    pub version: u64,
}

impl<'a> Parts<'a> {
    pub fn split(kind: &'static ApiKind, json: &'a str) -> serde_json::Result<Self> {
        let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(json)?;
        let meta: Meta = serde_json::from_str(fields.get("metadata").map_or("{}", |raw| raw.get()))?;
        let (id, version) = (kind.id(&meta.namespace, &meta.name), meta.resource_version.parse().unwrap_or(0));
        Ok(Self { fields, meta, id, version })
    }

    /// The fields that we own in a child: all but the type, the metadata and the status.
    pub fn content(&self) -> serde_json::Result<Value> {
        self.parse_fields(is_content)
    }

    pub fn content_and_status(&self) -> serde_json::Result<Value> {
        self.parse_fields(|name| is_content(name) || name == "status")
    }

    /// Whether parsing its content would take too much memory. That content then reads as empty.
    pub fn is_too_intricate(&self) -> bool {
        let texts = || self.fields.iter().filter(|(name, _)| **name != "metadata").map(|(_, raw)| raw.get());
        // The length spares nearly all objects the count. In a string, the quote after a brace would be escaped.
        texts().map(str::len).sum::<usize>() > MAX_MAPS * r#"{"":0}"#.len()
            && texts().map(|text| text.matches("{\"").count()).sum::<usize>() > MAX_MAPS
    }

    fn parse_fields(&self, wanted: impl Fn(&str) -> bool) -> serde_json::Result<Value> {
        if self.is_too_intricate() {
            return Ok(Value::Object(Map::new()));
        }
        let fields = self.fields.iter().filter(|(name, _)| wanted(name));
        let parsed = fields.map(|(name, raw)| Ok(((*name).to_owned(), serde_json::from_str(raw.get())?)));
        parsed.collect::<serde_json::Result<Map<_, _>>>().map(Value::Object)
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        self.fields.get(field).map(|raw| raw.get())
    }
}

/// The hashes of an object's index keys, sorted.
pub(super) fn index_keys(kind: &ApiKind, meta: &Meta, body: &Value) -> Box<[u64]> {
    let keys = kind.terms.map(|keys_of| keys_of(meta, body)).unwrap_or_default();
    let mut hashes: Box<[u64]> = keys.iter().map(hash).collect();
    hashes.sort_unstable();
    hashes
}
