//! Edits of an Application that is being called.

use serde_json::json;
use skiperator_traffic::{Client, Load, Reply, Trial, Want::*, kubectl, settle, wait};

/// Without a drain, each rollout drops about one request, so a single one could pass by luck.
const ROLLOUTS: usize = 3;

pub fn edits_under_load_drop_no_request(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let spec = json!({
        "ingresses": [host],
        "accessPolicy": {"inbound": {"rules": [{"application": "caller"}]}},
        "readiness": {"path": "/", "port": 8080, "period": 2, "timeout": 5},
    });
    let web = team.start("web", spec);
    let caller = team.start("caller", json!({"accessPolicy": {"outbound": {"rules": [{"application": "web"}]}}}));
    let clients = [Client::ingress(&host), team.expose(trial, "Standard", "web"), caller.calling("http://web:8080")];
    web.await_pods();
    caller.await_pods();
    settle(clients.iter().map(|client| client.wants("/", Served)));
    let pods = || kubectl::run(&["get", "pods", "-n", &team.name, "-l", "app=web", "-o", "name"]);

    trial.check("edits of hosts, rules and retries drop no request, and restart no pod", || {
        let (before, added) = (pods(), trial.host("added"));
        let load = Load::start(&clients, "/", 20);
        web.apply(json!({
            "ingresses": [added, host],
            "accessPolicy": {"inbound": {"rules": [{"application": "other"}, {"application": "caller"}]}},
            "authorizationSettings": {"allowList": ["/actuator/health"]},
            "istioSettings": {"retries": {"attempts": 1}},
        }));
        settle([Client::ingress(&added).wants("/actuator/health", Served)]);
        web.apply(json!({}));
        settle([Client::ingress(&added).wants("/", Closed), clients[0].wants("/actuator/health", Status(403))]);
        load.await_more();
        load.finish(Reply::is_served).expect_none(trial, "failed");
        assert_eq!(pods(), before);
    });

    trial.check(&format!("{ROLLOUTS} rolling updates drop no request"), || {
        let load = Load::start(&clients, "/", 20);
        for version in 0..ROLLOUTS {
            let old = pods();
            web.apply(json!({"env": [{"name": "VERSION", "value": version.to_string()}]})).await_pods();
            wait::long("the old pod to go", || wait::require(!pods().contains(&old), &old));
        }
        load.await_more();
        load.finish(Reply::is_served).expect_none(trial, "failed");
    });
}
