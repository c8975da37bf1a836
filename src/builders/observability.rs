//! Tracing in the mesh, and the scraping of metrics.

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Labels};
use skiperator_crds::{AdditionalPort, IntOrString, Prometheus, Telemetry};

use crate::{
    cluster::{
        kinds::{POD_MONITOR, TELEMETRY},
        labels,
        mesh::{METRICS_PORT, Mesh},
    },
    plan::{PlanBuilder, Reason},
};

const HISTOGRAMS: &str =
    "istio_request_bytes_bucket|istio_response_bytes_bucket|istio_request_duration_milliseconds_bucket";

pub fn telemetry(draft: &mut PlanBuilder, name: &str, telemetry: &Telemetry) {
    let tracing = telemetry.tracing.iter().map(|tracing| {
        json!({"providers": [{"name": "otel-tracing"}], "randomSamplingPercentage": tracing.random_sampling_percentage})
    });
    let spec = json!({"selector": {"matchLabels": draft.labels.identity}, "tracing": tracing.collect::<Value>()});
    draft.add_spec(&TELEMETRY, name, spec);
}

/// A ServiceMonitor or PodMonitor for whatever has the label `app: <app>`.
pub fn monitor(
    draft: &mut PlanBuilder,
    kind: &'static ApiKind,
    name: &str,
    app: &str,
    prometheus: Option<&Prometheus>,
) {
    let interval = prometheus.map(|prometheus| prometheus.scrape_interval.as_str()).filter(|text| !text.is_empty());
    let dropped = (!prometheus.is_some_and(|prometheus| prometheus.allow_all_metrics))
        .then(|| json!([{"action": "drop", "regex": HISTOGRAMS, "sourceLabels": ["__name__"]}]));
    let endpoints = if kind == &POD_MONITOR { "podMetricsEndpoints" } else { "endpoints" };
    let spec = json!({
        "namespaceSelector": {"matchNames": [draft.facts.namespace]},
        "selector": {"matchLabels": {"app": app}},
        endpoints: [{
            "targetPort": METRICS_PORT.0,
            "path": "/stats/prometheus",
            "interval": interval.unwrap_or("60s"),
            "metricRelabelings": dropped,
        }],
    });
    draft.add_json(kind, name, json!({"metadata": {"labels": {"instance": "primary"}}, "spec": spec}));
}

/// The pod annotations that have the sidecar merge the application's metrics into its own.
pub fn scrape_annotations(prometheus: &Prometheus, main: Option<i64>, others: &[AdditionalPort]) -> Labels {
    let number = match &prometheus.port {
        IntOrString::String(name) if name == "main" => main,
        IntOrString::String(name) => others.iter().find(|port| port.name == *name).map(|port| port.port.into()),
        IntOrString::Int(_) => None,
    };
    let port = number.map_or_else(|| prometheus.port.to_string(), |number| number.to_string());
    labels::of(&[("prometheus.io/path", &prometheus.path), ("prometheus.io/port", &port)])
}

/// `is_known` tells the names that [`scrape_annotations`] can turn into numbers.
pub fn warn_if_unscraped(draft: &mut PlanBuilder, prometheus: Option<&Prometheus>, is_known: impl Fn(&str) -> bool) {
    let Some(prometheus) = prometheus else { return };
    if draft.facts.mesh != Mesh::Sidecar {
        let message = "is not applied, since metrics are scraped through the sidecar; label the namespace istio.io/rev";
        draft.findings.warn(Reason::SettingNotApplied, "spec.prometheus", message);
    } else if let IntOrString::String(name) = &prometheus.port
        && !is_known(name)
        && name.parse::<u16>().is_err()
    {
        let message = format!("the main container has no port named {name:?}, so nothing is scraped; give its number");
        draft.findings.warn(Reason::SettingNotApplied, "spec.prometheus.port", message);
    }
}
