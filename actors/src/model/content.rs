//! Comparing and merging the content of objects.
//!
//! Plans give children in the form in which the API server stores them, so equal content has equal hashes.

use std::{
    hash::{BuildHasher, Hash, RandomState},
    sync::LazyLock,
};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{ApiKind, Child, Meta, Record};

const SECTIONS: [&str; 2] = ["labels", "annotations"];

/// Hashes never leave the process, so they can be keyed at random, and no tenant can arrange a collision.
pub(crate) fn hash(value: impl Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}

/// The hash of a label or annotation. Its lowest bit is left clear; records set it on those that we wrote.
pub(crate) fn mark(section: &str, key: &str, value: &str) -> u64 {
    hash((section, key, value)) & !1
}

pub(crate) fn is_content(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "status")
}

fn is_absent(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// Removes the fields that are null or an empty list. An empty object stays: `emptyDir: {}` means something.
pub fn strip_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !is_absent(field));
            fields.values_mut().for_each(strip_empty);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_empty),
        _ => {}
    }
}

/// The rest of `pointer` if it leads into the field `key`.
fn descend<'a>(pointer: &'a str, key: &str) -> Option<&'a str> {
    let pointer = pointer.strip_prefix('/')?;
    let (token, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    (token == key || (token.contains('~') && token.replace("~1", "/") == key)).then_some(rest)
}

fn digest_fields<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>, skip: &[&str]) -> u64 {
    let field = |(key, value): (&String, &Value)| {
        let inner: Vec<&str> = skip.iter().filter_map(|pointer| descend(pointer, key)).collect();
        if is_absent(value) || inner.contains(&"") {
            return None;
        }
        let digest = digest(value, &inner);
        // A map that holds nothing but skipped fields counts as absent.
        (inner.is_empty() || digest != 0).then(|| hash((key, digest)))
    };
    fields.filter_map(field).fold(0, u64::wrapping_add)
}

/// A hash of JSON that does not depend on key order, on absent values, or on what the pointers in `skip` lead to.
pub fn digest(value: &Value, skip: &[&str]) -> u64 {
    match value {
        Value::Null => 1,
        Value::Bool(flag) => hash(flag),
        Value::Number(number) => hash(number.as_f64().map(f64::to_bits)),
        Value::String(text) => hash(text),
        Value::Array(items) => items.iter().fold(2, |state, item| hash((state, digest(item, &[])))),
        Value::Object(fields) => digest_fields(fields.iter(), skip),
    }
}

/// The hash of the content that we own.
pub(crate) fn content(kind: &ApiKind, object: &Value) -> u64 {
    digest_fields(object.as_object().into_iter().flatten().filter(|(field, _)| is_content(field)), kind.foreign)
}

/// A planned child, reduced to what is compared with its record.
pub(crate) struct Wanted {
    content: u64,
    marks: Vec<u64>,
    controller: Option<u64>,
}

impl Wanted {
    pub fn new(kind: &ApiKind, body: &Value) -> Self {
        let metadata = &body["metadata"];
        let marks = SECTIONS.into_iter().flat_map(|section| {
            let entries = metadata[section].as_object().into_iter().flatten();
            entries.map(move |(key, value)| mark(section, key, value.as_str().unwrap_or_default()))
        });
        let controller = metadata["ownerReferences"][0]["uid"].as_str().map(hash);
        Self { content: content(kind, body), marks: marks.collect(), controller }
    }

    pub fn fingerprint(&self) -> u64 {
        hash((self.content, &self.marks, self.controller))
    }

    pub fn is_met_by(&self, record: &Record) -> bool {
        let equal = self.content == record.content
            && self.controller.is_none_or(|uid| record.controller == Some(uid))
            && self.marks.iter().all(|mark| record.marks.iter().any(|live| live & !1 == *mark))
            && record.marks.iter().filter(|live| *live & 1 == 1).all(|ours| self.marks.contains(&(ours & !1)));
        equal || record.accepted.as_deref() == Some(&(self.fingerprint(), record.fingerprint()))
    }
}

/// The object to send in place of `live`: our content, with all that others wrote carried over.
pub fn merge(child: &Child, body: &Value, live: &Value, manager: &str) -> Value {
    let mut merged = body.clone();
    for pointer in child.id.kind.foreign.iter().chain(child.keep) {
        if let Some(value) = live.pointer(pointer) {
            let tokens = pointer.split('/').skip(1);
            *tokens.fold(&mut merged, |parent, token| &mut parent[token.replace("~1", "/")]) = value.clone();
        }
    }
    let meta = Meta::deserialize(&live["metadata"]).unwrap_or_default();
    let mut metadata = live["metadata"].clone();
    for section in SECTIONS {
        let mut entries: Map<_, _> = metadata[section].as_object().cloned().unwrap_or_default();
        entries.retain(|key, _| !meta.set_by(manager, section, key));
        entries.extend(body["metadata"][section].as_object().cloned().unwrap_or_default());
        metadata[section] = if entries.is_empty() { Value::Null } else { entries.into() };
    }
    if let Some(ours) = body["metadata"]["ownerReferences"].get(0) {
        let references = metadata["ownerReferences"].as_array().into_iter().flatten();
        let others = references.filter(|other| other["controller"] != true && other["uid"] != ours["uid"]);
        metadata["ownerReferences"] = [ours].into_iter().chain(others).cloned().collect();
    }
    // Left out, these stay as the server has them.
    metadata["managedFields"] = Value::Null;
    strip_empty(&mut metadata);
    merged["metadata"] = metadata;
    merged
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    static KIND: ApiKind = ApiKind { foreign: &["/spec/notes/a~1b"], ..ApiKind::new("v1", "Thing", "things") };

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), "[ab]?".prop_map(Value::from)];
        leaf.prop_recursive(3, 12, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map("[ab]", inner, 0..3).prop_map(|fields| json!(fields)),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn digests_are_equal_exactly_when_stored_forms_are(mut a in any_json(), mut b in any_json()) {
            let same = digest(&a, &[]) == digest(&b, &[]);
            strip_empty(&mut a);
            strip_empty(&mut b);
            prop_assert_eq!(same, a == b);
        }
    }

    #[test]
    fn foreign_content_is_not_compared() {
        let ours = content(&KIND, &json!({"spec": {"size": 1}}));
        assert_eq!(content(&KIND, &json!({"spec": {"size": 1.0, "notes": {"a/b": "x"}}, "status": {"a": 1}})), ours);
        assert_ne!(content(&KIND, &json!({"spec": {"size": 1, "notes": {"c": "x"}}})), ours);
    }

    #[test]
    fn a_merge_keeps_what_others_wrote_and_drops_what_we_no_longer_want() {
        let live = json!({
            "metadata": {
                "labels": {"old": "1", "theirs": "2"},
                "finalizers": ["theirs"],
                "managedFields": [{"manager": "us", "fieldsV1": {"f:metadata": {"f:labels": {"f:old": {}}}}}],
            },
            "spec": {"replicas": 7, "added": true, "notes": {"a/b": "x"}},
        });
        let body = json!({"metadata": {"labels": {"new": "3"}}, "spec": {"replicas": 2}});
        let child = Child { keep: &["/spec/replicas"], ..Child::new(KIND.id("n", "a"), body.clone()) };
        let expected = json!({
            "metadata": {"labels": {"new": "3", "theirs": "2"}, "finalizers": ["theirs"]},
            "spec": {"replicas": 7, "notes": {"a/b": "x"}},
        });
        assert_eq!(merge(&child, &body, &live, "us"), expected);
    }
}
