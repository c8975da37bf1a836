//! Retries at the gateway. The echo server fails the first tries of an `id`, and says which try it answered.

use std::cell::Cell;

use serde_json::{Value, json};
use skiperator_traffic::{Client, Trial, Want::*, settle};

pub fn an_ingress_retries_as_asked(trial: &Trial) {
    let team = trial.namespace("team");
    let web = team.start("web", json!({}));
    web.await_pods();
    let serial = Cell::new(0);
    let next = || serial.replace(serial.get() + 1);
    // Each setting gets a host of its own, so a served request shows that the gateway has it.
    let retrying = |retries: Value| {
        let host = trial.host(&format!("web-{}", next()));
        web.apply(json!({"ingresses": [host], "istioSettings": {"retries": retries}}));
        let door = Client::ingress(&host).patient();
        settle([door.wants("/", Served)]);
        // The status and the number of tries, when the backend fails as told.
        move |failure: &str| {
            let reply = door.get(&format!("/?id={}&{failure}", next()));
            (reply.status, reply.echo["try"].as_u64().unwrap_or(0))
        }
    };

    trial.check("without settings, an error is passed on", || {
        let host = trial.host("plain");
        web.apply(json!({"ingresses": [host]}));
        settle([Client::ingress(&host).wants("/", Served)]);
        assert_eq!(Client::ingress(&host).get("/?id=plain&fail=1&code=500").status, 500);
    });

    trial.check("listed codes are retried twice by default, and others not at all", || {
        let send = retrying(json!({"retryOnHttpResponseCodes": [502, "retriable-4xx"]}));
        assert_eq!(send("fail=2&code=502"), (200, 3));
        assert_eq!(send("fail=3&code=502"), (502, 3));
        assert_eq!(send("fail=1&code=409"), (200, 2));
        assert_eq!(send("fail=1&code=500"), (500, 1));
    });

    trial.check("attempts sets how often, and 5xx covers all server errors", || {
        let send = retrying(json!({"attempts": 4, "retryOnHttpResponseCodes": ["5xx"]}));
        assert_eq!(send("fail=4&code=500"), (200, 5));
        assert_eq!(send("fail=5&code=507"), (507, 5));
    });

    trial.check("perTryTimeout alone retries a slow try, and nothing else", || {
        let send = retrying(json!({"perTryTimeout": "1500ms"}));
        assert_eq!(send("fail=1&delay=10s"), (200, 2));
        assert_eq!(send("fail=9&delay=10s"), (504, 0));
        assert_eq!(send("fail=1&code=500"), (500, 1));
    });
}
