//! Which namespaces are managed: the selector, patterns among the exclusions, and leaving.

use serde_json::{Value, json};
use skiperator_testkit::items;

use crate::common::*;

const SELECTOR: &str = "--namespace-selector=managed=true";

#[test]
fn check_names_the_label_that_a_namespace_lacks() {
    let check = |labels| offline(&["check", "--complete", SELECTOR], namespace("a", labels) + &app("a/web", ""));
    check("managed: 'no'").expect(1, &["kubectl label --overwrite namespace a managed=true"]);
    check("managed: 'true'").expect(0, &[]);
}

#[test]
fn an_exclusion_may_be_a_pattern() {
    let exclusions = "---\n{apiVersion: v1, kind: ConfigMap, data: {_patterns: 'argo*, ci-?'},
        metadata: {name: namespace-exclusions, namespace: skiperator-system}}\n";
    for (name, is_closed) in [("argocd", false), ("ci-1", false), ("ci-12", true), ("cargo", true)] {
        let children = render(&(namespace(name, "") + exclusions));
        assert_eq!(children.contains_key("NetworkPolicy/default-deny"), is_closed, "{name}");
    }
}

#[test]
fn a_namespace_joins_by_its_label_and_leaves_with_all_that_it_had() {
    let cluster = bare_cluster();
    let operator = launch(&cluster).args(&[SELECTOR]).start();
    let label = |value: Value| cluster.patch("namespaces/team", json!({"metadata": {"labels": {"managed": value}}}));
    cluster.namespace("team");
    cluster.apply("team", &app("web", "accessPolicy: {inbound: {rules: [{application: caller}]}}"));
    let refused = cluster.wait_reason("team/applications/web", "NamespaceNotSelected");
    assert_contains(&refused["status"], "namespace team managed=true");
    operator.wait_idle();
    assert_eq!(live_children(&cluster, &["team"]), Objects::new());

    label(json!("true"));
    cluster.wait_ready("team/applications/web");
    cluster.wait("team/networkpolicies/default-deny", |policy| !policy.is_null());
    operator.wait_idle();
    let before = live_children(&cluster, &["team"]);

    label(Value::Null);
    cluster.wait_reason("team/applications/web", "NamespaceNotSelected");
    cluster.wait("events", |list| {
        let mut messages = items(&list["items"]).filter_map(|event| event["message"].as_str());
        messages.any(|text| text.contains("NetworkPolicy default-deny") && text.contains("skiperator cleanup team"))
    });
    operator.wait_idle();
    assert_eq!(live_children(&cluster, &["team"]), before);

    cluster.patch("team/applications/web", spec("accessPolicy: null, replicas: 7"));
    cluster.wait("team/networkpolicies/web", |policy| !policy.to_string().contains("caller"));
    assert_eq!(content(&cluster.get("team/deployments/web")), before["/apis/apps/v1/namespaces/team/deployments/web"]);
}
