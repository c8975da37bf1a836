//! The field at fault in an access rule that a builder has left out. The builders name only the rule.

use serde_json::Value;

use super::{
    network,
    node::{Node, faults_in, repeats},
    origin,
};
use crate::plan::{Reason, findings::Finding};

/// `object` is the resource that the finding is about.
pub fn pinpoint(finding: &mut Finding, object: &Value) {
    if finding.reason != Reason::InvalidRule {
        return;
    }
    let pointer = format!("/{}", finding.field.replace(['.', '['], "/").replace(']', ""));
    let Some(rule) = object.pointer(&pointer) else { return };
    let faults = faults_in(rule, |rule| match rule.optional("application") {
        Some(application) => internal(rule, &application),
        None => external(rule, &finding.message),
    });
    if let Some(fault) = faults.into_iter().next() {
        let steps: Vec<_> = fault.path.iter().map(|step| step.borrowed()).collect();
        finding.field = origin::joined(&finding.field, &steps);
        finding.message = fault.message;
    }
}

fn internal(rule: &Node, application: &Node) {
    if let Some((namespace, name)) = application.text().split_once('/') {
        application.refuse(format!("takes only a name; keep {name:?} here, and move {namespace:?} to `namespace`"));
    }
    for port in rule.list("ports").iter().map(|port| port.get("port")).filter(|port| port.value.is_string()) {
        network::port_number_or_name(&port);
    }
}

fn external(rule: &Node, message: &str) {
    let names: Vec<_> = rule.list("ports").iter().map(|port| port.get("name")).collect();
    for name in repeats(&names, Node::text) {
        if message.starts_with(&format!("two ports are named {}", name.text())) {
            name.refuse(message);
        }
    }
}
