//! The platform's Gateways, issuers and wildcard certificates.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Fault, Operator, Options, Proxy, eventually, items, until};

use crate::{common::*, gateway_api::approve_all};

const WILDCARD: &str = "--wildcard-certificate=apps.example=wild";
const WITH_FILTERS: [&str; 2] = [WILDCARD, "--envoy-filters=always"];
const ROUTES: &str = "routes: [{pathPrefix: /, targetApp: legacy}]";

/// A host under `domain` for each way to serve one. Each is named after its resource.
fn every_kind_of_server(domain: &str) -> String {
    let standard = "routingProvider: Standard";
    [
        app("legacy", &format!("ingresses: [legacy.{domain}]")),
        app("standard", &format!("{standard}, ingresses: [standard.{domain}]")),
        routing("routed", &format!("hostname: routed.{domain}, {ROUTES}")),
        routing("shared", &format!("hostname: shared.{domain}, {standard}, ownership: Shared, {ROUTES}")),
    ]
    .concat()
}

fn rendered(flags: &[&str], manifests: &str, kind: &str) -> Vec<Value> {
    render_with(flags, manifests).into_values().filter(|child| child["kind"] == kind).collect()
}

#[test]
fn listeners_attach_to_the_gateways_that_are_named() {
    let flags = ["--internal-domain=corp.example", "--internal-gateway-name=inner", "--external-gateway-name=outer"];
    for (domain, gateway) in [("corp.example", "inner"), ("example.com", "outer")] {
        let sets = rendered(&flags, &every_kind_of_server(domain), "ListenerSet");
        assert_eq!(sets.iter().map(|set| &set["spec"]["parentRef"]["name"]).collect::<Vec<_>>(), [gateway; 2]);
    }
}

#[test]
fn each_host_gets_the_issuer_of_its_domain() {
    for (domain, issuer) in [("corp.example", "private"), ("example.com", "cluster-issuer")] {
        let all = rendered(&["--domain-issuer=corp.example=private"], &every_kind_of_server(domain), "Certificate");
        assert_eq!(all.iter().map(|it| &it["spec"]["issuerRef"]["name"]).collect::<Vec<_>>(), [issuer; 4]);
    }
}

#[test]
fn an_idporten_client_without_an_ingress_has_the_fallback_host() {
    let manifest = app("a", "idporten: {enabled: true}");
    let client = rendered(&["--idporten-fallback-host=corp.example"], &manifest, "IDPortenClient").remove(0);
    assert_eq!(client["spec"]["clientURI"], json!("https://corp.example"));
    assert_eq!(client["spec"]["frontchannelLogoutURI"], json!("https://corp.example/oauth2/logout"));
}

/// The name of the Secret that a Gateway or a ListenerSet presents.
fn presented(server: &Value) -> String {
    let name = server.pointer("/spec/servers/1/tls/credentialName");
    let name = name.or(server.pointer("/spec/listeners/1/tls/certificateRefs/0/name"));
    name.and_then(Value::as_str).unwrap().to_owned()
}

#[test]
fn a_wildcard_serves_the_hosts_one_label_below_its_domain_and_no_others() {
    let covered = namespace("x", "istio.io/rev: a") + &every_kind_of_server("apps.example");
    let of_kind = |kind| rendered(&[&WITH_FILTERS[..], &["-n", "x"]].concat(), &covered, kind);
    let servers = [of_kind("Gateway"), of_kind("ListenerSet")].concat();
    assert_eq!(servers.iter().map(presented).collect::<Vec<_>>(), ["wild"; 4]);
    assert!(of_kind("Certificate").is_empty());

    // Only the tenant's own ListenerSet is in another namespace than the Secret.
    let references: Vec<_> = of_kind("ListenerSet")
        .iter()
        .map(|set| set["spec"]["listeners"][1]["tls"]["certificateRefs"][0].clone())
        .collect();
    assert_eq!(
        references.iter().map(|it| it["namespace"].as_str()).collect::<Vec<_>>(),
        [None, Some("istio-gateways")]
    );
    let [grant] = &of_kind("ReferenceGrant")[..] else { panic!("one ListenerSet needs a grant") };
    assert_eq!(grant["metadata"]["namespace"], "istio-gateways");
    let from = "{group: gateway.networking.k8s.io, kind: ListenerSet, namespace: x}";
    assert_eq!(grant["spec"], yaml(&format!("{{from: [{from}], to: [{{group: '', kind: Secret, name: wild}}]}}")));

    let others = every_kind_of_server("deeper.apps.example")
        + &app("own", "ingresses: [apps.example, own.apps.example+mine]")
        + &app("namesake", "routingProvider: Standard, ingresses: [namesake.apps.example+wild]");
    assert_eq!(render_with(&WITH_FILTERS, &others), render_with(&WITH_FILTERS[1..], &others));
}

#[test]
fn each_server_of_a_wildcard_answers_421_for_other_hosts_or_else_warns() {
    let manifests = every_kind_of_server("apps.example");
    let mut filters = rendered(&WITH_FILTERS, &manifests, "EnvoyFilter");
    filters.retain(|filter| filter["metadata"]["namespace"] == "istio-gateways");
    let patches: Vec<_> = filters.iter().flat_map(|filter| items(&filter["spec"]["configPatches"])).collect();
    for server in
        [rendered(&WITH_FILTERS, &manifests, "Gateway"), rendered(&WITH_FILTERS, &manifests, "ListenerSet")].concat()
    {
        let [namespace, name] = ["namespace", "name"].map(|key| server["metadata"][key].as_str().unwrap());
        let table = match server["kind"].as_str() {
            Some("Gateway") => format!("https.443.https.{name}.{namespace}"),
            _ => format!("https.443.default.{name}~istio-autogenerated-k8s-gateway~https.{namespace}"),
        };
        let matching: Vec<_> = patches.iter().filter(|it| it["match"]["routeConfiguration"]["name"] == table).collect();
        let [patch] = &matching[..] else { panic!("the gateway refuses a domain twice, and {table} has {matching:?}") };
        assert_eq!(patch["patch"]["value"]["domains"], json!(["*.example"]));
        assert_eq!(patch["patch"]["value"]["routes"][0]["direct_response"]["status"], 421);
    }

    let check = |filters| offline(&["check", "--strict", WILDCARD, filters], app("a", "ingresses: [a.apps.example]"));
    check("--envoy-filters=always").expect(0, &[]);
    check("--envoy-filters=never").expect(1, &["the wildcard wild serves other hosts too"]);
}

/// Waits until the four servers of [`every_kind_of_server`] in `x` present Secrets whose names satisfy `check`.
#[track_caller]
fn wait_presented(cluster: &Cluster, check: impl Fn(&[String]) -> bool) -> Vec<String> {
    eventually(|| {
        let servers = ["x/istio-gateways", "listenersets"].map(|collection| cluster.list(collection)).concat();
        let secrets: Vec<_> = servers.iter().map(presented).collect();
        if secrets.len() == 4 && check(&secrets) { Ok(secrets) } else { Err(format!("they present {secrets:?}")) }
    })
}

#[track_caller]
fn wait_all_warn(cluster: &Cluster, operator: &Operator, text: &str) {
    for name in ["applications/legacy", "applications/standard", "routings/routed", "routings/shared"] {
        cluster.wait(&format!("x/{name}"), |resource| resource["status"]["warnings"].to_string().contains(text));
    }
    operator.wait_idle();
}

fn wildcard_companions(cluster: &Cluster) -> usize {
    cluster.list("istio-gateways/referencegrants").len() + cluster.list("istio-gateways/envoyfilters").len()
}

#[test]
fn a_served_host_changes_to_the_wildcard_and_back_only_when_the_new_certificate_is_there() {
    let cluster = Cluster::start(Options::default());
    cluster.namespace("x");
    cluster.apply("x", &every_kind_of_server("apps.example"));
    let operator = launch(&cluster).start();
    let own = wait_presented(&cluster, |_| true);
    drop(operator);

    let proxy = Proxy::start(&cluster);
    let operator = launch(&cluster).args(&[WILDCARD]).through(&proxy).start();
    wait_all_warn(&cluster, &operator, "so the host keeps its certificate");
    assert_eq!(wait_presented(&cluster, |_| true), own);
    assert_eq!(cluster.list("certificates").len(), 4);

    // A Certificate can take its Secret along, so it must outlast a server that cannot be written.
    proxy.inject(|method, path| {
        let is_server = path.contains("/gateways/") || path.contains("/listenersets/");
        if method == "PUT" && is_server { Fault::Refuse(500) } else { Fault::None }
    });
    cluster.apply("istio-gateways", &secret("wild", "tls.crt: x"));
    for name in ["x/applications/legacy", "x/applications/standard", "x/routings/routed"] {
        cluster.wait_reason(name, "ProcessorFailure");
    }
    assert_eq!(cluster.list("certificates").len(), 4);
    proxy.heal();
    wait_presented(&cluster, |secrets| secrets == ["wild"; 4]);
    until("the Certificates to go", || cluster.list("certificates").is_empty());
    approve_all(&cluster, &["listenersets", "httproutes"], 0);
    for name in ["x/applications/legacy", "x/applications/standard", "x/routings/routed", "x/routings/shared"] {
        cluster
            .wait(name, |it| it["status"]["conditions"][0]["status"] == "True" && it["status"]["warnings"].is_null());
    }
    drop(operator);

    let operator = launch(&cluster).start();
    wait_all_warn(&cluster, &operator, "so the wildcard wild still serves");
    assert_eq!(wait_presented(&cluster, |_| true), ["wild"; 4]);
    assert_eq!(wildcard_companions(&cluster), 5);
    approve_all(&cluster, &["certificates"], 0);
    wait_presented(&cluster, |secrets| secrets == own);
    until("the grant and the filters to go", || wildcard_companions(&cluster) == 0);
}

#[test]
fn every_tenant_may_use_the_wildcard_through_a_move_but_a_host_keeps_its_holder() {
    let cluster = Cluster::start(Options::default());
    cluster.apply("istio-gateways", &secret("wild", "tls.crt: x"));
    let _operator = launch(&cluster).args(&[WILDCARD, "--hostname-conflicts=refuse"]).start();
    ["x", "y"].iter().for_each(|name| cluster.namespace(name));
    for (namespace, hosts) in [("x", "x.apps.example"), ("y", "y.apps.example+wild, apps.example+wild")] {
        cluster.apply(namespace, &app("a", &format!("ingresses: [{hosts}]")));
        assert_eq!(cluster.wait_ready(&format!("{namespace}/applications/a"))["status"]["warnings"], Value::Null);
    }
    cluster.patch("y/applications/a", spec("ingresses: [x.apps.example]"));
    cluster.wait_reason("y/applications/a", "HostnameConflict");
    assert!(cluster.list("y/istio-gateways").is_empty());

    cluster.patch("x/applications/a", spec("routingProvider: Standard"));
    cluster.wait_reason("x/applications/a", "StandardRoutingNotReady");
    let servers = || [cluster.list("x/istio-gateways"), cluster.list("x/listenersets")].concat();
    assert_eq!(servers().iter().map(presented).collect::<Vec<_>>(), ["wild"; 2]);
    approve_all(&cluster, &["listenersets", "httproutes"], 0);
    until("the move to end", || servers().len() == 1 && wildcard_companions(&cluster) == 2);
    assert!(cluster.list("certificates").is_empty());

    // Without a sidecar to check tokens the host has no routes, but its listener stays, and needs its grant.
    let opted_out = "podSettings: {annotations: {sidecar.istio.io/inject: 'false'}}";
    cluster.apply("x", &secret("keys", MASKINPORTEN_KEYS));
    cluster.patch("x/applications/a", spec(&format!("{NEEDS_TOKEN}, {opted_out}")));
    until("the routes to go", || cluster.list("x/httproutes").is_empty());
    assert_eq!((servers().len(), wildcard_companions(&cluster)), (1, 2));

    ["y", "x"].iter().for_each(|namespace| cluster.delete(&format!("{namespace}/applications/a")));
    until("the grant and the filter to go", || wildcard_companions(&cluster) == 0);
}
