//! A platform on which every setting differs from its default.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;
use skiperator_testkit::documents;

use crate::{common::*, golden};

const CASE: &str = include_str!("../golden/other-platform.yaml");

/// What the defaults name, as it would appear in YAML.
const DEFAULT_CONSTANTS: [&str; 23] = [
    "//kartverket.no",
    "istio-gateways",
    "istio-system",
    "skiperator-system",
    "istio-ingress-",
    "istio-external",
    "istio-internal",
    "cluster.local",
    "kube-system",
    "kube-dns",
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "10.40.0.0/16",
    "10.142.",
    "otel-tracing",
    "instance: primary",
    "github-auth",
    "skip-",
    ": 150\n",
    "alloy",
    "cluster-issuer",
    "cloud-sql-connectors",
];

fn flags() -> Vec<&'static str> {
    include_str!("../golden/other-platform.flags").lines().collect()
}

fn render_yaml(flags: &[&str], manifests: &str) -> String {
    offline(&[&["render", "--complete", "--config", "tests/golden/config.json"], flags].concat(), manifests)
        .expect(0, &[])
        .out
}

fn help() -> String {
    offline(&["-h"], "").expect(0, &[]).out
}

fn all_matches(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_case_changes_every_setting() {
    let help = help();
    let sections: Vec<_> = help.split("\n\n").filter(|section| section.starts_with("Platform ")).collect();
    let settings = all_matches(r"(?m)^ {6}(--[a-z-]+)", &sections.join("\n"));
    assert_eq!(all_matches(r"(?m)^(--[a-z-]+)=", &flags().join("\n")), settings);
}

#[test]
fn no_default_is_left_in_any_golden_case() {
    let cases: String = golden::cases().into_iter().map(|(_, text)| format!("{text}\n---\n")).collect();
    let cases = cases + CASE;
    let by_default = render_yaml(&[], &cases.replace("corp.example", "kartverket-intern.cloud"));
    let changed = render_yaml(&flags(), &cases.replace("skiperator-system", "platform"));
    // The operator's own namespace is read from, and no child names it.
    for constant in DEFAULT_CONSTANTS {
        assert!(by_default.contains(constant) || constant == "skiperator-system", "no case shows {constant:?}");
        assert!(!changed.contains(constant), "{constant:?} is fixed in code");
    }
}

#[test]
fn the_case_renders_as_its_snapshot() {
    let output = offline(&[&["render", "--complete"], &flags()[..]].concat(), CASE).expect(0, &[]);
    golden::assert_snapshot("other-platform", &output.out);
}

#[test]
fn the_operator_creates_what_render_prints() {
    let cluster = bare_cluster();
    ["platform", "edge", "mesh"].iter().for_each(|name| cluster.apply("", &namespace(name, "")));
    let _operator = cluster.operator(BINARY).args(&flags()).start();
    documents(CASE).iter().for_each(|object| cluster.apply_object(object));
    let without_filters: Vec<_> = flags().into_iter().filter(|flag| !flag.starts_with("--envoy-filters")).collect();
    wait_as_rendered(&cluster, &["shop"], &without_filters, CASE);

    cluster.delete("shop/applications/web");
    cluster.wait_gone("shop/applications/web");
    assert_eq!(cluster.list("edge/certificates"), Vec::<Value>::new());
    for own in ["platform", "edge", "mesh"] {
        assert_eq!(cluster.list(&format!("{own}/networkpolicies")), Vec::<Value>::new(), "{own} is closed");
    }
}

#[test]
fn the_chart_takes_every_variable_that_it_does_not_set_itself() {
    let schema: Value = serde_json::from_str(include_str!("../../deploy/chart/values.schema.json")).unwrap();
    let capital = Regex::new("[A-Z]").unwrap();
    let keys = schema["properties"]["settings"]["properties"].as_object().unwrap().keys();
    let mut in_chart: BTreeSet<_> = keys.map(|key| capital.replace_all(key, "_$0").to_uppercase()).collect();
    let deployment = include_str!("../../deploy/chart/templates/deployment.yaml");
    in_chart.extend(all_matches(r"SKIPERATOR_(\w+)", deployment));
    in_chart.extend(all_matches(r"- --([a-z-]+)", deployment).iter().map(|flag| flag.replace('-', "_").to_uppercase()));
    // The probes, the PodMonitor and the Service rely on the defaults of these.
    in_chart.extend(["HEALTH_ADDRESS", "METRICS_ADDRESS", "WEBHOOK_HOST", "WEBHOOK_PORT"].map(String::from));
    assert_eq!(in_chart, all_matches(r"\[env: SKIPERATOR_(\w+)", &help()));
}
