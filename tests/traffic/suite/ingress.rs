//! An Application's own hosts.

use serde_json::json;
use skiperator_traffic::{Client, GATEWAYS, Trial, Want::*, kubectl, mesh, settle};

use crate::PROVIDERS;

pub fn an_ingress_serves_its_hosts(trial: &Trial) {
    let team = trial.namespace("team");
    let apps = PROVIDERS
        .map(|provider| (provider, team.start(&provider.to_lowercase(), json!({"routingProvider": provider}))));
    for (provider, app) in &apps {
        app.await_pods();
        let host = |name: &str| trial.host(&format!("{name}-{}", app.name));
        let served = ServedBy(&app.name);

        trial.check(&format!("{provider}: hosts are served in lower case, each by its own gateway"), || {
            let (public, internal) = (host("public"), format!("{}-{}.{}", app.name, trial.id, mesh().internal_domain));
            app.apply(json!({"ingresses": [public.to_uppercase(), internal]})).await_ready();
            settle([
                Client::ingress(&public).wants("/a?b=c", ServedAs("/a?b=c")),
                Client::ingress(&internal).at(&mesh().internal).wants("/", served),
                Client::ingress(&internal).at(&mesh().internal).wants("/actuator", Status(403)),
                Client::ingress(&internal).wants("/", Closed),
                Client::ingress(&public).at(&mesh().internal).wants("/", Closed),
            ]);
        });

        trial.check(&format!("{provider}: plain HTTP is redirected, ACME's path too, unless that is off"), || {
            let host = host("redirect");
            let plain = Client::plain_ingress(&host);
            app.apply(json!({"ingresses": [host]}));
            settle([
                Client::ingress(&host).wants("/", served),
                plain.wants("/a", Status(308)),
                plain.wants("/.well-known/acme-challenge/a", Status(308)),
            ]);
            assert_eq!(plain.get("/a?b=c").remark, format!("https://{host}/a?b=c"));
            app.apply(json!({"ingresses": [host], "redirectToHTTPS": false}));
            settle([
                plain.wants("/", served),
                Client::ingress(&host).wants("/", served),
                plain.wants("/actuator", Status(403)),
            ]);
        });

        trial.check(&format!("{provider}: a removed host is no longer served"), || {
            let (old, new) = (host("old"), host("new"));
            app.apply(json!({"ingresses": [old]}));
            settle([Client::ingress(&old).wants("/", served)]);
            app.apply(json!({"ingresses": [new]}));
            settle([Client::ingress(&new).wants("/", served), Client::ingress(&old).wants("/", Closed)]);
        });

        trial.check(
            &format!("{provider}: a custom Secret serves its hosts, with a warning if they are several"),
            || {
                let (hosts, secret) = ([host("one"), host("two")], trial.secret_name(&app.name));
                let home = if *provider == "Legacy" { GATEWAYS } else { &team.name };
                trial.issue(home, &secret, &[&hosts[0], &hosts[1]]);
                app.apply(json!({"ingresses": hosts.each_ref().map(|host| format!("{host}+{secret}"))})).await_ready();
                settle(hosts.iter().map(|host| Client::ingress(host).wants("/", served)));
                // What a browser does when the certificate of an open connection covers the second host too.
                let reused = Client::ingress(&hosts[0]).option("--header", &format!("Host: {}", hosts[1]));
                if !reused.get("/").is_served() {
                    app.await_warning(&[&secret]);
                }
            },
        );
    }

    trial.check("deleted children are put right", || {
        let doors = apps.each_ref().map(|(_, app)| {
            let host = trial.host(&format!("repaired-{}", app.name));
            app.apply(json!({"ingresses": [host]}));
            Client::ingress(&host)
        });
        let rows = || doors.iter().flat_map(|door| [door.wants("/", Served), door.wants("/actuator", Status(403))]);
        settle(rows());
        let kinds = [
            "virtualservices.networking.istio.io",
            "httproutes.gateway.networking.k8s.io",
            "authorizationpolicies.security.istio.io",
            "networkpolicies",
        ];
        kubectl::run(&["delete", "-n", &team.name, &kinds.join(","), "--all", "--wait=false"]);
        team.await_gateway(trial, "legacy");
        settle(rows());
    });
}

pub fn unusual_names_and_protocols_are_served(trial: &Trial) {
    let team = trial.namespace("team");
    let (long_host, tcp_host) = (trial.host("long"), trial.host("tcp"));
    let long = team.start(&"a".repeat(39), json!({"ingresses": [long_host]}));
    let tcp = team.start("tcp", json!({"ingresses": [tcp_host], "appProtocol": "tcp"}));
    long.await_pods();
    tcp.await_pods();

    trial.check("a Legacy Application of 39 characters", || {
        settle([Client::ingress(&long_host).wants("/", Served)]);
        long.await_ready();
    });

    for provider in PROVIDERS {
        let lower = provider.to_lowercase();
        for (case, name) in [("dots", format!("{lower}.example.com")), ("48 characters", format!("{lower:a<48}"))] {
            trial.check(&format!("a {provider} Routing whose name has {case}"), || {
                let host = trial.host(&format!("{lower}-{}", name.len()));
                let routing = team.route(&name, provider, &host, json!([{"pathPrefix": "/", "targetApp": long.name}]));
                settle([Client::ingress(&host).wants("/", Served)]);
                routing.await_ready();
            });
        }
    }

    trial.check("an ingress or a route to appProtocol tcp", || {
        let doors = [Client::ingress(&tcp_host), team.expose(trial, "Standard", "tcp")];
        settle(doors.iter().map(|door| door.wants("/", ServedBy("tcp"))));
        tcp.await_ready();
    });
}
