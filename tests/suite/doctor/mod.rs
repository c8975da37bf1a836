//! `skiperator doctor` and `skiperator cleanup`. Each finding is caused alone, in a cluster that had none.

mod cleanup;
mod gateways;
mod installation;
mod kubeconfig;
mod mesh;
mod namespaces;
mod scene;
mod values;

use std::fs;

use axum::{Json, Router, http::StatusCode, routing::get};
use serde_json::json;
use skiperator_testkit::{free_port, items, serve};

use self::scene::*;
use crate::common::*;

#[test]
fn it_only_reads_and_asks_for_no_secret() {
    let scene = Scene::healthy();
    let mark = scene.cluster.mark();
    scene.run(&["doctor"]).expect(0, &["Deployment platform/skiperator-operator"]);
    scene.run(&["doctor", "--values"]).expect(0, &[]);
    scene
        .run(&["cleanup", "--dry-run", "--force", "team"])
        .expect(0, &["would delete NetworkPolicy team/default-deny"]);
    let requests = scene.cluster.requests_since(mark);
    assert!(requests.len() > 40);
    for request in requests {
        assert!(["get", "list"].contains(&request.verb.as_str()) && !request.uri.contains("/secrets/"), "{request:?}");
    }
}

#[test]
fn errors_come_first_and_only_they_fail() {
    let mut scene = Scene::healthy();
    scene.flags(&["--cluster-issuer=none"]).run(&["doctor"]).expect(0, &["Errors: 0. Warnings: 1."]);
    scene.flags(&["--cluster-issuer=a\u{1b}[2J", "--high-priority-class=none"]);
    let output = scene.run(&["doctor"]).expect(1, &["a\\u{1b}[2J"]);
    let starts = ["error: PriorityClassMissing: ", "  cure: ", "warning: IssuerMissing: ", "  cure: ", "Errors: 1. "];
    assert_eq!(output.out.lines().count(), starts.len());
    output.out.lines().zip(starts).for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));
}

#[test]
fn what_may_not_be_read_is_a_finding() {
    let groups = "['', apps, apiextensions.k8s.io, admissionregistration.k8s.io, rbac.authorization.k8s.io, \
        networking.k8s.io, networking.istio.io, gateway.networking.k8s.io, scheduling.k8s.io]";
    let rules = format!("rules: [{{apiGroups: {groups}, resources: ['*'], verbs: [get, list]}}]");
    Scene::healthy()
        .patch(&format!("{RBAC}/clusterroles/reader"), &rules)
        .once_noticed()
        .finds_only("Unreadable", &["may not list clusterissuers.cert-manager.io"]);
}

#[test]
fn a_user_who_may_read_nothing_is_told_nothing_false() {
    let mut scene = Scene::healthy();
    let findings = scene.delete(&format!("{RBAC}/clusterrolebindings/reader")).once_noticed().findings();
    assert!(findings.len() > 5 && findings.iter().all(|finding| finding["kind"] == "Unreadable"), "{findings:#?}");
    let output = scene.run(&["doctor", "--values"]).expect(0, &["may not list pods"]);
    assert_eq!(yaml(&output.out), json!({"settings": {"unpinnedImages": [IMAGE]}}), "only what was given");
    scene.run(&["cleanup", "team"]).expect(2, &["cannot tell whether team is managed"]);
}

#[test]
fn an_old_kubelet() {
    let istiod = "name: discovery, env: [{name: ENABLE_NATIVE_SIDECARS, value: 'true'}]";
    let mut scene = Scene::healthy();
    scene.delete("istio-system/pods/istiod").create(&pod("istio-system/native", "app: istiod", istiod));
    scene.patch("/api/v1/nodes/node/status", "status: {nodeInfo: {kubeletVersion: v1.30.0}}").finds_nothing();
    scene
        .patch("/api/v1/nodes/node/status", "status: {nodeInfo: {kubeletVersion: v1.29.15-eks-1}}")
        .finds_only("KubernetesTooOld", &["node node", "1.29", "1.30 or later"]);
}

fn doctor_at(server: &str) -> Output {
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
    });
    fs::write(&kubeconfig, config.to_string()).unwrap();
    offline(&["doctor", "-o", "json", "--kubeconfig", kubeconfig.path().to_str().unwrap()], "")
}

/// The real API server cannot pass for one that old.
#[test]
fn an_old_api_server() {
    let version = get(async || Json(json!({"gitVersion": "v1.29.4-gke.1"})));
    let address = serve(Router::new().route("/version", version).fallback(async || StatusCode::FORBIDDEN));
    let findings = doctor_at(&format!("http://{address}")).expect(1, &["Kubernetes v1.29.4-gke.1"]).json();
    let errors: Vec<_> = items(&findings).filter(|it| it["severity"] == "error").map(|it| &it["kind"]).collect();
    assert_eq!(errors, ["KubernetesTooOld"]);
}

#[test]
fn a_cluster_that_does_not_answer_is_trouble_and_not_healthy() {
    let output = doctor_at(&format!("http://127.0.0.1:{}", free_port())).expect(2, &["could not be reached"]);
    assert_eq!(output.out, "");
}

#[test]
fn dns_pods_with_other_labels() {
    let mut scene = Scene::healthy();
    scene.label("kube-system/pods/coredns", "k8s-app: coredns").finds_only("DnsPodsMissing", &["k8s-app=kube-dns"]);
    scene.flags(&["--dns-range=169.254.20.10/32"]).finds_nothing();
}

#[test]
fn a_missing_priority_class() {
    let mut scene = Scene::healthy();
    scene
        .delete("/apis/scheduling.k8s.io/v1/priorityclasses/skip-low")
        .finds_only("PriorityClassMissing", &["skip-low"]);
    scene.flags(&["--low-priority-class="]).finds_nothing();
}
