//! The commonest reasons for which the API server refuses a child. In a cluster it says so itself, in the status of
//! the resource; offline, these checks stand in for it.

use std::collections::HashSet;

use serde_json::Value;
use skiperator_actors::Child;

use crate::{
    cluster::{kinds::*, summaries::items},
    plan::{Reason, findings::Finding},
    syntax::names,
};

pub fn of(child: &Child) -> Vec<Finding> {
    let Some(spec) = child.body.as_ref().map(|body| &body["spec"]) else { return Vec::new() };
    let mut found = Vec::new();
    let mut refuse =
        |field: &str, message| found.push(Finding { reason: Reason::ProcessorFailure, field: field.into(), message });
    if child.id.kind == &SERVICE {
        if let Some(name) = repeated(items(&spec["ports"]).map(|port| port["name"].to_string())) {
            refuse(
                "spec.additionalPorts",
                format!("the Service would have two ports named {name}; `http` is its main one"),
            );
        }
        if let Some((port, _)) = repeated(items(&spec["ports"]).map(|port| (&port["port"], &port["protocol"]))) {
            refuse("spec.additionalPorts", format!("the Service would have the port {port} twice"));
        }
    }
    if let Some(schedule) =
        spec["schedule"].as_str().filter(|text| !text.starts_with('@') && text.split_whitespace().count() != 5)
    {
        refuse("spec.cron.schedule", format!("{schedule:?} must have five fields, or be a word such as @daily"));
    }
    let pod = &spec.pointer("/jobTemplate/spec").unwrap_or(spec)["template"]["spec"];
    for (index, container) in items(&pod["containers"]).chain(items(&pod["initContainers"])).enumerate() {
        let field = |name: &str| if index == 0 { format!("spec.{name}") } else { "spec.extraContainers".into() };
        check_container(container, &mut |name, message| refuse(&field(name), message));
    }
    found
}

fn repeated<T: Clone + Eq + std::hash::Hash>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::new();
    values.find(|value| !seen.insert(value.clone()))
}

fn check_container(container: &Value, refuse: &mut impl FnMut(&str, String)) {
    if !container["name"].as_str().is_some_and(names::is_dns_label) {
        refuse("name", format!("{} must be lower-case letters, digits and hyphens", container["name"]));
    }
    for port in items(&container["ports"]) {
        let (name, number) = (port["name"].as_str().unwrap_or("unnamed"), &port["containerPort"]);
        let field = if name == "main" { "port" } else { "additionalPorts" };
        if !number.as_i64().is_some_and(|number| (1..=65535).contains(&number)) {
            refuse(field, format!("{number} is not between 1 and 65535"));
        }
        if !names::is_port_name(name) {
            let rule = "at most 15 lower-case letters, digits and single hyphens, with a letter among them";
            refuse(field, format!("the name {name:?} must be {rule}"));
        }
    }
    if let Some(path) = repeated(items(&container["volumeMounts"]).map(|mount| &mount["mountPath"])) {
        refuse("filesFrom", format!("two volumes would be mounted at {path}; /tmp is always there"));
    }
    for variable in items(&container["env"]).filter(|it| it.get("value").and(it.get("valueFrom")).is_some()) {
        refuse("env", format!("{} has both value and valueFrom; keep one", variable["name"]));
    }
    for probe in ["liveness", "startup"] {
        if container[format!("{probe}Probe")]["successThreshold"].as_i64().is_some_and(|threshold| threshold != 1) {
            refuse(&format!("{probe}.successThreshold"), "must be 1".into());
        }
    }
}
