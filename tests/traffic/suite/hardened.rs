//! What only an operator with `--hostname-conflicts=refuse` and an excluded range does.

use serde_json::json;
use skiperator_traffic::{Client, Load, Trial, Want::*, kubectl, mesh, settle};

pub fn a_refused_conflict_changes_nothing_that_is_served(trial: &Trial) {
    let (first, second) = (trial.namespace("first"), trial.namespace("second"));
    let [held, own, routed] = ["held", "own", "routed"].map(|name| trial.host(name));
    let holder = first.start("holder", json!({"ingresses": [held]}));
    let rival = second.start("rival", json!({"ingresses": [own]}));
    let everything = json!([{"pathPrefix": "/", "targetApp": "rival"}]);
    let routing = second.route("routed", "Legacy", &routed, everything.clone());
    holder.await_pods();
    rival.await_pods();
    // Each new connection has curl verify the certificate for its host.
    let doors = [&held, &own, &routed].map(|host| Client::ingress(host).reconnecting());
    let as_before = || {
        first.await_gateway(trial, "holder");
        settle(doors.iter().zip(["holder", "rival", "rival"]).map(|(door, app)| door.wants("/", ServedBy(app))));
    };
    as_before();
    let load = Load::start(&doors, "/", 3);

    trial.check("an edit to another's Secret leaves the host its own certificate", || {
        let gateways = kubectl::list(&first.name, "gateways.networking.istio.io");
        let mut secrets = gateways.iter().filter(|gateway| gateway["spec"].to_string().contains(&held));
        let secret = secrets.find_map(|gateway| gateway["spec"]["servers"][1]["tls"]["credentialName"].as_str());
        rival.apply(json!({"ingresses": [format!("{own}+{}", secret.expect("the holder has a Secret"))]}));
        rival.await_not_ready(&["TLSSecretConflict"]);
        as_before();
    });

    trial.check("an adopted Gateway is not turned to another's host", || {
        routing.delete_leaving_children();
        second.route("routed", "Legacy", &held, everything).await_not_ready(&["HostnameConflict"]);
        as_before();
    });

    trial.check("no request fails meanwhile", || load.finish(|reply| reply.is_served()).expect_none(trial, "failed"));
}

pub fn an_excluded_public_range_is_closed(trial: &Trial) {
    // Without a sidecar, nothing but the NetworkPolicies is in the way.
    let team = trial.namespace_with("team", json!({}));
    let (excluded, other) = (&mesh().outside, &mesh().private);
    let rule = |name, ip| json!({"host": trial.outside_host(name), "ip": ip, "ports": [{"name": "http", "port": 80, "protocol": "HTTP"}]});
    let rules = [rule("excluded", excluded), rule("other", other)];
    let app = team.start("app", json!({"accessPolicy": {"outbound": {"external": rules}}}));
    app.await_pods();
    let [to_excluded, to_other] = [excluded, other].map(|address| app.calling(&format!("http://{address}")));

    trial.check("neither default-deny nor a rule opens it", || {
        settle([to_other.wants("/", Served), to_excluded.wants("/", Closed)]);
        app.await_not_ready(&["external[0]", excluded]);
    });

    trial.check("it is the policies that close it", || {
        let spec = json!({"podSelector": {}, "egress": [{"to": [{"ipBlock": {"cidr": format!("{excluded}/32")}}]}]});
        team.apply("networking.k8s.io/v1", "NetworkPolicy", "by-hand", json!({"spec": spec}));
        settle([to_excluded.wants("/", Served)]);
    });
}
