//! Checks that our CRDs accept every object that other CRDs accept, with the same defaults.
//!
//! Usage: `cargo run -p skiperator-crds --example accepts -- FILE...`
//!
//! It also checks that the fields and values of a spec that only ours have are those that are marked as such.
//!
//! CEL rules cannot be compared as text, so it checks only that they stand in the same places, in the same number.
//! One more may stand where we have made a required field optional, since it says when the field is needed.

use std::{env, error::Error, fs};

use serde_json::Value;
use skiperator_crds::{added_values, is_added_field};

/// Keywords that must be equal on both sides.
const EQUAL: [&str; 11] = [
    "type",
    "default",
    "pattern",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "x-kubernetes-int-or-string",
    "x-kubernetes-preserve-unknown-fields",
];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn compare(path: &str, theirs: &Value, ours: &Value, problems: &mut Vec<String>) {
    if ours.is_null() {
        return problems.push(format!("{path}: missing"));
    }
    let mut differs = |key: &str| problems.push(format!("{path}: {key} is {}, not {}", ours[key], theirs[key]));
    // Our default of the whole status changes nothing that a client sends.
    let is_first_status = |key: &str| key == "default" && path.split('.').skip(1).eq(["status"]);
    EQUAL.into_iter().filter(|key| theirs[key] != ours[key] && !is_first_status(key)).for_each(&mut differs);
    let within = |small: &Value, large: &Value| list(small).iter().all(|value| list(large).contains(value));
    let rules = "x-kubernetes-validations";
    let is_loosened = !within(&theirs["required"], &ours["required"]);
    let allowed_rules = list(&theirs[rules]).len()..=list(&theirs[rules]).len() + usize::from(is_loosened);
    let checks = [
        ("enum", ours["enum"].is_null() || (!theirs["enum"].is_null() && within(&theirs["enum"], &ours["enum"]))),
        ("required", within(&ours["required"], &theirs["required"])),
        ("format", ours["format"] == theirs["format"] || ours["format"] == "int64"),
        ("x-kubernetes-list-type", ours["x-kubernetes-list-type"] == theirs["x-kubernetes-list-type"]),
        (rules, allowed_rules.contains(&list(&ours[rules]).len())),
    ];
    checks.into_iter().filter(|(_, holds)| !holds).for_each(|(key, _)| differs(key));
    for key in ["items", "additionalProperties"].into_iter().filter(|key| theirs[key].is_object()) {
        compare(&format!("{path}[]"), &theirs[key], &ours[key], problems);
    }
    for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
        // The API server supplies the schema of these three.
        if path.contains('.') || !["apiVersion", "kind", "metadata"].contains(&name.as_str()) {
            compare(&format!("{path}.{name}"), field, &ours["properties"][name], problems);
        }
    }
}

/// `path` starts at `spec`.
fn compare_marks(path: &str, theirs: &Value, ours: &Value, problems: &mut Vec<String>) {
    if theirs.is_null() != is_added_field(path) {
        problems.push(format!("{path}: is marked wrongly in additions.rs"));
    }
    if theirs.is_null() {
        return;
    }
    let added = list(&ours["enum"]).iter().filter(|value| !list(&theirs["enum"]).contains(value));
    if !added.eq(added_values(path)) {
        problems.push(format!("{path}: its values are marked wrongly in additions.rs"));
    }
    if ours["items"].is_object() {
        compare_marks(&format!("{path}[]"), &theirs["items"], &ours["items"], problems);
    }
    for (name, field) in ours["properties"].as_object().into_iter().flatten() {
        compare_marks(&format!("{path}.{name}"), &theirs["properties"][name], field, problems);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut problems, mut compared) = (Vec::new(), 0);
    for file in env::args().skip(1) {
        let theirs: Value = serde_saphyr::from_str(&fs::read_to_string(&file)?)?;
        let same_name = |crd: &&Value| crd["metadata"]["name"] == theirs["metadata"]["name"];
        let ours = skiperator_crds::definitions().iter().find(same_name).ok_or(format!("{file}: no such CRD"))?;
        for version in list(&theirs["spec"]["versions"]) {
            let same = list(&ours["spec"]["versions"]).iter().find(|ours| ours["name"] == version["name"]);
            let same = same.ok_or(format!("{file}: no version {}", version["name"]))?;
            let path = format!("{} {}", theirs["spec"]["names"]["kind"], version["name"]);
            let [theirs, ours] = [version, same].map(|version| &version["schema"]["openAPIV3Schema"]);
            compare(&path, theirs, ours, &mut problems);
            compare_marks("spec", &theirs["properties"]["spec"], &ours["properties"]["spec"], &mut problems);
            compared += 1;
        }
    }
    problems.iter().for_each(|problem| println!("{problem}"));
    println!("{compared} schemas compared, {} differences", problems.len());
    if problems.is_empty() && compared > 0 { Ok(()) } else { Err("the schemas differ".into()) }
}
