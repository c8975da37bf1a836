//! The keys and types of a JSON document, as facts.

use serde_json::{Value, json};

use super::snapshot::Facts;

/// Paths that end so hold one of a few fixed words, which programs match. The words are kept, and not only the type.
const FIXED_WORDS: [&str; 8] =
    [".action", ".apiVersion", ".kind", ".protocol", ".severity", ".state", "$[].reason", ".conditions[].type"];

/// Adds `NAME $.path = [types]` for every path in the document. The entries of a list share the path `[]`.
pub fn add_shape(facts: &mut Facts, name: &str, document: &Value) {
    add_path(facts, &format!("{name} $"), document);
}

fn add_path(facts: &mut Facts, path: &str, value: &Value) {
    let shape = match value {
        Value::Null => json!("null"),
        Value::Bool(_) => json!("boolean"),
        Value::Number(number) if number.is_f64() => json!("number"),
        Value::Number(_) => json!("integer"),
        Value::String(word) if FIXED_WORDS.iter().any(|end| path.ends_with(end)) => json!(format!("'{word}'")),
        Value::String(_) => json!("string"),
        Value::Array(entries) => {
            entries.iter().for_each(|entry| add_path(facts, &format!("{path}[]"), entry));
            json!("array")
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| add_path(facts, &format!("{path}.{key}"), field));
            json!("object")
        }
    };
    let shapes = facts.entry(path.into()).or_insert(json!([])).as_array_mut().unwrap();
    if !shapes.contains(&shape) {
        shapes.push(shape);
        shapes.sort_by_key(Value::to_string);
    }
}
