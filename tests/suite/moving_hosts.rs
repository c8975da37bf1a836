//! External TCP hosts without a fixed address.

use serde_json::{Value, json};

use crate::common::*;

const SQL: &str = "ports: [{name: sql, port: 5432, protocol: TCP}]";
const SQL_IN_ENTRY: &str = "ports: [{name: sql, number: 5432, protocol: TCP}]";
const CONFIG: [&str; 2] = ["--config", "tests/golden/config.json"];

fn listing(name: &str, rules: &str) -> String {
    app(name, &format!("accessPolicy: {{outbound: {{external: [{rules}]}}}}"))
}

fn by_name(host: &str) -> String {
    format!("{{host: {host}, resolution: DNS, {SQL}}}")
}

fn entries(manifests: &str) -> Vec<Value> {
    of_kind("ServiceEntry", manifests).into_iter().map(|mut entry| entry["spec"].take()).collect()
}

#[test]
fn by_name_the_sidecar_reaches_the_host_alone_and_ranges_open_the_network() {
    let manifest = listing("team/a", &format!("{{host: db.example, resolution: DNS, ranges: [10.20.0.0/24], {SQL}}}"));
    let expected = yaml(&format!("{{hosts: [db.example], exportTo: ['.'], resolution: DNS, {SQL_IN_ENTRY}}}"));
    assert_eq!(entries(&manifest), [expected]);
    assert_eq!(
        render(&manifest)["NetworkPolicy/a"]["spec"]["egress"],
        yaml("[{to: [{ipBlock: {cidr: 10.20.0.0/24}}], ports: [{port: 5432, protocol: TCP}]}]")
    );
    offline(&["why", "team/a", "db.example", "-f", "-"], &manifest).expect(0, &["on TCP 5432.", "reach 10.20.0.0/24"]);
}

#[test]
fn a_tcp_port_has_one_name_among_those_who_share_a_sidecars_view() {
    let (first, second) = (by_name("one.example"), by_name("two.example"));
    let rivals = listing("team/a", &first) + &listing("team/b", &second);
    check(&rivals).expect(1, &["has TCP 5432 for one.example", "Errors: 1"]);
    assert_eq!(entries(&rivals).iter().map(|entry| &entry["hosts"][0]).collect::<Vec<_>>(), ["one.example"]);
    let own = listing("team/a", &format!("{first}, {second}"));
    offline(&["check", "--complete", "--strict-access"], own).expect(1, &["external[1]: an earlier rule has TCP 5432"]);

    offline(&["check", "--complete", "--strict-access"], &rivals).expect(0, &[]);
    check(&(listing("team/a", &first) + &listing("team/b", &first) + &listing("other/a", &second))).expect(0, &[]);
    check(&listing("kube-system/a", &first)).expect(1, &["excluded from default-deny"]);
}

#[test]
fn under_strict_access_a_tcp_port_has_one_name_in_each_sidecar() {
    let (first, second) = (by_name("db.one.example"), by_name("db.two.example"));
    let rivals = |more_of_a: &str, more_of_b: &str| {
        listing("team/a", &format!("{first}, {more_of_a}")) + &listing("team/b", &format!("{second}, {more_of_b}"))
    };
    let check = |manifests: String| offline(&["check", "--complete", "--strict-access"], manifests);
    for (of_a, of_b) in
        [("", "{host: '*.One.example'}"), ("", "{host: db.one.example}"), ("{host: db.two.example}", "")]
    {
        check(rivals(of_a, of_b)).expect(1, &["has TCP 5432 for db.one.example", "Errors: 1"]);
    }
    check(rivals("{host: one.example}", "{host: '*.two.example'}")).expect(0, &[]);
}

#[test]
fn under_strict_access_a_teams_own_sidecar_may_see_the_neighbours_name() {
    let cluster = given("tcp-sidecar", &listing("tcp-sidecar/a", &by_name("one.example")));
    let labels = "istio.io/rev: default, skiperator.kartverket.no/strict-access: 'true'";
    cluster.apply("", &namespace("tcp-sidecar", labels));
    cluster.wait_ready("tcp-sidecar/applications/a");
    cluster.apply("tcp-sidecar", &listing("tcp-sidecar/b", &by_name("two.example")));
    cluster.wait_ready("tcp-sidecar/applications/b");

    let spec = "{workloadSelector: {labels: {app: b}}}";
    let theirs =
        format!("{{apiVersion: networking.istio.io/v1, kind: Sidecar, metadata: {{name: mine}}, spec: {spec}}}");
    cluster.apply("tcp-sidecar", &theirs);
    cluster.wait("tcp-sidecar/applications/b", |b| b["status"].to_string().contains("has TCP 5432 for one.example"));
    cluster.wait("tcp-sidecar/serviceentries", |list| list["items"].as_array().unwrap().len() == 1);
    cluster.delete("tcp-sidecar/sidecars/mine");
    cluster.wait_ready("tcp-sidecar/applications/b");
}

#[test]
fn by_range_only_tcp_ports_go_by_address_and_a_neighbours_entry_is_untouched() {
    let ports = "ports: [{name: sql, port: 5432, protocol: TCP}, {name: https, port: 443, protocol: HTTPS}]";
    let neighbour = listing("team/b", "{host: db.example}");
    let rule = format!("{{host: db.example, ranges: [10.20.0.0/24, 10.21.0.0/24], {ports}}}");
    let manifests = listing("team/a", &rule) + &neighbour;
    check(&manifests).expect(0, &["Warnings: 0"]);
    let (named, ranged): (Vec<_>, Vec<_>) = entries(&manifests).into_iter().partition(|it| it["addresses"].is_null());
    assert_eq!(named, [entries(&neighbour), entries(&neighbour)].concat());
    assert_eq!(ranged.len(), 2);
    assert_ne!(ranged[0]["hosts"], ranged[1]["hosts"]);
    assert!(ranged.iter().all(|it| it["resolution"].is_null() && it["ports"] == yaml(SQL_IN_ENTRY)["ports"]));

    let why = |target| offline(&["why", "team/a", target, "-f", "-"], &manifests);
    why("db.example").expect(0, &["on TCP 443, TCP 5432."]);
    why("10.21.0.7").expect(0, &["on TCP 5432."]);
    why("10.22.0.7").expect(1, &["Denied"]);
    assert_eq!(offline(&["graph", "-o", "json", "-f", "-"], &manifests).json().as_array().unwrap().len(), 2);
}

#[test]
fn a_range_leaves_the_excluded_ones_within_it_closed() {
    let manifest = listing("team/a", &format!("{{host: db.example, ranges: [10.40.0.0/16], {SQL}}}"));
    let block = &render_with(&CONFIG, &manifest)["NetworkPolicy/a"]["spec"]["egress"][0]["to"][0]["ipBlock"];
    assert_eq!(*block, json!({"cidr": "10.40.0.0/16", "except": ["10.40.1.0/28", "10.40.2.0/24"]}));
}

#[test]
fn a_bad_rule_opens_nothing() {
    let cases = [
        ("host: db.example, ranges: [10.20.0.0/24, 10.40.2.0/25]", "belongs to a cluster's nodes"),
        ("host: db.example, ranges: [10.40.2.0/24]", "belongs to a cluster's nodes"),
        ("host: db.example, ranges: ['::ffff:10.40.2.0/120']", "write it as IPv4"),
        ("host: db.example, ranges: [0.0.0.0/0]", "too wide"),
        ("host: db.example, ranges: [10.20.0.1/24]", "write 10.20.0.0/24"),
        ("host: db.example, ranges: [10.20.0.1]", "is not a range"),
        ("host: db.example, ip: 10.20.0.1, resolution: DNS", "ip fixes the address"),
        ("host: '*.example', resolution: DNS", "cannot be looked up"),
        ("host: db.example", "its ranges or resolution: DNS"),
    ];
    for (rule, message) in cases {
        let manifest = listing("team/a", &format!("{{{rule}, {SQL}}}"));
        offline(&[&["check"], &CONFIG[..]].concat(), &manifest).expect(1, &["external[0]", message]);
        let children = render_with(&CONFIG, &manifest);
        assert!(children["NetworkPolicy/a"]["spec"]["egress"].is_null(), "{rule}");
        assert!(children.keys().all(|key| !key.starts_with("ServiceEntry/")), "{rule}");
    }
}
