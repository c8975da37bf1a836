//! `why` and `graph`.

use std::collections::HashMap;

use serde_json::{Value, json};
use skiperator_testkit::items;

use crate::common::*;

/// Whether a packet gets through, by the rules of the NetworkPolicy API and with none of the product's code.
fn passes(
    objects: &Value,
    zones: &[(&str, &str)],
    from: (&str, &str),
    to: (&str, &str),
    port: i64,
    protocol: &str,
) -> bool {
    let matches = |selector: &Value, labels: Value| {
        selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
    };
    let side = |own: (&str, &str), other: (&str, &str), direction: &str, peers: &str| {
        let zone = zones.iter().find(|(namespace, _)| *namespace == other.0).unwrap().1;
        let is_peer = |peer: &Value| {
            peer["ipBlock"].is_null()
                && matches(&peer["namespaceSelector"], json!({"kubernetes.io/metadata.name": other.0, "zone": zone}))
                && matches(&peer["podSelector"], json!({"app": other.1}))
        };
        let is_port = |it: &Value| {
            let first = it["port"].as_i64();
            it["protocol"] == protocol
                && (it["port"].is_null()
                    || first.is_some_and(|first| first <= port && port <= it["endPort"].as_i64().unwrap_or(first)))
        };
        let policies =
            items(objects).filter(|it| it["kind"] == "NetworkPolicy" && it["metadata"]["namespace"] == own.0);
        let mut rules = policies
            .filter(|it| matches(&it["spec"]["podSelector"], json!({"app": own.1})))
            .flat_map(|it| items(&it["spec"][direction]));
        rules.any(|rule| {
            items(&rule[peers]).any(is_peer) && (rule["ports"].is_null() || items(&rule["ports"]).any(is_port))
        })
    };
    side(from, to, "egress", "to") && side(to, from, "ingress", "from")
}

fn random_rules(random: &mut fastrand::Rng) -> Value {
    let rule = |_| {
        let mut rule = json!({"application": random.choice(["a", "b-skipjob"])});
        match random.u8(..3) {
            0 => rule["namespace"] = json!(random.choice(["x", "z"])),
            1 => rule["namespacesByLabel"] = json!({"zone": random.choice(["north", "south"])}),
            _ => {}
        }
        let (first, protocol) = (random.i64(80..84), random.choice(["TCP", "TCP", "UDP"]));
        match random.u8(..6) {
            0 => rule["ports"] = json!([{"port": first, "protocol": protocol}]),
            1 => rule["ports"] = json!([{"port": first, "endPort": first + 2, "protocol": protocol}]),
            2 => rule["ports"] = json!([{"protocol": protocol}]),
            _ => {}
        }
        rule
    };
    (0..4).map(rule).collect()
}

#[test]
fn why_agrees_with_an_independent_reading_of_the_rendered_policies() {
    let workloads = [("x", "a"), ("x", "b-skipjob"), ("z", "a"), ("z", "b-skipjob")];
    let mut verdicts = [0, 0];
    for seed in 0..15 {
        let mut random = fastrand::Rng::with_seed(seed);
        let zones = [("x", "north"), ("z", random.choice(["north", "south"]).unwrap())];
        let mesh = ["istio.io/rev: a", "istio.io/dataplane-mode: ambient", "mesh: none"];
        let modes = HashMap::from(zones.map(|(name, _)| (name, mesh[random.usize(..3)])));
        let is_outside = |namespace| modes[namespace] == "mesh: none";
        let mut manifests: String =
            zones.iter().map(|(name, zone)| namespace(name, &format!("zone: {zone}, {}", modes[name]))).collect();
        for (home, name) in workloads {
            let policy = json!({"inbound": {"rules": random_rules(&mut random)}, "outbound": {"rules": random_rules(&mut random)}});
            let port = format!("port: {}, appProtocol: {}", random.u8(80..84), random.choice(["http", "udp"]).unwrap());
            manifests += &match name {
                "a" => app(&format!("{home}/a"), &format!("{port}, accessPolicy: {policy}")),
                _ => job(&format!("{home}/b"), &format!("accessPolicy: {policy}")),
            };
        }
        let objects = offline(&["render", "-o", "json"], &manifests).json()["items"].take();
        for (from, to) in workloads
            .iter()
            .flat_map(|from| workloads.iter().map(move |to| (*from, *to)))
            .filter(|(from, to)| from != to)
        {
            let output = offline(
                &["why", &format!("{}/{}", from.0, from.1), &format!("{}/{}", to.0, to.1), "-f", "-", "-o", "json"],
                &manifests,
            );
            let (verdict, mut any) = (output.json(), false);
            for (port, protocol) in (79..87).flat_map(|port| [(port, "TCP"), (port, "UDP")]) {
                let covers = |it: &Value| {
                    it["protocol"] == protocol
                        && it["first"].as_i64() <= Some(port)
                        && Some(port) <= it["last"].as_i64()
                };
                let lacks_mutual_tls = protocol == "TCP" && to.1 == "a" && is_outside(from.0) && !is_outside(to.0);
                let expected = passes(&objects, &zones, from, to, port, protocol) && !lacks_mutual_tls;
                assert_eq!(
                    items(&verdict["ports"]).any(covers),
                    expected,
                    "seed {seed}: {from:?} to {to:?} on {protocol} {port}"
                );
                any |= expected;
            }
            assert_eq!((verdict["allowed"] == true, output.code == 0), (any, any), "seed {seed}: {from:?} to {to:?}");
            verdicts[usize::from(any)] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 20), "both verdicts must be common: {verdicts:?}");
}

#[test]
fn the_rules_that_why_prints_open_the_call() {
    let starts = ["", "accessPolicy: {inbound: {rules: [{application: a, namespace: x, ports: [{port: 9000}]}]}}"];
    for (target, fields) in
        starts.into_iter().flat_map(|fields| [(app as fn(&str, &str) -> String, fields), (job, fields)])
    {
        let mut objects = [yaml(&app("x/a", "")), yaml(&target("z/b", fields))];
        let ask = |objects: &[Value; 2]| {
            offline(&["why", "x/a", "z/b", "-f", "-", "-o", "json"], format!("{}\n---\n{}", objects[0], objects[1]))
        };
        for fix in items(&ask(&objects).expect(1, &[]).json()["fixes"]) {
            json_patch::merge(&mut objects[usize::from(fix["resource"] != "Application x/a")], &fix["add"]);
        }
        ask(&objects).expect(0, &[]);
    }
}

#[test]
fn why_explains_external_hosts_and_unknown_names() {
    let rules = "external: [{host: '*.example.org'}, {host: db.example, ip: 10.1.1.1, ports: [{name: sql, port: 5432, protocol: TCP}]}]";
    let manifests = app("x/web", &format!("accessPolicy: {{outbound: {{{rules}}}}}")) + &app("x/other", "");
    let why = |from, to| offline(&["why", from, to, "-f", "-", "-n", "x"], &manifests);
    why("web", "https://API.example.org/v1").expect(0, &["on TCP 443"]);
    why("web", "db.example").expect(0, &["on TCP 5432"]);
    why("other", "api.example.org").expect(0, &["serves the whole namespace"]);
    why("other", "db.example")
        .expect(1, &["no NetworkPolicy lets Application x/other reach 10.1.1.1", "- host: db.example"]);
    why("web", "example.com").expect(1, &["Add to Application x/web:", "- host: example.com"]);
    why("wbe", "other").expect(2, &["did you mean `x/web`?"]);
}

#[test]
fn the_graph_marks_one_sided_and_dangling_rules() {
    let manifests =
        app("a", "accessPolicy: {outbound: {rules: [{application: b}, {application: gone}]}}") + &app("b", "");
    offline(&["graph", "-f", "-"], &manifests)
        .expect(0, &["n0 -.-x|\"no inbound rule\"| n1", "n0 -.-x|\"dangling\"| n2"]);
    offline(&["graph", "-f", "-", "-o", "dot"], &manifests)
        .expect(0, &["n0 -> n1 [label=\"no inbound rule\", style=dashed"]);
}
