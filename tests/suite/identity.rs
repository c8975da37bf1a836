//! Requested authentication is never off, and what replaces an object exists before that is pruned.

use serde_json::Value;
use skiperator_testkit::{Fault, Proxy, until};

use crate::common::*;

fn denied(policy: &Value) -> &Value {
    &policy["spec"]["rules"][0]["to"][0]["operation"]["paths"][0]
}

#[test]
fn policies_follow_the_secret_as_it_appears_changes_and_goes() {
    let cluster = given("jwt", &app("a", NEEDS_TOKEN));
    let (resource, deny) = ("jwt/applications/a", "jwt/authorizationpolicies/a-default-deny");
    cluster.wait_reason(resource, "AuthenticationUnresolved");
    assert_eq!(denied(&cluster.get(deny)), "*");

    cluster.apply("jwt", &secret("keys", MASKINPORTEN_KEYS));
    cluster.wait_ready(resource);
    assert_eq!(denied(&cluster.get(deny)), "/actuator*");
    cluster.patch("jwt/secrets/keys", yaml("stringData: {MASKINPORTEN_CLIENT_ID: rotated}"));
    cluster.wait("jwt/requestauthentications/a-jwt-authn", |it| it["spec"]["jwtRules"][0]["audiences"][0] == "rotated");

    cluster.patch("jwt/secrets/keys", yaml("stringData: {MASKINPORTEN_ISSUER: hunter2}"));
    let broken = cluster.wait_reason(resource, "AuthenticationUnresolved");
    assert!(!(broken.to_string() + &SHARED.operator.process.log()).contains("hunter2"));
    cluster.delete("jwt/secrets/keys");
    cluster.wait(resource, |app| app["status"]["summary"].to_string().contains("does not exist"));
    assert_eq!(denied(&cluster.get(deny)), "*");
    assert_contains(&cluster.get("jwt/authorizationpolicies/a-jwt-auth"), "rotated");
    assert_contains(&cluster.get("jwt/requestauthentications/a-jwt-authn"), "rotated");
}

#[test]
fn nothing_is_exposed_or_relaxed_until_the_policies_stand() {
    let cluster = bare_cluster();
    let proxy = Proxy::start(&cluster);
    let _operator = launch(&cluster).through(&proxy).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", NEEDS_TOKEN));
    cluster.wait_reason("x/applications/a", "AuthenticationUnresolved");

    let refuse = |plural: &'static str| {
        proxy.inject(
            move |method, path| {
                if method == "POST" && path.contains(plural) { Fault::Refuse(500) } else { Fault::None }
            },
        );
    };
    refuse("/requestauthentications");
    cluster.apply("x", &secret("keys", MASKINPORTEN_KEYS));
    cluster.patch("x/applications/a", spec("ingresses: [a.example.com]"));
    cluster.wait_reason("x/applications/a", "ProcessorFailure");
    assert_eq!(denied(&cluster.get("x/authorizationpolicies/a-default-deny")), "*");
    assert!(cluster.list("x/istio-gateways").is_empty() && cluster.list("x/virtualservices").is_empty());
    proxy.heal();
    cluster.wait_ready("x/applications/a");

    // The database's ServiceEntry is named after the image.
    cluster.patch(
        "x/applications/a",
        spec("gcp: {cloudSqlProxy: {connectionName: 'a:b:c', ip: 10.0.0.1, serviceAccount: s@p}}"),
    );
    cluster.wait_ready("x/applications/a");
    let entries =
        || cluster.list("x/serviceentries").iter().map(|entry| entry["metadata"]["name"].clone()).collect::<Vec<_>>();
    let old = entries();
    refuse("/serviceentries");
    cluster.patch(
        "x/applications/a",
        spec(&format!("image: next@sha256:{}, extraContainers: [{{name: extra, image: '{IMAGE}'}}]", "0".repeat(64))),
    );
    cluster.wait_reason("x/applications/a", "ProcessorFailure");
    assert_eq!(entries(), old);
    proxy.heal();
    until("the new entry alone", || entries().len() == 1 && entries() != old);
}

#[test]
fn an_idporten_client_keeps_its_type_and_still_follows_other_edits() {
    let cluster = given("typed", &app("a", "idporten: {enabled: true}"));
    let (resource, client) = ("typed/applications/a", "typed/idportenclients/a");
    cluster.wait_ready(resource);

    cluster.patch(resource, spec("idporten: {scopes: [mine], clientName: renamed}"));
    assert!(warns(&cluster.wait_ready(resource), "SettingNotApplied"));
    let kept = cluster.get(client)["spec"].take();
    assert_eq!([&kept["integrationType"], &kept["clientName"]], ["idporten", "renamed"]);

    cluster.delete(client);
    cluster.wait(client, |new| new["spec"]["integrationType"] == "api_klient");
    cluster.wait(resource, |app| !warns(app, "SettingNotApplied"));
}
