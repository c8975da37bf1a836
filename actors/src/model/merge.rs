//! Updating a child without undoing what others wrote.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::{child::Child, content::SECTIONS, json::strip_empty, meta::Meta};

/// The object to send in place of `live`: our content, with all that others wrote carried over.
pub fn merge(child: &Child, body: &Value, live: &Value, manager: &str) -> Value {
    let mut merged = body.clone();
    for pointer in child.id.kind.foreign.iter().chain(child.keep) {
        if let Some(value) = live.pointer(pointer) {
            let mut field = &mut merged;
            for token in pointer.split('/').skip(1) {
                field = &mut field[token.replace("~1", "/")];
            }
            *field = value.clone();
        }
    }
    let meta = Meta::deserialize(&live["metadata"]).unwrap_or_default();
    // This carries the resourceVersion, so the update fails if the object has changed since it was read.
    let mut metadata = live["metadata"].clone();
    for section in SECTIONS {
        let mut entries: Map<_, _> = metadata[section].as_object().cloned().unwrap_or_default();
        let ours = meta.keys_set_by(manager, section);
        entries.retain(|key, _| !ours.contains(key.as_str()));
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
    use serde_json::json;

    use super::*;
    use crate::model::kind::ApiKind;

    static KIND: ApiKind = ApiKind { foreign: &["/spec/notes/a~1b"], ..ApiKind::new("v1", "Thing", "things") };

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
