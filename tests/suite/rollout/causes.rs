//! Every failure has a cause.

use jiff::Timestamp;
use serde_json::json;
use skiperator_testkit::{Cluster, Kubelet, until};

use super::kubelet::*;
use crate::common::*;

const STATEFUL: &str = "replicas: 1, stateful: {enabled: true, volumeClaimTemplates: \
    [{name: data, mountPath: /data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}";
const MOUNTS_SECRET: &str = "filesFrom: [{mountPath: /keys, secret: keys}]";
const NO_SECRET: &str = r#"MountVolume.SetUp failed for volume "sec-keys" : secret "keys" not found"#;
const QUOTA: &str = "FailedCreate: a pod cannot be created: exceeded quota: none, requested: pods=1, limited: pods=0";

fn given_no_room(namespace: &str, manifests: &str) -> &'static Cluster {
    let cluster =
        given(namespace, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: 0}}}");
    cluster
        .patch(&format!("{namespace}/resourcequotas/none/status"), yaml("status: {hard: {pods: 0}, used: {pods: 0}}"));
    cluster.apply(namespace, manifests);
    cluster
}

fn watches(cluster: &Cluster, namespace: &str, plural: &str) -> bool {
    let path = format!("/namespaces/{namespace}/{plural}?");
    cluster.requests_since(0).iter().any(|request| request.verb == "watch" && request.uri.contains(&path))
}

#[test]
fn a_failing_readiness_probe_is_named_and_events_are_watched_only_then() {
    let cluster = given("unready", &app("a", "replicas: 1, readiness: {path: /, port: 8080, initialDelay: 900}"));
    let (application, pod) = ("unready/applications/a", Pod::only(cluster, "unready"));
    pod.set_container(&format!("started: true, state: {{running: {{startedAt: '{}'}}}}", Timestamp::now()));
    until("the pods to be watched", || watches(cluster, "unready", "pods"));
    assert_eq!(wait_phase(cluster, application, "Progressing")["cause"], json!(null));
    assert!(!watches(cluster, "unready", "events"));

    pod.set_container(&format!("started: true, state: {{running: {{startedAt: '{LONG_AGO}'}}}}"));
    wait_cause(cluster, application, "ReadinessProbeFailing: container a fails its readiness probe");
    pod.tell("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503");
    let status = wait_cause(cluster, application, "probe: it answers with the HTTP status 503");
    assert_eq!(status["rollout"]["phase"], "Progressing");
    pod.set_ready();
    assert_eq!(wait_phase(cluster, application, "Complete")["cause"], json!(null));
}

#[test]
fn a_liveness_kill_is_named_until_the_container_outlives_its_last_run() {
    let cluster = given("killed", &app("a", "replicas: 1, liveness: {path: /, port: 8080}"));
    let (application, pod) = ("killed/applications/a", Pod::only(cluster, "killed"));
    let exit = format!(
        "restartCount: 3, lastState: {{terminated: {{exitCode: 137, reason: Error, startedAt: '{LONG_AGO}', \
         finishedAt: '2020-01-01T00:05:00Z'}}}}"
    );
    pod.tell("Unhealthy", "Liveness probe failed: dial tcp 10.0.0.7:8080: connect: connection refused");
    pod.tell("Killing", "Container a failed liveness probe, will be restarted");
    pod.set_container(&format!("{exit}, state: {{waiting: {{reason: CrashLoopBackOff}}}}"));
    let cause = "LivenessProbeFailing: container a is killed for failing its liveness probe: the connection is refused";
    assert_eq!(wait_cause(cluster, application, cause)["rollout"]["phase"], "Failed");

    pod.set_container(&format!("{exit}, ready: true, state: {{running: {{startedAt: '{}'}}}}", Timestamp::now()));
    let restarted = cluster.wait(application, |app| app["status"]["rollout"]["ready"] == 1);
    assert_eq!(restarted["status"]["cause"], cause);
    pod.set_container(&format!("{exit}, ready: true, state: {{running: {{startedAt: '{LONG_AGO}'}}}}"));
    wait_phase(cluster, application, "Complete");
    let told = wait_events(cluster, "killed", "RolloutFailed", 1);
    assert_eq!(told.iter().filter(|message| *message == cause).count(), 1, "{told:?}");
}

#[test]
fn a_missing_secret_is_named_for_an_application_and_a_job() {
    let application = ("unmounted-app", app("a", &format!("replicas: 1, {MOUNTS_SECRET}")), "applications");
    let cases = [application, ("unmounted-job", job("a", MOUNTS_SECRET), "skipjobs")];
    for (namespace, manifest, _) in &cases {
        let pod = Pod::only(given(namespace, manifest), namespace);
        pod.bind("nowhere");
        pod.tell("FailedMount", NO_SECRET);
    }
    for (namespace, _, plural) in cases {
        let cause = "FailedMount: the mounted Secret keys does not exist";
        wait_cause(&SHARED.cluster, &format!("{namespace}/{plural}/a"), cause);
        online(&SHARED.cluster, &["status", "a", "-n", namespace], "").expect(1, &[cause]);
    }
}

#[test]
fn a_quota_that_blocks_a_job_is_named_once() {
    let (cluster, resource) = (given_no_room("quota-job", &job("j", "")), "quota-job/skipjobs/j");
    assert_eq!(wait_cause(cluster, resource, "quota")["cause"], QUOTA);
    let blocked = cluster.wait(resource, |job| warns(job, "JobBlocked"));
    let mut retry = cluster.list("quota-job/events?fieldSelector=reason%3DFailedCreate").remove(0);
    (retry["apiVersion"], retry["kind"]) = ("v1".into(), "Event".into());
    retry["metadata"] = json!({"namespace": "quota-job", "name": "retry"});
    retry["firstTimestamp"] = "2099-01-01T00:00:00Z".into();
    retry["message"] =
        retry["message"].as_str().unwrap().replace("\"j-", "\"j-other").replace("used: pods=0", "used: pods=1").into();
    cluster.create(&retry);
    online(cluster, &["status", "j", "-n", "quota-job", "--wait"], "").expect(1, &[QUOTA]);
    assert_eq!(cluster.get(resource)["metadata"]["resourceVersion"], blocked["metadata"]["resourceVersion"]);
    assert_eq!(wait_events(cluster, "quota-job", "JobBlocked", 1), [QUOTA]);

    cluster.delete("quota-job/resourcequotas/none");
    // The Job's controller would otherwise wait out its backoff.
    cluster.patch("quota-job/jobs/j", spec("activeDeadlineSeconds: 9000"));
    cluster.wait(resource, |job| job["status"]["cause"].is_null() && !warns(job, "JobBlocked"));
}

#[test]
fn a_quota_that_blocks_a_stateful_application_is_named() {
    let (cluster, application) = (given_no_room("quota-set", &app("a", STATEFUL)), "quota-set/applications/a");
    assert_eq!(wait_phase(cluster, application, "Failed")["cause"], QUOTA);
    assert_eq!(wait_events(cluster, "quota-set", "RolloutFailed", 1), [QUOTA]);
    // A pod of the first spec may be made before the edit arrives, and then be replaced.
    Kubelet::start(cluster, "quota-set/pods");
    cluster.delete("quota-set/resourcequotas/none");
    cluster.patch(application, spec("command: [again]"));
    wait_phase(cluster, application, "Complete");
}

#[test]
fn a_stateful_pod_that_outlasts_its_correction_is_named_with_the_cure() {
    let (cluster, application) = (given("outdated", &app("a", STATEFUL)), "outdated/applications/a");
    let pod = Pod::only(cluster, "outdated");
    pod.set_container("state: {waiting: {reason: ErrImagePull, message: not found}}");
    wait_cause(cluster, application, "ImagePullBackOff: container a: not found");
    cluster.patch(application, spec(&format!("image: 'registry.example/app@sha256:{}'", "1".repeat(64))));
    let status = wait_cause(cluster, application, "OutdatedPodStuck: run `kubectl delete pod -n outdated a-0`");
    assert_eq!(status["rollout"]["phase"], "Failed");

    cluster.delete("outdated/pods/a-0");
    cluster.wait("outdated/pods/a-0", |new| new["metadata"]["uid"] != pod.object["metadata"]["uid"]);
    Pod::only(cluster, "outdated").set_ready();
    cluster.wait(application, |app| app["status"]["cause"].is_null());
}

#[test]
fn a_stateful_rollout_fails_once_a_pod_has_long_been_unready() {
    let cluster = given("overdue", &app("a", &format!("{STATEFUL}, readiness: {{path: /, port: 8080}}")));
    let application = "overdue/applications/a";
    Pod::only(cluster, "overdue")
        .set_container(&format!("started: true, state: {{running: {{startedAt: '{LONG_AGO}'}}}}"));
    assert_eq!(wait_cause(cluster, application, "ReadinessProbeFailing")["rollout"]["phase"], "Progressing");
    let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": LONG_AGO});
    cluster.patch("overdue/pods/a-0/status", json!({"status": {"conditions": [ready]}}));
    assert_eq!(wait_phase(cluster, application, "Failed")["rollout"]["reason"], "ReadinessProbeFailing");
}

#[test]
fn a_refused_child_is_named_in_the_condition() {
    let cluster =
        given("refused-child", "{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {ports: [{port: 80}]}}");
    cluster.apply("refused-child", &app("b", "replicas: 1"));
    let status = cluster.wait_reason("refused-child/applications/b", "ProcessorFailure")["status"].take();
    assert_contains(&status["conditions"][0]["message"], "Service[b]: already exists");
    assert_contains(&status["cause"], "Service[b]: already exists");
    assert_contains(&status["summary"]["message"], "see subresource status: found 1 errors");
}

#[test]
fn the_table_shows_pods_url_and_cause() {
    let routes = "hostname: Door.columns.example, routes: [{pathPrefix: /, targetApp: absent}]";
    let cluster = given("columns", &(app("a", "replicas: 1, ingresses: [a.columns.example]") + &routing("r", routes)));
    Pod::only(cluster, "columns").set_container(
        "restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 7, reason: Error}}",
    );
    wait_phase(cluster, "columns/applications/a", "Failed");
    let cause = "CrashLoopBackOff: container a keeps exiting, last with code 7 (Error)";
    let expected = json!({
        "Name": "a", "Ready": "True", "Status": "Reconciled", "AccessPolicies": "Ready", "Routing": "Legacy",
        "WorkloadType": "Deployment", "Rollout": "Failed", "Pods": "0/1", "URL": "https://a.columns.example", "Cause": cause,
    });
    assert_eq!(row(cluster, "columns/applications/a"), expected);
    assert_eq!(wait_events(cluster, "columns", "RolloutFailed", 1), [cause]);

    wait_cause(cluster, "columns/routings/r", "absent");
    let routing = row(cluster, "columns/routings/r");
    assert_eq!(routing["URL"], "https://door.columns.example");
    assert_contains(&routing["Cause"], "absent");
}
