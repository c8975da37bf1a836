//! Rules for hosts outside the cluster, and calls across the mesh's edge.

use serde_json::{Value, json};
use skiperator_testkit::items;

use crate::common::*;

fn listing(name: &str, rules: &str) -> String {
    app(name, &format!("accessPolicy: {{outbound: {{external: [{rules}]}}}}"))
}

fn entries(manifests: &str) -> Vec<Value> {
    of_kind("ServiceEntry", manifests).into_iter().map(|mut entry| entry["spec"].take()).collect()
}

#[test]
fn neighbours_that_list_one_host_each_carry_the_ports_of_both() {
    let other_port = "{host: api.example.org, ports: [{name: https, port: 8443, protocol: HTTPS}]}";
    let manifests = listing("a", "{host: api.example.org}") + &listing("b", other_port);
    check(&manifests).expect(0, &["Warnings: 0"]);
    let entries = entries(&manifests);
    assert_eq!(entries.len(), 2);
    for entry in entries {
        let mut numbers: Vec<_> = items(&entry["ports"]).filter_map(|port| port["number"].as_i64()).collect();
        numbers.sort();
        assert_eq!(numbers, [443, 8443]);
        assert_ne!(entry["ports"][0]["name"], entry["ports"][1]["name"]);
    }
}

#[test]
fn a_second_address_for_a_host_gets_an_entry_of_its_own() {
    let manifests =
        listing("a", "{host: db.example.org, ip: 10.0.0.1}") + &listing("b", "{host: db.example.org, ip: 10.0.0.2}");
    check(&manifests).expect(0, &["lists db.example.org with another address"]);
    let [first, second] = &entries(&manifests)[..] else { panic!("two entries") };
    assert_eq!((&first["hosts"], &first["addresses"]), (&json!(["db.example.org"]), &json!(["10.0.0.1"])));
    assert_ne!(second["hosts"], first["hosts"]);
    assert_eq!(second["addresses"], json!(["10.0.0.2"]));
}

#[test]
fn two_protocols_on_one_port_are_named_and_the_first_stays() {
    let rule = |protocol| format!("{{host: api.example.org, ports: [{{name: p, port: 8080, protocol: {protocol}}}]}}");
    let manifests = listing("a", &rule("HTTP")) + &listing("b", &rule("TLS"));
    check(&manifests).expect(1, &["external[0]", "speaks HTTP on api.example.org:8080", "Errors: 1"]);
    assert!(entries(&manifests).iter().all(|entry| entry["ports"][0]["protocol"] == "HTTP"));
}

#[test]
fn a_rule_that_istiod_would_refuse_is_named_and_costs_no_other() {
    let ports =
        |a: &str, b: &str| format!("{{host: x.example, ports: [{{{a}, protocol: TLS}}, {{{b}, protocol: TLS}}]}}");
    let rules = [
        ("{host: 192.0.2.1, ip: 192.0.2.1}".to_owned(), "no address as a host"),
        (ports("name: p, port: 1", "name: p, port: 2"), "two ports are named p"),
        (ports("name: p, port: 1", "name: q, port: 1"), "the port 1 is listed twice"),
        (ports("name: p, port: 1", "name: my_port, port: 2"), "cannot name a port"),
        ("{host: api.other.svc.cluster.local}".to_owned(), "is inside the cluster"),
    ];
    for (rule, message) in rules {
        let manifest = listing("a", &format!("{rule}, {{host: good.example}}"));
        check(&manifest).expect(1, &["external[0]", message]);
        assert_eq!(entries(&manifest).iter().map(|entry| &entry["hosts"][0]).collect::<Vec<_>>(), ["good.example"]);
    }
}

/// `x/caller` and the sidecar target `z/api`, with a rule on both sides.
fn call_from(labels: &str) -> String {
    namespace("x", labels)
        + &namespace("z", "istio.io/rev: default")
        + &app("x/caller", "accessPolicy: {outbound: {rules: [{application: api, namespace: z}]}}")
        + &app("z/api", "accessPolicy: {inbound: {rules: [{application: caller, namespace: x}]}}")
}

#[test]
fn a_caller_outside_the_mesh_is_told_by_check_and_why() {
    let manifests = call_from("");
    check(&manifests).expect(0, &["z/api takes only mutual TLS", "x/caller is outside the mesh"]);
    offline(&["why", "x/caller", "z/api", "-f", "-"], &manifests).expect(1, &["mutual TLS"]);
    offline(&["why", "x/caller", "z/api", "-f", "-"], call_from("istio-injection: enabled")).expect(0, &[]);
}

#[test]
fn an_ambient_caller_of_a_sidecar_gets_the_tunnel_on_both_sides() {
    for (labels, has_tunnel) in [("istio.io/dataplane-mode: ambient", true), ("istio.io/rev: default", false)] {
        let children = render(&call_from(labels));
        for (policy, direction) in [("NetworkPolicy/caller", "egress"), ("NetworkPolicy/api", "ingress")] {
            assert_eq!(children[policy]["spec"][direction].to_string().contains("15008"), has_tunnel, "{policy}");
        }
    }
}

#[test]
fn ambient_mode_warns_that_it_does_not_limit_egress() {
    let manifests = namespace("default", "istio.io/dataplane-mode: ambient") + &listing("a", "{host: a.example}");
    check(&manifests).expect(0, &["ambient mode does not limit calls to the listed hosts"]);
}
