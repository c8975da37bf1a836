//! Only a sidecar checks tokens, so Istio's rules for injection decide what may be exposed.

use serde_json::json;
use skiperator_traffic::{Client, Load, Login, Namespace, Trial, Want::*, kubectl, mesh, settle};

use crate::PROVIDERS;

pub fn token_checks_without_a_sidecar_expose_nothing(trial: &Trial) {
    let opted_out = json!({"annotations": {"sidecar.istio.io/inject": "false"}});
    let team = trial.namespace("team");
    let enabled = trial.namespace_with("enabled", json!({"istio-injection": "enabled"}));
    let disabled = json!({"istio.io/rev": mesh().revision, "istio-injection": "disabled"});
    let disabled = trial.namespace_with("disabled", disabled);
    let unlabelled = trial.namespace_with("unlabelled", json!({}));

    let (host, login) = (trial.host("checked"), Login::new(&enabled));
    let spec = json!({
        "ingresses": [host],
        "routingProvider": "Standard",
        "maskinporten": login.checking(json!({"ignorePaths": ["/"]})),
    });
    let checked = enabled.start("checked", spec);
    let cases = [
        ("a pod that opts out of injection", &team, opted_out.clone()),
        ("a namespace with istio-injection=disabled", &disabled, json!({})),
        ("a namespace outside the mesh", &unlabelled, json!({})),
    ]
    .map(|(case, namespace, pod_settings)| {
        let host = trial.host(&namespace.name);
        let checks = Login::new(namespace).checking(json!({}));
        let app =
            namespace.start("web", json!({"ingresses": [host], "maskinporten": checks, "podSettings": pod_settings}));
        let routed = PROVIDERS.map(|provider| namespace.expose(trial, provider, "web"));
        (case, namespace, app, [&[Client::ingress(&host)], &routed[..]].concat())
    });

    trial.check("istio-injection=enabled is a sidecar namespace", || {
        checked.await_pods().await_ready();
        let door = Client::ingress(&host);
        settle([door.bearer(&login.machine).wants("/a", Served), door.wants("/a", Status(403))]);
    });

    trial.check("the gateway has caught up", || {
        cases.iter().for_each(|(_, namespace, app, _)| {
            app.await_verdict();
            await_any_pod(namespace, "web");
        });
        enabled.await_gateway(trial, "checked");
    });
    for (case, _, app, doors) in &cases {
        trial.check(&format!("{case} is not served, and not Ready"), || {
            settle(doors.iter().map(|door| door.wants("/", Closed)));
            app.await_not_ready(&["PolicyNotEnforced"]);
        });
    }

    trial.check("opting out in an edit never serves a protected path", || {
        let doors = [Client::ingress(&host), enabled.expose(trial, "Legacy", "checked")];
        settle(doors.iter().map(|door| door.wants("/", Served)));
        let load = Load::start(&doors, "/a", 3);
        checked.apply(json!({"podSettings": opted_out})).await_verdict();
        await_any_pod(&enabled, "checked");
        load.await_more();
        load.await_more();
        load.finish(|reply| !reply.reached_backend()).expect_none(trial, "got through without a token");
        checked.await_not_ready(&["PolicyNotEnforced"]);
    });
}

/// The operator may hold an unprotected pod back. If it does not, a refusal means something only once the pod runs.
fn await_any_pod(namespace: &Namespace, app: &str) {
    if !kubectl::get(&namespace.name, "deployment", app).is_null() {
        kubectl::run(&["rollout", "status", "-n", &namespace.name, &format!("deployment/{app}"), "--timeout=200s"]);
    }
}
