//! Probes, init containers, users, nodes, mounts, rollouts and autoscaling.

use serde_json::{Value, json};
use skiperator_testkit::items;

use crate::common::*;

const STATEFUL: &str = "stateful: {enabled: true, volumeClaimTemplates: [{name: d, mountPath: /d, \
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}";

fn pod_of(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

fn names(list: &Value) -> Vec<&str> {
    items(list).map(|item| item["name"].as_str().unwrap()).collect()
}

/// One entry of `initContainers` or `extraContainers`.
fn container(name: &str, fields: &str) -> String {
    format!("{{name: {name}, image: '{IMAGE}', {fields}}}")
}

fn database(fields: &str) -> String {
    format!("gcp: {{cloudSqlProxy: {{connectionName: 'a:b:c', serviceAccount: a@b.example, ip: 10.0.0.1, {fields}}}}}")
}

fn worker(fields: &str) -> String {
    let mut application = yaml(&app("a", fields));
    application["spec"].as_object_mut().unwrap().remove("port");
    application.to_string()
}

#[test]
fn the_sidecars_user_and_group_are_refused_wherever_they_are_given() {
    for manifest in [app, job] {
        for field in ["runAsUser", "runAsGroup", "fsGroup"] {
            let refusal = format!("spec.securityContext.{field}: 1337 is");
            check(&manifest("a", &format!("securityContext: {{{field}: 1337}}"))).expect(1, &[&refusal]);
        }
    }
    for (manifest, list) in
        [(app as fn(&str, &str) -> String, "initContainers"), (job, "initContainers"), (app, "extraContainers")]
    {
        for field in ["runAsUser", "runAsGroup"] {
            let fields = format!("{list}: [{}]", container("other", &format!("securityContext: {{{field}: 1337}}")));
            check(&manifest("a", &fields)).expect(1, &[&format!("spec.{list}[0].securityContext.{field}: 1337 is")]);
        }
    }
}

#[test]
fn fields_that_contradict_each_other_are_refused() {
    let [first, extra] = ["first", "extra"].map(|name| container(name, ""));
    let pace = "rollingUpdate: {maxSurge: 1}";
    let account = "serviceAccount: {annotations: {iam.gke.io/gcp-service-account: other@b.example}}";
    let cases: [(&str, &str); 9] = [
        (&format!("initContainers: [{first}, {first}]"), "initContainers[1].name: is the name of another"),
        (&format!("initContainers: [{extra}], extraContainers: [{extra}]"), "initContainers[0].name: is the name of"),
        (&format!("initContainers: [{}]", container("a", "")), "initContainers[0].name: is the name of another"),
        (&format!("initContainers: [{}]", container("istio-init", "")), "initContainers[0].name: is reserved"),
        ("filesFrom: [{mountPath: /d, emptyDir: d, items: [{key: a, path: a}]}]", "filesFrom[0].items: only"),
        (&format!("strategy: {{type: Recreate, {pace}}}"), "strategy.rollingUpdate: cannot be used"),
        (&format!("{STATEFUL}, strategy: {{{pace}}}"), "strategy.rollingUpdate: a stateful"),
        (&format!("{STATEFUL}, progressDeadlineSeconds: 60"), "progressDeadlineSeconds: a stateful"),
        (&format!("{account}, {}", database("")), "serviceAccount.annotations: iam.gke.io"),
    ];
    for (fields, refusal) in cases {
        check(&app("a", fields)).expect(1, &[&format!("spec.{refusal}")]);
    }
    let namesake = job("j", &format!("initContainers: [{}]", container("j-skipjob", "")));
    check(&namesake).expect(1, &["spec.initContainers[0].name"]);
}

#[test]
fn a_worker_has_no_main_port_to_probe() {
    check(&worker("liveness: {path: /, port: main}")).expect(1, &["spec.liveness.port: `main` stands for"]);
    check(&worker("startup: {tcpSocket: {port: main}}")).expect(1, &["spec.startup.tcpSocket.port: `main`"]);
    let children = render(&worker("liveness: {exec: {command: [check]}}"));
    assert!(!names(&pod_of(&children["Deployment/a"])["containers"][0]["ports"]).contains(&"main"));
}

#[test]
fn a_spec_adds_to_the_platforms_placement_and_cannot_change_it() {
    let platform = ["--node-selector=pool=tenants", "--toleration=pool=tenants:NoSchedule"];
    let fields = "nodeSelector: {pool: tenants, disk: ssd}, tolerations: [{key: spot, operator: Exists}]";
    let children = render_with(&platform, &(app("a", fields) + &job("j", fields)));
    for workload in ["Deployment/a", "Job/j"] {
        let pod = pod_of(&children[workload]);
        assert_eq!(pod["nodeSelector"], json!({"pool": "tenants", "disk": "ssd"}));
        assert_eq!(items(&pod["tolerations"]).map(|it| &it["key"]).collect::<Vec<_>>(), ["pool", "spot"]);
    }
    for manifest in [app, job] {
        offline(&["check", platform[0]], manifest("a", "nodeSelector: {pool: system}"))
            .expect(1, &["spec.nodeSelector: cannot change pool"]);
    }
}

#[test]
fn each_choice_of_keys_gets_a_volume_of_its_own() {
    let mount = |path: &str, key: &str| format!("{{mountPath: {path}, secret: s, items: [{{key: {key}, path: p}}]}}");
    let mounts = [mount("/a", "a"), mount("/b", "b"), mount("/again", "a"), "{mountPath: /all, secret: s}".into()];
    let children = render(&app("a", &format!("filesFrom: [{}]", mounts.join(", "))));
    let pod = pod_of(&children["Deployment/a"]);
    let key_of = |name| &items(&pod["volumes"]).find(|it| it["name"] == name).unwrap()["secret"]["items"][0]["key"];
    let keys: Vec<_> = names(&pod["containers"][0]["volumeMounts"]).into_iter().skip(1).map(key_of).collect();
    assert_eq!(json!(keys), json!(["a", "b", "a", null]));
    assert_eq!(names(&pod["volumes"]).len(), 4);
}

#[test]
fn metrics_and_behavior_are_read_strictly() {
    let cpu = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}";
    let scaled = |fields: &str| app("a", &format!("replicas: {{min: 1, max: 3, {fields}}}"));
    let policies = ["{type: Pods, value: 1, periodSeconds: 1}"; 11].join(", ");
    let cases: [(&str, &str); 6] = [
        (&format!("metrics: {cpu}"), "metrics: must be a list"),
        (
            &format!("metrics: [{}]", cpu.replace("Utilization: 50", "Utilisation: 50")),
            "metrics[0].resource.target.averageUtilisation: is not",
        ),
        (&format!("metrics: [{cpu}, {}]", cpu.replace("50", "half")), "metrics[1]: cannot be read"),
        ("behavior: {scaleUp: {policies: [{period: 1}]}}", "behavior.scaleUp.policies[0].period: is not"),
        (&format!("metrics: [{}]", [cpu; 21].join(", ")), "metrics: has 21 entries"),
        (&format!("behavior: {{scaleDown: {{policies: [{policies}]}}}}"), "behavior.scaleDown.policies: has 11"),
    ];
    for (fields, refusal) in cases {
        check(&scaled(fields)).expect(1, &[&format!("spec.replicas.{refusal}")]);
    }
    check(&app("a", &format!("replicas: {{min: 2, max: 2, metrics: [{cpu}]}}"))).expect(0, &["are not used"]);

    let count = |fields: &str| items(&render(&scaled(fields))["HorizontalPodAutoscaler/a"]["spec"]["metrics"]).count();
    assert_eq!(count(&format!("metrics: [{cpu}]")), 1);
    assert_eq!(count(&format!("metrics: [{cpu}], targetMemoryUtilization: 70")), 2);
    assert_eq!(count("metrics: []"), 2);
}

#[test]
fn a_jobs_database_proxy_stops_with_it_or_the_user_is_told_how() {
    let first = format!("initContainers: [{}]", container("first", ""));
    let cases: [(&str, &[&str]); 3] = [
        (&database("type: init"), &["cloudsql-proxy"]),
        (&format!("{}, {first}", database("")), &["cloudsql-proxy", "first"]),
        (&database("type: standard"), &[]),
    ];
    for (fields, init_containers) in cases {
        assert!(!check(&job("j", fields)).expect(0, &[]).out.contains("never ends"), "{fields}");
        let children = render(&job("j", fields));
        let pod = pod_of(&children["Job/j"]);
        assert_eq!(names(&pod["initContainers"]), init_containers);
        let restarted = items(&pod["initContainers"]).filter(|it| it["restartPolicy"] == "Always");
        assert_eq!(restarted.count() + names(&pod["containers"]).len(), 2);
    }
    check(&job("j", &database(""))).expect(0, &["spec.gcp.cloudSqlProxy", "never ends", "`type: init`"]);
}

#[test]
fn pods_with_other_users_are_admitted_under_the_restricted_standard() {
    let fields = format!(
        "securityContext: {{runAsUser: 1000, fsGroup: 3000}}, liveness: {{tcpSocket: {{port: 8080}}}}, {}, \
         initContainers: [{}], filesFrom: [{{mountPath: /k, secret: k, readOnly: true, items: [{{key: a, path: a}}]}}]",
        database(""),
        container("first", "securityContext: {runAsUser: 70}"),
    );
    let cluster = &SHARED.cluster;
    cluster.apply("", &namespace("restricted", "pod-security.kubernetes.io/enforce: restricted"));
    cluster.apply("restricted", &(app("a", &format!("replicas: 1, {fields}")) + &job("j", &fields)));
    let pods = cluster.wait("restricted/pods", |list| items(&list["items"]).count() == 2);
    for pod in items(&pods["items"]).map(|pod| &pod["spec"]) {
        let ids = |it: &Value| json!([it["securityContext"]["runAsUser"], it["securityContext"]["runAsGroup"]]);
        assert_eq!(
            [&pod["containers"][0], &pod["initContainers"][1]].map(ids),
            [json!([1000, 1000]), json!([70, 1000])]
        );
        assert_eq!(pod["securityContext"]["fsGroup"], 3000);
    }

    // The standard is enforced there: the same pod as root is turned away.
    let mut as_root = pods["items"][0]["spec"].clone();
    as_root["containers"][0]["securityContext"]["runAsUser"] = 0.into();
    let metadata = json!({"name": "root", "namespace": "restricted"});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": as_root});
    assert!(cluster.try_create(&pod).unwrap_err().message.contains("violates PodSecurity"));
}

#[test]
fn an_annotation_leaves_the_service_account_with_the_spec_and_those_of_others_stay() {
    let cluster = given("annotated", &app("a", "serviceAccount: {annotations: {kept: a, removed: b}}"));
    let account = "annotated/serviceaccounts/a";
    cluster.wait(account, |it| it["metadata"]["annotations"]["removed"] == "b");
    cluster.patch(account, json!({"metadata": {"annotations": {"theirs": "c"}}}));
    cluster.patch("annotated/applications/a", spec("serviceAccount: {annotations: {removed: null}}"));
    let live = cluster.wait(account, |it| it["metadata"]["annotations"]["removed"].is_null());
    assert_eq!(["kept", "theirs"].map(|key| &live["metadata"]["annotations"][key]), ["a", "c"]);
}

#[test]
fn an_init_containers_image_is_pinned() {
    let registry = &SHARED.registries[0];
    let pinned = registry.pinned("app:1");
    let typed = pinned.split('@').next().unwrap();
    let cluster =
        given("initial", &app("a", &format!("image: '{typed}', initContainers: [{{name: first, image: '{typed}'}}]")));
    let deployment = cluster.wait("initial/deployments/a", |_| true);
    assert_eq!(pod_of(&deployment)["initContainers"][0]["image"], pinned);
}

#[test]
fn the_manuals_examples_are_valid() {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/workloads.md")).unwrap();
    let examples: Vec<_> = manual.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let fields = yaml(example).to_string();
        let manifest = if example.contains("cloudSqlProxy") { job } else { app };
        offline(&["check", "--strict"], manifest("a", &fields[1..fields.len() - 1])).expect(0, &[]);
    }
}
