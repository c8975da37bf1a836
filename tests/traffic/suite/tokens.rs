//! Which requests need which token.

use serde_json::json;
use skiperator_traffic::{Client, Load, Login, Trial, Want::*, settle};

pub fn a_protected_path_needs_its_token(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let web = team.app("web", json!({"ingresses": [host]}));
    let doors = [Client::ingress(&host), team.expose(trial, "Standard", "web")];

    trial.check("one provider's ignorePaths open nothing that the other protects, from the first request on", || {
        let login = Login::new(&team);
        web.apply(json!({
            "idporten": login.checking(json!({"ignorePaths": ["/api/*"]})),
            "maskinporten": login.checking(json!({"paths": ["/api/v1/*"]})),
        }));
        let load = Load::start(&doors, "/api/v1/a", 2);
        web.await_pods().await_ready();
        settle(doors.iter().flat_map(|door| {
            [
                door.bearer(&login.machine).wants("/api/v1/a", Served),
                door.cookie(&login.person).wants("/home", Served),
                door.wants("/api/v2/a", Served),
                door.wants("/api/v1/a", Status(403)),
                door.cookie(&login.person).wants("/api/v1/a", Status(403)),
                door.wants("/home", Status(403)),
            ]
        }));
        load.finish(|reply| !reply.reached_backend()).expect_none(trial, "got through without a token");
    });

    for (broad, narrow) in [("idporten", "maskinporten"), ("maskinporten", "idporten")] {
        trial.check(&format!("the more specific pattern decides, when it is {narrow}'s"), || {
            let login = Login::new(&team);
            let mut spec = json!({});
            spec[broad] = login.checking(json!({"paths": ["/*"]}));
            spec[narrow] = login.checking(json!({"paths": ["/api/*"]}));
            web.apply(spec).await_ready();
            let with = |door: &Client, provider| match provider {
                "idporten" => door.cookie(&login.person),
                _ => door.bearer(&login.machine),
            };
            settle(doors.iter().flat_map(|door| {
                [
                    with(door, narrow).wants("/api/a", Served),
                    with(door, broad).wants("/home", Served),
                    with(door, broad).wants("/api/a", Status(403)),
                    with(door, narrow).wants("/home", Status(403)),
                    door.wants("/api/a", Status(403)),
                ]
            }));
        });
    }

    trial.check("a path is opened by the provider that protects it, or by allowList", || {
        let login = Login::new(&team);
        web.apply(json!({
            "idporten": login.checking(json!({"paths": ["/home/*"], "ignorePaths": ["/api/secret"]})),
            "maskinporten": login.checking(json!({"paths": ["/api/*"], "ignorePaths": ["/api/docs/*"]})),
            "authorizationSettings": {"allowList": ["/api/health"]},
        }));
        web.await_ready();
        settle(doors.iter().flat_map(|door| {
            [
                door.bearer(&login.machine).wants("/api/secret", Served),
                door.wants("/api/docs/a", Served),
                door.wants("/api/health", Served),
                door.wants("/api/secret", Status(403)),
            ]
        }));
    });

    trial.check("no disguise of a protected path gets through", || {
        let login = Login::new(&team);
        let settings = json!({"paths": ["/open/secure/*", "/secure"], "ignorePaths": ["/open/a*", "/open/..*"]});
        let everything_else = login.checking(json!({"paths": ["/unused"], "ignorePaths": ["/*"]}));
        web.apply(json!({"maskinporten": login.checking(settings), "idporten": everything_else})).await_ready();
        let disguises = ["//secure", "/secure;a", "/;a/secure", "/open/..;/secure", "/open/../secure", "/%73ecure"];
        let deeper = ["/open//secure/a", "/open;a/secure/a", "/open/a/..;/secure/a"];
        settle(doors.iter().flat_map(|door| {
            let controls = [door.bearer(&login.machine).wants("/secure", Served), door.wants("/open/a", Served)];
            controls.into_iter().chain(disguises.iter().chain(&deeper).map(|path| door.wants(path, Status(403))))
        }));
    });

    trial.check("an open prefix is no way into the rest", || {
        let login = Login::new(&team);
        web.apply(json!({
            "maskinporten": login.checking(json!({"ignorePaths": ["/open/*"]})),
            "authorizationSettings": {"allowList": ["/listed/*"], "allowAll": true},
        }));
        web.await_ready();
        let ways = ["/open/..;/secure", "/open/a/..;b/..;/secure", "/open/%2e%2e;/secure", "/listed/..;/secure"];
        settle(doors.iter().flat_map(|door| {
            let controls = [door.bearer(&login.machine).wants("/secure", Served), door.wants("/open/a", Served)];
            controls.into_iter().chain(ways.map(|path| door.wants(path, Status(403))))
        }));
    });

    trial.check("only the stated location counts", || {
        let login = Login::new(&team);
        web.apply(json!({
            "idporten": login.checking(json!({"paths": ["/home"]})),
            "maskinporten": login.checking(json!({"paths": ["/api"]})),
        }));
        web.await_ready();
        settle(doors.iter().flat_map(|door| {
            [
                door.bearer(&login.machine).wants("/api", Served),
                door.cookie(&login.person).wants("/home", Served),
                door.wants(&format!("/api?access_token={}", login.machine), Closed),
                door.wants(&format!("/home?access_token={}", login.person), Closed),
                door.cookie(&login.machine).wants("/api", Closed),
                door.bearer(&login.person).wants("/home", Closed),
            ]
        }));
    });

    trial.check("a cookie that forwardJwt cannot hold back is warned about", || {
        let login = Login::new(&team);
        web.apply(json!({"idporten": login.checking(json!({"forwardJwt": false}))})).await_ready();
        let person = doors[0].cookie(&login.person);
        settle([person.wants("/", Served)]);
        let reply = person.get("/");
        assert!(reply.is_served(), "{reply}");
        if reply.echo.to_string().contains(&login.person) {
            web.await_warning(&["forwardJwt"]);
        }
    });
}

pub fn tokens_are_checked_as_the_manual_says(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let inbound = json!({"inbound": {"rules": [{"application": "caller"}]}});
    let web = team.start("web", json!({"ingresses": [host], "routingProvider": "Standard", "accessPolicy": inbound}));
    let caller = team.start("caller", json!({"accessPolicy": {"outbound": {"rules": [{"application": "web"}]}}}));
    let doors = [Client::ingress(&host), team.expose(trial, "Legacy", "web")];
    web.await_pods();
    caller.await_pods();

    trial.check("only a good token is accepted, and callers with a rule need none", || {
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({}))})).await_ready();
        let unsigned = format!("{}.AAAA", login.machine.rsplit_once('.').expect("a token has a signature").0);
        let bad = [
            unsigned,
            Login::mint("maskinporten", &login.client_id, "-1h"),
            Login::mint("maskinporten", "another-client", "1h"),
            Login::mint("another-issuer", &login.client_id, "1h"),
        ];
        settle(doors.iter().flat_map(|door| {
            let plain = [door.bearer(&login.machine).wants("/", Served), door.wants("/", Status(403))];
            plain.into_iter().chain(bad.iter().map(|token| door.bearer(token).wants("/", Closed)))
        }));
        let call = caller.calling("http://web:8080");
        settle([call.wants("/", Served), call.wants("/actuator/health", Served), call.wants("/a/..;/b", Served)]);
    });

    trial.check("with paths, a path that nothing lists is refused", || {
        let login = Login::new(&team);
        let settings = json!({"paths": ["/api/*", "/users/{*}/card"], "ignorePaths": ["/docs/{**}"]});
        web.apply(json!({"maskinporten": login.checking(settings)})).await_ready();
        settle(doors.iter().flat_map(|door| {
            let machine = door.bearer(&login.machine);
            [
                machine.wants("/api/a", Served),
                machine.wants("/users/7/card", Served),
                door.wants("/docs/a/b", Served),
                door.wants("/users/7/card", Status(403)),
                machine.wants("/other", Status(403)),
                door.wants("/other", Status(403)),
            ]
        }));
    });

    trial.check("allowAll lifts only the rule against /actuator", || {
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({})), "authorizationSettings": {"allowAll": true}}));
        settle(doors.iter().flat_map(|door| {
            [door.bearer(&login.machine).wants("/actuator", Served), door.wants("/actuator", Status(403))]
        }));
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({}))}));
        let machine = doors[0].bearer(&login.machine);
        settle([machine.wants("/", Served), machine.wants("/actuator", Status(403))]);
    });

    trial.check("tokenLocation swaps the header and the cookie", || {
        let login = Login::new(&team);
        web.apply(json!({
            "idporten": login.checking(json!({"paths": ["/home"], "tokenLocation": "header"})),
            "maskinporten": login.checking(json!({"paths": ["/api"], "tokenLocation": "cookie"})),
        }));
        let door = &doors[0];
        settle([
            door.bearer(&login.person).wants("/home", Served),
            door.cookie(&login.machine).wants("/api", Served),
            door.cookie(&login.person).wants("/home", Closed),
            door.bearer(&login.machine).wants("/api", Closed),
        ]);
    });

    trial.check("the backend gets the claims, and the token unless forwardJwt is off", || {
        for forward in [true, false] {
            let login = Login::new(&team);
            let claims = json!([{"claim": "sub", "header": "x-subject"}]);
            let settings = json!({"forwardJwt": forward, "outputClaimToHeaders": claims, "ignorePaths": ["/open"]});
            web.apply(json!({"maskinporten": login.checking(settings)}));
            let posing = doors[0].option("--header", "X-Subject: somebody-else");
            settle([posing.bearer(&login.machine).wants("/", Served), posing.wants("/open", Served)]);
            let reply = posing.bearer(&login.machine).get("/");
            assert_eq!(reply.echo["headers"]["X-Subject"], json!(["someone"]));
            assert_eq!(reply.header("Authorization").is_some(), forward);
            assert_eq!(posing.get("/open").header("X-Subject"), None, "a request without a token set the claim");
        }
    });

    trial.check("turning the checks off opens the paths again", || {
        web.apply(json!({})).await_ready();
        settle(doors.iter().flat_map(|door| [door.wants("/", Served), door.wants("/actuator", Status(403))]));
    });
}
