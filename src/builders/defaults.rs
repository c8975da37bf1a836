//! The fields that are added to a resource. A value that the user set is never changed.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::Value;
use skiperator_actors::Resource;

use crate::{objects, plan::labelling::Labelling, syntax::names};

/// The pods' team: the spec's, or else the namespace's.
pub fn team(namespace: Option<&Resource>, given: &Option<String>) -> Option<String> {
    let inherited = || namespace?.label("team").filter(|team| !team.is_empty());
    names::given(given).or_else(inherited).map(Into::into)
}

/// A merge patch for a resource. What is unset is left out.
#[derive(Serialize)]
struct Patch<S> {
    metadata: ObjectMeta,
    spec: S,
}

/// The patch for a resource, if `missing` holds any field of its spec or the finalizer is missing. Labels ride along.
pub fn patch(
    resource: &Resource,
    labelling: &Labelling,
    missing: impl Serialize,
    finalizer: Option<&str>,
) -> Option<Value> {
    let finalizer = finalizer.filter(|ours| !resource.finalizers.iter().any(|name| name == ours));
    let spec = without_nulls(objects::to_json(missing));
    if spec.is_none() && finalizer.is_none() {
        return None;
    }
    let mut labels = labelling.of_resource();
    labels.retain(|key, _| resource.label(key).is_none());
    let finalizers = finalizer.map(|ours| resource.finalizers.iter().cloned().chain([ours.into()]).collect());
    let metadata = ObjectMeta { labels: Some(labels), finalizers, ..ObjectMeta::default() };
    without_nulls(objects::to_json(Patch { metadata, spec }))
}

pub fn finalizers_patch(finalizers: Vec<String>) -> Value {
    let metadata = ObjectMeta { finalizers: Some(finalizers), ..ObjectMeta::default() };
    Value::from_iter([("metadata", objects::to_json(metadata))])
}

/// Drops nulls, which a merge patch would take as deletions, and the objects that are left empty.
pub fn without_nulls(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Object(fields) => {
            let kept = fields.into_iter().filter_map(|(key, field)| Some((key, without_nulls(field)?)));
            Some(kept.collect::<serde_json::Map<_, _>>()).filter(|kept| !kept.is_empty()).map(Value::Object)
        }
        other => Some(other),
    }
}
