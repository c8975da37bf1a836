//! Applications without a port.

use serde_json::json;
use skiperator_traffic::{Trial, Want::*, kubectl, settle};

pub fn a_worker_calls_a_service_port(trial: &Trial) {
    let team = trial.namespace("team");
    team.label("skiperator.kartverket.no/strict-access=true");
    let inbound = json!({"inbound": {"rules": [{"application": "worker"}]}});
    let api = team.start("api", json!({"servicePort": 80, "accessPolicy": inbound}));
    let outbound = json!({"outbound": {"rules": [{"application": "api"}]}});
    let [worker, stranger] =
        ["worker", "stranger"].map(|name| team.start(name, json!({"port": null, "accessPolicy": outbound})));
    for app in [&api, &worker, &stranger] {
        app.await_pods().await_ready();
    }

    trial.check("under strict access too, and it has no Service itself", || {
        settle([
            worker.calling("http://api").wants("/", ServedOn(8080)),
            worker.calling("http://api:8080").wants("/", Closed),
            stranger.calling("http://api").wants("/", Closed),
        ]);
        assert!(kubectl::get(&team.name, "service", "worker").is_null());
    });
}
