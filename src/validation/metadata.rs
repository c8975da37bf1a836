//! Names, labels, annotations and selectors.

use super::node::Node;
use crate::syntax::names;

pub const DNS_LABEL: &str = "at most 63 lower-case letters, digits and hyphens, with no hyphen at either end";
pub const OBJECT_NAME: &str = "lower-case letters, digits, hyphens and dots, with a letter or digit at either end";
pub const LABEL_KEY: &str =
    "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at either end, after any `domain/`";
pub const LABEL_VALUE: &str = "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at either end";
/// Of the keys and values of one object's annotations.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub fn is_label_key(text: &str) -> bool {
    names::is_label(text, "")
}

pub fn object(metadata: &Node) {
    metadata.get("name").must_be(names::is_object_name, OBJECT_NAME);
    labels_and_annotations(metadata);
}

pub fn labels_and_annotations(metadata: &Node) {
    labels(&metadata.get("labels"));
    let (annotations, mut bytes) = (metadata.get("annotations"), 0);
    for (key, value) in annotations.entries() {
        bytes += key.len() + value.text().len();
        // Unlike a label's, its domain may have capitals.
        if !is_label_key(&key.to_lowercase()) {
            value.refuse(format!("the key must be {LABEL_KEY}"));
        }
    }
    if bytes > MAX_ANNOTATION_BYTES {
        annotations.refuse(format!("would have {bytes} bytes, and the limit is {MAX_ANNOTATION_BYTES}"));
    }
}

pub fn labels(labels: &Node) {
    for (key, value) in labels.entries() {
        if !is_label_key(key) {
            value.refuse(format!("the key must be {LABEL_KEY}"));
        }
        value.may_be(names::is_label_value, LABEL_VALUE);
    }
}

pub fn selector(selector: &Node) {
    labels(&selector.get("matchLabels"));
    for expression in selector.list("matchExpressions") {
        expression.get("key").must_be(is_label_key, LABEL_KEY);
        let (operator, values) = (expression.get("operator"), expression.get("values"));
        operator.one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        match (operator.text(), values.is_set()) {
            ("In" | "NotIn", false) => values.refuse("is required for In and NotIn"),
            ("Exists" | "DoesNotExist", true) => values.refuse("is only for In and NotIn; remove it"),
            _ => {}
        }
        values.items().iter().for_each(|value| value.may_be(names::is_label_value, LABEL_VALUE));
    }
}
