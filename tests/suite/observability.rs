//! Traces, logs and metrics.

use std::{collections::BTreeSet, net::TcpListener};

use serde_json::Value;
use skiperator_testkit::{Collector, until};

use crate::common::*;

#[test]
fn every_reconcile_is_one_trace_over_either_protocol_and_a_dead_collector_costs_only_spans() {
    let cluster = bare_cluster();
    for (protocol, namespace) in [("grpc", "one"), ("http/protobuf", "two")] {
        let collector = Collector::start();
        let endpoint = if protocol == "grpc" { &collector.grpc } else { &collector.http };
        let mut operator = launch(&cluster)
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
            .start();
        cluster.namespace(namespace);
        cluster.apply(namespace, &(secret("keys", MASKINPORTEN_KEYS) + &app("a", NEEDS_TOKEN)));
        let trace = cluster.wait_ready(&format!("{namespace}/applications/a"))["status"]["traceId"]
            .as_str()
            .unwrap()
            .to_owned();
        operator.wait_idle();
        let reconciles = operator.metric("skiperator_reconciles_total", "") as usize;
        assert!(operator.process.terminate().success());

        let spans = collector.spans();
        let roots: Vec<_> = spans.iter().filter(|span| span.parent.is_empty()).collect();
        assert_eq!(
            (roots.len(), spans.iter().map(|span| &span.trace).collect::<BTreeSet<_>>().len()),
            (reconciles, reconciles)
        );
        let root = roots.iter().find(|root| root.trace == trace).expect("the trace that the status names");
        let attributes =
            ["kind", "namespace", "name", "generation", "outcome"].map(|key| root.attributes[key].as_str());
        assert_eq!(attributes, ["Application", namespace, "a", "2", "changed"]);
        assert!(root.attributes.contains_key("cause") && root.attributes.contains_key("queue_wait_ms"));
        let children: Vec<_> =
            spans.iter().filter(|span| span.parent == root.id).map(|span| span.name.as_str()).collect();
        assert!(children.contains(&"create Deployment") && children.contains(&"status"), "{children:?}");

        let log = operator.process.log();
        let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
        assert!(lines.iter().any(|line| line["span"]["trace_id"] == trace));
        assert!(!format!("{spans:?}{log}").contains("hunter2"));
    }

    // It accepts connections, and never answers.
    let dead = TcpListener::bind("127.0.0.1:0").unwrap();
    let launch = launch(&cluster).env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", dead.local_addr().unwrap()));
    let operator = launch.env("OTEL_BSP_MAX_QUEUE_SIZE", "4").start();
    cluster.apply("one", &app("b", ""));
    cluster.wait_ready("one/applications/b");
    until("dropped spans to be counted", || operator.metric("skiperator_spans_dropped_total", "") > 0.0);
}

#[test]
fn every_metric_that_the_dashboard_the_alerts_and_the_manual_name_exists() {
    let fields = "ingresses: [metrics.example.com]";
    let cluster = given("metrics", &app("a", fields));
    cluster.patch("namespaces/metrics", yaml("metadata: {labels: {team: counted}}"));
    cluster.wait_ready("metrics/applications/a");
    cluster.delete("metrics/services/a");
    until("a repair", || SHARED.operator.metric("skiperator_drift_repairs_total", "Service") > 0.0);
    let labels = r#"team="counted",division="unknown",type="Application""#;
    assert_eq!(SHARED.operator.metric("skiperator_team_usage", labels), 1.0);
    assert_eq!(
        SHARED.operator.metric("skiperator_routing_provider_usage", &format!(r#"{labels},provider="Legacy""#)),
        1.0
    );

    // These have a series only while something is wrong or ignored; other tests look at them then.
    let occasional = ["skiperator_routing_migration_stalled", "skiperator_ignored_resource"];
    let (served, pattern) = (SHARED.operator.metrics(), regex::Regex::new(r"skiperator_[a-z_]+").unwrap());
    let series: BTreeSet<_> =
        served.lines().filter_map(|line| line.split(['{', ' ']).next()).chain(occasional).collect();
    for file in ["deploy/chart/monitoring/dashboard.json", "deploy/chart/monitoring/alerts.yaml", "docs/operating.md"] {
        let text = std::fs::read_to_string(format!("{ROOT}/{file}")).unwrap();
        assert!(pattern.find_iter(&text).count() > 5);
        for name in pattern.find_iter(&text).map(|found| found.as_str()) {
            assert!(
                series.contains(name) || (file.ends_with(".md") && series.contains(&*format!("{name}_bucket"))),
                "{file} names {name}"
            );
        }
    }
}

#[test]
fn a_metrics_port_is_given_to_istio_by_its_number_or_else_reported() {
    let manifest = |name: &str| {
        app(
            "a",
            &format!("prometheus: {{port: {name}}}, additionalPorts: [{{name: stats, port: 9000, protocol: TCP}}]"),
        )
    };
    for (name, number) in [("main", "8080"), ("stats", "9000")] {
        let template = render(&manifest(name))["Deployment/a"]["spec"]["template"].clone();
        assert_eq!(template["metadata"]["annotations"]["prometheus.io/port"], number);
        offline(&["check", "--strict"], manifest(name)).expect(0, &[]);
    }
    offline(&["check", "--strict"], manifest("other")).expect(1, &["no port named \"other\", so nothing is scraped"]);
}
