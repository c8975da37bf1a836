//! Processes that die and a network that lies. After each fault the cluster ends as an undisturbed run would.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::{Json, Router, routing::post};
use base64::prelude::*;
use serde_json::{Value, json};
use skiperator_testkit::{Certificate, Cluster, Fault, Options, Proxy, free_port, serve_tls, until};

use crate::{common::*, jobs::finish, model::Model};

/// Children that no fault may replace, and a one-off job that none may run again.
struct Bystanders<'a> {
    cluster: &'a Cluster,
    uids: Vec<Value>,
}

impl<'a> Bystanders<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        cluster.namespace("calm");
        cluster.apply(
            "calm",
            &(app("a", "ingresses: [calm.example.com]") + &job("j", "job: {ttlSecondsAfterFinished: 0}")),
        );
        cluster.wait_ready("calm/applications/a");
        finish(cluster, "calm", "j", "Succeeded");
        cluster.wait_gone("calm/jobs/j");
        cluster.wait_reason("calm/skipjobs/j", "JobFinished");
        Self { cluster, uids: Self::uids(cluster) }
    }

    fn uids(cluster: &Cluster) -> Vec<Value> {
        live_children(cluster, &["calm"]).keys().map(|path| cluster.get(path)["metadata"]["uid"].take()).collect()
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(Self::uids(self.cluster), self.uids);
    }
}

#[test]
fn sigkill_at_random_moments() {
    let cluster = Cluster::start(Options::default());
    let mut operator = launch(&cluster).start();
    let (bystanders, mut model) = (Bystanders::new(&cluster), Model::new(&cluster, 10));
    for round in 0..8 {
        cluster.namespace("runs");
        cluster.apply("runs", &job(&format!("j{round}"), ""));
        model.steps(8);
        // The moment is the fault.
        std::thread::sleep(Duration::from_millis(model.random.u64(..150)));
        operator.process.kill();
        model.steps(4);
        operator = launch(&cluster).start();
    }
    model.wait_converged();
    bystanders.assert_untouched();
    (0..8).for_each(|round| drop(cluster.wait_reason(&format!("runs/skipjobs/j{round}"), "JobRunning")));
    until("one pod for each job", || cluster.list("runs/pods").len() == 8);
}

#[test]
fn the_api_server_restarts() {
    let cluster = Cluster::start(Options::default());
    let operator = launch(&cluster).args(&["--watch-silence=2"]).start();
    let (bystanders, mut model) = (Bystanders::new(&cluster), Model::new(&cluster, 11));
    model.steps(30);
    cluster.restart_api_server(|| {
        until("readiness to fail", || !operator.probe("/readyz"));
        assert!(operator.probe("/healthz"));
    });
    model.steps(30);
    model.wait_converged();
    bystanders.assert_untouched();
    until("readiness to return", || operator.probe("/readyz"));
}

#[test]
fn nothing_is_pruned_or_closed_for_want_of_sight() {
    let cluster = bare_cluster();
    let fields = format!("{NEEDS_TOKEN}, accessPolicy: {{outbound: {{rules: [{{application: b}}]}}}}");
    let site = routing("r", "hostname: r.example, routes: [{pathPrefix: /, targetApp: b}]");
    cluster.namespace("x");
    cluster.apply("x", &(secret("keys", MASKINPORTEN_KEYS) + &app("a", &fields) + &app("b", "") + &site));
    let wait_ready =
        || ["applications/a", "applications/b", "routings/r"].map(|name| cluster.wait_ready(&format!("x/{name}")));
    let operator = launch(&cluster).start();
    wait_ready();
    drop(operator);

    let (proxy, mark) = (Proxy::start(&cluster), cluster.mark());
    for plural in ["/services?", "/secrets?", "/applications?", "/servicemonitors?"] {
        proxy.inject(move |_, path| if path.contains(plural) { Fault::Refuse(403) } else { Fault::None });
        let operator = launch(&cluster).through(&proxy).spawn();
        until("the kind to be given up", || operator.metric("skiperator_kind_unavailable", "") > 0.0);
        operator.wait_idle();
    }
    let _operator = launch(&cluster).start();
    wait_ready();
    let writes = cluster
        .requests_since(mark)
        .into_iter()
        .filter(|it| it.is_write() && !it.is_event() && !it.uri.contains("/status"));
    assert_eq!(writes.map(|request| request.uri).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn watches_are_cut_hang_and_expire_while_things_are_deleted() {
    let cluster = Cluster::start(Options::default());
    let proxy = Proxy::start(&cluster);
    let _operator = launch(&cluster).through(&proxy).args(&["--watch-silence=4"]).start();
    let (bystanders, mut model) = (Bystanders::new(&cluster), Model::new(&cluster, 12));
    for disturb in [Proxy::cut_watches, Proxy::silence_watches] {
        model.steps(20);
        disturb(&proxy);
        model.steps(20);
        model.wait_converged();
    }

    let manifest = app("a", "ingresses: [missed.example.com]");
    cluster.namespace("missed");
    cluster.apply("missed", &manifest);
    cluster.wait_ready("missed/applications/a");
    proxy.inject(|_, path| if path.contains("watch=") { Fault::Refuse(500) } else { Fault::None });
    proxy.cut_watches();
    model.steps(20);
    cluster.patch("missed/applications/a", yaml("metadata: {finalizers: null}"));
    cluster.delete("missed/applications/a");
    // The first watch of each kind from now on is told to list again.
    let mut expired = std::collections::HashSet::new();
    proxy.inject(move |_, path| {
        let kind = path
            .split(['?', '&'])
            .filter(|part| !part.starts_with("resourceVersion") && !part.starts_with("timeout"))
            .collect::<String>();
        if path.contains("watch=") && expired.insert(kind) { Fault::Expire } else { Fault::None }
    });
    model.wait_converged();
    until("the missed deletion to be caught up", || live_children(&cluster, &["missed"]).len() == 3);
    bystanders.assert_untouched();
}

#[test]
fn requests_are_throttled_fail_conflict_and_lose_their_replies() {
    let cluster = Cluster::start(Options::default());
    let proxy = Proxy::start(&cluster);
    let _operator = launch(&cluster).through(&proxy).args(&["--request-timeout=2"]).start();
    let (bystanders, mut model) = (Bystanders::new(&cluster), Model::new(&cluster, 13));
    let mut random = fastrand::Rng::with_seed(1);
    let faults =
        [Fault::Refuse(429), Fault::Refuse(500), Fault::Refuse(409), Fault::LoseReply, Fault::LoseReply, Fault::Hang];
    proxy.inject(move |_, _| faults.get(random.usize(..40)).copied().unwrap_or(Fault::None));
    for _ in 0..2 {
        model.steps(40);
        model.wait_converged();
    }
    bystanders.assert_untouched();
}

#[test]
fn a_leader_that_is_cut_off_stops_writing_before_the_standby_starts() {
    let cluster = Cluster::start(Options::default());
    let (proxy, flags) = (Proxy::start(&cluster), ["--leader-elect", "--lease-duration=6"]);
    let leader = launch(&cluster).through(&proxy).webhook_port(free_port()).args(&flags).start();
    until("a leader", || leader.metric("skiperator_leader", "") == 1.0);
    let mut standby = launch(&cluster).args(&flags).start();
    // Only the standby serves the conversion that this needs.
    cluster.namespace("x");
    cluster.apply("x", "{apiVersion: skiperator.kartverket.no/v1alpha1, kind: SKIPJob, metadata: {name: j}, spec: {container: {image: a}}}");
    let mut model = Model::new(&cluster, 14);
    model.steps(20);
    model.wait_converged();
    assert_eq!(standby.metric("skiperator_reconciles_total", ""), 0.0);

    // It can still write children, and sees every edit, but cannot renew.
    let (handed_over, wrote_late) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let (after, late) = (handed_over.clone(), wrote_late.clone());
    proxy.inject(move |method, path| {
        late.fetch_or(after.load(SeqCst) && method != "GET" && !path.contains("/leases"), SeqCst);
        if path.contains("/leases") { Fault::Hang } else { Fault::None }
    });
    until("the standby to lead", || {
        model.step();
        standby.metric("skiperator_leader", "") == 1.0
    });
    handed_over.store(true, SeqCst);
    assert_eq!(leader.metric("skiperator_leader", ""), 0.0);
    model.steps(20);
    model.wait_converged();
    assert!(!wrote_late.load(SeqCst));

    assert!(standby.process.terminate().success());
    assert_eq!(cluster.get("skiperator-system/leases/skiperator")["spec"]["holderIdentity"], "");
    proxy.heal();
    until("the first to lead again", || leader.metric("skiperator_leader", "") == 1.0);
}

#[test]
fn a_mutating_webhook_causes_no_loop_and_a_fight_is_reported_and_ends() {
    let cluster = bare_cluster();
    let mutate = async |Json(review): Json<Value>| {
        let patch =
            BASE64_STANDARD.encode(json!([{"op": "add", "path": "/spec/minReadySeconds", "value": 7}]).to_string());
        let response =
            json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
        Json(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
    };
    let identity = Certificate::generate();
    let url = format!("https://{}/", serve_tls(Router::new().route("/", post(mutate)), &identity));
    cluster.create(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "meddler"},
        "webhooks": [{
            "name": "meddler.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(&identity.certificate)},
            "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["deployments"]}],
        }],
    }));
    let operator = launch(&cluster).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", ""));
    cluster.wait_ready("x/applications/a");
    assert_eq!(cluster.get("x/deployments/a")["spec"]["minReadySeconds"], 7);

    let mut reverts = 0;
    until("the fight to be reported", || {
        reverts += 1;
        cluster.patch("x/services/a", spec("selector: {app: other}"));
        warns(&cluster.get("x/applications/a"), "ContestedChild")
    });
    assert_eq!(operator.metric("skiperator_contested_children", ""), 1.0);
    cluster.patch("x/services/a", spec("selector: {app: other}"));
    cluster.wait("x/services/a", |service| service["spec"]["selector"]["app"] == "a");
    cluster.wait("x/applications/a", |app| !warns(app, "ContestedChild"));
    let writes =
        |plural: &str| cluster.requests_since(0).iter().filter(|it| it.is_write() && it.uri.contains(plural)).count();
    assert_eq!(writes("/deployments"), 1);
    assert!(writes("/services") <= reverts + 2);
}

#[test]
fn a_resource_whose_defaults_are_refused_still_gets_its_children() {
    let cluster = bare_cluster();
    cluster.namespace("x");
    cluster.apply("x", &app("a", ""));
    let rule = "{apiGroups: ['*'], apiVersions: ['*'], operations: [UPDATE], resources: [applications]}";
    let policy = format!("matchConstraints: {{resourceRules: [{rule}]}}, validations: [{{expression: 'false'}}]");
    for (kind, spec) in [("Policy", &*policy), ("PolicyBinding", "policyName: frozen, validationActions: [Deny]")] {
        let head = format!("apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmission{kind}");
        cluster.create(&yaml(&format!("{{{head}, metadata: {{name: frozen}}, spec: {{{spec}}}}}")));
    }
    until("the policy to apply", || cluster.try_patch("x/applications/a", &spec("port: 8080")).is_err());

    let _operator = launch(&cluster).start();
    assert_eq!(cluster.wait_ready("x/applications/a")["spec"]["replicas"], Value::Null);
    wait_as_rendered(&cluster, &["x"], &[], &(namespace("x", "istio.io/rev: default") + &app("x/a", "")));
}
