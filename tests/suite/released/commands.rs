//! The commands' exit codes, and the keys and types of their JSON output.

use std::fs;

use serde_json::{Value, json};
use skiperator_testkit::{Registry, items};

use super::{
    json_shape::add_shape,
    snapshot::{Facts, assert_kept},
};
use crate::common::{Output, ROOT, app, given, job, offline, online};

const INPUTS: &str = "tests/suite/released/inputs";

/// A word that ends in `.yaml` or `.json` names a file in [`INPUTS`].
const OFFLINE_CASES: [&str; 31] = [
    "--help",
    "--version",
    "--no-such-flag",
    "no-such-command",
    "check valid.yaml",
    "check valid.yaml --strict --complete",
    "check valid.yaml --config config.json",
    "check valid.yaml --config valid.yaml",
    "check calls.yaml",
    "check calls.yaml --strict -o json",
    "check calls.yaml --complete",
    "check invalid.yaml -o json",
    "check invalid.yaml -o github",
    "check absent.yaml",
    "completion bash",
    "completion no-such-shell",
    "crds",
    "graph calls.yaml -o json",
    "graph calls.yaml -o dot",
    "graph absent.yaml",
    "render valid.yaml",
    "render valid.yaml -o json",
    "render invalid.yaml",
    "render absent.yaml",
    "schema",
    "why shop/web shop/api -f calls.yaml -o json",
    "why shop/web shop/admin -f calls.yaml -o json",
    "why shop/api shop/web -f calls.yaml -o json",
    "why shop/web allowed.example.com -f calls.yaml -o json",
    "why shop/web other.example.com -f calls.yaml -o json",
    "why shop/web shop/absent -f calls.yaml",
];

/// Leaves out what other tests hold (the children are in the golden cases) and what depends on timing.
fn stable_part(case: &str, mut document: Value) -> Value {
    if case.starts_with("render") {
        let identity = |child: &Value| {
            let metadata = json!({"name": child["metadata"]["name"], "namespace": child["metadata"]["namespace"]});
            json!({"apiVersion": child["apiVersion"], "kind": child["kind"], "metadata": metadata})
        };
        document["items"] = items(&document["items"]).map(identity).collect();
    }
    if case.starts_with("status") {
        let without_cause = json!({"rollout": {"reason": null, "message": null}});
        if document.get("summary").is_some() {
            json_patch::merge(&mut document, &without_cause);
        } else {
            // A list: one status for each resource.
            for status in document.as_object_mut().unwrap().values_mut() {
                *status = json!({"summary": status["summary"]});
            }
        }
    }
    document
}

fn add_outcome(facts: &mut Facts, case: &str, output: &Output) {
    facts.insert(format!("{case}: exit code"), json!(output.code));
    if case.contains("-o json") {
        add_shape(facts, &format!("{case}:"), &stable_part(case, output.json()));
    }
}

#[test]
fn offline_exit_codes_and_output_are_kept() {
    let mut facts = Facts::new();
    for case in OFFLINE_CASES {
        let is_file = |word: &str| word.ends_with(".yaml") || word.ends_with(".json");
        let locate = |word: &str| if is_file(word) { format!("{ROOT}/{INPUTS}/{word}") } else { word.into() };
        let words: Vec<String> = case.split(' ').map(locate).collect();
        let arguments: Vec<&str> = words.iter().map(String::as_str).collect();
        add_outcome(&mut facts, case, &offline(&arguments, ""));
    }

    let folder = tempfile::tempdir().unwrap();
    offline(&["schema", folder.path().to_str().unwrap()], "").expect(0, &[]);
    for file in fs::read_dir(folder.path()).unwrap() {
        facts.insert(format!("schema FOLDER: {}", file.unwrap().file_name().display()), json!("written"));
    }
    let schema = offline(&["schema"], "").json();
    facts.insert("schema: dialect".into(), schema["$schema"].clone());
    for case in items(&schema["allOf"]) {
        let [version, kind] = ["apiVersion", "kind"].map(|key| &case["if"]["properties"][key]["const"]);
        facts.insert(format!("schema: {kind} {version}"), case["then"]["type"].clone());
    }
    assert_kept("commands-offline", &facts);
}

#[test]
fn exit_codes_and_output_in_a_cluster_are_kept() {
    let manifests = app("good", "") + &app("bad", "port: 80801") + &job("nightly", "cron: {schedule: '0 0 1 1 *'}");
    let cluster = given("released", &manifests);
    cluster.wait_ready("released/applications/good");
    cluster.wait("released/applications/good", |good| good["status"]["rollout"].is_object());
    cluster.wait_reason("released/applications/bad", "ProcessorFailure");
    cluster.wait("released/skipjobs/nightly", |nightly| nightly["status"]["observedGeneration"] != -1);
    cluster.wait("released/cronjobs/nightly", |_| true);

    let edit = app("good", "command: [new], enablePDB: false")
        + &app("new", "")
        + &app("refused", "accessPolicy: {outbound: {rules: [{application: absent}]}}");
    let registry = Registry::start(false);
    registry.set_down(true);
    let unresolved = app("unresolved", &format!("image: '{}/app:1'", registry.host));
    let mut facts = Facts::new();
    for (case, input) in [
        ("diff -f - (no change)", app("good", "")),
        ("diff -f - -o json (edit)", edit),
        ("diff -f - -o json (unresolved image)", unresolved),
        ("diff -f - (bad YAML)", "{".into()),
        ("graph", String::new()),
        ("run nightly", String::new()),
        ("run nightly --wait --timeout 1s", String::new()),
        ("run absent", String::new()),
        ("status -o json", String::new()),
        ("status good -o json", String::new()),
        ("status application/good", String::new()),
        ("status skipjob/nightly", String::new()),
        ("status good --wait --timeout 1s", String::new()),
        ("status bad", String::new()),
        ("status absent", String::new()),
        ("why good nightly", String::new()),
    ] {
        let command = case.split(" (").next().unwrap();
        let arguments: Vec<_> = command.split(' ').chain(["-n", "released"]).collect();
        add_outcome(&mut facts, case, &online(cluster, &arguments, &input));
    }
    assert_kept("commands-in-cluster", &facts);
}
