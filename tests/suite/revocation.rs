//! Taking access away never waits for the rest of an edit.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, until};

use crate::common::*;

fn admitting(callers: &[&str]) -> String {
    let rules: Value = callers.iter().map(|caller| json!({"application": caller})).collect();
    format!("inbound: {{rules: {rules}}}")
}

fn admits(policy: &Value, caller: &str) -> bool {
    policy["spec"].to_string().contains(&format!("\"{caller}\""))
}

#[test]
fn a_refused_spec_still_removes_callers_and_external_hosts_and_opens_nothing() {
    let policy = |callers, host: &str| {
        format!("accessPolicy: {{{}, outbound: {{external: [{{host: {host}}}]}}}}", admitting(callers))
    };
    let cluster = given("revoked", &app("a", &policy(&["kept", "removed"], "old.example.org")));
    let resource = "revoked/applications/a";
    cluster.wait_ready(resource);
    let generation = cluster.get("revoked/deployments/a")["metadata"]["generation"].take();

    let edit = policy(&["kept", "added"], "new.example.org");
    cluster.patch(resource, spec(&format!("{edit}, command: [new], ingresses: ['https://not-a-host']")));
    cluster.wait_reason(resource, "InvalidApplication");
    let narrowed = cluster.wait("revoked/networkpolicies/a", |policy| !admits(policy, "removed"));
    assert!(admits(&narrowed, "kept") && !admits(&narrowed, "added"), "{narrowed}");
    until("the external host to close", || cluster.list("revoked/serviceentries").is_empty());
    assert_eq!(cluster.get("revoked/deployments/a")["metadata"]["generation"], generation);

    cluster.patch(resource, spec("ingresses: null"));
    cluster.wait_ready(resource);
    assert!(admits(&cluster.get("revoked/networkpolicies/a"), "added"));
}

#[test]
fn a_refused_spec_still_gets_its_token_checks_and_loses_a_removed_host() {
    let hosts = "ingresses: [kept.revoked.example, removed.revoked.example]";
    let cluster = given("revoked-host", &(secret("keys", MASKINPORTEN_KEYS) + &app("a", hosts)));
    let resource = "revoked-host/applications/a";
    cluster.wait_ready(resource);
    let refused = "labels: {'not a key': x}";
    cluster.patch(resource, spec(&format!("{NEEDS_TOKEN}, {refused}, ingresses: [kept.revoked.example]")));
    cluster.wait_reason(resource, "InvalidApplication");
    cluster.wait("revoked-host/authorizationpolicies/a-jwt-auth", |_| true);
    let gateways = cluster.wait("revoked-host/istio-gateways", |list| !list.to_string().contains("removed.revoked"));
    assert_contains(&gateways, "kept.revoked.example");
}

/// Has admission refuse the namespace's NetworkPolicies that admit the caller `forbidden`.
fn forbid_a_caller(cluster: &Cluster, namespace: &str) {
    let expression = "!has(object.spec.ingress) || object.spec.ingress.all(rule, rule.from.all(peer, \
        peer.podSelector.?matchLabels.?app.orValue('') != 'forbidden'))";
    let constraints = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "resourceRules": [
            {"apiGroups": ["networking.k8s.io"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["networkpolicies"]},
        ],
    });
    let specs = [
        (
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": constraints, "validations": [{"expression": expression}]}),
        ),
        ("ValidatingAdmissionPolicyBinding", json!({"policyName": namespace, "validationActions": ["Deny"]})),
    ];
    for (kind, spec) in specs {
        let api = "admissionregistration.k8s.io/v1";
        cluster.create(&json!({"apiVersion": api, "kind": kind, "metadata": {"name": namespace}, "spec": spec}));
    }
    let probe = format!("{namespace}/networkpolicies/default-deny?dryRun=All");
    let forbidden = spec("ingress: [{from: [{podSelector: {matchLabels: {app: forbidden}}}]}]");
    until("admission to refuse", || cluster.try_patch(&probe, &forbidden).is_err_and(|it| it.code == 422));
}

#[test]
fn a_network_policy_that_admission_refuses_still_loses_its_removed_callers() {
    let cluster = given("admission", &app("a", &format!("accessPolicy: {{{}}}", admitting(&["kept", "removed"]))));
    let resource = "admission/applications/a";
    cluster.wait_ready(resource);
    forbid_a_caller(cluster, "admission");

    cluster.patch(resource, spec(&format!("accessPolicy: {{{}}}", admitting(&["kept", "forbidden"]))));
    let narrowed = cluster.wait("admission/networkpolicies/a", |policy| !admits(policy, "removed"));
    assert!(admits(&narrowed, "kept"));
    cluster.wait_reason(resource, "ProcessorFailure");
}
