//! Counting the entries of every list and map in a spec, straight from its text and without keeping any.

use std::fmt::{self, Write};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
};

use super::{EXTERNAL_RULES, HOSTS, OPEN_PATHS, PORTS, ROUTES, RULES, SELECTOR_LABELS};
use crate::plan::{
    findings::Findings,
    labelling::{MAX_KINDS, MAX_LABELS},
};

/// For a list or map that has no limit of its own, so that a new field is never without one.
const OTHER: usize = 200;
/// Of all lists, maps and objects together. Lists within lists would otherwise multiply their limits.
const ALL_ENTRIES: usize = 40_000;
/// Fields that one refusal names.
const MAX_NAMED: usize = 20;
/// A user's key can be of any length, and is part of a field's path.
const MAX_KEY_BYTES: usize = 63;

/// `parent` is the path of what has the field.
fn limit_of(parent: &str, field: &str) -> usize {
    match field {
        _ if parent == "spec.resourceLabels" => MAX_LABELS,
        "metrics" if parent == "spec.replicas" => 20,
        "policies" if parent.starts_with("spec.replicas.behavior.") => 10,
        "labels" => MAX_LABELS,
        "resourceLabels" => MAX_KINDS,
        "ingresses" => HOSTS,
        "routes" => ROUTES,
        "rules" => RULES,
        "external" => EXTERNAL_RULES,
        "ports" | "additionalPorts" => PORTS,
        "namespacesByLabel" => SELECTOR_LABELS,
        "allowList" => OPEN_PATHS,
        "env" | "command" | "args" => 1000,
        "consumers" => 2000,
        "extraContainers" | "initContainers" => 10,
        "nodeSelector" | "tolerations" | "httpHeaders" => 20,
        "items" => 100,
        "volumeClaimTemplates" => 20,
        "paths" | "ignorePaths" => 50,
        _ => OTHER,
    }
}

#[derive(Default)]
pub(super) struct Census {
    /// The path of the value that is being read.
    path: String,
    entries: usize,
    excesses: Vec<Excess>,
}

struct Excess {
    field: String,
    count: usize,
    limit: usize,
}

impl Census {
    pub fn report(self, findings: &mut Findings) {
        if self.excesses.is_empty() && self.entries > ALL_ENTRIES {
            let message = format!("has {} fields and entries in all, and the limit is {ALL_ENTRIES}", self.entries);
            findings.refuse("spec", message);
        }
        for Excess { field, count, limit } in self.excesses {
            findings.refuse(field, format!("has {count} entries, and the limit is {limit}; split the resource"));
        }
    }
}

impl<'de> Deserialize<'de> for Census {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut census = Self { path: "spec".into(), ..Self::default() };
        Counter { census: &mut census, limit: OTHER }.deserialize(deserializer)?;
        Ok(census)
    }
}

/// Reads one value.
struct Counter<'c> {
    census: &'c mut Census,
    limit: usize,
}

impl Counter<'_> {
    fn finish(self, count: usize) {
        self.census.entries += count;
        if count > self.limit && self.census.excesses.len() < MAX_NAMED {
            self.census.excesses.push(Excess { field: self.census.path.clone(), count, limit: self.limit });
        }
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    scalars!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) visit_unit());

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (own_length, mut count) = (self.census.path.len(), 0);
        loop {
            // Writing to a string cannot fail.
            let _ = write!(self.census.path, "[{count}]");
            let item = items.next_element_seed(Counter { census: self.census, limit: OTHER })?;
            self.census.path.truncate(own_length);
            if item.is_none() {
                break;
            }
            count += 1;
        }
        self.finish(count);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (own_length, mut count) = (self.census.path.len(), 0);
        while let Some(key) = entries.next_key::<String>()? {
            let limit = limit_of(&self.census.path, &key);
            self.census.path.extend([".", &key[..key.floor_char_boundary(MAX_KEY_BYTES)]]);
            entries.next_value_seed(Counter { census: self.census, limit })?;
            self.census.path.truncate(own_length);
            count += 1;
        }
        self.finish(count);
        Ok(())
    }
}
