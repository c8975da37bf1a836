//! The fields that are added to a resource. A value that the user set is never changed.

use serde_json::{Value, json};

use crate::{plan::PlanBuilder, syntax::names};

/// The pods' team: the spec's, or else the namespace's.
pub fn team(draft: &PlanBuilder, given: &Option<String>) -> Option<String> {
    let inherited = || draft.facts.namespace_object()?.label("team").filter(|team| !team.is_empty());
    names::given(given).or_else(inherited).map(Into::into)
}

/// Has the draft patch the resource, if `spec` holds anything or the finalizer is missing. Labels ride along.
pub fn write_back(draft: &mut PlanBuilder, spec: Value, finalizer: Option<&str>) {
    let resource = draft.facts.resource;
    let finalizer = finalizer.filter(|ours| !resource.finalizers.iter().any(|name| name == ours));
    let spec = without_nulls(spec);
    if spec.is_none() && finalizer.is_none() {
        return;
    }
    let mut labels = draft.labels.of_resource();
    labels.retain(|key, _| resource.label(key).is_none());
    let finalizers =
        finalizer.map(|ours| resource.finalizers.iter().map(String::as_str).chain([ours]).collect::<Vec<_>>());
    draft.patch = without_nulls(json!({"metadata": {"labels": labels, "finalizers": finalizers}, "spec": spec}));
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
