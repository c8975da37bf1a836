//! Strict access, by the namespace's label or the operator's setting.

use std::time::{Duration, Instant};

use serde_json::json;
use skiperator_traffic::{Client, Load, Trial, Want::*, mesh, settle, wait};

pub const LABEL: &str = "skiperator.kartverket.no/strict-access";
/// Without strict access an open connection lasts indefinitely, so this can be generous to a busy cluster.
const CUT_OFF: Duration = Duration::from_secs(15);

pub fn strict_access_follows_identity(trial: &Trial) {
    let team = trial.namespace("team");
    let (host, outside) = (trial.host("api"), trial.outside_host("listed"));
    let admitting = |caller| json!({"accessPolicy": {"inbound": {"rules": [{"application": caller}]}}});
    let api = team.app("api", json!({"ingresses": [host]}));
    api.apply(admitting("caller"));
    let ports =
        json!([{"name": "http", "port": 80, "protocol": "HTTP"}, {"name": "https", "port": 443, "protocol": "HTTPS"}]);
    let outbound = json!({"rules": [{"application": "api"}], "external": [{"host": outside, "ports": ports}]});
    let caller = team.start("caller", json!({"accessPolicy": {"outbound": outbound}}));
    let doors = [Client::ingress(&host), team.expose(trial, "Standard", "api")];
    api.await_pods();
    caller.await_pods();
    let call = caller.calling("http://api:8080");
    let origins = ["http", "https"].map(|scheme| format!("{scheme}://{outside}"));
    let [listers, neighbours] = [&caller, &api].map(|app| origins.each_ref().map(|origin| app.calling(origin)));

    let expect_neighbours = |want| {
        let allowed = listers.iter().chain(&doors).chain([&call]).map(|client| client.wants("/", Served));
        settle(allowed.chain(neighbours.iter().map(|client| client.wants("/", want))));
    };
    let (unlabelled, outcome) = if mesh().strict_access { (Closed, "closed") } else { (Served, "open") };

    trial.check(&format!("without the label, an external host is {outcome} to a neighbour"), || {
        expect_neighbours(unlabelled);
    });

    trial.check(
        "with it, an external host opens only for the workload that lists it, and nothing allowed is cut",
        || {
            let load = Load::start(&[&doors[..], &[call.clone(), listers[1].clone()]].concat(), "/", 3);
            team.label(&format!("{LABEL}=true"));
            let by_address = neighbours[1].at(&mesh().outside);
            let refused = neighbours.iter().chain([&by_address]).map(|client| client.wants("/", Closed));
            settle(refused.chain(listers.iter().map(|client| client.wants("/", Served))));
            load.await_more();
            load.finish(|reply| reply.is_served()).expect_none(trial, "failed");
        },
    );

    // The caller's sidecar keeps its connection to the target between calls, and a NetworkPolicy may leave it open.
    for (removal, spec) in [("replaced", admitting("somebody-else")), ("the last one", json!({}))] {
        trial.check(&format!("a removed caller is cut off within seconds, when it is {removal}"), || {
            api.apply(admitting("caller")).await_ready();
            settle([call.wants("/", Served)]);
            let start = Instant::now();
            api.apply(spec);
            let mut last_served = Duration::ZERO;
            wait::until("three refusals in a row", || {
                let replies = call.option("--max-time", "1").get_all(&["/"; 3]);
                let served = replies.iter().any(|reply| reply.reached_backend());
                if served {
                    last_served = start.elapsed();
                }
                wait::require(!served, "the caller is still served")
            });
            settle(doors.iter().map(|door| door.wants("/", Served)).chain([call.wants("/", Closed)]));
            trial.figure(&format!("last served at most {:.1} s after the edit", last_served.as_secs_f32()));
            assert!(last_served < CUT_OFF, "that took too long");
        });
    }

    for (change, label) in [("false", "=false"), ("removed", "-")] {
        trial.check(&format!("with the label {change}, an external host is {outcome} to a neighbour"), || {
            team.label(&format!("{LABEL}=true"));
            api.apply(admitting("caller")).await_ready();
            expect_neighbours(Closed);
            team.label(&format!("{LABEL}{label}"));
            // Where the label changes nothing, only an edit made after it shows that it has had its chance to.
            let later = trial.outside_host(change);
            api.apply(json!({"accessPolicy": {
                "inbound": {"rules": [{"application": "caller"}]},
                "outbound": {"external": [{"host": later}]},
            }}));
            settle([api.calling(&format!("https://{later}")).wants("/", Served)]);
            expect_neighbours(unlabelled);
        });
    }
}
