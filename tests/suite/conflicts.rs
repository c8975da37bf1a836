//! Tenants cannot hurt each other.

use serde_json::json;
use skiperator_testkit::{Cluster, Options, items, until};

use crate::common::*;

#[test]
fn a_foreign_object_is_left_alone_and_its_name_is_taken_once_free() {
    let theirs = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}\n\
        ---\n{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {theirs: x}, ports: [{port: 1}]}}\n";
    let cluster = given("foreign", &(theirs.to_owned() + &app("a", "") + &app("default-deny", "")));
    let refused = cluster.wait_reason("foreign/applications/a", "ProcessorFailure");
    assert_contains(&refused["status"]["subresources"]["Service[a]"], "does not manage");
    assert_eq!(refused["status"]["subresources"]["Deployment[a]"]["status"], "Synced");
    assert_eq!(cluster.get("foreign/services/a")["spec"]["selector"], json!({"theirs": "x"}));
    assert!(cluster.get("foreign/serviceaccounts/a")["metadata"]["labels"].is_null());
    cluster.delete("foreign/services/a");
    cluster.delete("foreign/serviceaccounts/a");
    cluster.wait_ready("foreign/applications/a");

    cluster.wait_reason("foreign/applications/default-deny", "InvalidApplication");
    assert_eq!(cluster.wait("foreign/networkpolicies/default-deny", |_| true)["spec"]["podSelector"], json!({}));
}

#[test]
fn of_two_resources_that_want_one_name_the_first_keeps_it() {
    let cluster = given("clash", &app("x", "gcp: {auth: {serviceAccount: first@p}}"));
    cluster.wait_ready("clash/applications/x");
    cluster.apply("clash", &job("x", "cron: {schedule: '@yearly'}, gcp: {auth: {serviceAccount: second@p}}"));
    let second = cluster.wait_reason("clash/skipjobs/x", "ProcessorFailure");
    assert_contains(&second["status"]["subresources"]["ConfigMap[x-gcp-auth]"], "belongs to Application clash/x");
    assert_contains(&cluster.get("clash/configmaps/x-gcp-auth"), "first@p");
    cluster.patch("clash/applications/x", spec("gcp: null"));
    cluster.wait("clash/configmaps/x-gcp-auth", |map| map.to_string().contains("second@p"));
}

#[test]
fn a_job_prunes_nothing_of_its_namesake_among_the_gateways() {
    let cron = "cron: {schedule: '@yearly'}";
    let cluster = given("namesake", &(job("backup", cron) + &job("istio-gateways/backup", cron)));
    let uid = cluster.wait("istio-gateways/cronjobs/backup", |_| true)["metadata"]["uid"].clone();
    cluster.wait_reason("namesake/skipjobs/backup", "JobPending");
    cluster.delete("namesake/skipjobs/backup");
    cluster.wait_gone("namesake/cronjobs/backup");
    assert_eq!(cluster.get("istio-gateways/cronjobs/backup")["metadata"]["uid"], uid);
}

#[test]
fn certificates_whose_names_would_collide_each_keep_their_host() {
    let site = |name: &str, host: &str| routing(name, &format!("hostname: {host}, routes: []"));
    let cluster = given("cert-a", &site("b", "first.collide.example"));
    cluster.wait_ready("cert-a/routings/b");
    given("cert", &site("a-b", "second.collide.example"));
    cluster.wait_ready("cert/routings/a-b");
    for (gateway, host) in
        [("cert-a/istio-gateways/b-routing-ingress", "first"), ("cert/istio-gateways/a-b-routing-ingress", "second")]
    {
        let name = cluster.get(gateway)["spec"]["servers"][1]["tls"]["credentialName"].as_str().unwrap().to_owned();
        assert_eq!(
            cluster.get(&format!("istio-gateways/certificates/{name}"))["spec"]["dnsNames"][0],
            format!("{host}.collide.example")
        );
    }
}

#[test]
fn by_default_a_legacy_newcomer_waits_with_its_gateway_and_is_reported() {
    let manifest = app("a", "ingresses: [both.example.com]");
    let cluster = given("warn-z", &manifest);
    cluster.wait_ready("warn-z/applications/a");
    given("warn-a", &manifest);
    assert_contains(
        &cluster.wait_reason("warn-a/applications/a", "HostnameConflict")["status"]["warnings"],
        "already served by Application warn-z/a",
    );
    wait_event(cluster, "warn-a", "HostnameConflict");
    assert_eq!(cluster.list("warn-a/istio-gateways").len(), 1);
    assert!(!warns(&cluster.get("warn-z/applications/a"), "HostnameConflict"));
    assert!(SHARED.operator.metric("skiperator_hostname_conflicts", "Application") >= 1.0);
}

#[test]
fn under_refuse_the_oldest_claim_wins_across_kinds_providers_and_restarts() {
    let cluster = Cluster::start(Options::default());
    let start = || launch(&cluster).args(&["--hostname-conflicts=refuse"]).start();
    let namespaces: Vec<_> = (0..8).map(|index| format!("rival-{index}")).collect();
    for (index, name) in namespaces.iter().enumerate() {
        let provider = if index % 2 == 0 { "Legacy" } else { "Standard" };
        cluster.namespace(name);
        cluster.apply(name, &app("a", &format!("ingresses: [one.example.com], routingProvider: {provider}")));
    }
    let servers = || [cluster.list("istio-gateways"), cluster.list("listenersets")].concat();
    let settled = |name: &String| {
        cluster.wait(&format!("{name}/applications/a"), |app| app["status"]["observedGeneration"] != -1)
    };
    let operator = start();
    namespaces.iter().for_each(|name| drop(settled(name)));
    operator.wait_idle();
    let [winner] = &servers()[..] else { panic!("one of eight at once must win: {:?}", servers()) };
    assert_eq!(cluster.list("deployments").len(), 8, "only routing is refused");

    drop(operator);
    cluster.namespace("aaa");
    cluster.apply("aaa", &routing("r", "hostname: one.example.com, routes: []"));
    let _operator = start();
    cluster.wait_reason("aaa/routings/r", "HostnameConflict");
    assert_eq!(servers().iter().map(|it| &it["metadata"]["uid"]).collect::<Vec<_>>(), [&winner["metadata"]["uid"]]);
    namespaces.iter().for_each(|name| cluster.delete(&format!("{name}/applications/a")));
    cluster.wait_ready("aaa/routings/r");

    // Someone else's TLS Secret needs their grant.
    until("the losers' certificates to go", || cluster.list("istio-gateways/certificates").len() == 1);
    let issued = cluster.list("istio-gateways/certificates")[0]["metadata"]["name"].as_str().unwrap().to_owned();
    cluster.apply("istio-gateways", &secret(&issued, "tls.crt: x"));
    cluster.apply("rival-0", &app("b", &format!("ingresses: [two.example.com+{issued}]")));
    assert_contains(
        &cluster.wait_reason("rival-0/applications/b", "TLSSecretConflict")["status"]["summary"],
        "issued for Routing aaa/r",
    );
    assert_eq!(items(&cluster.get("rival-0/istio-gateways")["items"]).count(), 0);
    cluster.patch(
        &format!("istio-gateways/secrets/{issued}"),
        yaml("metadata: {annotations: {skiperator.kartverket.no/shared-with: 'x, rival-0'}}"),
    );
    cluster.wait_ready("rival-0/applications/b");
    cluster.delete(&format!("istio-gateways/secrets/{issued}"));
    cluster.wait("rival-0/applications/b", |app| warns(app, "TLSSecretMissing"));
}
