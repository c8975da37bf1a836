//! The rule against `/actuator`, and the spellings that a servlet container resolves to it.

use serde_json::json;
use skiperator_traffic::{Client, Trial, Want::*, settle};

use crate::PROVIDERS;

const DISGUISES: [&str; 13] = [
    "/actuator",
    "/actuator/env",
    "/actuator;a",
    "//actuator",
    "///actuator/env",
    "/;a/actuator",
    "/;/;/actuator",
    "/./actuator",
    "/.;/actuator",
    "/x/../actuator",
    "/x/..;/actuator",
    "/x/%2e%2e;a/actuator/env",
    "/%61ctuator",
];
const ORDINARY: [&str; 4] = ["/", "//x", "/a;b", "/x/actuator"];

pub fn no_spelling_reaches_actuator(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let web = team.start("web", json!({"ingresses": [host]}));
    let doors = [Client::ingress(&host), team.expose(trial, "Standard", "web")];
    let rewriting = PROVIDERS.map(|provider| {
        let name = provider.to_lowercase();
        let routes = json!([{"pathPrefix": "/api", "targetApp": "web", "rewriteUri": true}]);
        team.route(&name, provider, &trial.host(&name), routes);
        Client::ingress(&trial.host(&name))
    });
    web.await_pods();

    trial.check("disguises are refused, and ordinary paths are served", || {
        settle(doors.iter().flat_map(|door| {
            let ordinary = ORDINARY.map(|path| door.wants(path, Served));
            ordinary.into_iter().chain(DISGUISES.map(|path| door.wants(path, Status(403))))
        }));
    });

    trial.check("rewriteUri is no way in", || {
        let ways = ["/api/actuator/env", "/api//actuator", "/api/;a/actuator", "/api/x/..;/actuator"];
        settle(rewriting.iter().flat_map(|door| {
            let others = [door.wants("/api/x", Served), door.wants("/apiactuator", Closed)];
            others.into_iter().chain(ways.map(|path| door.wants(path, Status(403))))
        }));
    });

    trial.check("allowList opens what it lists, and is no way to the rest", || {
        web.apply(json!({"authorizationSettings": {"allowList": ["/actuator/health*", "/open/*"]}})).await_ready();
        let ways = ["/actuator/env", "//actuator/env", "/actuator/health/..;/env", "/open/..;/actuator/env"];
        settle(doors.iter().flat_map(|door| {
            let listed = ["/actuator/health", "/actuator/health/db"].map(|path| door.wants(path, Served));
            listed.into_iter().chain(ways.map(|path| door.wants(path, Status(403))))
        }));
    });

    trial.check("allowAll opens it, and taking that back closes it", || {
        web.apply(json!({"authorizationSettings": {"allowAll": true}}));
        settle(doors.iter().flat_map(|door| ["/actuator/env", "//actuator"].map(|path| door.wants(path, Served))));
        web.apply(json!({}));
        settle(doors.iter().flat_map(|door| {
            [door.wants("/", Served), door.wants("/actuator/env", Status(403)), door.wants("//actuator", Status(403))]
        }));
    });
}
