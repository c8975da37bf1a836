//! What only an operator with `--hostname-conflicts=refuse`, an excluded range and a wildcard certificate does.

use serde_json::json;
use skiperator_traffic::{Client, GATEWAYS, Load, Resource, Trial, Want::*, kubectl, mesh, settle, wait};

use crate::PROVIDERS;

/// As `hardened.sh` names it.
const WILDCARD_SECRET: &str = "traffic-wildcard";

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

/// Its name is the same in every run, so the trial does not clean it up by itself.
fn delete_wildcard() {
    kubectl::run(&[
        "delete",
        "-n",
        GATEWAYS,
        "certificates.cert-manager.io,secrets",
        WILDCARD_SECRET,
        "--ignore-not-found",
    ]);
}

pub fn a_wildcard_takes_over_and_serves_every_tenant(trial: &Trial) {
    delete_wildcard();
    let domain = format!("wild.{}", mesh().domain);
    let host = |name: &str| format!("{name}-{}.{domain}", trial.id);
    // Each host starts on a Secret of its own, which it keeps for as long as the wildcard is missing.
    let tenants = PROVIDERS.map(|provider| {
        let name = provider.to_lowercase();
        let (team, secret) = (trial.namespace(&name), trial.secret_name(&name));
        trial.issue(if provider == "Legacy" { GATEWAYS } else { &team.name }, &secret, &[&host(&name)]);
        let app = team.app(&name, json!({"routingProvider": provider, "ingresses": [host(&name)]}));
        app.apply(json!({"ingresses": [format!("{}+{secret}", host(&name))]}));
        (team, app)
    });
    let apps = tenants.each_ref().map(|(_, app)| app.await_pods());
    let doors = apps.map(|app| Client::ingress(&host(&app.name)));
    let served = || settle(doors.iter().zip(apps).map(|(door, app)| door.wants("/", ServedBy(&app.name))));
    // What a browser does when the certificate of an open connection covers the second host too.
    let reusing =
        |open: &str, other: &str| Client::ingress(&host(open)).option("--header", &format!("Host: {}", host(other)));
    served();
    let load = Load::start(&[doors.clone(), doors.each_ref().map(Client::reconnecting)].concat(), "/", 5);

    trial.check("a served host keeps its certificate while the wildcard is missing", || {
        for app in apps {
            app.apply(json!({})).await_warning(&["TLSSecretMissing", "keeps its certificate"]);
        }
        tenants[0].0.await_gateway(trial, "legacy");
        served();
    });

    trial.check("it changes to the wildcard when that appears", || {
        trial.issue(GATEWAYS, WILDCARD_SECRET, &[&format!("*.{domain}")]);
        for ((team, app), kind) in tenants.iter().zip(["gateways.networking.istio.io", "listenersets"]) {
            wait::until(&format!("the wildcard on {}", app.name), || {
                let servers = kubectl::list(&team.name, kind);
                wait::require(
                    servers.iter().any(|it| it["spec"].to_string().contains(WILDCARD_SECRET)),
                    "no server has it",
                )
            });
            app.await_status("to be Ready with no warning", |ready, warnings| {
                ready["status"] == "True" && warnings.is_empty()
            });
        }
        tenants[0].0.await_gateway(trial, "legacy");
        served();
        load.await_more();
    });

    trial.check("no request fails meanwhile", || load.finish(|reply| reply.is_served()).expect_none(trial, "failed"));

    trial.check("new hosts are served with no Certificate, shared or not", || {
        let team = &tenants[1].0;
        let routes = json!([{"pathPrefix": "/", "targetApp": "standard"}]);
        team.route("new.legacy", "Legacy", &host("new-legacy"), routes.clone());
        team.route("new.standard", "Standard", &host("new-standard"), routes.clone());
        let shared =
            json!({"hostname": host("shared"), "routingProvider": "Standard", "ownership": "Shared", "routes": routes});
        Resource::new(&team.name, "Routing", "shared", shared).apply(json!({}));
        let names = ["new-legacy", "new-standard", "shared"];
        settle(names.map(|name| Client::ingress(&host(name)).wants("/", ServedBy("standard"))));
        let certificates = [GATEWAYS, &team.name].map(|it| kubectl::list(it, "certificates.cert-manager.io")).concat();
        let is_for_one =
            |it: &&serde_json::Value| names.iter().any(|name| it["spec"].to_string().contains(&host(name)));
        assert_eq!(certificates.iter().find(is_for_one), None);
    });

    trial.check("a connection that is reused for another host gets 421", || {
        let reused = ["standard", "new-legacy", "new-standard", "shared"].map(|open| reusing(open, "legacy"));
        let all = reused.into_iter().chain([reusing("legacy", "standard")]);
        settle(all.map(|client| client.wants("/", Status(421))));
        served();
    });

    trial.check("a host still has one holder", || {
        let everything = json!([{"pathPrefix": "/", "targetApp": "legacy"}]);
        tenants[0].0.route("rival", "Legacy", &host("standard"), everything).await_not_ready(&["HostnameConflict"]);
        tenants[0].0.await_gateway(trial, "legacy");
        served();
    });
    delete_wildcard();
}
