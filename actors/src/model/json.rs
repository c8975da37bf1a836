//! JSON in the form in which the API server stores it.

use serde_json::Value;

pub(super) fn is_absent(value: &Value) -> bool {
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

pub(crate) fn to_json(object: impl serde::Serialize) -> Value {
    serde_json::to_value(object).expect("all keys are strings")
}

/// Faster than `to_string`, which goes through a formatter.
pub(crate) fn encode(value: &Value) -> String {
    serde_json::to_string(value).expect("a JSON value can be written")
}
