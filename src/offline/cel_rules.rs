//! The CEL rules of a schema, compiled.

use kube::core::cel::{CompiledSchema, SchemaFormat, compile_schema};
use serde_json::Value;

/// For objects that have their defaults already.
///
/// The validator copies and converts all that is under each field that it knows, whether or not there is a rule to
/// evaluate. So the fields that make no difference to any rule are left out.
pub fn compile(schema: &Value) -> CompiledSchema {
    let mut compiled = compile_schema(schema);
    prune(&mut compiled);
    compiled
}

/// Whether the schema still matters: it has a rule, or changes how a rule further up sees a value.
fn prune(schema: &mut CompiledSchema) -> bool {
    // There a field that is left out would be taken for an entry of the map, or lose a branch's rules.
    if schema.is_map || [&schema.all_of, &schema.one_of, &schema.any_of].iter().any(|branches| !branches.is_empty()) {
        return true;
    }
    schema.properties.retain(|_, field| prune(field));
    schema.items.take_if(|items| !prune(items));
    !schema.validations.is_empty()
        || !schema.properties.is_empty()
        || schema.items.is_some()
        || schema.embedded_resource
        || !matches!(schema.format, SchemaFormat::None)
}

#[cfg(test)]
mod tests {
    use kube::core::cel::Validator;
    use serde_json::json;

    use super::*;

    #[test]
    fn rules_see_formats_maps_and_plain_fields_as_before() {
        let rule = "self.plain.count > 1 && self.wait < duration('5s') && 'a-b' in self.labels";
        let item = json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self > 0"}]});
        let schema = json!({"x-kubernetes-validations": [{"rule": rule}], "properties": {
            "plain": {"properties": {"count": {"type": "integer"}}},
            "wait": {"type": "string", "format": "duration"},
            "labels": {"additionalProperties": {"type": "string"}},
            "list": {"items": item},
        }});
        let (pruned, whole, validator) = (compile(&schema), compile_schema(&schema), Validator::new());
        assert!(!pruned.properties.contains_key("plain"));
        for (count, item, broken) in [(2, 1, 0), (1, 1, 1), (1, 0, 2)] {
            let object = json!({"plain": {"count": count}, "wait": "2s", "labels": {"a-b": ""}, "list": [item]});
            let verdict = validator.validate_compiled(&pruned, &object, None);
            assert_eq!(verdict, validator.validate_compiled(&whole, &object, None));
            assert_eq!(verdict.err().map_or(0, |errors| errors.len()), broken);
        }
    }
}
