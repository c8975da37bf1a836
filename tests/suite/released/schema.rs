//! A JSON Schema as one fact per field, and the rule that a later schema accepts and means all that it did.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use skiperator_testkit::items;

use super::snapshot::{Facts, is_kept};

const RULES: &str = "x-kubernetes-validations";

/// Adds the field at `path` and all below it. `[]` marks a list's entries and `{}` a map's values.
pub fn add_fields(facts: &mut Facts, path: &str, schema: &Value) {
    let mut keywords = serde_json::Map::new();
    for (keyword, value) in schema.as_object().unwrap() {
        match (keyword.as_str(), value) {
            ("description" | "title" | "$schema", _) => {}
            ("properties", Value::Object(fields)) => {
                for (name, field) in fields {
                    add_fields(facts, &format!("{path}.{name}"), field);
                }
            }
            ("items", _) => add_fields(facts, &format!("{path}[]"), value),
            ("additionalProperties", Value::Object(_)) => add_fields(facts, &format!("{path}{{}}"), value),
            (RULES, _) => {
                // Their messages may be reworded.
                keywords.insert(RULES.into(), items(value).map(|rule| rule["rule"].clone()).collect());
            }
            _ => {
                keywords.insert(keyword.clone(), value.clone());
            }
        }
    }
    facts.insert(path.into(), keywords.into());
}

pub fn find_breaks(released: &Facts, current: &Facts) -> Vec<String> {
    let mut breaks = Vec::new();
    for (path, was) in released {
        let Some(now) = current.get(path) else {
            breaks.push(format!("{path} is gone"));
            continue;
        };
        let added: Vec<&str> = current
            .keys()
            .filter(|other| !released.contains_key(*other))
            .filter_map(|other| other.strip_prefix(path))
            .filter(|rest| rest.starts_with(['.', '[', '{']))
            .collect();
        if added.iter().any(|rest| ["[]", "{}"].contains(rest)) {
            breaks.push(format!("{path} took any entries, and now has a schema for them"));
        }
        let keywords: BTreeSet<_> = [was, now].into_iter().flat_map(|it| it.as_object().unwrap().keys()).collect();
        for keyword in keywords {
            let (was, now) = (&was[keyword], &now[keyword]);
            // A default of the status as a whole changes no manifest, and stands only until the operator writes one.
            let is_first_status = keyword == "default" && was.is_null() && path.split('.').skip(1).eq(["status"]);
            if !is_first_status && !is_compatible(keyword, was, now, &added) {
                breaks.push(format!("{path}: {keyword} was {was}, and is {now}"));
            }
        }
    }
    breaks
}

/// Null is a keyword that is absent. `added` has the paths of the new fields below this one.
fn is_compatible(keyword: &str, was: &Value, now: &Value, added: &[&str]) -> bool {
    let was_listed = |entry: &Value| items(was).any(|old| old == entry);
    let bounds = was.as_f64().zip(now.as_f64());
    match keyword {
        "minimum" | "minLength" | "minItems" | "minProperties" => {
            now.is_null() || bounds.is_some_and(|(was, now)| now <= was)
        }
        "maximum" | "maxLength" | "maxItems" | "maxProperties" => {
            now.is_null() || bounds.is_some_and(|(was, now)| now >= was)
        }
        "enum" => now.is_null() || is_kept(was, now),
        "pattern" | "additionalProperties" => now.is_null() || was == now,
        "required" => items(now).all(was_listed),
        RULES => items(now).all(|rule| was_listed(rule) || mentions_any(rule, added)),
        // The default of an object includes those of its fields, so it grows with them.
        "default" if was.is_object() && !added.is_empty() => is_kept(was, now),
        _ => was == now,
    }
}

/// A new rule is taken to spare old manifests if it is about a field that they cannot have.
fn mentions_any(rule: &Value, paths: &[&str]) -> bool {
    let words: Vec<_> = rule.as_str().unwrap().split(|c: char| !c.is_alphanumeric()).collect();
    paths.iter().filter_map(|path| path.rsplit('.').next()).any(|field| words.contains(&field))
}

/// The breaks that a merge patch makes in a small schema.
fn breaks_after(patch: &Value) -> Vec<String> {
    let mut schema = json!({"type": "object", "required": ["port"], "properties": {
        "port": {"type": "integer", "minimum": 1, "maximum": 100},
        "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
        "args": {"type": "array"},
    }});
    let (mut released, mut current) = (Facts::new(), Facts::new());
    add_fields(&mut released, "spec", &schema);
    json_patch::merge(&mut schema, patch);
    add_fields(&mut current, "spec", &schema);
    find_breaks(&released, &current)
}

#[test]
fn a_schema_may_grow_and_loosen() {
    for patch in [
        json!({"required": null, "description": "Reworded."}),
        json!({"properties": {"port": {"minimum": null, "maximum": 200}, "mode": {"enum": ["a", "b", "c"]}}}),
        json!({"properties": {"new": {"type": "object", "required": ["x"]}}, RULES: [{"rule": "!has(self.new)"}]}),
    ] {
        assert_eq!(breaks_after(&patch), [""; 0], "{patch}");
    }
}

#[test]
fn a_schema_may_not_shrink_tighten_or_change() {
    for patch in [
        json!({"properties": {"mode": null}}),
        json!({"properties": {"mode": {"default": "b"}}}),
        json!({"properties": {"mode": {"enum": ["a"]}}}),
        json!({"properties": {"mode": {"maxLength": 5}}}),
        json!({"properties": {"mode": {"pattern": "a"}}}),
        json!({"properties": {"port": {"type": "string"}}}),
        json!({"properties": {"port": {"default": 80}}}),
        json!({"properties": {"port": {"enum": [80]}}}),
        json!({"properties": {"port": {"minimum": 2}}}),
        json!({"properties": {"port": {"maximum": 99}}}),
        json!({"properties": {"args": {"items": {"type": "string"}}}}),
        json!({"properties": {"new": {"type": "string"}}, "required": ["port", "new"]}),
        json!({RULES: [{"rule": "self.port != 80"}]}),
    ] {
        assert_eq!(breaks_after(&patch).len(), 1, "{patch}");
    }
}
