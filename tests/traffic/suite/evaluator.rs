//! The evaluator, on which the operator's property tests rely, against a real sidecar.

use fastrand::Rng;
use serde_json::{Value, json};
use skiperator_traffic::{
    Client, Login, Namespace, Trial,
    Want::Served,
    evaluator::{Request, Token, admits},
    kubectl, settle, wait,
};

const SEEDS: std::ops::Range<u64> = 0..6;
const PATTERNS: [&str; 12] =
    ["/*", "/a", "/a*", "/a/*", "/a/b", "/a/b/*", "/b/*", "/a/{*}", "/{*}/b", "/a/{**}", "/{**}/c", "/actuator/*"];
/// Beside every path of up to three of `a`, `b` and `c`. Envoy's normalisation changes none of them, and none
/// disguises a listed path: that is for the EnvoyFilter to refuse, which the evaluator does not read.
const ODD_PATHS: [&str; 16] = [
    "/",
    "/a/",
    "/ab",
    "/a/b/",
    "/A",
    "/a?b/c",
    "/a.js",
    "/a//c",
    "/a/x;y",
    "/a/b=c",
    "/a/*",
    "/a/[b]",
    "/a/b%20c",
    "/actuator",
    "/actuator/a",
    "/actuators",
];
/// A path that only the edit under test opens to its token.
const CONTROL: &str = "/control";

pub fn the_evaluator_agrees_with_the_sidecar(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let (web, door) = (team.start("web", json!({"ingresses": [host]})), Client::ingress(&host));
    web.await_pods();
    settle([door.wants("/", Served)]);
    let reply = door.get("/");
    let identity = reply.header("X-Forwarded-Client-Cert").and_then(|header| header.rsplit_once("URI=spiffe://"));
    let gateway = identity.expect("the sidecar tells the backend who called").1;

    for seed in SEEDS {
        trial.check(&format!("on the operator's policies for seed {seed}"), || {
            let (mut rng, login) = (Rng::with_seed(seed), Login::new(&team));
            let mut some = |most| {
                let count = rng.usize(..=most);
                rng.choose_multiple(PATTERNS, count)
            };
            let machine_paths = [some(2), vec![CONTROL]].concat();
            web.apply(json!({
                "idporten": login.checking(json!({"paths": some(2), "ignorePaths": some(2)})),
                "maskinporten": login.checking(json!({"paths": machine_paths, "ignorePaths": some(1)})),
                "authorizationSettings": {"allowList": some(1)},
            }));
            web.await_ready();
            compare(trial, &team, &door, gateway, &login);
        });
    }

    trial.check("on fields that the operator may not use", || {
        let login = Login::new(&team);
        let checks = login.checking(json!({"paths": [CONTROL]}));
        web.apply(json!({"idporten": checks, "maskinporten": checks})).await_ready();
        for (action, rules) in unusual_rules(gateway, &login) {
            let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "action": action, "rules": rules});
            team.apply("security.istio.io/v1", "AuthorizationPolicy", &action.to_lowercase(), json!({"spec": spec}));
        }
        compare(trial, &team, &door, gateway, &login);
    });
}

fn unusual_rules(gateway: &str, login: &Login) -> [(&'static str, Value); 2] {
    let rule =
        |source: Value, operation: Value| json!({"from": [{"source": source}], "to": [{"operation": operation}]});
    let not_person = json!({"key": "request.auth.claims[iss]", "notValues": [login.claims("idporten").issuer]});
    let allow = json!([
        rule(json!({"principals": [gateway]}), json!({"paths": ["*.js", "/a/{*}", "/b/{**}/c"], "ports": ["8080"]})),
        rule(json!({"namespaces": ["istio-*"]}), json!({"paths": ["/c*"], "notPaths": ["*/b"], "notPorts": ["9090"]})),
        rule(json!({"notPrincipals": ["cluster.local/ns/istio-gateways/*"]}), json!({"paths": ["*"]})),
        rule(json!({"notNamespaces": ["nowhere"]}), json!({"paths": ["/b"], "ports": ["9090"]})),
        {"when": [{"key": "request.auth.claims[aud]", "values": ["client-*"]}], "to": [{"operation": {"paths": ["/a/{**}"]}}]},
    ]);
    let deny = json!([{"to": [{"operation": {"paths": ["/{*}/a/{*}"]}}], "when": [not_person]}]);
    [("ALLOW", allow), ("DENY", deny)]
}

fn compare(trial: &Trial, team: &Namespace, door: &Client, gateway: &str, login: &Login) {
    let mut paths = ODD_PATHS.map(String::from).to_vec();
    let mut level = vec![String::new()];
    for _ in 0..3 {
        level = level.iter().flat_map(|parent| ["a", "b", "c"].map(|segment| format!("{parent}/{segment}"))).collect();
        paths.extend_from_slice(&level);
    }
    paths.push(CONTROL.into());
    let senders: [(Client, Option<Token>); 3] = [
        (door.clone(), None),
        (door.cookie(&login.person), Some(login.claims("idporten"))),
        (door.bearer(&login.machine), Some(login.claims("maskinporten"))),
    ];
    settle([senders[2].0.wants(CONTROL, Served)]);

    // The policies arrive one by one, so only a lasting difference counts.
    let admitted = wait::until("the same verdicts", || {
        let policies = kubectl::list(&team.name, "authorizationpolicies.security.istio.io");
        let (mut admitted, mut differences) = (0, Vec::new());
        for (client, token) in &senders {
            for (path, reply) in paths.iter().zip(client.get_all(&paths)) {
                let request =
                    Request { path: path.clone(), port: 8080, principal: gateway.into(), token: token.clone() };
                let expected = if admits(&policies, &request) { 200 } else { 403 };
                admitted += usize::from(reply.is_served());
                if reply.status != expected {
                    differences.push(format!("{client}{path}: the evaluator says {expected}, the mesh {reply}"));
                }
            }
        }
        wait::require(differences.is_empty(), differences.join("\n")).map(|()| admitted)
    });
    trial.figure(&format!("{} verdicts agree, {admitted} of them admit", paths.len() * senders.len()));
}
