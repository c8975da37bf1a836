//! A status is written when its meaning changes, and not for each pod.

use std::time::Instant;

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Fault, Kubelet, Proxy, eventually};

use super::kubelet::*;
use crate::common::*;

fn counts(status: &Value) -> Value {
    let rollout = &status["rollout"];
    json!([rollout["phase"], rollout["desired"], rollout["updated"], rollout["ready"]])
}

/// The phase and the counts in each status that is written for `change`, up to the first that is `last`.
fn statuses_of(cluster: &Cluster, namespace: &str, change: impl FnOnce(), last: &Value) -> Vec<Value> {
    let application = format!("{namespace}/applications/a");
    let (changes, mut known) = (cluster.watch(&format!("{namespace}/applications")), cluster.get(&application));
    change();
    let is_last = |it: &Value| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"] && counts(&it["status"]) == *last
    };
    let end = cluster.wait(&application, is_last);
    let mut written = Vec::new();
    for next in changes {
        if next["status"] != known["status"] {
            written.push(counts(&next["status"]));
        }
        if next["metadata"]["resourceVersion"] == end["metadata"]["resourceVersion"] {
            break;
        }
        known = next;
    }
    written
}

#[test]
fn a_rollout_costs_two_status_writes_and_scaling_one() {
    let cluster = given("few-writes", "");
    let kubelet = Kubelet::start(cluster, "few-writes/pods");
    cluster.apply("few-writes", &app("a", "replicas: {min: 3, max: 9}"));
    wait_phase(cluster, "few-writes/applications/a", "Complete");
    // No autoscaler runs here.
    let scale =
        |replicas| drop(cluster.patch("few-writes/deployments/a/scale", spec(&format!("replicas: {replicas}"))));
    statuses_of(cluster, "few-writes", || scale(3), &json!(["Complete", 3, 3, 3]));
    // On a machine so slow that the counts fall due, they are written too, and scaling shows as Progressing.
    let extra_since = |start: Instant| start.elapsed().as_secs() as usize / 30;

    let (start, complete) = (Instant::now(), json!(["Complete", 3, 3, 3]));
    let edit = || drop(cluster.patch("few-writes/applications/a", spec("command: [new]")));
    let written = statuses_of(cluster, "few-writes", edit, &complete);
    assert_eq!(written[0], json!(["Progressing", 3, 0, 3]));
    assert!(written.len() <= 2 + extra_since(start), "{written:?}");
    eventually(|| if kubelet.started() == 6 { Ok(()) } else { Err(format!("{} pods started", kubelet.started())) });

    for replicas in [6, 4] {
        let (start, complete) = (Instant::now(), json!(["Complete", replicas, replicas, replicas]));
        let written = statuses_of(cluster, "few-writes", || scale(replicas), &complete);
        assert!(written.len() <= 1 + extra_since(start), "{written:?}");
    }
}

#[test]
fn counts_catch_up_when_a_rollout_or_scaling_hangs() {
    let cluster = given("hung-scaling", &app("a", "replicas: {min: 1, max: 9}"));
    Pod::only(cluster, "hung-scaling").set_ready();
    wait_phase(cluster, "hung-scaling/applications/a", "Complete");
    cluster.patch("hung-scaling/deployments/a/scale", spec("replicas: 2"));

    given("hung-rollout", &app("a", "replicas: 2"));
    wait_phase(cluster, "hung-rollout/applications/a", "Progressing");
    let pods = cluster.wait("hung-rollout/pods", |list| list["items"][1].is_object());
    let pod = format!("hung-rollout/pods/{}/status", pods["items"][0]["metadata"]["name"].as_str().unwrap());
    cluster.patch(&pod, yaml("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"));
    // The command does not wait for the status to catch up.
    cluster.wait("hung-rollout/deployments/a", |it| it["status"]["readyReplicas"] == 1);
    online(cluster, &["status", "a", "-n", "hung-rollout"], "").expect(0, &["2 of 2 pods updated, 1 ready"]);

    for application in ["hung-scaling/applications/a", "hung-rollout/applications/a"] {
        cluster.wait(application, |it| counts(&it["status"]) == json!(["Progressing", 2, 2, 1]));
    }
}

#[test]
fn a_pod_that_fails_after_scaling_is_named() {
    let (cluster, application) =
        (given("bad-scaling", &app("a", "replicas: {min: 1, max: 9}")), "bad-scaling/applications/a");
    let first = Pod::only(cluster, "bad-scaling");
    first.set_ready();
    wait_phase(cluster, application, "Complete");
    let scale_and_crash = || {
        cluster.patch("bad-scaling/deployments/a/scale", spec("replicas: 2"));
        cluster.wait("bad-scaling/deployments/a", |it| it["status"]["replicas"] == 2);
        let mut names = cluster.list("bad-scaling/pods").into_iter().map(|mut pod| pod["metadata"]["name"].take());
        let new = names.find(|name| *name != first.object["metadata"]["name"]).unwrap();
        cluster.patch(&format!("bad-scaling/pods/{}/status", new.as_str().unwrap()), yaml(super::CRASHING));
    };
    let written = statuses_of(cluster, "bad-scaling", scale_and_crash, &json!(["Failed", 2, 2, 1]));
    assert!(written.iter().all(|counts| counts[0] != "Complete"), "{written:?}");
    wait_cause(cluster, application, "CrashLoopBackOff");
}

#[test]
fn an_edit_is_not_complete_while_the_write_of_its_workload_hangs() {
    let cluster = bare_cluster();
    let proxy = Proxy::start(&cluster);
    let _operator = launch(&cluster).through(&proxy).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", "replicas: 1"));
    cluster.wait_ready("x/applications/a");
    let complete =
        "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}";
    cluster.patch("x/deployments/a/status", yaml(complete));
    wait_phase(&cluster, "x/applications/a", "Complete");

    proxy.inject(|_, path| if path.contains("/deployments/a") { Fault::Hang } else { Fault::None });
    cluster.patch("x/applications/a", spec("command: [new]"));
    let waiting = cluster.wait_reason("x/applications/a", "Reconciling");
    assert_eq!(waiting["status"]["rollout"]["phase"], "Progressing");
}
