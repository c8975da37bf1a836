//! Tokens of any OIDC issuer.

use serde_json::json;
use skiperator_traffic::{Client, Login, Trial, Want::*, settle};

pub fn any_issuers_tokens_are_checked(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let web = team.app("web", json!({"ingresses": [host], "servicePort": 80}));
    let doors = [Client::ingress(&host), team.expose(trial, "Standard", "web")];

    trial.check("a protected path takes only a live token of that issuer and audience", || {
        let login = Login::without_secret();
        let claims = json!([{"claim": "sub", "header": "x-subject"}]);
        let settings = json!({"ignorePaths": ["/open/*"], "outputClaimToHeaders": claims});
        web.apply(json!({"oidc": [login.oidc("staff", settings)]})).await_pods().await_ready();
        let good = Login::mint("staff", &login.client_id, "1h");
        let expired = Login::mint("staff", &login.client_id, "-1h");
        let of_stranger = Login::mint("stranger", &login.client_id, "1h");
        let for_stranger = Login::mint("staff", "stranger", "1h");
        settle(doors.iter().flat_map(|door| {
            [
                door.bearer(&good).wants("/a", Served),
                door.wants("/open/a", Served),
                door.wants("/a", Status(403)),
                door.cookie(&good).wants("/a", Status(403)),
                door.bearer(&good).wants("/actuator/env", Status(403)),
                door.bearer(&expired).wants("/a", Status(401)),
                door.bearer(&of_stranger).wants("/a", Status(401)),
                door.bearer(&for_stranger).wants("/a", Status(403)),
            ]
        }));
        assert_eq!(doors[0].bearer(&good).get("/a").header("X-Subject"), Some("someone"));
    });

    trial.check("beside another issuer and Maskinporten, the most specific pattern decides", || {
        let login = Login::new(&team);
        web.apply(json!({
            "maskinporten": login.checking(json!({"paths": ["/api/*"]})),
            "oidc": [login.oidc("staff", json!({})), login.oidc("admins", json!({"paths": ["/api/admin/*"]}))],
        }));
        web.await_ready();
        let [staff, admins] = ["staff", "admins"].map(|issuer| Login::mint(issuer, &login.client_id, "1h"));
        let owners = [(&staff, "/home"), (&login.machine, "/api/a"), (&admins, "/api/admin/a")];
        settle(owners.iter().flat_map(|(token, own)| {
            owners.map(|(_, path)| doors[0].bearer(token).wants(path, if path == *own { Served } else { Status(403) }))
        }));
    });

    trial.check("a bad entry closes every path", || {
        let login = Login::without_secret();
        let (mut entry, token) = (login.oidc("staff", json!({})), Login::mint("staff", &login.client_id, "1h"));
        web.apply(json!({"oidc": [entry]}));
        settle([doors[0].bearer(&token).wants("/a", Served)]);
        entry["jwksUri"] = "keys.json".into();
        web.apply(json!({"oidc": [entry]})).await_not_ready(&["oidc[0].jwksUri"]);
        settle(doors.iter().map(|door| door.bearer(&token).wants("/a", Status(403))));
    });
}
