//! The tools that write to our resources and children: server-side apply, Reloader and downscalers.

use reqwest::Method;
use serde_json::{Value, json};
use skiperator_testkit::{Cluster, items, path_of, until};

use crate::common::*;

/// As `kubectl apply --server-side`, which does not force.
fn apply_politely(cluster: &Cluster, manifest: &str) {
    let object = yaml(manifest);
    let request = cluster.request(Method::PATCH, &format!("{}?fieldManager=test", path_of(&object).1));
    cluster.send(request.header("content-type", "application/apply-patch+yaml").body(object.to_string())).unwrap();
}

fn patch_as(cluster: &Cluster, manager: &str, name: &str, patch: Value) -> Value {
    let request = cluster.request(Method::PATCH, &format!("{name}?fieldManager={manager}"));
    let request = request.header("content-type", "application/strategic-merge-patch+json");
    serde_json::from_str(&cluster.send(request.body(patch.to_string())).unwrap()).unwrap()
}

fn we_own_some_of_the_spec(resource: &Value) -> bool {
    items(&resource["metadata"]["managedFields"])
        .any(|entry| entry["manager"] == "skiperator" && entry["fieldsV1"]["f:spec"].is_object())
}

/// Has the operator plan the Application again and write its Service, so that what it would undo is undone.
fn after_a_pass(cluster: &Cluster, namespace: &str) -> Value {
    let label = format!("pass-{}", fastrand::u32(..));
    cluster
        .patch(&format!("{namespace}/applications/a"), spec(&format!("resourceLabels: {{Service: {{{label}: x}}}}")));
    cluster.wait(&format!("{namespace}/services/a"), |service| service["metadata"]["labels"][&label] == "x");
    cluster.wait_ready(&format!("{namespace}/applications/a"));
    cluster.get(&format!("{namespace}/deployments/a"))
}

#[test]
fn server_side_apply_can_set_what_was_defaulted() {
    let cluster = given("applied", &app("a", ""));
    assert_eq!(cluster.wait_ready("applied/applications/a")["spec"]["replicas"]["min"], 2);
    apply_politely(cluster, &app("applied/a", "replicas: 3, strategy: {type: Recreate}"));
    cluster.wait("applied/deployments/a", |it| {
        it["spec"]["replicas"] == 3 && it["spec"]["strategy"]["type"] == "Recreate"
    });

    apply_politely(cluster, &app("applied/a", ""));
    cluster.wait("applied/applications/a", |it| it["spec"]["replicas"]["min"] == 2 && !we_own_some_of_the_spec(it));
    apply_politely(cluster, &app("applied/a", "replicas: {min: 3, max: 4}"));
}

#[test]
fn defaults_from_an_earlier_release_are_given_up_too() {
    let (cluster, mut ignored) = (given("earlier", ""), yaml(&app("earlier/a", "")));
    ignored["metadata"]["labels"] = json!({"skiperator.kartverket.no/ignore": "true"});
    cluster.apply_object(&ignored);
    let request = cluster.request(Method::PATCH, "earlier/applications/a?fieldManager=skiperator");
    let defaults = spec("replicas: {min: 2, max: 5}, strategy: {type: RollingUpdate}").to_string();
    cluster.send(request.header("content-type", "application/merge-patch+json").body(defaults)).unwrap();
    assert!(we_own_some_of_the_spec(&cluster.get("earlier/applications/a")));

    apply_politely(cluster, &app("earlier/a", ""));
    cluster.wait_ready("earlier/applications/a");
    apply_politely(cluster, &app("earlier/a", "replicas: 3"));
}

#[test]
fn a_restart_by_reloader_goes_through_in_both_its_ways() {
    let cluster = given("reloaded", &app("a", "replicas: 1, env: [{name: OWN, value: x}]"));
    cluster.wait_ready("reloaded/applications/a");
    let variable = json!({"name": "STAKATER_SETTINGS_CONFIGMAP", "value": "0123456789".repeat(4)});
    let annotation = json!({"reloader.stakater.com/last-reloaded-from": "{}"});
    let mut template = cluster.get("reloaded/deployments/a")["spec"]["template"].take();
    template["spec"]["containers"][0]["env"].as_array_mut().unwrap().push(variable.clone());
    json_patch::merge(&mut template["metadata"]["annotations"], &annotation);
    let marked = cluster.patch("reloaded/deployments/a", json!({"spec": {"template": template}}));
    assert_eq!(after_a_pass(cluster, "reloaded")["metadata"]["generation"], marked["metadata"]["generation"]);

    let by_hand = json!({"containers": [{"name": "a", "env": [{"name": "STAKATER_DEBUG", "value": "yes"}]}]});
    patch_as(cluster, "someone", "reloaded/deployments/a", json!({"spec": {"template": {"spec": by_hand}}}));
    cluster.wait("reloaded/deployments/a", |deployment| deployment["spec"]["template"] == template);

    cluster.patch("reloaded/applications/a", spec("env: null"));
    let env = |deployment: &Value| deployment["spec"]["template"]["spec"]["containers"][0]["env"].clone();
    cluster.wait("reloaded/deployments/a", |deployment| env(deployment) == json!([variable]));
}

#[test]
fn an_autoscaled_deployment_stays_at_zero_unless_the_spec_put_it_there() {
    let cluster = given("downscaled", &app("a", ""));
    cluster.wait_ready("downscaled/applications/a");
    patch_as(cluster, "downscaler", "downscaled/deployments/a", spec("replicas: 0"));
    assert_eq!(after_a_pass(cluster, "downscaled")["spec"]["replicas"], 0);

    for (replicas, pods) in [("2", 2), ("0", 0), ("{min: 2, max: 3}", 1)] {
        cluster.patch("downscaled/applications/a", spec(&format!("replicas: {replicas}")));
        until("the count to follow the spec", || cluster.get("downscaled/deployments/a")["spec"]["replicas"] == pods);
    }
}
