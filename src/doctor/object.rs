//! The fields that objects of many kinds have.

use serde::Deserialize;
use serde_json::Value;
use skiperator_actors::Labels;

use crate::{
    cluster::summaries::items,
    syntax::selector::{Requirement, Selector, Test},
};

/// Empty if it is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["labels"][key].as_str()
}

pub fn has_labels(object: &Value, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| label(object, key) == Some(value))
}

/// None if it is no map of strings.
pub fn as_labels(map: &Value) -> Labels {
    Labels::deserialize(map).unwrap_or_default()
}

/// As flags and queries take them: `a=b,c=d`.
pub fn labels_text(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

/// From a LabelSelector. One that is absent selects everything.
pub fn as_selector(selector: &Value) -> Selector {
    let exact = |(key, value)| Requirement { key, test: Test::In(vec![value]) };
    let expression = |expression: &Value| {
        let values = items(&expression["values"]).map(|value| text(value).to_owned()).collect();
        let test = match text(&expression["operator"]) {
            "In" => Test::In(values),
            "NotIn" => Test::NotIn(values),
            "Exists" => Test::Exists,
            _ => Test::DoesNotExist,
        };
        Requirement { key: text(&expression["key"]).into(), test }
    };
    let labels = as_labels(&selector["matchLabels"]).into_iter().map(exact);
    Selector(labels.chain(items(&selector["matchExpressions"]).map(expression)).collect())
}

/// Null if it has none.
pub fn ready_condition(object: &Value) -> &Value {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

pub fn is_ready(object: &Value) -> bool {
    ready_condition(object)["status"] == "True"
}

/// The container of that name in a pod's spec.
pub fn container<'a>(pod_spec: &'a Value, name: &str) -> Option<&'a Value> {
    items(&pod_spec["containers"]).find(|container| container["name"] == name)
}

/// The literal value of a container's variable. Of several with one name, the last counts.
pub fn variable<'a>(container: &'a Value, name: &str) -> Option<&'a str> {
    items(&container["env"]).filter(|variable| variable["name"] == name).last()?["value"].as_str()
}

pub fn arguments(container: &Value) -> Vec<&str> {
    items(&container["command"]).chain(items(&container["args"])).map(text).collect()
}

/// Each value that the container's command line gives a flag, as `FLAG=VALUE` or as `FLAG VALUE`.
pub fn flag_values<'a>(container: &'a Value, flag: &str) -> Vec<&'a str> {
    let arguments = arguments(container);
    let value = |(index, argument): (usize, &&'a str)| match argument.strip_prefix(flag)? {
        "" => Some(arguments.get(index + 1).copied().filter(|next| !next.starts_with('-')).unwrap_or("true")),
        rest => rest.strip_prefix('='),
    };
    arguments.iter().enumerate().filter_map(value).collect()
}

/// The major and minor number of a version such as `v1.34.2-gke.1` or `1.27.0-distroless`.
pub fn version(text: &str) -> Option<(u32, u32)> {
    let (major, rest) = text.trim_start_matches('v').split_once('.')?;
    let minor = rest.split(|character: char| !character.is_ascii_digit()).next()?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Names for a sentence, separated by commas.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn versions_are_read_whatever_a_vendor_adds() {
        assert_eq!(version("v1.34.2-gke.1"), Some((1, 34)));
        assert_eq!(version("1.27-distroless"), Some((1, 27)));
        assert_eq!([version("1"), version("latest"), version("a.b")], [None; 3]);
    }

    #[test]
    fn flags_are_read_in_both_forms() {
        let container = json!({"args": ["--a=1", "--ab=2", "--a", "3", "--on", "--empty="]});
        assert_eq!(flag_values(&container, "--a"), ["1", "3"]);
        assert_eq!(flag_values(&container, "--on"), ["true"]);
        assert_eq!(flag_values(&container, "--empty"), [""]);
    }
}
