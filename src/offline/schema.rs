//! What the API server does to a resource before it stores it: defaults, the schema, and the CEL rules.

use std::{collections::HashMap, sync::Arc};

use kube::core::cel::{CompiledSchema, Validator, compile_schema};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Map, Value};

use crate::{
    cluster::summaries::items,
    plan::{Reason, findings::Finding},
    syntax::{names, quantity},
    validation::duration,
};

/// One version of one kind.
pub struct Version {
    pub kind: &'static str,
    pub name: &'static str,
    pub schema: &'static Value,
    pub deprecation: Option<&'static str>,
}

pub fn versions() -> impl Iterator<Item = Version> {
    skiperator_crds::all_definitions().flat_map(|crd| {
        items(&crd["spec"]["versions"]).map(|version| Version {
            kind: crd["spec"]["names"]["kind"].as_str().unwrap_or_default(),
            name: version["name"].as_str().unwrap_or_default(),
            schema: &version["schema"]["openAPIV3Schema"],
            deprecation: version["deprecationWarning"].as_str(),
        })
    })
}

/// "; did you mean ...?", if one of the choices is close.
pub fn suggestion<'a>(given: &str, choices: impl Iterator<Item = &'a str>) -> String {
    let given = given[..given.floor_char_boundary(100)].to_lowercase();
    let scored = choices.map(|choice| (strsim::jaro_winkler(&given, &choice.to_lowercase()), choice));
    let best = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, choice)| format!("; did you mean `{choice}`?")).unwrap_or_default()
}

fn choices(schema: &Value) -> Vec<&str> {
    items(&schema["enum"]).filter_map(Value::as_str).collect()
}

const MAX_FILE_MODE: i64 = 0o777;

/// Its limit, 511, would invite a mode that nobody wants.
fn file_mode_cure(given: i64) -> String {
    match i64::from_str_radix(&given.to_string(), 8) {
        Ok(..=MAX_FILE_MODE) => format!("{given} is read as a decimal number; write 0{given}"),
        _ => "must be a file mode of at most 0777, with the leading zero".into(),
    }
}

fn pattern_cure(text: &str, pattern: &str) -> String {
    match pattern {
        r"^\/" | r"^\/.*$" if !text.starts_with('/') => format!("{text:?} must start with `/`"),
        _ => format!("{text:?} does not match {pattern}"),
    }
}

#[derive(Default)]
pub struct Admission {
    rules: Mutex<HashMap<(&'static str, &'static str), Arc<CompiledSchema>>>,
    patterns: Mutex<HashMap<&'static str, Option<Arc<Regex>>>>,
    validator: Validator,
}

/// What is wrong with an object.
#[derive(Default)]
pub struct Verdict {
    pub errors: Vec<Finding>,
    /// It has a field of the wrong type or lacks one, so nothing more can be said of it.
    pub malformed: bool,
}

impl Verdict {
    fn add(&mut self, reason: Reason, field: &str, message: String) {
        self.malformed |= matches!(reason, Reason::WrongType | Reason::MissingField | Reason::UnknownValue);
        self.errors.push(Finding { reason, field: field.trim_start_matches('.').into(), message });
    }
}

impl Admission {
    /// Adds the defaults to `object`, and drops its nulls and unknown fields.
    pub fn admit(&self, version: &Version, object: &mut Value) -> Verdict {
        let mut verdict = Verdict::default();
        let mut envelope = Map::new();
        if let Some(fields) = object.as_object_mut() {
            fields.remove("status");
            envelope.extend(["apiVersion", "kind", "metadata"].iter().filter_map(|field| fields.remove_entry(*field)));
        }
        self.walk(version.schema, object, "", &mut verdict);
        // The walk has added its default, which is no part of a manifest.
        object.as_object_mut().map(|fields| fields.remove("status"));
        if object.get("spec").is_none() && !verdict.malformed {
            verdict.add(Reason::MissingField, "spec", "is required".into());
        }
        if !verdict.malformed {
            let compile = || Arc::new(compile_schema(version.schema));
            let compiled = self.rules.lock().entry((version.kind, version.name)).or_insert_with(compile).clone();
            for error in self.validator.validate_compiled(&compiled, object, None).err().into_iter().flatten() {
                verdict.add(Reason::BrokenRule, &error.field_path, error.message);
            }
        }
        envelope.into_iter().for_each(|(field, value)| object[field] = value);
        verdict
    }

    fn walk(&self, schema: &'static Value, value: &mut Value, path: &str, verdict: &mut Verdict) {
        // kubectl sends `1e3` and `1.0` as whole numbers.
        if let Some(whole) =
            value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15)
        {
            *value = (whole as i64).into();
        }
        // The API server stores such a number, but the operator could not read the spec.
        if schema["format"] == "int32" && value.as_i64().is_some_and(|number| i32::try_from(number).is_err()) {
            return verdict.add(Reason::WrongType, path, format!("{value} does not fit in 32 bits"));
        }
        let is_integer = value.is_i64();
        let (fits, wanted) = match schema["type"].as_str() {
            Some("object") => (value.is_object(), "a map of fields"),
            Some("array") => (value.is_array(), "a list"),
            Some("string") => (value.is_string(), "text"),
            Some("integer") => (is_integer, "a whole number"),
            Some("boolean") => (value.is_boolean(), "true or false"),
            _ if schema["x-kubernetes-int-or-string"] == true => {
                (is_integer || value.is_string(), "a whole number or text")
            }
            _ => return,
        };
        // Quotes would only turn it into a value that is not one of the choices.
        if !fits && schema["enum"].is_array() {
            return verdict.add(Reason::WrongType, path, format!("must be one of {}", choices(schema).join(", ")));
        }
        if !fits {
            let cure = match value {
                Value::Bool(_) | Value::Number(_) if wanted.ends_with("text") => "; put it in quotes",
                Value::String(text) if text.parse::<i64>().is_ok() || text.parse::<bool>().is_ok() => {
                    "; remove the quotes"
                }
                _ => "",
            };
            return verdict.add(Reason::WrongType, path, format!("must be {wanted}{cure}"));
        }
        self.constrain(schema, value, path, verdict);
        match value {
            Value::Object(fields) => self.fields(schema, fields, path, verdict),
            Value::Array(list) => {
                for (index, item) in list.iter_mut().enumerate() {
                    self.walk(&schema["items"], item, &format!("{path}[{index}]"), verdict);
                }
            }
            _ => {}
        }
    }

    fn fields(&self, schema: &'static Value, fields: &mut Map<String, Value>, path: &str, verdict: &mut Verdict) {
        let known = || schema["properties"].as_object().into_iter().flatten();
        fields.retain(|_, value| !value.is_null());
        for (name, default) in known().filter_map(|(name, field)| Some((name, field.get("default")?))) {
            fields.entry(name).or_insert_with(|| default.clone());
        }
        for name in items(&schema["required"]).filter_map(Value::as_str).filter(|name| !fields.contains_key(*name)) {
            verdict.add(Reason::MissingField, &format!("{path}.{name}"), "is required".into());
        }
        fields.retain(|name, value| {
            let (path, inner) =
                (format!("{path}.{name}"), schema["properties"].get(name).or(schema.get("additionalProperties")));
            match inner {
                Some(inner) => self.walk(inner, value, &path, verdict),
                None => {
                    let hint = suggestion(name, known().map(|(name, _)| name.as_str()));
                    verdict.add(Reason::UnknownField, &path, format!("is not a known field{hint}"));
                }
            }
            inner.is_some()
        });
    }

    fn constrain(&self, schema: &'static Value, value: &Value, path: &str, verdict: &mut Verdict) {
        if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
            let hint = suggestion(value.as_str().unwrap_or_default(), choices(schema).into_iter());
            verdict.add(Reason::UnknownValue, path, format!("must be one of {}{hint}", choices(schema).join(", ")));
        }
        let (size, [least, most], unit) = match value {
            Value::String(text) => (text.chars().count() as i64, ["minLength", "maxLength"], " characters long"),
            Value::Array(list) => (list.len() as i64, ["minItems", "maxItems"], " entries long"),
            Value::Object(fields) => (fields.len() as i64, ["minProperties", "maxProperties"], " entries long"),
            other => (other.as_i64().unwrap_or(0), ["minimum", "maximum"], ""),
        };
        if let Some(least) = schema[least].as_i64().filter(|least| size < *least) {
            verdict.add(Reason::OutOfRange, path, format!("must be at least {least}{unit}"));
        }
        if let Some(most) = schema[most].as_i64().filter(|most| size > *most) {
            let message = match most == MAX_FILE_MODE && path.to_lowercase().ends_with("mode") {
                true => file_mode_cure(size),
                false => format!("must be at most {most}{unit}"),
            };
            verdict.add(Reason::OutOfRange, path, message);
        }
        if let Some((pattern, text)) = schema["pattern"].as_str().zip(value.as_str()) {
            let regex =
                self.patterns.lock().entry(pattern).or_insert_with(|| Regex::new(pattern).ok().map(Arc::new)).clone();
            if regex.is_some_and(|regex| !regex.is_match(text)) {
                // No other field is a number or text, and has a pattern.
                let is_quantity = schema["x-kubernetes-int-or-string"] == true;
                let message = if is_quantity { quantity::cure(text) } else { pattern_cure(text, pattern) };
                verdict.add(Reason::WrongForm, path, message);
            }
        }
        if schema["format"] == "duration" && value.as_str().is_some_and(|text| !duration::fits_schema(text)) {
            verdict.add(Reason::WrongForm, path, "must be a duration, such as 500ms or 2s".into());
        }
        if schema["x-kubernetes-list-type"] == "set" && names::distinct(items(value)).len() < size as usize {
            verdict.add(Reason::WrongForm, path, "must not list anything twice".into());
        }
    }
}
