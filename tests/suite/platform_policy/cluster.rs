//! Policies that come, tighten and go while workloads run.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, items, until};

use super::{external, policy, policy_for, requests, stateful};
use crate::{common::*, jobs::finish};

pub(super) const REFUSED: &str = "PlatformPolicyRefused";
const VIOLATED: &str = "PlatformPolicyViolated";
const ALLOWS_LITTLE: &str = "hostnames: {allowed: []}, registries: {allowed: [other.example]}, \
    priorities: {allowed: [low]}, externalHosts: {allowed: []}, replicas: {max: 1}, podAnnotations: {allowed: []}, \
    podLabels: {allowed: []}, meshOverrides: {allowed: []}";

/// An image that needs no registry, since it has its digest.
fn pinned(name: &str) -> String {
    format!("image: '{name}@sha256:{}'", "0".repeat(64))
}

pub(super) fn wait_flagged(cluster: &Cluster, resource: &str) -> Value {
    cluster.wait(resource, |resource| warns(resource, VIOLATED))
}

pub(super) fn flagged_fields(resource: &Value) -> Vec<&str> {
    let flags = items(&resource["status"]["warnings"]).filter(|warning| warning["reason"] == VIOLATED);
    flags.map(|warning| warning["message"].as_str().unwrap().split(':').next().unwrap()).collect()
}

/// Applies a policy, and waits until the operator has seen it. `witness` is an Application that it flags.
pub(super) fn impose(cluster: &Cluster, namespace: &str, spec: &str, witness: &str) -> Value {
    cluster.apply("", &policy_for(namespace, spec));
    wait_flagged(cluster, &format!("{namespace}/applications/{witness}"))
}

#[test]
fn a_policy_warns_then_refuses_and_lets_go_when_it_is_deleted() {
    let cluster = given("policed", &app("old", "priority: high"));
    cluster.wait_ready("policed/applications/old");
    impose(cluster, "policed", "action: Warn, priorities: {allowed: [medium]}", "old");
    cluster.apply("policed", &app("warned", "priority: high"));
    assert_eq!(flagged_fields(&cluster.wait_ready("policed/applications/warned")), ["spec.priority"]);
    wait_event(cluster, "policed", VIOLATED);

    cluster.patch("platformpolicies/policed", spec("action: Refuse, hostnames: {allowed: ['*.{namespace}.example']}"));
    cluster.wait("policed/applications/old", |old| old["status"]["warnings"].to_string().contains("may not grow"));
    let site = |name, host| routing(name, &format!("hostname: {host}, routes: [{{pathPrefix: /, targetApp: old}}]"));
    let newcomers = app("new", "priority: high") + &job("new", "priority: high") + &site("new", "a.taken.example");
    cluster.apply("policed", &(newcomers + &site("own", "a.policed.example")));
    for kind in ["applications", "skipjobs", "routings"] {
        assert_contains(
            &cluster.wait_reason(&format!("policed/{kind}/new"), REFUSED)["status"],
            "PlatformPolicy policed",
        );
    }
    cluster.wait_ready("policed/routings/own");
    let children = live_children(cluster, &["policed"]);
    assert!(children.values().all(|child| child["metadata"]["labels"]["app.kubernetes.io/name"] != "new"));

    cluster.delete("platformpolicies/policed");
    cluster.wait_ready("policed/applications/new");
    cluster.wait_ready("policed/routings/new");
    cluster.wait_reason("policed/skipjobs/new", "JobRunning");
    cluster.wait("policed/applications/old", |old| !warns(old, VIOLATED));
}

#[test]
fn what_runs_is_flagged_and_still_reconciled_but_may_not_grow() {
    const ADDRESS: &str = "{host: db.example.org, ip: 203.0.113.1}";
    let fields = format!(
        "priority: high, ingresses: [a.tightened.example], replicas: {{min: 2, max: 4}}, labels: {{tier: web}}, {}, \
         podSettings: {{annotations: {{note: a}}}}, resourceLabels: {{Service: {{istio.io/use-waypoint: none}}}}",
        external(ADDRESS)
    );
    let cluster = given("tightened", &app("a", &fields));
    let resource = "tightened/applications/a";
    cluster.wait_ready(resource);
    let before = live_children(cluster, &["tightened"]);
    let flagged = impose(cluster, "tightened", ALLOWS_LITTLE, "a");
    let expected = "image priority podSettings.annotations labels resourceLabels.Service \
        accessPolicy.outbound.external[0].host accessPolicy.outbound.external[0].ip ingresses[0] replicas.min replicas.max";
    assert_eq!(flagged_fields(&flagged), expected.split(' ').map(|field| format!("spec.{field}")).collect::<Vec<_>>());
    assert_eq!(flagged["status"]["conditions"][0]["reason"], "Reconciled");

    let ports = "[{name: https, port: 443, protocol: HTTPS}, {name: ssh, port: 22, protocol: TCP}]";
    let with_port = external(&ADDRESS.replace('}', &format!(", ports: {ports}}}")));
    let mut undo = json!({"spec": flagged["spec"]});
    undo["spec"]["resourceLabels"]["Sidecar"] = Value::Null;
    for (edit, field) in [
        ("ingresses: [a.tightened.example, b.tightened.example]", "spec.ingresses[1]"),
        (&pinned("registry.example/other"), "spec.image"),
        ("priority: medium", "spec.priority"),
        ("replicas: {max: 5}", "spec.replicas.max"),
        ("replicas: {min: 3}", "spec.replicas.min"),
        (&external(&format!("{ADDRESS}, {{host: example.org}}")), "external[1].host"),
        (&with_port, "external[0].ip"),
        ("podSettings: {annotations: {note: b}}", "spec.podSettings.annotations"),
        ("resourceLabels: {Sidecar: {istio.io/rev: absent}}", "spec.resourceLabels.Sidecar"),
    ] {
        cluster.patch(resource, spec(edit));
        assert_contains(&cluster.wait_reason(resource, REFUSED)["status"]["conditions"][0], field);
        cluster.patch(resource, undo.clone());
        cluster.wait_ready(resource);
    }
    assert_eq!(live_children(cluster, &["tightened"]), before);

    cluster.patch(resource, spec(&format!("{}, replicas: {{max: 3}}", pinned("registry.example/app:2"))));
    cluster.wait("tightened/deployments/a", |deployment| deployment.to_string().contains("app:2@"));
    cluster.wait("tightened/horizontalpodautoscalers/a", |autoscaler| autoscaler["spec"]["maxReplicas"] == 3);
    cluster.delete("tightened/poddisruptionbudgets/a");
    cluster.wait("tightened/poddisruptionbudgets/a", |_| true);
    cluster.patch(resource, spec("replicas: {max: 4}"));
    cluster.wait_reason(resource, REFUSED);
}

#[test]
fn jobs_and_routings_that_run_are_kept_too() {
    let own = "priority: high, labels: {istio.io/rev: default}";
    let scheduled = job("nightly", &format!("{own}, cron: {{schedule: '0 0 1 1 *'}}"));
    let site = routing("r", "hostname: r.kept.example, routes: [{pathPrefix: /, targetApp: a}]");
    let cluster = given("kept", &(app("a", "") + &scheduled + &job("once", own) + &site));
    let resources = [("skipjobs/nightly", "JobPending"), ("skipjobs/once", "JobRunning"), ("routings/r", "Reconciled")];
    cluster.wait_ready("kept/applications/a");
    resources.iter().for_each(|(name, reason)| drop(cluster.wait_reason(&format!("kept/{name}"), reason)));
    impose(cluster, "kept", ALLOWS_LITTLE, "a");
    for (name, reason) in resources {
        assert_eq!(wait_flagged(cluster, &format!("kept/{name}"))["status"]["conditions"][0]["reason"], reason);
    }

    cluster.patch("kept/skipjobs/nightly", spec("image: 'registry.example/app:2'"));
    cluster.wait("kept/cronjobs/nightly", |cron| cron.to_string().contains("app:2"));
    cluster.patch("kept/skipjobs/nightly", spec("image: 'registry.example/other:2'"));
    cluster.wait_reason("kept/skipjobs/nightly", REFUSED);
    cluster.patch("kept/routings/r", spec("routes: [{pathPrefix: /moved, targetApp: a}]"));
    cluster.wait("kept/virtualservices", |list| list.to_string().contains("/moved"));
    cluster.delete("kept/jobs/once");
    cluster.wait_reason("kept/skipjobs/once", REFUSED);
    assert!(cluster.get("kept/jobs/once").is_null());
}

#[test]
fn a_job_that_has_ended_keeps_its_result_when_its_job_expires() {
    let fields = format!("priority: high, job: {{ttlSecondsAfterFinished: 0}}, {}", external("{host: example.org}"));
    let cluster = given("ended", &job("j", &fields));
    let resource = "ended/skipjobs/j";
    cluster.wait_reason(resource, "JobRunning");
    cluster.apply("", &policy_for("ended", ALLOWS_LITTLE));
    wait_flagged(cluster, resource);
    finish(cluster, "ended", "j", "Succeeded");
    cluster.wait_gone("ended/jobs/j");
    cluster.wait(resource, |job| flagged_fields(job) == ["spec.accessPolicy.outbound.external[0].host"]);
    cluster.wait_reason(resource, "JobFinished");
}

#[test]
fn a_refused_edit_still_takes_access_away_and_cannot_hide_a_guard_from_istio() {
    let admitting = |callers: &str| format!("accessPolicy: {{inbound: {{rules: [{callers}]}}}}");
    let application = app("a", &admitting("{application: kept}, {application: removed}"));
    let cluster = given("narrowed", &(secret("keys", MASKINPORTEN_KEYS) + &application));
    cluster.wait_ready("narrowed/applications/a");
    impose(cluster, "narrowed", "replicas: {max: 1}, meshOverrides: {allowed: []}", "a");

    let edit = format!("{}, {NEEDS_TOKEN}, labels: {{istio.io/rev: absent}}", admitting("{application: kept}"));
    cluster.patch("narrowed/applications/a", spec(&edit));
    cluster.wait_reason("narrowed/applications/a", REFUSED);
    let narrowed = cluster.wait("narrowed/networkpolicies/a", |policy| !policy["spec"].to_string().contains("removed"));
    assert_contains(&narrowed["spec"], "kept");
    let guard = cluster.wait("narrowed/authorizationpolicies/a-jwt-auth", |_| true);
    assert_eq!(guard["metadata"]["labels"].get("istio.io/rev"), None);
}

#[test]
fn a_namespace_comes_under_a_policy_and_leaves_it_by_its_labels() {
    let cluster = given("relabelled", &app("old", "replicas: 2"));
    cluster.apply("", &policy("by-label", "namespaceSelector: {matchLabels: {policed: 'yes'}}, replicas: {max: 1}"));
    assert!(!warns(&cluster.wait_ready("relabelled/applications/old"), VIOLATED));
    let label =
        |value: Value| cluster.patch("namespaces/relabelled", json!({"metadata": {"labels": {"policed": value}}}));
    label("yes".into());
    wait_flagged(cluster, "relabelled/applications/old");
    cluster.apply("relabelled", &(app("new", "replicas: 2") + &app("plain", "")));
    cluster.wait_reason("relabelled/applications/new", REFUSED);
    assert_eq!(cluster.wait_ready("relabelled/applications/plain")["spec"]["replicas"]["max"], 1);
    label(Value::Null);
    cluster.wait_ready("relabelled/applications/new");
    cluster.wait("relabelled/applications/old", |old| !warns(old, VIOLATED));
}

#[test]
fn a_policy_with_a_flaw_allows_nothing_new_and_takes_nothing_down() {
    let cluster = given("flawed", &app("old", ""));
    cluster.wait_ready("flawed/applications/old");
    for spec in ["hostnames: {allowed: ['https://a.example']}", "hostnames: {}", "replicas: {max: 0}"] {
        assert_eq!(cluster.try_create(&yaml(&policy_for("flawed", spec))).unwrap_err().code, 422, "{spec}");
    }
    cluster.apply("", &policy_for("flawed", "registries: {allowed: [registry.example, nginx]}"));
    cluster.wait("flawed/applications/old", |old| warns(old, "PlatformPolicyInvalid"));
    cluster.apply("flawed", &app("new", ""));
    let refused = cluster.wait_reason("flawed/applications/new", "PlatformPolicyInvalid");
    assert_contains(&refused["status"], "spec.registries.allowed[1]");
    cluster.patch("flawed/applications/old", spec("command: [edited]"));
    cluster.wait("flawed/deployments/old", |deployment| deployment.to_string().contains("edited"));
}

#[test]
fn a_default_restarts_nothing_and_comes_with_the_next_image() {
    let cluster = given("defaulted", &app("a", "replicas: 2"));
    let (resource, deployment) = ("defaulted/applications/a", "defaulted/deployments/a");
    cluster.wait_ready(resource);
    let with_cpu = |cpu: &str| format!("replicas: {{max: 1}}, defaults: {{requests: {{cpu: {cpu}}}}}");
    impose(cluster, "defaulted", &with_cpu("50m"), "a");
    assert_eq!(cluster.get(deployment)["metadata"]["generation"], 1);

    cluster.patch(resource, spec(&pinned("registry.example/app:2")));
    let released = cluster.wait(deployment, |deployment| requests(deployment, 0)["cpu"] == "50m");
    assert_eq!(cluster.wait_ready(resource)["spec"].get("resources"), None);
    cluster.patch("platformpolicies/defaulted", spec(&format!("{}, priorities: {{allowed: []}}", with_cpu("70m"))));
    cluster.wait(resource, |resource| flagged_fields(resource).contains(&"spec.priority"));
    cluster.delete("platformpolicies/defaulted");
    cluster.wait(resource, |resource| !warns(resource, VIOLATED));
    assert_eq!(cluster.get(deployment)["metadata"]["generation"], released["metadata"]["generation"]);

    cluster.patch(resource, spec(&pinned("registry.example/app:3")));
    cluster.wait(deployment, |deployment| requests(deployment, 0).is_null());
}

#[test]
fn diff_shows_whom_a_policy_would_hit_and_judges_an_edit_by_what_runs() {
    let rule = external("{host: db.example.org, ip: 203.0.113.1}");
    let broken = app("broken", "priority: high, ingresses: ['not a host']");
    let cluster = given("previewed", &(app("hit", &rule) + &app("spared", "") + &broken));
    ["hit", "spared"].iter().for_each(|name| drop(cluster.wait_ready(&format!("previewed/applications/{name}"))));
    cluster.wait_reason("previewed/applications/broken", "InvalidApplication");
    let limits = "priorities: {allowed: [medium]}, externalRanges: {allowed: []}, defaults: {requests: {cpu: 50m}}";
    let proposed = policy_for("previewed", limits);
    let texts = ["Resources that PlatformPolicy previewed would hit: 2", "  Application previewed/hit: flagged"];
    online(cluster, &["diff", "-"], &proposed).expect(1, &texts);
    let preview = online(cluster, &["diff", "-", "-o", "json"], &proposed).json();
    let hit = |name: &str, effect: &str| json!({"resource": format!("Application previewed/{name}"), "policy": "previewed", "effect": effect});
    assert_eq!(preview["policyHits"], json!([hit("broken", "refused"), hit("hit", "flagged")]));
    assert!(!preview["changes"].to_string().contains("previewed/"), "{preview}");
    assert!(cluster.get("platformpolicies/previewed").is_null());

    impose(cluster, "previewed", limits, "hit");
    online(cluster, &["diff", "-"], &proposed).expect(1, &texts);
    let diff = |manifest: String| online(cluster, &["diff", "-", "-o", "json"], &manifest).json()["problems"].take();
    assert_eq!(diff(app("previewed/hit", &format!("{rule}, command: [new]"))), json!([]));
    assert_contains(&diff(app("previewed/spared", &rule)), "does not allow the address 203.0.113.1");
    online(cluster, &["why", "previewed/hit", "203.0.113.1"], "").expect(0, &["Allowed"]);
}

#[test]
fn a_stateful_name_too_long_for_its_revision_label_is_refused_unless_it_has_its_stateful_set() {
    let (old, new) = ("o".repeat(54), "n".repeat(53));
    let cluster = given("long-names", &(app(&old, stateful()) + &app(&new, stateful())));
    let resource = format!("long-names/applications/{old}");
    assert_contains(&cluster.wait_reason(&resource, "InvalidApplication")["status"], "allows 52");

    // As an earlier release made it.
    let short = "o".repeat(52);
    let rendered = render(&app(&format!("long-names/{short}"), stateful())).remove(&format!("StatefulSet/{short}"));
    cluster.create(&serde_json::from_str(&rendered.unwrap().to_string().replace(&short, &old)).unwrap());
    cluster.wait_ready(&resource);
    until("its Service", || !cluster.get(&format!("long-names/services/{old}")).is_null());
    cluster.wait_reason(&format!("long-names/applications/{new}"), "InvalidApplication");
}
