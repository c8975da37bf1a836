//! Metrics: their names, types and labels, and the histograms' buckets.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::json;
use skiperator_testkit::{Cluster, Operator, until};

use super::snapshot::{Facts, assert_kept};
use crate::common::{app, bare_cluster, job, launch, routing, yaml};

/// Labels whose values are the same in every run.
const STEADY_LABELS: [&str; 8] = ["division", "kind", "le", "provider", "resource", "scope", "team", "type"];
/// The other labels' values depend on timing. These are the ones that every run has.
const CERTAIN_VALUES: [(&str, &[&str]); 5] = [
    ("cause", &["drift", "edit", "sweep"]),
    ("code", &["2xx"]),
    ("outcome", &["changed", "unchanged"]),
    ("status", &["Synced"]),
    ("verb", &["create", "get", "list", "patch", "update", "watch"]),
];

fn is_in_every_run(label: &str, value: &str) -> bool {
    STEADY_LABELS.contains(&label) || CERTAIN_VALUES.iter().any(|(name, all)| *name == label && all.contains(&value))
}

/// A metric's labels show only once it has a series, so this causes one of each.
fn exercise_every_metric(cluster: &Cluster, operator: &Operator) {
    cluster.namespace("x");
    cluster.patch("namespaces/x", yaml("metadata: {labels: {team: a-team, division: a-division}}"));
    let routes = "hostname: routed.example.com, routes: [{pathPrefix: /, targetApp: drifting}]";
    let applications = app("drifting", "") + &app("ignored", "") + &app("stalled", "ingresses: [stalled.example.com]");
    cluster.apply("x", &(applications + &job("job", "") + &routing("routing", routes)));
    for name in ["drifting", "ignored", "stalled"] {
        cluster.wait_ready(&format!("x/applications/{name}"));
    }
    cluster.wait_ready("x/routings/routing");
    cluster.wait("x/skipjobs/job", |job| job["status"]["observedGeneration"] != -1);

    cluster.patch("x/applications/ignored", yaml("metadata: {labels: {skiperator.kartverket.no/ignore: 'true'}}"));
    cluster.patch("x/applications/stalled", yaml("spec: {routingProvider: Standard}"));
    cluster.wait_reason("x/applications/stalled", "StandardRoutingNotReady");
    cluster.patch("x/applications/stalled/status", yaml("status: {migrationStartedAt: '2020-01-01T00:00:00Z'}"));
    cluster.wait_reason("x/applications/stalled", "MigrationStalled");
    // At rest, so that no other cause joins the drift's.
    operator.wait_idle();
    cluster.patch("x/deployments/drifting", yaml("spec: {revisionHistoryLimit: 99}"));
    for name in ["drift_repairs_total", "ignored_resource", "routing_migration_stalled"] {
        until(&format!("a series of skiperator_{name}"), || operator.metric(&format!("skiperator_{name}"), "") > 0.0);
    }
    operator.wait_idle();
}

/// A fact for each family's type, for each series' label names, and for the values that every run gives each label.
fn describe(scrape: &str) -> Facts {
    let label = Regex::new(r#"(\w+)="([^"]*)""#).unwrap();
    let mut facts = Facts::new();
    let mut series = BTreeMap::<&str, BTreeMap<&str, BTreeSet<&str>>>::new();
    for line in scrape.lines() {
        if let Some((family, metric_type)) = line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' ')) {
            facts.insert(format!("{family} type"), json!(metric_type));
        } else if !line.starts_with('#') {
            let labels = series.entry(line.split(['{', ' ']).next().unwrap()).or_default();
            for (_, [name, value]) in label.captures_iter(line).map(|found| found.extract()) {
                labels.entry(name).or_default().insert(value);
            }
        }
    }
    for (name, labels) in series {
        facts.insert(format!("{name} labels"), json!(labels.keys().collect::<Vec<_>>()));
        for (label, mut values) in labels {
            values.retain(|value| is_in_every_run(label, value));
            if !values.is_empty() {
                facts.insert(format!("{name} values of {label}"), json!(values));
            }
        }
    }
    facts
}

/// In a cluster of its own, since other tests count the stalled migrations in the shared one.
#[test]
fn metrics_are_kept() {
    let cluster = bare_cluster();
    let operator = launch(&cluster).start();
    exercise_every_metric(&cluster, &operator);
    let mut facts = describe(&operator.metrics());
    // Which requests the operator makes is its own business.
    facts.remove("skiperator_api_requests_total values of resource");
    assert_kept("metrics", &facts);
}
