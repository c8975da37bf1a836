//! `skiperator cleanup`.

use serde_json::{Value, json};
use skiperator_testkit::items;

use super::scene::*;
use crate::common::*;

const SELECTOR: &str = "--namespace-selector=managed=true";

#[test]
fn it_removes_what_the_event_and_doctor_name_and_nothing_else() {
    let cluster = bare_cluster();
    let operator = launch(&cluster).args(&[SELECTOR]).start();
    for name in ["gone", "stays"] {
        cluster.apply("", &namespace(name, "managed: 'true', istio.io/rev: default"));
    }
    cluster.apply("gone", &app("web", "accessPolicy: {inbound: {rules: [{application: web}]}}"));
    cluster.wait_ready("gone/applications/web");
    let ours = ["gone/secrets/github-auth", "gone/sidecars/sidecar", "gone/networkpolicies/default-deny"];
    let [.., policy] = ours.map(|name| cluster.wait(name, |_| true));
    cluster.wait("stays/networkpolicies/default-deny", |_| true);
    let cleanup = |flags: &[&str]| online(&cluster, &[&["cleanup", "gone", SELECTOR], flags].concat(), "");
    cleanup(&[]).expect(1, &["refused: gone is managed"]);

    cluster.patch("namespaces/gone", json!({"metadata": {"labels": {"managed": null}}}));
    let names = "still has the Secret github-auth, Sidecar sidecar, NetworkPolicy default-deny";
    let tells = |event: &Value| event["message"].as_str().is_some_and(|message| message.contains(names));
    cluster.wait("default/events", |events| items(&events["items"]).any(tells));
    // A copy has our labels, but we did not make it.
    let metadata = json!({"name": "copy", "namespace": "gone", "labels": policy["metadata"]["labels"]});
    cluster.create(
        &json!({"apiVersion": policy["apiVersion"], "kind": "NetworkPolicy", "metadata": metadata, "spec": {}}),
    );
    assert!(online(&cluster, &["doctor", SELECTOR], "").out.contains(&format!("{names}\n")));

    let lines = |verb: &str| {
        format!("{verb} Secret gone/github-auth\n{verb} Sidecar gone/sidecar\n{verb} NetworkPolicy gone/default-deny\n")
    };
    assert_eq!(cleanup(&["--dry-run"]).expect(0, &[]).out, lines("would delete"));
    assert_eq!(cleanup(&[]).expect(0, &[]).out, lines("deleted"));
    operator.wait_idle();
    ours.iter().for_each(|name| assert!(cluster.get(name).is_null(), "{name}"));
    for name in
        ["gone/networkpolicies/copy", "gone/networkpolicies/web", "gone/deployments/web", "stays/sidecars/sidecar"]
    {
        assert!(!cluster.get(name).is_null(), "{name}");
    }
    cleanup(&[]).expect(0, &["Nothing of the operator's own is left in gone."]);

    drop(operator);
    online(&cluster, &["cleanup", "stays"], "").expect(1, &["--force"]);
    online(&cluster, &["cleanup", "stays", "--force"], "").expect(0, &["deleted NetworkPolicy stays/default-deny"]);
    assert!(cluster.get("stays/networkpolicies/default-deny").is_null());
}

#[test]
fn the_installed_operators_settings_say_what_is_managed() {
    let mut scene = Scene::healthy();
    scene.run(&["cleanup", "team", "--dry-run"]).expect(1, &["team is still managed"]);
    scene.patch("platform/configmaps/namespace-exclusions", "data: {team: 'true'}");
    scene.run(&["cleanup", "team", "--dry-run"]).expect(0, &["would delete NetworkPolicy team/default-deny"]);
    scene.run(&["cleanup", "team"]).expect(2, &["cannot delete the NetworkPolicy team/default-deny", "forbidden"]);
    scene.label("team/networkpolicies/default-deny", "skiperator.kartverket.no/ignore: 'true'");
    scene.run(&["cleanup", "team"]).expect(0, &["Nothing"]);
    scene.run(&["cleanup", "absent"]).expect(2, &["there is no namespace absent"]);
}

#[test]
fn a_name_that_no_namespace_can_have_is_refused_before_any_request() {
    for name in ["", "../a", "a,b"] {
        offline(&["cleanup", "--force", name], "").expect(2, &["cannot be the name of a namespace"]);
    }
}
