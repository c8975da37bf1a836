//! Reading `spec.replicas.metrics` and `spec.replicas.behavior`, which no schema has checked.

use k8s_openapi::{
    api::autoscaling::v2::{
        HPAScalingPolicy, HPAScalingRules, HorizontalPodAutoscalerBehavior, MetricIdentifier, MetricSpec, MetricTarget,
    },
    apimachinery::pkg::api::resource::Quantity,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use skiperator_crds::{self as crds, IntOrString};

use crate::{
    cluster::summaries::items,
    plan::findings::Findings,
    syntax::{quantity, to_json},
};

/// Of a user's key in a field's path.
const MAX_KEY_BYTES: usize = 63;

/// The parts of an autoscaler that a spec writes out, as the API server stores them.
#[derive(Default)]
pub(super) struct Autoscaling {
    pub metrics: Vec<MetricSpec>,
    pub behavior: Option<HorizontalPodAutoscalerBehavior>,
}

pub(super) fn read(findings: &mut Findings, replicas: Option<&Value>) -> Autoscaling {
    let Some(replicas) = replicas else { return Autoscaling::default() };
    let (metrics, behavior) = (&replicas["metrics"], &replicas["behavior"]);
    if !metrics.is_null() && !metrics.is_array() {
        findings.refuse("spec.replicas.metrics", "must be a list, as in a HorizontalPodAutoscaler");
    }
    let read_metric = |(index, metric)| read_strictly(findings, &format!("spec.replicas.metrics[{index}]"), metric);
    let metrics = items(metrics).enumerate().filter_map(read_metric).map(stored_metric).collect();
    let behavior = if behavior.is_null() { None } else { read_strictly(findings, "spec.replicas.behavior", behavior) };
    Autoscaling { metrics, behavior: behavior.map(stored_behavior) }
}

/// Kubernetes's types pass over a field that they do not know, which would hide a typing error.
fn read_strictly<T: DeserializeOwned + Serialize>(findings: &mut Findings, field: &str, given: &Value) -> Option<T> {
    let read =
        T::deserialize(given).map_err(|error| findings.refuse(field, format!("cannot be read: {error}"))).ok()?;
    if let Some(path) = unread_field(given, &to_json(&read)) {
        findings.refuse(format!("{field}{path}"), "is not a field of a HorizontalPodAutoscaler; check its spelling");
    }
    Some(read)
}

/// The path of a field that `given` has, and that was lost in reading it.
fn unread_field(given: &Value, read: &Value) -> Option<String> {
    match given {
        Value::Array(entries) => entries
            .iter()
            .enumerate()
            .find_map(|(index, entry)| unread_field(entry, &read[index]).map(|path| format!("[{index}]{path}"))),
        Value::Object(fields) => fields.iter().filter(|(_, value)| !value.is_null()).find_map(|(name, value)| {
            let path = read.get(name).map_or(Some(String::new()), |read| unread_field(value, read))?;
            Some(format!(".{}{path}", &name[..name.floor_char_boundary(MAX_KEY_BYTES)]))
        }),
        _ => None,
    }
}

fn stored_metric(mut metric: MetricSpec) -> MetricSpec {
    let MetricSpec { container_resource, external, object, pods, resource, type_: _ } = &mut metric;
    if let Some(source) = resource {
        respell_target(&mut source.target);
    }
    if let Some(source) = container_resource {
        respell_target(&mut source.target);
    }
    if let Some(source) = pods {
        respell_target(&mut source.target);
        drop_empty_labels(&mut source.metric);
    }
    if let Some(source) = external {
        respell_target(&mut source.target);
        drop_empty_labels(&mut source.metric);
    }
    if let Some(source) = object {
        respell_target(&mut source.target);
        drop_empty_labels(&mut source.metric);
        source.described_object.api_version.take_if(|version| version.is_empty());
    }
    metric
}

fn respell_target(target: &mut MetricTarget) {
    respell(&mut target.value);
    respell(&mut target.average_value);
}

fn respell(amount: &mut Option<Quantity>) {
    if let Some(Quantity(text)) = amount {
        *text = quantity::canonical(&crds::Quantity(IntOrString::String(text.clone())));
    }
}

fn drop_empty_labels(metric: &mut MetricIdentifier) {
    if let Some(selector) = &mut metric.selector {
        selector.match_labels.take_if(|labels| labels.is_empty());
    }
}

/// Once there is a behavior, the API server fills in both directions.
fn stored_behavior(given: HorizontalPodAutoscalerBehavior) -> HorizontalPodAutoscalerBehavior {
    let policy = |kind: &str, value| HPAScalingPolicy { type_: kind.into(), value, period_seconds: 15 };
    let mut up = with_defaults(given.scale_up, vec![policy("Pods", 4), policy("Percent", 100)]);
    // The window for scaling down stays unset, since a flag of the controller manager gives it.
    up.stabilization_window_seconds.get_or_insert(0);
    let down = with_defaults(given.scale_down, vec![policy("Percent", 100)]);
    HorizontalPodAutoscalerBehavior { scale_up: Some(up), scale_down: Some(down) }
}

fn with_defaults(given: Option<HPAScalingRules>, policies: Vec<HPAScalingPolicy>) -> HPAScalingRules {
    let mut rules = given.unwrap_or_default();
    rules.select_policy.get_or_insert_with(|| "Max".into());
    if rules.policies.as_ref().is_none_or(Vec::is_empty) {
        rules.policies = Some(policies);
    }
    respell(&mut rules.tolerance);
    rules
}
