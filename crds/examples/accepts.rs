//! Checks that our CRDs accept every object that other CRDs accept, with the same defaults.
//!
//! Usage: `cargo run -p skiperator-crds --example accepts -- FILE...`
//!
//! CEL rules cannot be compared as text, so it checks only that they stand in the same places, in the same number.

use std::{env, error::Error, fs};

use serde_json::Value;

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
    EQUAL.into_iter().filter(|key| theirs[key] != ours[key]).for_each(&mut differs);
    let within = |small: &Value, large: &Value| list(small).iter().all(|value| list(large).contains(value));
    let rules = "x-kubernetes-validations";
    let checks = [
        ("enum", ours["enum"].is_null() || (!theirs["enum"].is_null() && within(&theirs["enum"], &ours["enum"]))),
        ("required", within(&ours["required"], &theirs["required"])),
        ("format", ours["format"] == theirs["format"] || ours["format"] == "int64"),
        ("x-kubernetes-list-type", ours["x-kubernetes-list-type"] == theirs["x-kubernetes-list-type"]),
        (rules, list(&ours[rules]).len() == list(&theirs[rules]).len()),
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
            compare(&path, &version["schema"]["openAPIV3Schema"], &same["schema"]["openAPIV3Schema"], &mut problems);
            compared += 1;
        }
    }
    problems.iter().for_each(|problem| println!("{problem}"));
    println!("{compared} schemas compared, {} differences", problems.len());
    if problems.is_empty() && compared > 0 { Ok(()) } else { Err("the schemas differ".into()) }
}
