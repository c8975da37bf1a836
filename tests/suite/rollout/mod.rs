//! `status.rollout`, with the test in the part of the kubelet.

mod causes;
mod crash_log;
mod kstatus;
mod kubelet;
mod volume_claims;
mod writes;

use serde_json::json;
use skiperator_testkit::items;

use crate::common::*;

const CRASHING: &str = "status: {containerStatuses: [{name: a, restartCount: 3, \
    state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 7, reason: Error}}}]}";

#[test]
fn the_rollout_is_followed_and_its_trouble_named() {
    let cluster = given("rollout", &app("a", "replicas: 1"));
    let set_pod = |status: &str| {
        let pods = cluster.wait("rollout/pods", |list| items(&list["items"]).count() == 1);
        cluster.patch(
            &format!("rollout/pods/{}/status", pods["items"][0]["metadata"]["name"].as_str().unwrap()),
            yaml(status),
        );
    };
    online(cluster, &["status", "a", "-n", "rollout", "--wait", "--timeout=1s"], "").expect(1, &["timed out"]);
    set_pod(CRASHING);
    online(cluster, &["status", "a", "-n", "rollout", "--wait"], "")
        .expect(1, &["CrashLoopBackOff", "last with code 7"]);
    set_pod(
        "status: {phase: Running, conditions: [{type: Ready, status: 'True'}], containerStatuses: [{name: a, ready: true, state: {running: {}}}]}",
    );
    let output = online(cluster, &["status", "app/a", "-n", "rollout", "--wait"], "");
    output.expect(
        0,
        &["rollout complete, 1 of 1 pods updated, 1 ready", "Trace of the last change", "├─ Deployment[a] Synced"],
    );

    cluster.apply("rollout", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: 0}}}");
    cluster.patch("rollout/resourcequotas/none/status", yaml("status: {hard: {pods: 0}, used: {pods: 1}}"));
    cluster.patch("rollout/applications/a", spec("command: [new]"));
    let failed = cluster.wait("rollout/applications/a", |app| app["status"]["rollout"]["phase"] == "Failed");
    assert_contains(&failed["status"]["rollout"], "quota");
    assert_eq!(items(&failed["status"]["conditions"]).count(), 3);
}

#[test]
fn a_cause_is_named_even_if_more_namespaces_fail_than_can_be_watched() {
    let (cluster, namespaces) = (bare_cluster(), (0..66).map(|index| format!("n{index}")).collect::<Vec<_>>());
    let _operator = launch(&cluster).start();
    for namespace in &namespaces {
        cluster.namespace(namespace);
        cluster.apply(namespace, &app("a", "replicas: 1"));
    }
    for namespace in &namespaces {
        cluster.wait_ready(&format!("{namespace}/applications/a"));
        let status = json!({"status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1}});
        let mut pod = cluster.patch(&format!("{namespace}/deployments/a/status"), status)["spec"]["template"].take();
        (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
        (pod["metadata"]["name"], pod["metadata"]["namespace"]) = ("a".into(), namespace.as_str().into());
        cluster.create(&pod);
        cluster.patch(&format!("{namespace}/pods/a/status"), yaml(CRASHING));
    }
    for namespace in &namespaces {
        cluster.wait(&format!("{namespace}/applications/a"), |app| app["status"]["rollout"]["phase"] == "Failed");
    }
}
