//! Protocols, Service ports, and workers, which have no port.

use serde_json::{Value, json};
use skiperator_testkit::{eventually, items};

use crate::common::*;

const ADMIN: &str = "additionalPorts: [{name: admin, port: 9090, protocol: TCP, servicePort: 90}]";

fn worker(name: &str, spec: &str) -> String {
    app(name, spec).replace(r#","port":8080"#, "").replace(r#""port":8080,"#, "")
}

fn calling(name: &str, rule: &str) -> String {
    app(name, &format!("accessPolicy: {{outbound: {{rules: [{rule}]}}}}"))
}

fn column(list: &Value, field: &str) -> Value {
    items(list).map(|item| item[field].clone()).collect()
}

#[test]
fn routes_name_the_services_port_and_policies_the_pods() {
    let rules = "accessPolicy: {inbound: {rules: [{application: b}]}}";
    let routes = "routes: [{pathPrefix: /admin, targetApp: a, port: 90}, {pathPrefix: /, targetApp: a}]";
    let manifests = app("a", &format!("servicePort: 80, {ADMIN}, ingresses: [a.example.com], {rules}"))
        + &calling("b", "{application: a}")
        + &routing("r", &format!("hostname: r.example.com, routingProvider: Standard, {routes}"));
    check(&manifests).expect(0, &["Warnings: 0"]);
    let children = render(&manifests);
    let at = |key: &str, pointer: &str| children[key].pointer(pointer).unwrap();
    assert_eq!(column(at("Service/a", "/spec/ports"), "port"), json!([90, 80, 15020]));
    assert_eq!(column(at("Service/a", "/spec/ports"), "targetPort"), json!([9090, 8080, 15020]));
    assert_eq!(at("VirtualService/a-ingress", "/spec/http/1/route/0/destination/port/number"), 80);
    let backends = items(at("HTTPRoute/r-routing", "/spec/rules")).map(|rule| &rule["backendRefs"][0]["port"]);
    assert_eq!(backends.collect::<Vec<_>>(), [90, 80]);
    assert_eq!(column(at("NetworkPolicy/a", "/spec/ingress/0/ports"), "port"), json!([8080]));
    assert_eq!(column(at("NetworkPolicy/r-a-istio-ingress", "/spec/ingress/0/ports"), "port"), json!([9090, 8080]));
    assert_eq!(column(at("NetworkPolicy/b", "/spec/egress/0/ports"), "port"), json!([8080, 9090, 15020]));
    offline(&["why", "b", "a", "-f", "-"], &manifests).expect(0, &["on TCP 8080.", "the pod's port 8080 as 80"]);
    offline(&["graph", "-f", "-"], &manifests).expect(0, &["TCP 8080, 8080 as 80"]);

    let to_pod = routing("r", "hostname: r.example.com, routes: [{pathPrefix: /, targetApp: a, port: 8080}]");
    check(&(app("a", "servicePort: 80") + &to_pod)).expect(1, &["no TCP port 8080 in its Service; use 80"]);
}

#[test]
fn a_rule_that_lists_the_services_port_is_warned_of() {
    let rule = |name| format!("{{application: {name}, ports: [{{port: 80}}]}}");
    let target = app("a", &format!("servicePort: 80, accessPolicy: {{inbound: {{rules: [{}]}}}}", rule("b")));
    check(&(target + &calling("b", &rule("a"))))
        .expect(0, &["inbound.rules[0].ports: 80 is a port of", "outbound.rules[0].ports: 80 is a", "write 8080"]);
}

#[test]
fn the_actuator_rule_spares_only_the_pods_ports_that_are_plain_tcp() {
    let spared = |port: &str| {
        let target = app("a", &format!("additionalPorts: [{{port: 9090, protocol: TCP, servicePort: 90, {port}}}]"));
        let route = routing("r", "hostname: r.example.com, routes: [{pathPrefix: /, targetApp: a, port: 90}]");
        let policy = &render(&(target + &route))["AuthorizationPolicy/a-default-deny"];
        policy["spec"]["rules"][0]["to"][0]["operation"]["notPorts"].clone()
    };
    assert_eq!(spared("name: web, appProtocol: tcp"), json!(["9090"]));
    assert_eq!(spared("name: tcp-web"), json!(["9090"]));
    assert_eq!(spared("name: tcp-web, appProtocol: grpc"), Value::Null);
    assert_eq!(spared("name: tcp-web, appProtocol: http2"), Value::Null);
}

#[test]
fn ports_that_cannot_work_together_are_refused() {
    let cases = [
        (format!("servicePort: 90, {ADMIN}"), "spec.additionalPorts[0]: the Service has 90 already"),
        (format!("port: 9090, {ADMIN}"), "spec.additionalPorts[0]: the pod's port 9090 is in the Service already"),
        ("servicePort: 15020".into(), "spec.servicePort: 15020 is the sidecar's"),
        ("additionalPorts: [{name: b, port: 53, protocol: UDP, appProtocol: grpc}]".into(), "needs the protocol TCP"),
        ("port: 0".into(), "spec.port: 0 is not between 1 and 65535"),
    ];
    for (spec, message) in cases {
        check(&app("a", &spec)).expect(1, &[message]);
    }
    check(&job("j", ADMIN)).expect(0, &["spec.additionalPorts[0].servicePort: has no effect"]);
}

#[test]
fn a_worker_has_no_service_and_is_scraped_by_pod() {
    let manifest = worker("w", "additionalPorts: [{name: m, port: 9090, protocol: TCP}], prometheus: {port: m}");
    check(&manifest).expect(0, &["Warnings: 0"]);
    let children = render(&manifest);
    assert!(children.keys().all(|key| !key.starts_with("Service/") && !key.starts_with("ServiceMonitor/")));
    assert_eq!(children["PodMonitor/w-worker"]["spec"]["selector"], yaml("matchLabels: {app: w}"));
    check(&worker("w", "prometheus: {port: main}")).expect(0, &["no port named \"main\""]);
}

#[test]
fn what_needs_a_port_is_refused_for_a_worker() {
    let cases = [
        ("ingresses: [w.example.com]", "spec.ingresses: needs spec.port"),
        ("servicePort: 80", "spec.servicePort: needs spec.port"),
        ("appProtocol: grpc", "spec.appProtocol: needs spec.port"),
        (ADMIN, "spec.additionalPorts[0].servicePort: needs spec.port"),
        ("extraContainers: [{name: b, image: b, ingressPort: 8443}]", "ingressPort: needs spec.port"),
        ("accessPolicy: {inbound: {rules: [{application: b}]}}", "rules[0]: opens spec.port, which is unset"),
    ];
    for (spec, message) in cases {
        check(&worker("w", spec)).expect(1, &[message]);
    }
    let route = routing("r", "hostname: r.example.com, routes: [{pathPrefix: /, targetApp: w}]");
    check(&(worker("w", "") + &route)).expect(1, &["targetApp: w has no port"]);
    let manifests = worker("w", "") + &calling("b", "{application: w}");
    check(&manifests).expect(1, &["there is no Service w"]);
    offline(&["why", "b", "w", "-f", "-"], &manifests).expect(1, &["has no port and so no Service"]);
}

#[test]
fn an_application_that_loses_its_port_loses_its_service() {
    let cluster = given("portless", &app("a", "servicePort: 80"));
    let wait_for = |expected: [bool; 3]| {
        eventually(|| {
            let live = live_children(cluster, &["portless"]);
            let kinds = ["/services/a", "/servicemonitors/a", "/podmonitors/a-worker"];
            let found = kinds.map(|end| live.keys().any(|path| path.ends_with(end)));
            if found == expected { Ok(()) } else { Err(format!("of {kinds:?} these exist: {found:?}")) }
        })
    };
    wait_for([true, true, false]);
    cluster.apply("portless", &worker("a", ""));
    wait_for([false, false, true]);
}

#[test]
fn a_host_in_punycode_is_served() {
    for host in ["xn--blbr-roah.example.com", "shop.xn--p1ai"] {
        let children = render(&app("a", &format!("ingresses: [{host}]")));
        assert_eq!(children["VirtualService/a-ingress"]["spec"]["hosts"], json!([host]));
    }
    check(&app("a", "ingresses: [blåbær.example.com]")).expect(1, &["write it in Punycode"]);
}
