//! A workload whose protection is missing gets no request from a gateway.

use serde_json::{Value, json};
use skiperator_testkit::{Fault, Proxy, until};

use crate::common::*;

fn keys() -> String {
    secret("keys", MASKINPORTEN_KEYS)
}

fn route_to_a(host: &str) -> String {
    routing("r", &format!("hostname: {host}, routes: [{{pathPrefix: /, targetApp: a}}]"))
}

#[test]
fn the_gateways_are_refused_while_a_guards_name_is_taken() {
    let theirs = "---\n{apiVersion: security.istio.io/v1, kind: AuthorizationPolicy, metadata: {name: a-jwt-auth}, \
        spec: {selector: {matchLabels: {app: nobody}}}}\n";
    let cluster = given("unguarded", &(keys() + theirs + &app("a", "ingresses: [unguarded.example.com]")));
    let (resource, closing) = ("unguarded/applications/a", "unguarded/authorizationpolicies/a-closed");
    cluster.wait_ready(resource);

    cluster.patch(resource, spec(NEEDS_TOKEN));
    let policy = cluster.wait(closing, |_| true);
    assert_eq!(policy["spec"]["action"], "DENY");
    assert_eq!(policy["spec"]["rules"], json!([{"from": [{"source": {"namespaces": ["istio-gateways"]}}]}]));
    cluster.wait(resource, |app| warns(app, "ClosedToGateways"));

    cluster.delete("unguarded/authorizationpolicies/a-jwt-auth");
    cluster.wait_gone(closing);
    assert_contains(&cluster.get("unguarded/authorizationpolicies/a-jwt-auth"), "issuer.example");
    cluster.wait(resource, |app| !warns(app, "ClosedToGateways") && app["status"]["conditions"][0]["status"] == "True");
}

#[test]
fn every_route_is_withdrawn_while_no_policy_can_be_written_and_a_restart_brings_none_back() {
    let cluster = bare_cluster();
    let proxy = Proxy::start(&cluster);
    let operator = launch(&cluster).through(&proxy).start();
    cluster.namespace("x");
    cluster.apply("x", &(keys() + &app("a", "ingresses: [a.example.com]") + &route_to_a("r.example.com")));
    let wait_ready = || ["x/applications/a", "x/routings/r"].map(|name| cluster.wait_ready(name));
    let leads_to_a = || json!(cluster.list("x/virtualservices")).to_string().contains("destination");
    wait_ready();
    assert!(leads_to_a());

    proxy.inject(|method, path| {
        if method != "GET" && path.contains("/authorizationpolicies") { Fault::Refuse(403) } else { Fault::None }
    });
    cluster.patch("x/applications/a", spec(NEEDS_TOKEN));
    until("the routes to go", || !leads_to_a());
    cluster.wait("x/applications/a", |app| warns(app, "RoutesWithdrawn"));
    cluster.wait_reason("x/routings/r", "PolicyNotEnforced");
    assert_eq!(cluster.list("x/istio-gateways").len(), 2, "nobody else may take the hosts meanwhile");

    drop(operator);
    let mark = cluster.mark();
    let operator = launch(&cluster).through(&proxy).start();
    operator.wait_idle();
    let requests = cluster.requests_since(mark);
    assert!(!requests.iter().any(|request| request.is_write() && request.uri.contains("/virtualservices")));

    proxy.heal();
    wait_ready();
    assert_eq!(cluster.list("x/virtualservices").len(), 2);
}

#[test]
fn token_checks_are_exposed_only_where_istio_would_inject_a_sidecar() {
    let annotated = |annotation: &str| format!(", podSettings: {{annotations: {{{annotation}}}}}");
    let cases = [
        ("istio.io/rev: default", String::new(), true),
        ("istio-injection: enabled", String::new(), true),
        ("istio-injection: disabled, istio.io/rev: default", String::new(), false),
        ("istio.io/dataplane-mode: ambient", String::new(), false),
        ("", String::new(), false),
        ("", ", labels: {sidecar.istio.io/inject: 'true'}".into(), true),
        ("istio.io/rev: default", ", labels: {sidecar.istio.io/inject: 'false'}".into(), false),
        ("istio.io/rev: default", annotated("sidecar.istio.io/inject: 'false'"), false),
        ("istio.io/rev: default", annotated("traffic.sidecar.istio.io/excludeInboundPorts: '81, 8080'"), false),
        ("istio.io/rev: default", annotated("traffic.sidecar.istio.io/excludeInboundPorts: '81'"), true),
        ("istio.io/rev: default", annotated("traffic.sidecar.istio.io/includeInboundPorts: '81'"), false),
    ];
    for (labels, fields, is_exposed) in cases {
        let checked = app("a", &format!("{NEEDS_TOKEN}, ingresses: [a.example.com]{fields}"));
        let manifests = namespace("default", labels) + &keys() + &checked + &route_to_a("r.example.com");
        let children = render(&manifests);
        for name in ["VirtualService/a-ingress", "VirtualService/r-routing-ingress"] {
            let leads_to_a = children.get(name).is_some_and(|routes| routes.to_string().contains("destination"));
            assert_eq!(leads_to_a, is_exposed, "{name} with {labels}{fields}");
        }
        assert_eq!(check(&manifests).code == 0, is_exposed, "{labels}{fields}");
    }
}

#[test]
fn reading_the_injection_label_changes_a_running_template_only_at_the_next_edit() {
    let cluster = &SHARED.cluster;
    cluster.apply("", &(namespace("injected", "") + &app("injected/a", "")));
    let (resource, deployment) = ("injected/applications/a", "injected/deployments/a");
    cluster.wait_ready(resource);
    let template = || -> Value { cluster.get(deployment)["spec"]["template"].take() };
    let before = template();

    cluster.apply("", &namespace("injected", "istio-injection: enabled"));
    cluster.wait(resource, |app| warns(app, "CorrectionDeferred"));
    assert_eq!(template(), before);
    cluster.patch(resource, spec("enablePDB: false"));
    cluster.wait_ready(resource);
    assert_contains(&template(), "istio-metrics");
}
