//! Standard routing: migration in both directions, and shared hostnames.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, path_of, until};

use crate::common::*;

/// Does for an object what cert-manager or Istio would, as if it had seen a generation `behind` the present one.
fn approve(cluster: &Cluster, object: &Value, behind: i64) {
    let generation = object["metadata"]["generation"].as_i64().unwrap() - behind;
    let conditions = ["Ready", "Accepted", "Programmed", "ResolvedRefs"].map(|kind| {
        json!({"type": kind, "status": "True", "reason": kind, "message": "", "observedGeneration": generation, "lastTransitionTime": "2026-01-01T00:00:00Z"})
    });
    let status = match object["kind"].as_str() {
        Some("HTTPRoute") => {
            json!({"parents": [{"parentRef": object["spec"]["parentRefs"][0], "controllerName": "example.com/test", "conditions": conditions}]})
        }
        _ => json!({"conditions": conditions}),
    };
    if let Some(name) = object["spec"]["secretName"].as_str() {
        cluster.apply(object["metadata"]["namespace"].as_str().unwrap(), &secret(name, "tls.crt: x"));
    }
    cluster.patch(&format!("{}/status", path_of(object).1), json!({"status": status}));
}

pub fn approve_all(cluster: &Cluster, collections: &[&str], behind: i64) {
    let parent = "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: istio-external}, \
        spec: {gatewayClassName: istio, listeners: [{name: http, port: 80, protocol: HTTP}]}}";
    cluster.apply("istio-gateways", parent);
    let all = collections.iter().chain(&["istio-gateways/gateways"]).flat_map(|collection| cluster.list(collection));
    all.for_each(|object| approve(cluster, &object, behind));
}

#[test]
fn a_migration_keeps_the_old_path_until_the_new_one_is_ready_in_both_directions() {
    let (cluster, name) = (given("moving", &app("a", "ingresses: [moving.example.com]")), "moving/applications/a");
    let standard = ["moving/certificates", "moving/listenersets", "moving/httproutes"];
    let legacy_server = || cluster.list("moving/istio-gateways").remove(0);
    cluster.wait_ready(name);
    cluster.patch(name, spec("routingProvider: Standard"));
    assert!(cluster.wait_reason(name, "StandardRoutingNotReady")["status"]["migrationStartedAt"].is_string());
    wait_event(cluster, "moving", "GatewayAPIMigrationStarted");

    approve_all(cluster, &standard[..2], 0);
    approve_all(cluster, &standard[2..], 1);
    cluster.wait(name, |app| app["status"]["conditions"][0]["message"] == "HTTPRoute moving/a is not Accepted yet");
    cluster.patch(&format!("{name}/status"), yaml("status: {migrationStartedAt: '2020-01-01T00:00:00Z'}"));
    cluster.wait_reason(name, "MigrationStalled");
    assert_eq!(SHARED.operator.metric("skiperator_routing_migration_stalled", ""), 1.0);
    assert_eq!(cluster.list("moving/virtualservices").len(), 1);
    assert_eq!(legacy_server()["spec"]["servers"][1]["hosts"][0], "./moving.example.com", "spelled as the listener's");
    approve_all(cluster, &standard, 0);
    // The old server frees the host, and keeps its routes for the connections that are open.
    until("the old server to retire", || !legacy_server()["spec"].to_string().contains("moving.example.com"));
    assert_contains(&cluster.get("istio-gateways/envoyfilters/moving.a.handover"), "moving.example.com");
    assert_eq!(cluster.list("moving/virtualservices").len(), 1);
    cluster.wait(name, |app| {
        app["status"]["conditions"][0]["status"] == "True" && app["status"]["migrationStartedAt"].is_null()
    });
    until("the old routes to go", || cluster.list("moving/virtualservices").is_empty());
    cluster.wait_gone("istio-gateways/envoyfilters/moving.a.handover");
    wait_event(cluster, "moving", "LeftoverSecret");

    cluster.patch(name, spec("routingProvider: Legacy"));
    assert!(warns(&cluster.wait_ready(name), "LegacyRoutingNotReady"));
    assert_eq!(cluster.list("moving/httproutes").len(), 2);
    approve_all(
        cluster,
        &["istio-gateways/certificates?labelSelector=application.skiperator.no/app-namespace%3Dmoving"],
        0,
    );
    until("Gateway API to go", || standard.iter().all(|collection| cluster.list(collection).is_empty()));
}

fn member(host: &str, paths: &[&str]) -> String {
    let routes: Vec<_> = paths.iter().map(|path| json!({"pathPrefix": path, "targetApp": "a"})).collect();
    app("a", "")
        + &routing(
            "r",
            &format!("hostname: {host}, routingProvider: Standard, ownership: Shared, routes: {}", json!(routes)),
        )
}

fn prefixes(cluster: &Cluster, namespace: &str) -> Value {
    skiperator_testkit::items(&cluster.get(&format!("{namespace}/httproutes/r-routing"))["spec"]["rules"])
        .map(|rule| rule["matches"][0]["path"]["value"].clone())
        .collect()
}

#[test]
fn a_shared_hostname_lasts_as_long_as_its_members_and_paths_go_to_the_next_in_line() {
    let cluster = given("share-a", &member("together.example.com", &["/api"]));
    let ready = cluster.wait_reason("share-a/routings/r", "StandardRoutingNotReady");
    let parent =
        cluster.get("share-a/httproutes/r-routing")["spec"]["parentRefs"][0]["name"].as_str().unwrap().to_owned();
    let listener = format!("istio-gateways/listenersets/{parent}");
    let members = format!("istio-gateways/configmaps/{}", parent.replace("listener", "routing-members"));
    assert_eq!(ready["metadata"]["finalizers"], json!(["skiperator.kartverket.no/shared-routing-cleanup"]));

    given("share-b", &member("together.example.com", &["/apiv2", "/api/v1"]));
    assert_contains(
        &cluster.wait_reason("share-b/routings/r", "GatewayAPIConflict")["status"]["summary"],
        "spec.routes[1]: the path /api/v1",
    );
    assert_eq!(prefixes(cluster, "share-b"), json!(["/apiv2"]));

    // The ConfigMap is not what decides who is a member.
    let uid = cluster.wait(&listener, |_| true)["metadata"]["uid"].take();
    cluster.delete(&members);
    cluster.delete("share-a/routings/r");
    until("the path to pass on", || prefixes(cluster, "share-b") == json!(["/apiv2", "/api/v1"]));
    cluster.wait(&members, |map| map["data"] == json!({"share-b.r": ""}));
    assert_eq!(cluster.get(&listener)["metadata"]["uid"], uid);
    cluster.delete(&listener);
    cluster.wait(&listener, |new| new["metadata"]["uid"] != uid);

    cluster.delete("share-b/routings/r");
    [listener, members].iter().for_each(|name| cluster.wait_gone(name));
}

#[test]
fn a_bad_shared_routing_can_be_deleted_and_a_legacy_one_keeps_its_certificate_while_it_joins() {
    let cluster = given("joining", &member("not_a_host", &["/"]));
    cluster.wait_reason("joining/routings/r", "InvalidRouting");
    cluster.delete("joining/routings/r");
    cluster.wait_gone("joining/routings/r");

    cluster.apply("joining", &routing("r", "hostname: joining.example.com, routes: [{pathPrefix: /, targetApp: a}]"));
    cluster.wait_ready("joining/routings/r");
    let before = cluster.get("joining/istio-gateways/r-routing-ingress");
    cluster.patch("joining/routings/r", spec("routingProvider: Standard, ownership: Shared"));
    cluster.wait_reason("joining/routings/r", "StandardRoutingNotReady");
    cluster.wait("istio-gateways/listenersets", |list| list.to_string().contains("joining.example.com"));
    assert_eq!(cluster.get("joining/istio-gateways/r-routing-ingress"), before);
    let certificate = before["spec"]["servers"][1]["tls"]["credentialName"].as_str().unwrap();
    assert!(cluster.get(&format!("istio-gateways/certificates/{certificate}")).is_object());
}
