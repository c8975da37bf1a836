//! Under strict access a proxy knows only its workload's targets, and no allowed call may break for that.

use serde_json::{Value, json};
use skiperator_traffic::{GATEWAYS, Load, Reply, Trial, Want::*, kubectl, mesh, settle, wait};

use crate::{
    causes::{add_volume, stateful},
    strict::LABEL,
};

fn outbound(rules: &[&Value], external: &Value) -> Value {
    json!({"accessPolicy": {"outbound": {"rules": rules, "external": [external]}}})
}

pub fn a_scoped_proxy_reaches_all_that_is_allowed(trial: &Trial) {
    let team = trial.namespace("team");
    let far = trial.namespace_with("far", json!({"istio.io/rev": mesh().revision, "group": trial.id}));
    let callers = ["caller", "report-skipjob"].map(|name| json!({"application": name, "namespace": team.name}));
    let host = trial.host("api");
    let admitting = json!({"inbound": {"rules": callers}});
    let api = far.start("api", json!({"accessPolicy": admitting, "ingresses": [host]}));
    add_volume(trial, &far, "data-store-0");
    let store = far.start("store", json!({"accessPolicy": admitting, "stateful": stateful()}));
    far.apply(
        "v1",
        "Service",
        "alias",
        json!({"spec": {"selector": {"app": "api"}, "ports": [{"port": 8080, "name": "http"}]}}),
    );

    let by_label = |name| json!({"application": name, "namespacesByLabel": {"group": trial.id}});
    let (to_api, to_later) = (by_label("api"), by_label("later"));
    let to_store = json!({"application": "store", "namespace": far.name});
    let gateway = json!({"application": "istio-ingress-external", "namespace": GATEWAYS, "ports": [{"port": 443}]});
    let listed = json!({"host": host, "ip": mesh().external});
    let caller = team.start("caller", outbound(&[&to_api, &to_store, &gateway], &listed));
    [&api, &store, &caller].iter().for_each(|app| _ = app.await_pods());
    let call = |service: &str| caller.calling(&format!("http://{service}.{}:8080", far.name));
    let from_inside = caller.calling(&format!("https://{host}")).at(&mesh().external);
    let clients = [call("api"), call("alias"), call("store"), call("store-0.store-headless"), from_inside];
    settle(clients.iter().map(|client| client.wants("/", Served)));
    let knows_stranger = || {
        let request = ["curl", "-s", "http://localhost:15000/clusters"];
        let exec = ["exec", "-n", &team.name, "deployment/caller", "-c", "caller", "--"];
        kubectl::run(&[&exec[..], &request].concat()).contains("stranger")
    };
    far.start("stranger", json!({"replicas": 0}));
    wait::until("the stranger's Service", || {
        wait::require(!kubectl::get(&far.name, "service", "stranger").is_null(), "there is none")
    });
    let pods = || kubectl::run(&["get", "pods", "-n", &team.name, "-l", "app=caller", "-o", "name"]);

    trial.check("adding and removing the label fails no request, and restarts no pod", || {
        let (before, load) = (pods(), Load::start(&clients, "/", 4));
        for (label, is_known) in [("-", !mesh().strict_access), ("=true", false)].repeat(2) {
            team.label(&format!("{LABEL}{label}"));
            wait::until("the proxy to follow", || wait::require(knows_stranger() == is_known, label));
            load.await_more();
        }
        load.finish(Reply::is_served).expect_none(trial, "failed");
        assert_eq!(pods(), before);
    });

    trial.check("a target that appears after its rule is reached", || {
        caller.apply(outbound(&[&to_api, &to_later], &listed)).await_verdict();
        far.start("later", json!({"accessPolicy": admitting})).await_pods();
        settle([call("later").wants("/", ServedBy("later")), call("store").wants("/", Closed)]);
    });

    trial.check("a job reaches its target", || {
        let origin = format!("http://api.{}:8080", far.name);
        let mut spec = outbound(&[&to_api], &listed);
        spec["image"] = mesh().image.as_str().into();
        spec["command"] = json!(["curl", "--fail", "--max-time", "3", "--retry", "20", "--retry-all-errors", origin]);
        team.apply("skiperator.kartverket.no/v1beta1", "SKIPJob", "report", json!({"spec": spec}));
        wait::long("the job to succeed", || {
            let status = kubectl::get(&team.name, "jobs.batch", "report")["status"].take();
            wait::require(status["succeeded"] == 1, status)
        });
    });
}
