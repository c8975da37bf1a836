//! `skiperator status` shows the log of a crashed container, which the API server fetches from a stand-in kubelet.

use std::{fs, process::Command};

use axum::{Router, http::Uri};
use reqwest::Method;
use serde_json::{Value, json};
use skiperator_testkit::{Certificate, Cluster, serve_tls};

use super::kubelet::{Pod, wait_phase};
use crate::common::*;

/// Its logs start with the request for them.
fn add_node(cluster: &Cluster, name: &str) {
    let log = |uri: Uri| async move { [format!("{uri}\n").as_bytes(), b"\x1b[2Jpassword hunter2 \xff\n"].concat() };
    let address = serve_tls(Router::new().fallback(log), &Certificate::generate());
    let status = json!({
        "addresses": [{"type": "InternalIP", "address": address.ip()}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": address.port()}},
    });
    cluster.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}));
}

/// Runs `status` as a user who may see Applications and pods, but no logs.
fn status_as_viewer(cluster: &Cluster) -> Output {
    cluster.apply(
        "crash-log",
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: viewer}}\n---\n\
         {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: viewer}, \
          rules: [{apiGroups: ['', skiperator.kartverket.no], resources: [pods, applications], verbs: [get, list]}]}\n---\n\
         {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer}, \
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: viewer}, \
          subjects: [{kind: ServiceAccount, name: viewer}]}",
    );
    let request = cluster.request(Method::POST, "crash-log/serviceaccounts/viewer/token").json(&json!({"spec": {}}));
    let reply: Value = serde_json::from_str(&cluster.send(request).unwrap()).unwrap();
    let mut config: Value = serde_json::from_slice(&fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"]["token"] = reply["status"]["token"].clone();
    let file = cluster.folder().join("crash-log-viewer.json");
    fs::write(&file, config.to_string()).unwrap();
    run(Command::new(BINARY).env_clear().env("KUBECONFIG", file).args(["status", "a", "-n", "crash-log"]), b"")
}

#[test]
fn the_last_lines_are_shown_inert_and_only_to_those_who_may_read_them() {
    let cluster = given("crash-log", &app("a", "replicas: 1"));
    add_node(cluster, "crash-log");
    let pod = Pod::only(cluster, "crash-log");
    pod.bind("crash-log");
    pod.set_container(
        "restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 7}}",
    );
    let stored = wait_phase(cluster, "crash-log/applications/a", "Failed");
    let status = |more: &[&str]| online(cluster, &[&["status", "a", "-n", "crash-log"], more].concat(), "");

    let shown = ["Last lines of container a", "previous=true", "tailLines=20", "│ \\u{1b}[2Jpassword hunter2 \u{fffd}"];
    assert!(!status(&[]).expect(1, &shown).out.contains('\x1b'));
    let viewer = status_as_viewer(cluster).expect(1, &["CrashLoopBackOff", "cannot be read", "pods/log"]);
    for text in [viewer.out, status(&["--log-lines=0"]).out, status(&["-o", "json"]).out, stored.to_string()] {
        assert!(text.contains("CrashLoopBackOff") && !text.contains("hunter2"), "{text}");
    }
    assert!(!cluster.requests_since(0).iter().any(|request| request.uri.contains("/log?")));
}
