//! A HorizontalPodAutoscaler's metrics and behaviour.

use super::{metadata::DNS_LABEL, node::Node, resources, workload};
use crate::syntax::names;

/// Each type of metric, its field, and the amounts of which its target needs one.
const SOURCES: [(&str, &str, &[&str]); 5] = [
    ("Resource", "resource", &["averageUtilization", "averageValue"]),
    ("ContainerResource", "containerResource", &["averageUtilization", "averageValue"]),
    ("Pods", "pods", &["averageValue"]),
    ("Object", "object", &["value", "averageValue"]),
    ("External", "external", &["value", "averageValue"]),
];
const MAX_WINDOW_SECONDS: i64 = 3600;
const MAX_PERIOD_SECONDS: i64 = 1800;

pub fn validate(spec: &Node) {
    workload::replicas(&spec.get("minReplicas"));
    workload::replicas(&spec.get("maxReplicas"));
    spec.list("metrics").iter().for_each(metric);
    for rules in ["scaleUp", "scaleDown"].into_iter().filter_map(|direction| spec.get("behavior").optional(direction)) {
        rules.get("stabilizationWindowSeconds").between(0, MAX_WINDOW_SECONDS);
        if let Some(choice) = rules.optional("selectPolicy") {
            choice.one_of(&["Max", "Min", "Disabled"]);
        }
        resources::amount(&rules.get("tolerance"));
        for policy in rules.list("policies") {
            policy.get("type").one_of(&["Pods", "Percent"]);
            policy.get("value").at_least(1);
            policy.get("periodSeconds").between(1, MAX_PERIOD_SECONDS);
        }
    }
}

fn metric(metric: &Node) {
    let wanted = metric.get("type");
    wanted.one_of(&SOURCES.map(|(kind, ..)| kind));
    for (kind, field, amounts) in SOURCES {
        let source = metric.get(field);
        match (kind == wanted.text(), source.is_set()) {
            (true, true) => {
                subject(kind, &source);
                target(kind, &source.get("target"), amounts);
            }
            (true, false) => source.refuse(format!("is required for the type {kind}")),
            (false, true) => source.refuse(format!("needs the type {kind}, and an entry of its own")),
            (false, false) => {}
        }
    }
}

/// What is measured.
fn subject(kind: &str, source: &Node) {
    match kind {
        "Resource" => source.get("name").required(),
        "ContainerResource" => {
            resources::resource_name(&source.get("name"));
            source.get("container").must_be(names::is_dns_label, DNS_LABEL);
        }
        _ => path_segment(&source.get("metric").get("name")),
    }
    if let Some(object) = source.optional("describedObject") {
        path_segment(&object.get("kind"));
        path_segment(&object.get("name"));
        object.get("apiVersion").may_be(|text| text.matches('/').count() <= 1, "a version, or group/version");
    }
}

/// It becomes part of an address in the metrics API.
fn path_segment(name: &Node) {
    name.must_be(|name| ![".", ".."].contains(&name) && !name.contains(['/', '%']), "a name without `/` and `%`");
}

fn target(kind: &str, target: &Node, amounts: &[&'static str]) {
    target.get("type").one_of(&["Utilization", "Value", "AverageValue"]);
    target.get("averageUtilization").at_least(1);
    resources::positive(&target.get("value"));
    resources::positive(&target.get("averageValue"));
    match amounts.iter().filter(|amount| target.get(amount).is_set()).count() {
        0 => target.refuse(format!("needs {}", amounts.join(" or "))),
        2 if kind != "Object" => target.refuse(format!("has both {}; keep one", amounts.join(" and "))),
        _ => {}
    }
}
