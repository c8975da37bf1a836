//! The HorizontalPodAutoscaler and the PodDisruptionBudget.

use serde_json::{Value, json};

use super::{App, replicas::Replicas};
use crate::{
    cluster::kinds::{AUTOSCALER, DISRUPTION_BUDGET},
    plan::PlanBuilder,
};

pub(super) fn autoscaler(draft: &mut PlanBuilder, app: &App) {
    let Replicas::Scaled { min, max, cpu, memory } = app.replicas else { return };
    let metrics = [("cpu", cpu), ("memory", memory)].into_iter().filter(|(_, target)| *target > 0).map(|(name, target)| {
        json!({"type": "Resource", "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": target}}})
    });
    let spec = json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": draft.facts.name},
        "minReplicas": min,
        "maxReplicas": max,
        "metrics": metrics.collect::<Value>(),
    });
    draft.add_spec(&AUTOSCALER, draft.facts.name, spec);
}

pub(super) fn disruption_budget(draft: &mut PlanBuilder, app: &App) {
    let (field, budget) = match (app.replicas.least(), app.stateful) {
        _ if !app.spec.enable_pdb => return,
        (0, _) | (1, Some(_)) => return,
        (_, Some(_)) => ("maxUnavailable", json!(1)),
        (1, None) => ("minAvailable", json!(0)),
        (_, None) => ("minAvailable", json!("50%")),
    };
    let selector = json!({"matchLabels": {"app": draft.facts.name}});
    let spec = json!({"selector": selector, field: budget, "unhealthyPodEvictionPolicy": "AlwaysAllow"});
    draft.add_spec(&DISRUPTION_BUDGET, draft.facts.name, spec);
}
