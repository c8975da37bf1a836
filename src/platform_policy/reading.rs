//! From a stored policy to what it asks of one namespace. A policy with a flaw is kept, and allows nothing.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use skiperator_actors::{Id, Record};
use skiperator_crds::{
    DefaultRequests, LabelOperator, LabelRequirement, NamespaceSelector, PlatformPolicySpec, PolicyAction,
};

use super::{limits::Limits, patterns::Flaw};
use crate::syntax::{
    names, quantity,
    selector::{Requirement, Selector, Test},
    to_json,
};

pub(super) struct Policy {
    pub id: Id,
    pub action: PolicyAction,
    pub terms: Result<Terms, Flaw>,
}

pub(super) struct Terms {
    pub limits: Limits,
    /// By the name of the resource, as the API server spells them.
    pub default_requests: BTreeMap<String, String>,
}

impl Policy {
    pub fn read(record: &Record, namespace: &str) -> Self {
        let stored: Value = record.summary();
        let action = PolicyAction::deserialize(&stored["action"]).unwrap_or(PolicyAction::Refuse);
        Self { id: record.id.clone(), action, terms: terms(&stored, namespace) }
    }
}

/// A selector that cannot be read selects every namespace, since any may have been meant.
pub fn selector(record: &Record) -> Selector {
    /// Every plan reads this of every policy, so the lists are passed over.
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Scope {
        namespace_selector: NamespaceSelector,
    }
    parse_selector(&record.summary::<Scope>().namespace_selector).unwrap_or_default()
}

fn flaw(field: &str, message: impl Into<String>) -> Flaw {
    Flaw { field: field.into(), message: message.into() }
}

fn terms(stored: &Value, namespace: &str) -> Result<Terms, Flaw> {
    let spec = PlatformPolicySpec::deserialize(stored).map_err(|error| flaw("spec", error.to_string()))?;
    // A CRD that is newer than the operator can hold a limit that would otherwise go unenforced.
    if let Some(path) = unread_field(stored, &to_json(&spec)) {
        return Err(flaw(&format!("spec.{path}"), "is not known to this version of the operator"));
    }
    spec.namespace_selector.as_ref().map(parse_selector).transpose()?;
    let requests = spec.defaults.as_ref().and_then(|defaults| defaults.requests.as_ref());
    let default_requests = requests.map(parse_requests).transpose()?.unwrap_or_default();
    Ok(Terms { limits: Limits::parse(&spec, namespace)?, default_requests })
}

/// The path of a field that `stored` has, and that was lost in reading it.
fn unread_field(stored: &Value, read: &Value) -> Option<String> {
    /// These are left out when they are empty.
    const MAY_BE_EMPTY: [&str; 3] = ["denied", "matchLabels", "matchExpressions"];
    stored.as_object()?.iter().find_map(|(name, value)| match read.get(name) {
        Some(read) => unread_field(value, read).map(|path| format!("{name}.{path}")),
        None => (!MAY_BE_EMPTY.contains(&name.as_str())).then(|| name.clone()),
    })
}

fn parse_selector(selector: &NamespaceSelector) -> Result<Selector, Flaw> {
    const FIELD: &str = "spec.namespaceSelector";
    let requirement = |key: &String, operator: LabelOperator, values: &[String]| {
        if !names::is_label(key, "") || !values.iter().all(|value| names::is_label_value(value)) {
            return Err(flaw(FIELD, format!("{key:?} or one of its values is not valid in a label")));
        }
        let test = match (operator, values) {
            (LabelOperator::In, [_, ..]) => Test::In(values.to_vec()),
            (LabelOperator::NotIn, [_, ..]) => Test::NotIn(values.to_vec()),
            (LabelOperator::Exists, []) => Test::Exists,
            (LabelOperator::DoesNotExist, []) => Test::DoesNotExist,
            _ => return Err(flaw(FIELD, "In and NotIn need values, and the other operators take none")),
        };
        Ok(Requirement { key: key.clone(), test })
    };
    let labels = selector.match_labels.iter();
    let labels = labels.map(|(key, value)| requirement(key, LabelOperator::In, std::slice::from_ref(value)));
    let expressions = selector.match_expressions.iter();
    let expressions = expressions.map(|LabelRequirement { key, operator, values }| requirement(key, *operator, values));
    labels.chain(expressions).collect::<Result<_, _>>().map(Selector)
}

fn parse_requests(requests: &DefaultRequests) -> Result<BTreeMap<String, String>, Flaw> {
    let all =
        [("cpu", &requests.cpu), ("memory", &requests.memory), ("ephemeral-storage", &requests.ephemeral_storage)];
    let mut parsed = BTreeMap::new();
    for (name, given) in all.into_iter().filter_map(|(name, given)| Some((name, given.as_ref()?))) {
        let amount = quantity::canonical_resource(given);
        // No stored spelling has a point, so one is left only in what could not be read.
        if amount.starts_with('-') || amount.contains('.') {
            return Err(flaw(&format!("spec.defaults.requests.{name}"), "must be an amount, such as 100m or 64Mi"));
        }
        parsed.insert(name.into(), amount);
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn flawed_field(spec: Value) -> Option<String> {
        terms(&spec, "shop").err().map(|flaw| flaw.field)
    }

    #[test]
    fn a_limit_of_a_later_version_is_a_flaw_and_an_empty_list_is_not() {
        assert_eq!(flawed_field(json!({"volumes": {"allowed": []}})).unwrap(), "spec.volumes");
        assert_eq!(flawed_field(json!({"replicas": {"max": 3, "min": 2}})).unwrap(), "spec.replicas.min");
        let selector = json!({"matchLabels": {}, "matchExpressions": []});
        assert_eq!(
            flawed_field(json!({"namespaceSelector": selector, "hostnames": {"allowed": [], "denied": []}})),
            None
        );
    }

    #[test]
    fn a_flaw_names_its_field() {
        let expression = json!({"key": "a", "operator": "In"});
        for (spec, field) in [
            (Value::Null, "spec"),
            (json!({"action": "Audit"}), "spec"),
            (json!({"namespaceSelector": {"matchLabels": {"a b": "c"}}}), "spec.namespaceSelector"),
            (json!({"namespaceSelector": {"matchExpressions": [expression]}}), "spec.namespaceSelector"),
            (json!({"registries": {"allowed": ["r.example", "nginx"]}}), "spec.registries.allowed[1]"),
            (json!({"externalRanges": {"denied": ["10.0.0.0/33"]}}), "spec.externalRanges.denied[0]"),
            (json!({"defaults": {"requests": {"cpu": "-1"}}}), "spec.defaults.requests.cpu"),
            (json!({"defaults": {"requests": {"memory": "1e1.5"}}}), "spec.defaults.requests.memory"),
        ] {
            assert_eq!(flawed_field(spec).as_deref(), Some(field));
        }
    }
}
