//! Replicas, autoscalers and disruption budgets.

use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscalerBehavior, MetricSpec};
use serde::Serialize;
use serde_json::Value;

use super::{
    inventory::{self, Inventory, Kind},
    note::NoteKind,
    source::{Field, Source},
    workload::Workload,
};
use crate::syntax::to_json;

/// What an autoscaler without metrics aims at.
const DEFAULT_CPU_UTILIZATION: u32 = 80;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    min: u32,
    max: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_cpu_utilization: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_memory_utilization: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    metrics: Vec<MetricSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    behavior: Option<HorizontalPodAutoscalerBehavior>,
}

/// `spec.replicas`. It is always written, since an Application's default is not that of a Deployment.
pub fn take<'a>(workload: &Workload<'a>, inventory: &Inventory<'a>, is_stateful: bool) -> Value {
    let (source, count) = (workload.source, workload.source.at("spec.replicas"));
    let mut range = None;
    for autoscaler in inventory.within(Kind::Autoscaler, source.namespace()) {
        let target = &autoscaler.root().value["spec"]["scaleTargetRef"];
        if target["kind"] != source.kind() || target["name"] != source.name() {
            continue;
        } else if is_stateful {
            autoscaler.root().leave_out("a stateful Application cannot autoscale");
        } else if range.is_some() {
            autoscaler.root().leave_out("its workload has another autoscaler");
        } else {
            range = take_range(workload, autoscaler);
        }
    }
    let (least, replicas) = match range {
        Some(range) => {
            count.explain(NoteKind::Changed, "the autoscaler alone sets the number of pods");
            (range.min, to_json(range))
        }
        None => {
            let count = count.take().unwrap_or(1);
            (count, count.into())
        }
    };
    take_budget(workload, inventory, least, is_stateful);
    replicas
}

fn take_range(workload: &Workload, autoscaler: &Source) -> Option<Range> {
    let given = autoscaler.at("spec");
    let Some(max) = given.key("maxReplicas").take() else {
        autoscaler.root().leave_out("it needs a number in maxReplicas");
        return None;
    };
    replace(workload, autoscaler);
    ["kind", "name"].iter().for_each(|key| given.key("scaleTargetRef").key(key).settle());
    given.at("scaleTargetRef.apiVersion").same_as(workload.source.api_version());
    let mut range = Range {
        min: given.key("minReplicas").take().unwrap_or(1),
        max,
        target_cpu_utilization: given.key("targetCPUUtilizationPercentage").take(),
        behavior: given.key("behavior").take(),
        ..Range::default()
    };
    given.key("metrics").items().iter().for_each(|metric| take_metric(workload, metric, &mut range));
    if range.metrics.is_empty() && range.target_memory_utilization.is_none() {
        range.target_cpu_utilization.get_or_insert(DEFAULT_CPU_UTILIZATION);
    }
    Some(range)
}

/// Two autoscalers for the same pods stop each other, and two budgets refuse every eviction.
fn replace(workload: &Workload, object: &Source) {
    inventory::mark_used(object);
    workload.settle_shared_labels(&object.at("metadata.labels"));
    if object.name() != workload.app {
        let message = "the operator's own is named after the Application; delete this one, or the two conflict";
        object.at("metadata.name").note(NoteKind::Changed, message);
    }
}

fn take_metric(workload: &Workload, given: &Field, range: &mut Range) {
    let is_utilization = given.value["type"] == "Resource" && given.at("resource.target.type").value == "Utilization";
    let short_form = match given.at("resource.name").text() {
        Some("cpu") if is_utilization => Some(&mut range.target_cpu_utilization),
        Some("memory") if is_utilization => Some(&mut range.target_memory_utilization),
        _ => None,
    };
    if let Some(target) = short_form.filter(|target| target.is_none())
        && let Some(percent) = given.at("resource.target.averageUtilization").take()
    {
        *target = Some(percent);
        ["type", "resource.name", "resource.target.type"].iter().for_each(|path| given.at(path).settle());
    } else if let Some(mut metric) = given.take::<MetricSpec>() {
        if let Some(of_container) = &mut metric.container_resource
            && workload.main.value["name"] == of_container.container
        {
            of_container.container.clone_from(&workload.app);
        }
        // A quantity written as a number is read as text, and so looks changed.
        for (_, source) in given.entries() {
            let amounts = ["target.value", "target.averageValue"].map(|path| source.at(path));
            amounts.iter().filter(|amount| amount.value.is_number()).for_each(Field::settle);
        }
        range.metrics.push(metric);
    }
}

/// The operator's budget has no settings, so all there is to do is to say how it differs.
fn take_budget<'a>(workload: &Workload<'a>, inventory: &Inventory<'a>, least: u32, is_stateful: bool) {
    let (ours, effect) = match (least, is_stateful) {
        (0 | 1, _) => (None, "with fewer than two pods, the operator lets a drain evict any"),
        (_, true) => {
            (Some(("maxUnavailable", Value::from(1))), "the operator's budget lets a drain evict one pod at a time")
        }
        (_, false) => (Some(("minAvailable", "50%".into())), "the operator's budget keeps half of the pods in a drain"),
    };
    let mut budgets = inventory.within(Kind::DisruptionBudget, workload.source.namespace());
    budgets.retain(|budget| workload.is_selected_by(&budget.root().value["spec"]["selector"]["matchLabels"]));
    if budgets.is_empty() && ours.is_some() {
        let message = format!("{effect}; enablePDB: false leaves it out");
        workload.source.at("spec.replicas").note(NoteKind::Changed, message);
    }
    for budget in budgets {
        replace(workload, budget);
        budget.at("spec.selector.matchLabels").settle();
        budget.at("spec.unhealthyPodEvictionPolicy").same_as("AlwaysAllow");
        for key in ["minAvailable", "maxUnavailable"] {
            let given = budget.at("spec").key(key);
            if !ours.as_ref().is_some_and(|(our_key, value)| *our_key == key && given.same_as(value.clone())) {
                given.leave_out(format!("{effect}; to keep this budget, rename it and set enablePDB: false"));
            }
        }
    }
}
