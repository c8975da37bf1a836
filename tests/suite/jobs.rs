//! SKIPJobs in a cluster.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Options, items, until};

use crate::common::*;

/// Ends the pod of a Job, as a kubelet would.
pub fn finish(cluster: &Cluster, namespace: &str, job: &str, phase: &str) {
    let uid = cluster.wait(&format!("{namespace}/jobs/{job}"), |_| true)["metadata"]["uid"].take();
    let pods = format!("{namespace}/pods?labelSelector=controller-uid%3D{}", uid.as_str().unwrap());
    let pod = cluster.wait(&pods, |list| items(&list["items"]).count() == 1)["items"][0]["metadata"]["name"].take();
    cluster.patch(&format!("{namespace}/pods/{}/status", pod.as_str().unwrap()), json!({"status": {"phase": phase}}));
}

fn true_conditions(resource: &Value) -> Vec<&Value> {
    items(&resource["status"]["conditions"]).take(4).filter(|it| it["status"] == "True").map(|it| &it["type"]).collect()
}

#[test]
fn a_one_off_job_with_an_odd_quantity_runs_and_reruns_when_deleted_by_hand() {
    let cluster = given("once", &job("j", "resources: {requests: {cpu: '0.5'}}, job: {backoffLimit: 0}"));
    let running = cluster.wait_reason("once/skipjobs/j", "JobRunning");
    assert_eq!(
        (&running["spec"]["resources"]["requests"]["cpu"], &running["spec"]["job"]["backoffLimit"]),
        (&json!("0.5"), &json!(0))
    );
    assert_eq!(true_conditions(&running), ["Running"]);
    finish(cluster, "once", "j", "Failed");
    assert_eq!(true_conditions(&cluster.wait_reason("once/skipjobs/j", "JobFailed")), ["Failed"]);
    cluster.delete("once/jobs/j");
    cluster.wait_reason("once/skipjobs/j", "JobRunning");
    finish(cluster, "once", "j", "Succeeded");
    assert_eq!(true_conditions(&cluster.wait_reason("once/skipjobs/j", "JobFinished")), ["Ready", "Finished"]);
}

#[test]
fn both_versions_show_the_same_job() {
    let old = "{apiVersion: skiperator.kartverket.no/v1alpha1, kind: SKIPJob, metadata: {name: j}, spec: {container: {image: old}, job: {suspend: true}}}";
    let cluster = given("versions", old);
    assert_eq!(cluster.wait_reason("versions/skipjobs/j", "JobPending")["spec"]["image"], "old");
    let converted = cluster.get("/apis/skiperator.kartverket.no/v1alpha1/namespaces/versions/skipjobs/j");
    assert_eq!(
        (&converted["spec"]["container"]["image"], &converted["status"]["summary"]["status"]),
        (&json!("old"), &json!("Synced"))
    );
    assert!(cluster.try_patch("versions/skipjobs/j", &spec("image: new")).unwrap_err().message.contains("immutable"));
}

#[test]
fn an_expired_job_does_not_run_again_even_if_the_operator_was_down() {
    let cluster = Cluster::start(Options::default());
    let operator = launch(&cluster).start();
    cluster.namespace("x");
    let expiring = "job: {ttlSecondsAfterFinished: 0}";
    cluster.apply("x", &(job("seen", expiring) + &job("unseen", expiring) + &job("deleted", "")));
    ["seen", "unseen", "deleted"]
        .iter()
        .for_each(|name| drop(cluster.wait_reason(&format!("x/skipjobs/{name}"), "JobRunning")));
    finish(&cluster, "x", "seen", "Succeeded");
    cluster.wait_gone("x/jobs/seen");
    cluster.wait_reason("x/skipjobs/seen", "JobFinished");

    drop(operator);
    finish(&cluster, "x", "unseen", "Succeeded");
    cluster.wait_gone("x/jobs/unseen");
    cluster.delete("x/jobs/deleted");
    // As Skiperator 2.18 leaves a job that has finished and expired.
    cluster.apply("x", &job("inherited", ""));
    let entry = json!({"status": "Synced", "message": "", "timestamp": ""});
    let finished = json!([{"type": "Finished", "status": "True", "reason": "JobFinished", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]);
    cluster.patch(
        "x/skipjobs/inherited/status",
        json!({"status": {"summary": entry, "subresources": {}, "accessPolicies": "Ready", "conditions": finished}}),
    );

    let operator = launch(&cluster).start();
    cluster.wait_reason("x/skipjobs/unseen", "JobExpired");
    cluster.wait_reason("x/skipjobs/inherited", "JobFinished");
    cluster.wait("x/jobs/deleted", |job| job["spec"]["suspend"] == false);
    operator.wait_idle();
    assert_eq!(cluster.list("x/jobs").len(), 1);
    // Runs that only a status tells of are made to outlive a restore too.
    for (name, result) in [("unseen", "Expired"), ("inherited", "Finished")] {
        assert_contains(&cluster.get(&format!("x/skipjobs/{name}"))["metadata"]["annotations"][LAST_RUN], result);
    }
}

#[test]
fn run_starts_a_job_now_and_follows_it() {
    let cluster = given(
        "manual",
        &(job("cron", "cron: {schedule: '@yearly'}, job: {backoffLimit: 0}") + &job("once", "job: {suspend: true}")),
    );
    for (name, phase, code, text) in [("cron", "Failed", 1, "backoff limit"), ("once", "Succeeded", 0, "has completed")]
    {
        cluster.wait_reason(&format!("manual/skipjobs/{name}"), "JobPending");
        let command = std::thread::spawn(move || online(cluster, &["run", name, "-n", "manual", "--wait"], ""));
        let find = || {
            cluster
                .list("manual/jobs")
                .iter()
                .filter_map(|job| job["metadata"]["name"].as_str())
                .find(|it| it.starts_with(&format!("{name}-run-")))
                .map(String::from)
        };
        until("the run to start", || find().is_some());
        finish(cluster, "manual", &find().unwrap(), phase);
        command.join().unwrap().expect(code, &[text]);
    }
    cluster.wait_reason("manual/skipjobs/cron", "JobFailed");
    online(cluster, &["run", "absent", "-n", "manual"], "").expect(2, &["found no SKIPJob manual/absent"]);
}

#[test]
fn waiting_for_a_job_whose_pod_cannot_start_names_the_cause() {
    let cluster = given("stuck", &job("j", ""));
    let commands = [["status", "j"], ["run", "j"]]
        .map(|[command, name]| std::thread::spawn(move || online(cluster, &[command, name, "-n", "stuck", "-w"], "")));
    let pods = cluster.wait("stuck/pods", |list| items(&list["items"]).count() == 2);
    let waiting = json!({"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}});
    let container = json!({"name": "j-skipjob", "image": IMAGE, "imageID": "", "ready": false, "restartCount": 0, "state": waiting});
    for name in items(&pods["items"]).filter_map(|pod| pod["metadata"]["name"].as_str()) {
        cluster.patch(&format!("stuck/pods/{name}/status"), json!({"status": {"containerStatuses": [container]}}));
    }
    for command in commands {
        command.join().unwrap().expect(1, &["ImagePullBackOff: container j-skipjob: no such image"]);
    }
}

const LAST_RUN: &str = "skiperator.kartverket.no/last-run";

/// Creates the object in a namespace as Velero does: with no status, and none of the metadata that a cluster assigns.
fn restore(cluster: &Cluster, backup: &Value, namespace: &str) {
    let mut object = backup.clone();
    object.as_object_mut().unwrap().remove("status");
    let assigned = ["uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences", "managedFields"];
    object["metadata"].as_object_mut().unwrap().retain(|key, _| !assigned.contains(&key.as_str()));
    object["metadata"]["namespace"] = namespace.into();
    cluster.create(&object);
}

#[test]
fn a_restored_job_says_how_it_ended_and_runs_only_when_applied_afresh() {
    let manifests = job("good", "") + &job("bad", "job: {backoffLimit: 0}");
    let cluster = given("backed-up", &manifests);
    cluster.namespace("restored");
    for (name, phase, reason) in [("good", "Succeeded", "JobFinished"), ("bad", "Failed", "JobFailed")] {
        let (original, copy) = (format!("backed-up/skipjobs/{name}"), format!("restored/skipjobs/{name}"));
        finish(cluster, "backed-up", name, phase);
        cluster.wait_reason(&original, reason);
        let backup = cluster.wait(&original, |job| job["metadata"]["annotations"][LAST_RUN].is_string());
        restore(cluster, &backup, "restored");
        let restored = cluster.wait_reason(&copy, reason);
        assert_eq!(restored["status"]["conditions"][0]["message"], backup["status"]["conditions"][0]["message"]);
        // A restored status has the note of a Job that is not due to expire.
        cluster.patch(&format!("{copy}/status"), json!({"status": backup["status"]}));
        cluster.patch(&copy, spec("labels: {edited: 'yes'}"));
        cluster.wait(&format!("restored/serviceaccounts/{name}-skipjob"), |it| {
            it["metadata"]["labels"]["edited"] == "yes"
        });
        cluster.wait_reason(&copy, reason);
    }
    assert!(cluster.list("restored/jobs").is_empty());
    cluster.wait("backed-up/jobs/bad", |job| job["metadata"]["labels"]["velero.io/exclude-from-backup"] == "true");

    cluster.delete("restored/skipjobs/good");
    cluster.wait_gone("restored/skipjobs/good");
    cluster.apply("restored", &job("good", ""));
    cluster.wait_reason("restored/skipjobs/good", "JobRunning");

    // A backup from the middle of another run must not say that it has ended.
    cluster.delete("backed-up/jobs/good");
    cluster.wait_reason("backed-up/skipjobs/good", "JobRunning");
    cluster.wait("backed-up/skipjobs/good", |job| job["metadata"]["annotations"][LAST_RUN].is_null());
}
