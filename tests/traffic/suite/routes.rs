//! A Routing's paths.

use serde_json::{Value, json};
use skiperator_traffic::{Client, Namespace, Resource, Trial, Want::*, settle};

use crate::PROVIDERS;

fn to(app: &str, prefix: &str) -> Value {
    json!({"pathPrefix": prefix, "targetApp": app})
}

fn with(mut route: Value, field: &str, value: impl Into<Value>) -> Value {
    route[field] = value.into();
    route
}

pub fn routes_lead_where_they_say(trial: &Trial) {
    let team = trial.namespace("team");
    let second_port = json!([{"name": "http-second", "port": 9090, "protocol": "TCP"}]);
    let (web, api) = (team.start("web", json!({})), team.start("api", json!({"additionalPorts": second_port})));
    web.await_pods();
    api.await_pods();

    for provider in PROVIDERS {
        let (name, is_legacy) = (provider.to_lowercase(), provider == "Legacy");
        let host = trial.host(&name);
        let routing = team.route(&name, provider, &host, json!([to("web", "/")]));
        let (door, plain) = (Client::ingress(&host), Client::plain_ingress(&host));
        let route = |routes: Value| routing.apply(json!({"routes": routes}));

        let (order, winner) = if is_legacy { ("first", "web") } else { ("longest", "api") };
        trial.check(&format!("{provider}: the {order} match wins, and other paths are not found"), || {
            route(json!([to("web", "/a"), to("api", "/a/b"), to("api", "/c")])).await_ready();
            settle([
                door.wants("/a/x", ServedBy("web")),
                door.wants("/a/b/x", ServedBy(winner)),
                door.wants("/c/x", ServedAs("/c/x")),
                door.wants("/cat", if is_legacy { ServedBy("api") } else { Status(404) }),
                door.wants("/", Status(404)),
                plain.wants("/a", Status(308)),
            ]);
        });

        trial.check(&format!("{provider}: rewriteUri replaces the prefix"), || {
            let routes = ["/api", "/slash/"].map(|prefix| with(to("api", prefix), "rewriteUri", true));
            route(json!(routes));
            settle([
                door.wants("/api/x", ServedAs(if is_legacy { "//x" } else { "/x" })),
                door.wants("/api", ServedAs("/")),
                door.wants("/slash/x?y", ServedAs("/x?y")),
            ]);
            routing.apply(json!({"routes": routes, "redirectToHTTPS": false}));
            settle([plain.wants("/api/x", ServedAs("/x")), door.wants("/api/x", ServedAs("/x"))]);
        });

        trial.check(&format!("{provider}: a route takes the port that it names"), || {
            route(json!([with(to("api", "/second"), "port", 9090), to("api", "/main")])).await_ready();
            settle([
                door.wants("/second", ServedOn(9090)),
                door.wants("/main", ServedOn(8080)),
                door.wants("/second/..;/actuator", Closed),
            ]);
        });

        trial.check(&format!("{provider}: a port that the target lacks is reported, and other routes work"), || {
            route(json!([with(to("api", "/bad"), "port", 7070), to("web", "/beside-port")]));
            settle([door.wants("/beside-port", ServedBy("web")), door.wants("/bad", Closed)]);
            routing.await_not_ready(&["7070"]);
        });

        trial.check(&format!("{provider}: a missing target is reported, and other routes work"), || {
            route(json!([to("nobody", "/bad"), to("web", "/beside-target")]));
            settle([door.wants("/beside-target", ServedBy("web")), door.wants("/bad", Closed)]);
            routing.await_not_ready(&["DefaultSpecFailure", "nobody"]);
        });

        trial.check(&format!("{provider}: a prefix that Gateway API cannot take holds up no other route"), || {
            route(json!([to("api", "/søk"), to("web", "/beside-prefix")]));
            settle([door.wants("/beside-prefix", ServedBy("web"))]);
        });
    }

    trial.check("a move that changes what a prefix matches is warned about", || {
        let host = trial.host("moving");
        let routing = team.route("moving", "Legacy", &host, json!([to("api", "/api")]));
        settle([Client::ingress(&host).wants("/apiary", Served)]);
        routing.apply(json!({"routingProvider": "Standard"})).await_warning(&["/api"]);
    });
}

pub fn routings_share_a_hostname_by_prefix(trial: &Trial) {
    let (first, second) = (trial.namespace("first"), trial.namespace("second"));
    let apps = [first.start("one", json!({})), second.start("two", json!({}))];
    apps.iter().for_each(|app| _ = app.await_pods());
    let host = trial.host("shared");
    let door = Client::ingress(&host);
    let shared = |namespace: &Namespace, routes: Value| {
        let spec = json!({"hostname": host, "routingProvider": "Standard", "ownership": "Shared", "routes": routes});
        let routing = Resource::new(&namespace.name, "Routing", "shared", spec);
        routing.apply(json!({}));
        routing
    };
    let elder = shared(&first, json!([to("one", "/one"), to("one", "/both")]));
    settle([door.wants("/both", ServedBy("one"))]);
    let younger = shared(&second, json!([to("two", "/two")]));

    trial.check("each serves its own paths", || {
        younger.await_ready();
        settle([
            door.wants("/one", ServedBy("one")),
            door.wants("/two", ServedBy("two")),
            door.wants("/three", Status(404)),
            Client::plain_ingress(&host).wants("/two", Status(308)),
        ]);
    });

    trial.check("the first to serve a prefix keeps it", || {
        younger.apply(json!({"routes": [to("two", "/both"), to("two", "/new")]})).await_verdict();
        settle([door.wants("/new", ServedBy("two")), door.wants("/both", ServedBy("one"))]);
    });

    trial.check("it passes on when they leave", || {
        elder.delete();
        settle([door.wants("/both", ServedBy("two")), door.wants("/one", Status(404))]);
    });

    trial.check("another host with the same hash gets nothing of this one's", || {
        // Their FNV-1 hashes are equal, and stay so with any ending.
        let [held, twin] = ["eeholbdnmjbapajg", "bdfpcligpcpgllkc"].map(|name| trial.host(name));
        let sharing = |namespace: &Namespace, host: &str, route: Value| {
            let spec =
                json!({"hostname": host, "routingProvider": "Standard", "ownership": "Shared", "routes": [route]});
            let routing = Resource::new(&namespace.name, "Routing", "twin", spec);
            routing.apply(json!({}));
            routing
        };
        sharing(&second, &held, to("two", "/")).await_ready();
        sharing(&first, &twin, to("one", "/one")).await_not_ready(&["GatewayAPIConflict"]);
        first.await_gateway(trial, "one");
        settle([Client::ingress(&held).wants("/one", ServedBy("two")), Client::ingress(&twin).wants("/one", Closed)]);
    });

    trial.check("turning the redirect off serves plain HTTP", || {
        younger.apply(json!({"routes": [to("two", "/")], "redirectToHTTPS": false}));
        settle([Client::plain_ingress(&host).wants("/", ServedBy("two"))]);
    });

    trial.check("the host goes with its last Routing", || {
        younger.delete();
        settle([door.wants("/both", Status(0))]);
    });
}
