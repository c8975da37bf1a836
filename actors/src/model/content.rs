//! Hashes of the content of objects.
//!
//! Plans give children in the form in which the API server stores them, so equal content has equal hashes.

use std::{
    hash::{BuildHasher, Hash, RandomState},
    num::NonZeroU64,
    sync::LazyLock,
};

use serde_json::Value;

use crate::model::{json::is_absent, kind::ApiKind};

pub(super) const SECTIONS: [&str; 2] = ["labels", "annotations"];

/// Hashes never leave the process, so they can be keyed at random, and no tenant can arrange a collision.
pub(crate) fn hash(value: impl Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}

/// Never zero, so that an optional one takes no more room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct UidHash(NonZeroU64);

impl UidHash {
    pub fn of(uid: &str) -> Self {
        Self(NonZeroU64::MIN | hash(uid))
    }
}

/// The bit that a record sets in the marks of the labels and annotations that we wrote.
pub(super) const WRITTEN_BY_US: u64 = 1;

/// The hash of a label or annotation, with [`WRITTEN_BY_US`] left clear.
pub(crate) fn mark(section: &str, key: &str, value: &str) -> u64 {
    hash((section, key, value)) & !WRITTEN_BY_US
}

pub(crate) fn is_content(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "status")
}

/// The rest of `pointer` if it leads into the field `key`.
fn descend<'a>(pointer: &'a str, key: &str) -> Option<&'a str> {
    let pointer = pointer.strip_prefix('/')?;
    let (token, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    (token == key || (token.contains('~') && token.replace("~1", "/") == key)).then_some(rest)
}

fn hash_fields<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>, skip: &[&str]) -> u64 {
    let field = |(key, value): (&String, &Value)| {
        let inner: Vec<&str> = skip.iter().filter_map(|pointer| descend(pointer, key)).collect();
        if is_absent(value) || inner.contains(&"") {
            return None;
        }
        let value_hash = digest(value, &inner);
        // A map that holds nothing but skipped fields counts as absent.
        (inner.is_empty() || value_hash != 0).then(|| hash((key, value_hash)))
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
        Value::Object(fields) => hash_fields(fields.iter(), skip),
    }
}

/// The hash of the content that we own.
pub(crate) fn content_hash(kind: &ApiKind, object: &Value) -> u64 {
    hash_fields(object.as_object().into_iter().flatten().filter(|(field, _)| is_content(field)), kind.foreign)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::model::json::strip_empty;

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
        let ours = content_hash(&KIND, &json!({"spec": {"size": 1}}));
        assert_eq!(
            content_hash(&KIND, &json!({"spec": {"size": 1.0, "notes": {"a/b": "x"}}, "status": {"a": 1}})),
            ours
        );
        assert_ne!(content_hash(&KIND, &json!({"spec": {"size": 1, "notes": {"c": "x"}}})), ours);
    }
}
