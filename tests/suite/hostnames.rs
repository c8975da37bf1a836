//! A conflict over a hostname or its TLS Secret leaves what is served exactly as it is.

use serde_json::json;
use skiperator_testkit::{Cluster, Options};

use crate::common::*;

#[test]
fn a_legacy_newcomer_gets_no_server_beside_a_standard_holders() {
    let cluster = given("held", &app("a", "routingProvider: Standard, ingresses: [held.example.com]"));
    cluster.wait_reason("held/applications/a", "StandardRoutingNotReady");
    given("held-late", &app("a", "ingresses: [held.example.com, own.held.example.com]"));
    cluster.wait_reason("held-late/applications/a", "HostnameConflict");
    let [gateway] = &cluster.list("held-late/istio-gateways")[..] else { panic!("only its own host gets a Gateway") };
    assert_eq!(gateway["spec"]["servers"][1]["hosts"], json!(["own.held.example.com"]));
}

#[test]
fn under_refuse_neither_an_edit_nor_an_adopted_gateway_gets_round_the_refusal() {
    let cluster = Cluster::start(Options::default());
    let _operator = launch(&cluster).args(&["--hostname-conflicts=refuse"]).start();
    let site = |host: &str| routing("r", &format!("hostname: {host}, routes: [{{pathPrefix: /, targetApp: a}}]"));
    ["victim", "x"].iter().for_each(|name| cluster.namespace(name));
    cluster.apply("victim", &app("a", "ingresses: [victim.example.com]"));
    cluster.wait_ready("victim/applications/a");
    let issued = cluster.list("istio-gateways/certificates")[0]["spec"]["secretName"].as_str().unwrap().to_owned();
    cluster.apply("istio-gateways", &secret(&issued, "tls.crt: x"));
    cluster.apply("x", &(app("a", "ingresses: [own.example.com]") + &site("routed.example.com")));
    ["x/applications/a", "x/routings/r"].iter().for_each(|name| drop(cluster.wait_ready(name)));
    let served = || {
        let objects =
            ["x/istio-gateways", "x/virtualservices", "istio-gateways/certificates"].map(|it| cluster.list(it));
        objects.concat().into_iter().map(|mut object| object["spec"].take()).collect::<Vec<_>>()
    };
    let before = served();

    cluster.patch("x/applications/a", spec(&format!("ingresses: [own.example.com+{issued}]")));
    cluster.wait_reason("x/applications/a", "TLSSecretConflict");
    assert_eq!(served(), before);

    cluster.delete_as("x/routings/r", "Orphan");
    cluster.wait_gone("x/routings/r");
    cluster.apply("x", &site("victim.example.com"));
    cluster.wait_reason("x/routings/r", "HostnameConflict");
    assert_eq!(served(), before);
}

fn sharing(host: &str, fields: &str) -> String {
    let routes = "routes: [{pathPrefix: /, targetApp: a}]";
    app("a", "")
        + &routing("r", &format!("hostname: {host}, routingProvider: Standard, ownership: Shared, {routes}{fields}"))
}

#[test]
fn two_shared_hosts_with_one_hash_are_not_taken_for_one() {
    let hosts = ["eeholbdnmjbapajg.example.com", "bdfpcligpcpgllkc.example.com"];
    let [name, other_name] = hosts
        .map(|host| of_kind("ListenerSet", &sharing(host, ""))[0]["metadata"]["name"].as_str().unwrap().to_owned());
    assert_eq!(name, other_name);
    let cluster = given("hash-a", &sharing(hosts[0], ""));
    let listener = format!("istio-gateways/listenersets/{name}");
    cluster.wait(&listener, |_| true);

    given("hash-0", &sharing(hosts[1], ""));
    cluster.wait_reason("hash-0/routings/r", "GatewayAPIConflict");
    assert!(cluster.list("hash-0/httproutes").is_empty());
    assert_eq!(cluster.get(&listener)["spec"]["listeners"][1]["hostname"], hosts[0]);
}

#[test]
fn the_shared_redirect_goes_when_no_member_wants_it() {
    let redirects = |fields| {
        let children = render(&sharing("shared.example.com", fields));
        children.keys().filter(|name| name.starts_with("HTTPRoute/shared-") && name.ends_with("-redirect")).count()
    };
    assert_eq!((redirects(""), redirects(", redirectToHTTPS: false")), (1, 0));
}
