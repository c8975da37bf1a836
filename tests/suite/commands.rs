//! The commands that read a cluster, and the small ones.

use std::process::Command;

use serde_json::json;
use skiperator_testkit::documents;

use crate::common::*;

#[test]
fn diff_previews_an_edit_or_a_takeover_and_only_reads() {
    let config =
        json!({"registrySecretRefs": [{"registry": "r.example", "secretName": "login", "secretKey": "token"}]});
    let cluster = skiperator_testkit::Cluster::start(skiperator_testkit::Options {
        without_controllers: true,
        config: Some(config),
        ..Default::default()
    });
    cluster.apply("skiperator-system", &secret("login", "token: hunter2"));
    let operator = launch(&cluster).start();
    cluster.namespace("x");
    let unchanged = app("x/a", "ingresses: [a.example.com]");
    cluster.apply("", &(unchanged.clone() + &app("x/b", "accessPolicy: {outbound: {rules: [{application: a}]}}")));
    ["a", "b"].iter().for_each(|name| drop(cluster.wait_ready(&format!("x/applications/{name}"))));
    cluster.wait("x/secrets/github-auth", |_| true);
    drop(operator);

    // With the operator's identity, so that the audit log shows the requests.
    let kubeconfig =
        std::fs::read_dir(cluster.folder()).unwrap().flatten().map(|entry| entry.path().display().to_string());
    let kubeconfig = { kubeconfig }.find(|path| path.contains("operator-") && path.ends_with(".json")).unwrap();
    let mark = cluster.mark();
    let diff = |arguments: &[&str], input: &str| {
        online(&cluster, &[&["diff", "--kubeconfig", &kubeconfig], arguments].concat(), input)
    };
    diff(&["-f", "-"], &unchanged).expect(0, &["Objects changed: 0"]);
    diff(&["-f", "-"], &app("x/a", "ingresses: [a.example.com], enablePDB: false"))
        .expect(1, &["delete PodDisruptionBudget x/a", "Objects changed: 1", "would restart: 0"]);
    let output = diff(&["-f", "-"], &(app("x/a", "ingresses: [a.example.com], command: [new]") + &app("x/c", "")));
    let output = output.expect(1, &["update Deployment x/a", "- new", "create Service x/c"]);
    assert!(output.out.ends_with("Images not resolved: 0\nWorkloads whose pods would restart: 1\n  Deployment x/a\n"));
    diff(&["-f", "-"], &app("x/a", "ingresses: [a.example.com], port: 9090"))
        .expect(1, &["update NetworkPolicy x/b", "would restart: 1"]);
    diff(&["-f", "-"], &namespace("x", "istio.io/rev: ''"))
        .expect(1, &["would restart: 2\n  Deployment x/a\n  Deployment x/b\n"]);

    cluster.apply("skiperator-system", &secret("login", "token: hunter3"));
    let output = diff(&["-A"], "").expect(1, &["update Secret x/github-auth", "*** (changed)", "Objects changed: 1"]);
    assert!(!output.out.contains("eyJ") && !output.out.contains("hunter"));
    let requests = cluster.requests_since(mark);
    assert!(requests.len() > 100 && !requests.iter().any(|request| request.is_write()));

    online(&cluster, &["why", "x/b", "x/a"], "")
        .expect(1, &["Application x/a has no inbound rule", "- application: b"]);
    online(&cluster, &["graph", "-A"], "").expect(0, &["no inbound rule"]);
    online(&cluster, &["status", "-A"], "").expect(0, &["Application x/b: rollout progressing"]);
    assert_eq!(online(&cluster, &["status", "a", "-n", "x", "-o", "json"], "").json()["applicationKind"], "Deployment");
}

#[test]
fn status_shows_errors_first() {
    let cluster = given("first", &app("a", "port: 80801"));
    cluster.wait_reason("first/applications/a", "ProcessorFailure");
    let output = online(cluster, &["status", "a", "-n", "first"], "").expect(1, &[]);
    assert!(output.out.lines().find(|line| line.starts_with('├')).unwrap().contains("Error"), "{}", output.out);
    online(cluster, &["status", "absent", "-n", "first"], "").expect(2, &["found nothing named absent"]);
}

#[test]
fn schemas_are_strict_and_named_for_kubeconform() {
    let folder = tempfile::tempdir().unwrap();
    offline(&["schema", folder.path().to_str().unwrap()], "")
        .expect(0, &["skipjob_v1beta1.json", "routing_v1alpha1.json"]);
    let text = std::fs::read_to_string(folder.path().join("application_v1alpha1.json")).unwrap();
    let spec = &serde_json::from_str::<serde_json::Value>(&text).unwrap()["properties"]["spec"];
    assert_eq!(spec["additionalProperties"], false);
    assert_eq!(spec["properties"]["liveness"]["properties"]["port"]["type"], json!(["integer", "string"]));
    assert!(!text.contains("x-kubernetes"));
    assert_eq!(offline(&["schema"], "").json()["allOf"].as_array().unwrap().len(), 5);
}

#[test]
fn it_prints_its_crds_and_completions_and_is_a_kubectl_plugin() {
    assert_eq!(documents(&offline(&["crds"], "").out), Vec::from_iter(skiperator_crds::all_definitions().cloned()));
    offline(&["completion", "bash"], "").expect(0, &["--hostname-conflicts"]);
    let folder = tempfile::tempdir().unwrap();
    let plugin = folder.path().join("kubectl-skiperator");
    std::os::unix::fs::symlink(BINARY, &plugin).unwrap();
    run(Command::new(&plugin).env_clear(), b"").expect(2, &["Usage: kubectl skiperator"]);
    run(Command::new(&plugin).env_clear().arg("check"), app("a", "").as_bytes()).expect(0, &["Resources: 1"]);
}

/// A C1 control, an override, an isolate, a line separator, a zero-width space and a tag character.
const ACTIVE: [char; 6] = ['\u{9b}', '\u{202e}', '\u{2066}', '\u{2028}', '\u{200b}', '\u{e0041}'];

/// An Application in which `TEXT` stands for all of them between two ordinary letters, and `FLIP` for an override.
fn active_app(name: &str, spec: &str) -> String {
    let escapes: String = ACTIVE.iter().map(|c| format!("\\U{:08X}", u32::from(*c))).collect();
    app(name, spec).replace("TEXT", &format!("å{escapes}ø")).replace("FLIP", "\\u202E")
}

#[test]
fn no_command_prints_a_specs_active_characters_and_the_data_stays_the_same() {
    let text = format!("å{}ø", String::from_iter(ACTIVE));
    let valid = active_app("a", "command: [TEXT, FLIP]");
    let [as_yaml, as_json] = ["yaml", "json"].map(|format| offline(&["render", "-o", format], &valid));
    let children = documents(&as_yaml.out);
    assert_eq!(json!(children), as_json.json()["items"]);
    let deployment = children.iter().find(|child| child["kind"] == "Deployment").unwrap();
    assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["command"], json!([text, "\u{202e}"]));

    let mut outputs = vec![as_yaml, as_json];
    let caller = active_app("b", "accessPolicy: {outbound: {rules: [{application: TEXT}]}}");
    let unknown_field = active_app("c", "TEXT: 1");
    outputs.extend(["text", "github", "json", "yaml"].map(|format| offline(&["check", "-o", format], &unknown_field)));
    outputs.extend(["dot", "json", "yaml"].map(|format| offline(&["graph", "-", "-o", format], &caller)));
    outputs.push(offline(&["render"], &unknown_field));
    for Output { out, err, .. } in outputs {
        let all = out + &err;
        assert!(all.contains('å') && !all.contains(ACTIVE), "{all:?}");
    }
    assert!(offline(&["graph", "-"], &caller).expect(0, &["#8238;"]).out.is_ascii());
}

#[test]
fn neither_the_log_nor_a_status_prints_a_specs_active_characters() {
    // The API server refuses the Deployment, and names the resource in its message.
    let cluster = &SHARED.cluster;
    cluster.namespace("inert");
    cluster.create(&yaml(&active_app("inert/a", "resources: {limits: {TEXT: 1}}")));
    cluster.wait_reason("inert/applications/a", "ProcessorFailure");
    let status = |format: &[&str]| online(cluster, &[&["status", "a", "-n", "inert"], format].concat(), "").out;
    for shown in [status(&[]), status(&["-o", "json"]), status(&["-o", "yaml"]), SHARED.operator.process.log()] {
        assert!(shown.contains('å') && !shown.contains(ACTIVE), "{shown:?}");
    }
}
