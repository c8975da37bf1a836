//! Ranges of replicas that do not scale.

use serde_json::Value;

use super::{Container, warn};
use crate::{cluster::summaries::items, plan::findings::Findings};

const DEFAULT_MIN: u64 = 2;
const DEFAULT_MAX: u64 = 5;
const DEFAULT_TARGET: u64 = 80;
const TARGETS: [(&str, &str); 2] = [("cpu", "targetCpuUtilization"), ("memory", "targetMemoryUtilization")];

pub(super) fn check(findings: &mut Findings, range: &Value, pod: &[Container]) {
    let Some(fields) = range.as_object() else { return };
    let (min, max) = (range["min"].as_u64().unwrap_or(DEFAULT_MIN), range["max"].as_u64().unwrap_or(DEFAULT_MAX));
    if min > max {
        let field = if fields.contains_key("min") { "spec.replicas.min" } else { "spec.replicas.max" };
        return warn(findings, field, format!("min is {min}, above max, which is {max}, so {min} pods always run"));
    }
    // The operator writes this into a spec that has no replicas, with a lower max under a policy. Nobody chose it.
    let has_default_targets = TARGETS.iter().all(|(_, field)| range[field] == DEFAULT_TARGET);
    let is_default = fields.len() == 4 && has_default_targets && min == DEFAULT_MIN && max <= DEFAULT_MAX;
    if is_default || min == 0 || min == max {
        return;
    }
    let measured = measured_against_requests(range);
    for container in pod {
        // A limit is also the request, where there is none.
        let has = |name: &str| {
            container.resources.is_some_and(|it| it.requests.contains_key(name) || it.limits.contains_key(name))
        };
        let missing: Vec<_> = measured.iter().copied().filter(|name| !has(name)).collect();
        if !missing.is_empty() {
            let message = format!(
                "has no {}, which the autoscaler measures use against; add that, unless a LimitRange does",
                missing.join(" or ")
            );
            warn(findings, format!("{}.resources.requests", container.field), message);
        }
    }
}

/// The resources whose target is a percentage of what the whole pod requests.
fn measured_against_requests(range: &Value) -> Vec<&'static str> {
    let has_target = |field: &str| range[field].as_u64().is_some_and(|percent| percent > 0);
    let metrics = || items(&range["metrics"]).map(|metric| &metric["resource"]);
    let has_metric = |name: &str| metrics().any(|it| it["name"] == name && it["target"]["type"] == "Utilization");
    let is_implied = metrics().next().is_none() && !TARGETS.iter().any(|(_, field)| has_target(field));
    let measured = TARGETS.into_iter().filter(|(name, field)| is_implied || has_target(field) || has_metric(name));
    measured.map(|(name, _)| name).collect()
}
