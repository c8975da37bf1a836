//! An Application and a namespace through their lives, mostly on the shared cluster.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Fault, Options, Proxy, until};

use crate::common::*;

fn certificates(namespace: &str) -> Vec<Value> {
    SHARED.cluster.list(&format!(
        "istio-gateways/certificates?labelSelector=application.skiperator.no/app-namespace%3D{namespace}"
    ))
}

#[test]
fn an_application_is_created_edited_pruned_and_deleted() {
    let cluster = given("life", &app("a", "ingresses: [life.example.com]"));
    let created = cluster.wait_ready("life/applications/a");
    assert_eq!(
        created["spec"]["replicas"],
        yaml("{min: 2, max: 5, targetCpuUtilization: 80, targetMemoryUtilization: 80}")
    );
    assert_eq!(created["metadata"]["finalizers"], json!(["skip.statkart.no/finalizer"]));
    assert_eq!(created["status"]["subresources"]["HorizontalPodAutoscaler[a]"]["status"], "Synced");

    cluster.patch("life/applications/a", spec("replicas: 3, env: [{name: A, value: b}]"));
    let edited = cluster.wait_ready("life/applications/a");
    assert_eq!(cluster.get("life/deployments/a")["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"], "b");
    assert!(cluster.get("life/horizontalpodautoscalers/a").is_null());
    assert!(edited["status"]["subresources"]["HorizontalPodAutoscaler[a]"].is_null());

    assert_eq!(certificates("life").len(), 1);
    cluster.delete("life/applications/a");
    cluster.wait_gone("life/applications/a");
    assert!(certificates("life").is_empty(), "the finalizer goes last");
    cluster.wait_gone("life/deployments/a");
}

#[test]
fn orphaning_leaves_the_children_and_a_new_application_adopts_them() {
    let manifest = app("a", "ingresses: [orphan.example.com]");
    let cluster = given("orphan", &manifest);
    cluster.wait_ready("orphan/applications/a");
    let uids = || {
        [cluster.get("orphan/deployments/a"), certificates("orphan").remove(0)].map(|it| it["metadata"]["uid"].clone())
    };
    let before = uids();
    cluster.delete_as("orphan/applications/a", "Orphan");
    cluster.wait_gone("orphan/applications/a");
    cluster.apply("orphan", &manifest);
    let owner = cluster.wait_ready("orphan/applications/a");
    assert_eq!(uids(), before);
    assert_eq!(cluster.get("orphan/deployments/a")["metadata"]["ownerReferences"][0]["uid"], owner["metadata"]["uid"]);
}

#[test]
fn orphans_are_not_taken_back_by_an_operator_that_has_yet_to_see_the_deletion() {
    let cluster = Cluster::start(Options::default());
    let proxy = Proxy::start(&cluster);
    let operator = launch(&cluster).through(&proxy).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", ""));
    cluster.wait_ready("x/applications/a");
    operator.wait_idle();
    let uid = cluster.get("x/deployments/a")["metadata"]["uid"].clone();

    proxy.inject(|_, path| if path.contains("/applications?") { Fault::Silence } else { Fault::None });
    proxy.cut_watches();
    let mark = cluster.mark();
    cluster.delete_as("x/applications/a", "Orphan");
    until("a look at the orphaned Deployment", || {
        cluster.requests_since(mark).iter().any(|it| it.verb == "get" && it.uri.ends_with("/deployments/a"))
    });
    operator.wait_idle();
    assert_eq!(cluster.get("x/deployments/a")["metadata"]["ownerReferences"], Value::Null);

    proxy.heal();
    proxy.cut_watches();
    cluster.wait_gone("x/applications/a");
    let left = cluster.get("x/deployments/a");
    assert_eq!((&left["metadata"]["uid"], &left["metadata"]["ownerReferences"]), (&uid, &Value::Null));
}

#[test]
fn what_only_has_our_labels_is_never_deleted() {
    let cluster = given("exposed", &app("web", "ingresses: [exposed.example.com]"));
    cluster.wait_ready("exposed/applications/web");
    let copy = |mut object: Value, name: &str| {
        let metadata = object["metadata"].take();
        object["metadata"] = json!({"name": name, "namespace": metadata["namespace"], "labels": metadata["labels"]});
        cluster.create(&object);
    };
    // As `kubectl expose` makes it.
    let mut service = cluster.get("exposed/services/web");
    service["spec"] = json!({"ports": [{"port": 80}]});
    copy(service, "web-debug");
    let mut certificate = certificates("exposed").remove(0);
    (certificate["apiVersion"], certificate["kind"]) = ("cert-manager.io/v1".into(), "Certificate".into());
    copy(certificate, "exposed-by-hand");
    let wait_only_the_copy = || until("our Certificate to go", || certificates("exposed").len() == 1);

    cluster.patch("exposed/applications/web", spec("ingresses: null"));
    wait_only_the_copy();
    cluster.patch("exposed/applications/web", spec("ingresses: [exposed.example.com]"));
    cluster.wait_ready("exposed/applications/web");
    cluster.delete("exposed/applications/web");
    cluster.wait_gone("exposed/applications/web");
    wait_only_the_copy();
    cluster.wait_gone("exposed/services/web");
    assert!(cluster.get("exposed/services/web-debug").is_object());
    assert!(cluster.get("istio-gateways/certificates/exposed-by-hand").is_object());
}

#[test]
fn drift_is_repaired_but_what_others_own_survives() {
    let cluster = given("drift", &app("a", ""));
    cluster.wait_ready("drift/applications/a");
    cluster.patch("drift/services/a", spec("selector: {app: thief}"));
    cluster.wait("drift/services/a", |service| service["spec"]["selector"]["app"] == "a");
    cluster.patch("drift/networkpolicies/a", spec("ingress: [{}]"));
    cluster.wait("drift/networkpolicies/a", |policy| policy["spec"]["ingress"][0]["from"].is_array());
    cluster.delete("drift/peerauthentications/a");
    cluster.wait("drift/peerauthentications/a", |_| true);
    cluster.patch("drift/services/a", yaml("metadata: {ownerReferences: null}"));
    cluster.wait("drift/services/a", |service| service["metadata"]["ownerReferences"][0]["name"] == "a");

    let theirs = "labels: {theirs: x}, annotations: {theirs: x}, finalizers: [example.com/theirs]";
    cluster.patch(
        "drift/serviceaccounts/a",
        yaml(&format!("{{metadata: {{{theirs}}}, imagePullSecrets: [{{name: theirs}}]}}")),
    );
    cluster.patch(
        "drift/deployments/a",
        spec("replicas: 4, template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}"),
    );
    cluster.patch("drift/applications/a", spec("labels: {ours: x}"));
    cluster.wait_ready("drift/applications/a");
    let (account, deployment) = (cluster.get("drift/serviceaccounts/a"), cluster.get("drift/deployments/a"));
    assert_eq!(
        (account.to_string().matches("\"theirs\"").count(), &account["metadata"]["labels"]["ours"]),
        (3, &json!("x"))
    );
    assert_eq!(account["metadata"]["finalizers"], json!(["example.com/theirs"]));
    assert_eq!(deployment["spec"]["replicas"], 4);
    assert_eq!(deployment["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"], "now");
    cluster.patch("drift/applications/a", spec("labels: null"));
    cluster.wait("drift/serviceaccounts/a", |account| account["metadata"]["labels"]["ours"].is_null());
}

#[test]
fn an_outbound_rule_follows_its_target() {
    let cluster = given(
        "caller",
        &app("a", "accessPolicy: {outbound: {rules: [{application: b, namespacesByLabel: {follow: me}}]}}"),
    );
    assert_contains(
        &cluster.wait_reason("caller/applications/a", "InvalidConfig")["status"]["summary"],
        "outbound.rules[0]: no namespace has",
    );
    wait_event(cluster, "caller", "InvalidAccessPolicy");
    given("callee", &app("b", ""));
    cluster.patch("namespaces/callee", yaml("metadata: {labels: {follow: me}}"));
    cluster.wait_ready("caller/applications/a");
    cluster.patch("callee/applications/b", spec("port: 9000"));
    cluster.wait("caller/networkpolicies/a", |policy| policy["spec"]["egress"][0]["ports"][0]["port"] == 9000);
}

#[test]
fn explicit_zero_and_false_survive_the_write_back() {
    let fields = "enablePDB: false, istioSettings: {telemetry: {tracing: [{randomSamplingPercentage: 0}]}}, resources: {limits: {cpu: '0.5'}}";
    let cluster = given("zero", &app("a", fields));
    let stored = cluster.wait_ready("zero/applications/a");
    spec(fields)["spec"]
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(stored["spec"][field], *value));
    assert_eq!(cluster.get("zero/telemetries/a-application")["spec"]["tracing"][0]["randomSamplingPercentage"], 0);
}

#[test]
fn a_bad_spec_fails_alone_and_its_children_stay() {
    let empty = "---\n{apiVersion: skiperator.kartverket.no/v1alpha1, kind: Application, metadata: {name: empty}}\n";
    let cluster = given("bad", &(app("a", "") + empty));
    assert_contains(
        &cluster.wait_reason("bad/applications/empty", "InvalidApplication")["status"]["summary"],
        "missing field `image`",
    );
    cluster.wait_ready("bad/applications/a");
    let hosts: Vec<_> = (0..101).map(|index| format!("h{index}.example.com")).collect();
    cluster.patch("bad/applications/a", json!({"spec": {"ingresses": hosts, "port": 1}}));
    assert_eq!(cluster.wait_reason("bad/applications/a", "InvalidApplication")["status"]["rollout"]["phase"], "Failed");
    assert_eq!(cluster.get("bad/services/a")["spec"]["ports"][0]["port"], 8080);
    wait_event(cluster, "bad", "InvalidApplication");
}

#[test]
fn the_ignore_label_works_on_resources_children_and_namespaces() {
    let cluster = given("ignored", &(app("a", "") + &app("b", "") + &job("j", "cron: {schedule: '@yearly'}")));
    let ignore = |name: &str, value: &str| {
        cluster.patch(name, json!({"metadata": {"labels": {"skiperator.kartverket.no/ignore": value}}}))
    };
    let cases = [
        ("ignored/services/a", "ignored/services/a"),
        ("ignored/applications/b", "ignored/services/b"),
        ("ignored/skipjobs/j", "ignored/cronjobs/j"),
        ("namespaces/ignored", "ignored/sidecars/sidecar"),
    ];
    let managed_by = |child: &Value| child["metadata"]["labels"]["app.kubernetes.io/name"].clone();
    let own = |child: &Value| {
        child["spec"]
            .get("suspend")
            .or(child["spec"].get("publishNotReadyAddresses"))
            .or(child["spec"].get("egress"))
            .is_none_or(|it| it == false)
    };
    for (marked, child) in cases {
        let owner = managed_by(&cluster.wait(child, |_| true));
        let count = || {
            SHARED
                .operator
                .metric("skiperator_ignored_resource", &format!("name=\"{}\"", marked.rsplit('/').next().unwrap()))
        };
        ignore(marked, "true");
        until("the label to be seen", || count() == 1.0);
        let edit = if child.contains("services") {
            "publishNotReadyAddresses: true"
        } else if child.contains("cron") {
            "suspend: true"
        } else {
            "egress: [{hosts: ['./*']}]"
        };
        cluster.patch(child, spec(edit));
        // Another resource's whole reconcile passes meanwhile.
        cluster.patch("ignored/applications/a", json!({"spec": {"command": [owner]}}));
        cluster.wait_ready("ignored/applications/a");
        assert!(!own(&cluster.get(child)), "{child} was repaired");
        ignore(marked, "false");
        cluster.wait(child, own);
    }
}

#[test]
fn a_namespace_is_protected_and_repaired_and_system_namespaces_are_left_alone() {
    let cluster = given("protected", "");
    for child in ["networkpolicies/default-deny", "sidecars/sidecar", "secrets/github-auth"]
        .map(|name| format!("protected/{name}"))
    {
        let old = cluster.wait(&child, |_| true);
        cluster.delete(&child);
        cluster.wait(&child, |new| new["metadata"]["uid"] != old["metadata"]["uid"]);
    }
    for system in ["kube-system", "istio-gateways", "skiperator-system"] {
        assert!(cluster.get(&format!("{system}/networkpolicies/default-deny")).is_null());
    }
    cluster.apply("protected", &app("a", ""));
    cluster.wait("protected/servicemonitors/a", |_| true);
    cluster.patch(
        "namespaces/protected",
        yaml("metadata: {labels: {istio.io/rev: null, istio.io/dataplane-mode: ambient}}"),
    );
    cluster.wait("protected/networkpolicies/default-deny", |policy| policy["spec"]["ingress"].is_array());
    cluster.wait_gone("protected/servicemonitors/a");
}

#[test]
fn a_resource_recreated_at_once_gets_children_of_its_own() {
    let manifest = app("a", "ingresses: [reborn.example.com]");
    let cluster = given("reborn", &manifest);
    cluster.wait_ready("reborn/applications/a");
    cluster.patch("reborn/applications/a", yaml("metadata: {finalizers: null}"));
    cluster.delete("reborn/applications/a");
    cluster.wait_gone("reborn/applications/a");
    cluster.apply("reborn", &manifest);
    let uid = cluster.wait_ready("reborn/applications/a")["metadata"]["uid"].clone();
    cluster.wait("reborn/deployments/a", |child| child["metadata"]["ownerReferences"][0]["uid"] == uid);
    wait_as_rendered(
        cluster,
        &["reborn"],
        &["-n", "reborn", "--config", "tests/golden/config.json"],
        &with_platform("reborn", &manifest),
    );
}

fn with_platform(name: &str, manifest: &str) -> String {
    let login = "---\n{apiVersion: v1, kind: Secret, metadata: {name: registry-login, namespace: skiperator-system}, stringData: {token: x}}\n";
    namespace(name, "istio.io/rev: default") + manifest + login
}

#[test]
fn a_terminating_namespace_goes_and_takes_its_certificates_along() {
    let cluster = given("doomed", &(app("a", "ingresses: [doomed.example.com]") + &job("j", "")));
    cluster.wait_ready("doomed/applications/a");
    cluster.delete("namespaces/doomed");
    cluster.wait_gone("namespaces/doomed");
    until("the certificate to go", || certificates("doomed").is_empty());
}

#[test]
fn a_statefulset_keeps_its_claims_and_says_so() {
    let claims = |name: &str| {
        format!(
            "stateful: {{enabled: true, volumeClaimTemplates: [{{name: {name}, mountPath: /d, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}]}}"
        )
    };
    let cluster = given("claims", &app("a", &claims("old")));
    assert!(!warns(&cluster.wait_ready("claims/applications/a"), "SettingNotApplied"));
    cluster.patch("claims/applications/a", spec(&claims("new")));
    assert!(warns(&cluster.wait_ready("claims/applications/a"), "SettingNotApplied"));
    assert_eq!(cluster.get("claims/statefulsets/a")["spec"]["volumeClaimTemplates"][0]["metadata"]["name"], "old");
}
