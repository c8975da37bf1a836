//! The chart's values: what `values.schema.json` accepts, with the defaults of `values.yaml`.

use std::fs;

use serde_json::Value;

use super::{
    schema,
    snapshot::{Facts, assert_compatible},
};
use crate::common::{ROOT, yaml};

/// Writes each value into its field's schema. A map that the schema leaves open, such as `resources`, is one value.
fn set_defaults(schema: &mut Value, path: &str, value: &Value) {
    assert!(schema.is_object(), "{path} is in values.yaml, and not in values.schema.json");
    match (schema.get_mut("properties"), value) {
        (Some(fields), Value::Object(values)) => {
            for (name, value) in values {
                set_defaults(&mut fields[name], &format!("{path}.{name}"), value);
            }
        }
        _ => schema["default"] = value.clone(),
    }
}

#[test]
fn values_and_their_defaults_are_kept() {
    let read = |name: &str| fs::read_to_string(format!("{ROOT}/deploy/chart/{name}")).unwrap();
    let mut values_schema = serde_json::from_str(&read("values.schema.json")).unwrap();
    set_defaults(&mut values_schema, "values", &yaml(&read("values.yaml")));
    let mut facts = Facts::new();
    schema::add_fields(&mut facts, "values", &values_schema);
    assert_compatible("chart-values", &facts, schema::find_breaks);
}
