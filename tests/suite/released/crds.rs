//! The CustomResourceDefinitions: as the binary prints them, and as the repository and the chart ship them.

use std::fs;

use serde_json::{Value, json};
use skiperator_testkit::{documents, items};

use super::{
    schema,
    snapshot::{Facts, assert_compatible, assert_kept},
};
use crate::common::{ROOT, offline};

fn printed_definitions() -> Vec<Value> {
    documents(&offline(&["crds"], "").expect(0, &[]).out)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn names_and_versions_are_kept() {
    let mut facts = Facts::new();
    for definition in printed_definitions() {
        let spec = &definition["spec"];
        let kind = text(&spec["names"]["kind"]);
        facts.insert(format!("{kind} annotations"), definition["metadata"]["annotations"].clone());
        for key in ["group", "names", "scope", "conversion"] {
            if let Some(value) = spec.get(key) {
                facts.insert(format!("{kind} {key}"), value.clone());
            }
        }
        for version in items(&spec["versions"]) {
            let name = format!("{kind}/{}", text(&version["name"]));
            for key in ["served", "storage", "subresources", "selectableFields"] {
                if let Some(value) = version.get(key) {
                    facts.insert(format!("{name} {key}"), value.clone());
                }
            }
            for column in items(&version["additionalPrinterColumns"]) {
                facts.insert(format!("{name} column {}", text(&column["name"])), json!(column["jsonPath"]));
            }
        }
    }
    assert_kept("crd-names", &facts);
}

#[test]
fn fields_are_kept() {
    let mut facts = Facts::new();
    for definition in printed_definitions() {
        for version in items(&definition["spec"]["versions"]) {
            let name = format!("{}/{}", text(&definition["spec"]["names"]["kind"]), text(&version["name"]));
            schema::add_fields(&mut facts, &name, &version["schema"]["openAPIV3Schema"]);
        }
    }
    assert_compatible("crd-fields", &facts, schema::find_breaks);
}

#[test]
fn the_shipped_manifests_are_those_that_the_binary_prints() {
    for definition in printed_definitions() {
        for folder in ["crds/manifests", "deploy/chart/files"] {
            let path = format!("{folder}/{}.yaml", text(&definition["spec"]["names"]["plural"]));
            let shipped = documents(&fs::read_to_string(format!("{ROOT}/{path}")).expect(&path));
            assert!(shipped[0] == definition, "{path} differs from `skiperator crds`");
        }
    }
}
