//! Health as Flux and `helm --wait` judge it.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Options, items, until};

use super::kubelet::*;
use crate::{common::*, jobs::finish};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    InProgress,
    Failed,
    Current,
}
use Verdict::*;

/// The rules of kstatus for a custom resource that is not being deleted, in their order.
fn kstatus(resource: &Value) -> Verdict {
    let status = &resource["status"];
    if status.get("observedGeneration").is_some_and(|seen| *seen != resource["metadata"]["generation"]) {
        return InProgress;
    }
    for condition in items(&status["conditions"]).filter(|condition| condition["status"] == "True") {
        match condition["type"].as_str() {
            Some("Reconciling") => return InProgress,
            Some("Stalled") => return Failed,
            _ => {}
        }
    }
    let is_unready = items(&status["conditions"]).any(|it| it["type"] == "Ready" && it["status"] != "True");
    if is_unready { InProgress } else { Current }
}

#[track_caller]
fn wait_verdict(cluster: &Cluster, resource: &str, verdict: Verdict) -> Value {
    let is_seen = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
    cluster.wait(resource, |it| is_seen(it) && kstatus(it) == verdict)
}

/// Waits for a condition, and requires the resource to be in progress at every look until then.
#[track_caller]
fn in_progress_until(cluster: &Cluster, resource: &str, is_over: impl Fn(&Value) -> bool) {
    cluster.wait(resource, |it| {
        assert_eq!(kstatus(it), InProgress, "{it}");
        is_over(&it["status"])
    });
}

#[test]
fn each_kind_is_in_progress_until_it_works_or_fails() {
    let cluster = Cluster::start(Options::default());
    ["app", "job", "cron"].iter().for_each(|name| cluster.namespace(name));
    let route = |target: &str| format!("hostname: a.example, routes: [{{pathPrefix: /, targetApp: {target}}}]");
    cluster.apply("app", &(app("a", "replicas: 1") + &routing("r", &route("a"))));
    cluster.apply("job", &job("j", "job: {backoffLimit: 0}"));
    cluster.apply("cron", &job("j", "cron: {schedule: '@yearly'}"));
    let [application, routing, job, cron] =
        ["app/applications/a", "app/routings/r", "job/skipjobs/j", "cron/skipjobs/j"];
    for resource in [application, routing, job, cron] {
        let unseen = cluster.get(resource);
        assert_eq!(kstatus(&unseen), InProgress);
        serde_json::from_value::<skiperator_crds::Status>(unseen["status"].clone()).unwrap();
    }
    let operator = launch(&cluster).args(&["--kstatus-conditions"]).start();

    in_progress_until(&cluster, application, |status| status["rollout"]["phase"] == "Progressing");
    let pod = Pod::only(&cluster, "app");
    pod.set_container("state: {waiting: {reason: InvalidImageName, message: bad}}");
    assert_contains(&wait_verdict(&cluster, application, Failed)["status"]["conditions"], "InvalidImageName");
    pod.set_ready();
    assert_eq!(items(&wait_verdict(&cluster, application, Current)["status"]["conditions"]).count(), 3);
    assert_eq!(kstatus(&cluster.patch(application, spec("ingresses: ['not a host']"))), InProgress);
    assert_contains(&wait_verdict(&cluster, application, Failed)["status"]["cause"], "spec.ingresses[0]");
    cluster.patch(application, spec("ingresses: null, command: [new]"));
    in_progress_until(&cluster, application, |status| status["rollout"]["phase"] == "Progressing");

    wait_verdict(&cluster, routing, Current);
    assert_eq!(kstatus(&cluster.patch(routing, spec(&route("absent")))), InProgress);
    wait_verdict(&cluster, routing, Failed);

    in_progress_until(&cluster, job, |status| status["conditions"][0]["reason"] == "JobRunning");
    finish(&cluster, "job", "j", "Failed");
    wait_verdict(&cluster, job, Failed);
    cluster.delete("job/jobs/j");
    cluster.wait_reason(job, "JobRunning");
    finish(&cluster, "job", "j", "Succeeded");
    wait_verdict(&cluster, job, Current);
    wait_verdict(&cluster, cron, Current);

    drop(operator);
    let _operator = launch(&cluster).start();
    cluster.wait(application, |app| items(&app["status"]["conditions"]).count() == 3);
}

#[test]
fn without_the_setting_an_edit_is_in_progress_until_it_is_seen() {
    let (cluster, application) = (given("generation", &app("a", "replicas: 1")), "generation/applications/a");
    wait_verdict(cluster, application, Current);
    assert_eq!(kstatus(&cluster.patch(application, spec("command: [new]"))), InProgress);
    assert_eq!(items(&wait_verdict(cluster, application, Current)["status"]["conditions"]).count(), 3);
}

/// The chart of the first release has neither the fields nor the right to read events.
#[test]
fn under_an_older_chart_causes_are_still_told_and_no_status_is_written_twice() {
    let cluster = Cluster::start(Options::default());
    let name = "customresourcedefinitions/applications.skiperator.kartverket.no";
    let mut versions = cluster.get(name)["spec"]["versions"].take();
    let status = versions[0]["schema"]["openAPIV3Schema"]["properties"]["status"].as_object_mut().unwrap();
    status.remove("default");
    status["properties"]["rollout"]["properties"].as_object_mut().unwrap().remove("pods");
    let added = ["observedGeneration", "url", "cause"];
    status["properties"].as_object_mut().unwrap().retain(|field, _| !added.contains(&field.as_str()));
    cluster.patch(name, json!({"spec": {"versions": versions}}));
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    for mut role in cluster.list(roles).into_iter().filter(|role| role["rules"].to_string().contains("skipjobs/status"))
    {
        let rules = role["rules"].as_array_mut().unwrap().iter_mut();
        rules.filter(|rule| rule["resources"] == json!(["events"])).for_each(|rule| rule["verbs"] = json!(["create"]));
        cluster
            .patch(&format!("{roles}/{}", role["metadata"]["name"].as_str().unwrap()), json!({"rules": role["rules"]}));
    }

    let operator = launch(&cluster).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", "replicas: 1, ingresses: [a.example], readiness: {path: /, port: 8080}"));
    Pod::only(&cluster, "x").set_container(&format!("started: true, state: {{running: {{startedAt: '{LONG_AGO}'}}}}"));
    cluster.wait("x/applications/a", |app| app["status"]["rollout"]["reason"] == "ReadinessProbeFailing");
    until("the events to be refused", || operator.process.log().contains("may not list and watch events"));
    operator.wait_idle();

    let mark = cluster.mark();
    let passes = || operator.metric("skiperator_reconcile_duration_seconds_count", "Application");
    for value in ["1", "2", "3"] {
        let before = passes();
        cluster.patch("x/applications/a", json!({"metadata": {"labels": {"touched": value}}}));
        until("another pass", || passes() > before);
        operator.wait_idle();
    }
    let writes = cluster.requests_since(mark).into_iter().filter(|request| request.uri.contains("/status"));
    assert_eq!(writes.count(), 0);
    assert!(operator.probe("/readyz") && operator.process.log().contains("lacks status.observedGeneration"));
}
