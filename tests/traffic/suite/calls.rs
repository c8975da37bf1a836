//! Calls between workloads.
//!
//! A NetworkPolicy may leave open connections alone, and sidecars keep those of HTTP. So where a call must stop
//! working, the target speaks TCP, which makes each call a new connection.

use serde_json::{Value, json};
use skiperator_traffic::{Trial, Want::*, kubectl, mesh, settle, wait};

fn inbound(rules: Value) -> Value {
    json!({"accessPolicy": {"inbound": {"rules": rules}}})
}

fn outbound(rules: Value) -> Value {
    json!({"accessPolicy": {"outbound": {"rules": rules}}})
}

pub fn taking_access_away_waits_for_nothing(trial: &Trial) {
    let team = trial.namespace("team");
    let api = team.start("api", json!({"appProtocol": "tcp"}));
    let caller = team.start("caller", outbound(json!([{"application": "api"}])));
    api.await_pods();
    caller.await_pods();
    let call = caller.calling("http://api:8080");

    let bad_port = inbound(json!([{"application": "other", "ports": [{"port": "a--b"}]}]));
    let mut bad_host = inbound(json!([{"application": "other"}]));
    bad_host["ingresses"] = json!(["https://not-a-host"]);
    for (flaw, spec, word) in [("a bad port name", bad_port, "a--b"), ("a refused field", bad_host, "ingresses")] {
        trial.check(&format!("an edit with {flaw} still removes a caller"), || {
            api.apply(inbound(json!([{"application": "caller"}]))).await_ready();
            settle([call.wants("/", Served)]);
            api.apply(spec).await_verdict();
            settle([call.wants("/", Closed)]);
            api.await_not_ready(&[word]);
        });
    }
}

pub fn a_call_needs_a_rule_on_both_sides(trial: &Trial) {
    let team = trial.namespace("team");
    let far = trial.namespace_with("far", json!({"istio.io/rev": mesh().revision, "group": trial.id}));
    let plain = trial.namespace_with("plain", json!({}));
    let to_api = json!([{"application": "api", "namespace": team.name}]);
    let second_port = json!([{"name": "tcp-second", "port": 9090, "protocol": "TCP"}]);
    let [near, remote, meshless] = [&team, &far, &plain].map(|ns| ns.start("caller", outbound(to_api.clone())));
    let api = team.app("api", json!({"appProtocol": "tcp"}));
    let origin = |port: u16| format!("http://api.{}:{port}", team.name);
    let (call, remote_call) = (near.calling(&origin(8080)), remote.calling(&origin(8080)));
    let caller_rule = json!([{"application": "caller"}]);

    trial.check("an outbound rule follows its target as it appears, and a rule is for one namespace", || {
        near.await_not_ready(&["InvalidConfig"]);
        api.apply(inbound(caller_rule.clone())).await_pods();
        near.await_pods().await_ready();
        remote.await_pods().await_ready();
        settle([call.wants("/", ServedBy("api")), remote_call.wants("/", Closed)]);
    });

    trial.check("an inbound rule names another namespace, or selects it by label", || {
        api.apply(inbound(json!([{"application": "caller", "namespace": far.name}])));
        settle([remote_call.wants("/", Served), call.wants("/", Closed)]);
        let by_label = json!({"application": "caller", "namespacesByLabel": {"group": trial.id}});
        api.apply(inbound(json!([by_label, {"application": "caller"}])));
        settle([call.wants("/", Served), remote_call.wants("/", Served)]);
        far.label("group-");
        settle([call.wants("/", Served), remote_call.wants("/", Closed)]);
    });

    trial.check("an inbound rule alone is not enough", || {
        api.apply(inbound(json!([{"application": "caller"}, {"application": "caller", "namespace": far.name}])));
        settle([call.wants("/", Served), remote_call.wants("/", Served)]);
        remote.apply(outbound(json!([])));
        settle([call.wants("/", Served), remote_call.wants("/", Closed)]);
    });

    trial.check("a bad rule is left out and named, and the others apply", || {
        api.apply(inbound(json!([])));
        settle([call.wants("/", Closed)]);
        api.apply(inbound(json!([{"application": "other", "ports": [{"port": 70000}]}, {"application": "caller"}])));
        api.await_not_ready(&["InvalidConfig", "rules[0]"]);
        settle([call.wants("/", Served)]);
    });

    trial.check("a SKIPJob calls as NAME-skipjob", || {
        api.apply(inbound(json!([{"application": "report-skipjob"}]))).await_ready();
        let command = ["curl", "--fail", "--max-time", "3", "--retry", "20", "--retry-all-errors", &origin(8080)];
        let mut spec = outbound(to_api.clone());
        spec["image"] = mesh().image.as_str().into();
        spec["command"] = json!(command);
        team.apply("skiperator.kartverket.no/v1beta1", "SKIPJob", "report", json!({"spec": spec}));
        wait::long("the job to succeed", || {
            let jobs = kubectl::list(&team.name, "jobs.batch");
            let statuses: Vec<_> = jobs.iter().map(|job| &job["status"]).collect();
            wait::require(statuses.iter().any(|status| status["succeeded"] == 1), json!(statuses))
        });
    });

    trial.check("a caller outside the mesh is told that it cannot get through", || {
        let rules = json!([{"application": "caller"}, {"application": "caller", "namespace": plain.name}]);
        api.apply(inbound(rules)).await_ready();
        meshless.await_pods();
        settle([call.wants("/", Served), meshless.calling(&origin(8080)).wants("/", Closed)]);
        meshless.await_warning(&["api", "mesh"]);
    });

    trial.check("an outbound rule follows a new port, which an inbound rule must list", || {
        let with_port = |rules| {
            let mut spec = inbound(rules);
            spec["additionalPorts"] = second_port.clone();
            api.apply(spec).await_pods();
        };
        let second = near.calling(&origin(9090));
        with_port(json!([{"application": "caller", "ports": [{"port": 9090}]}]));
        settle([second.wants("/", ServedOn(9090)), call.wants("/", Closed)]);
        with_port(caller_rule.clone());
        settle([call.wants("/", ServedOn(8080)), second.wants("/", Closed)]);
    });
}
