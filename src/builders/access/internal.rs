//! Rules between workloads in the cluster.

use serde_json::{Value, json};
use skiperator_actors::{Labels, View};
use skiperator_crds::{AccessPolicy, IntOrString, InternalRule, RulePort};

use super::{Endpoint, TUNNEL_PORT, admit, port};
use crate::{
    cluster::{index_keys, kinds::SERVICE, mesh::Mesh, summaries::ServicePort},
    plan::{PlanBuilder, Reason, findings::Finding},
    syntax::names,
};

/// The namespaces that a rule is about.
#[derive(Clone, Copy, Debug)]
pub enum RuleScope<'a> {
    Named(&'a str),
    Labelled(&'a Labels),
}

impl<'a> RuleScope<'a> {
    pub fn of(rule: &'a InternalRule, own_namespace: &'a str) -> Self {
        match names::given(&rule.namespace) {
            None if !rule.namespaces_by_label.is_empty() => Self::Labelled(&rule.namespaces_by_label),
            namespace => Self::Named(namespace.unwrap_or(own_namespace)),
        }
    }

    pub fn namespaces(self, view: &View) -> Vec<String> {
        match self {
            Self::Named(name) => vec![name.to_owned()],
            Self::Labelled(labels) => {
                let mut sets = labels.iter().map(|(key, value)| view.find(&index_keys::labelled(key, value)));
                let first = sets.next().unwrap_or_default();
                let common = sets.fold(first, |mut common, set| {
                    common.retain(|id| set.binary_search(id).is_ok());
                    common
                });
                common.iter().map(|id| id.name().to_owned()).collect()
            }
        }
    }
}

fn peer(rule: &InternalRule, own_namespace: &str) -> Value {
    let namespaces = match RuleScope::of(rule, own_namespace) {
        RuleScope::Named(name) => json!({"kubernetes.io/metadata.name": name}),
        RuleScope::Labelled(labels) => json!(labels),
    };
    json!({"namespaceSelector": {"matchLabels": namespaces}, "podSelector": {"matchLabels": {"app": rule.application}}})
}

/// What the API server would refuse in a rule, and the whole NetworkPolicy with it.
fn flaw(rule: &InternalRule) -> Option<String> {
    let bad_port = |given: &RulePort| {
        let range_ok = match (&given.port, given.end_port) {
            (Some(IntOrString::Int(start)), end) => {
                *start > 0 && (*start..=65535).contains(&end.map_or(*start, i64::from))
            }
            (Some(IntOrString::String(name)), None) => names::is_port_name(name),
            (_, end) => end.is_none(),
        };
        !range_ok || !["TCP", "UDP", "SCTP"].contains(&names::given(&given.protocol).unwrap_or("TCP"))
    };
    if !names::is_label_value(&rule.application) {
        Some(format!("{:?} cannot be the name of an application; wildcards are not supported", rule.application))
    } else if let Some(namespace) = names::given(&rule.namespace).filter(|name| !names::is_label_value(name)) {
        Some(format!("{namespace:?} cannot be the name of a namespace"))
    } else if let Some((key, value)) = rule.namespaces_by_label.iter().find(|(key, value)| !names::is_label(key, value))
    {
        Some(format!("{key:?}: {value:?} is not a valid label"))
    } else {
        let bad = rule.ports.iter().find(|given| bad_port(given))?;
        let rules = "a port must be 1 to 65535 or a port's name, not above endPort, over TCP, UDP or SCTP";
        Some(format!("{} is not valid; {rules}", json!(bad)))
    }
}

fn leave_out(draft: &mut PlanBuilder, direction: &str, index: usize, reason: Reason, message: String) {
    let field = format!("spec.accessPolicy.{direction}.rules[{index}]");
    draft.findings.rules.internal.push(Finding { reason, field, message });
}

fn inbound_rules(policy: Option<&AccessPolicy>) -> &[InternalRule] {
    policy.and_then(|policy| policy.inbound.as_ref()).map_or(&[], |inbound| &inbound.rules)
}

/// The inbound rules that are in force.
pub(super) fn callers(policy: Option<&AccessPolicy>) -> Vec<&InternalRule> {
    inbound_rules(policy).iter().filter(|rule| flaw(rule).is_none()).collect()
}

/// The mesh identities of the callers. A workload's ServiceAccount has the name that rules call it by.
pub fn principals(draft: &PlanBuilder, policy: Option<&AccessPolicy>) -> Vec<String> {
    let of_rule = |rule: &InternalRule| {
        let namespaces = RuleScope::of(rule, draft.facts.namespace).namespaces(draft.facts.view);
        namespaces.iter().map(|name| format!("cluster.local/ns/{name}/sa/{}", rule.application)).collect::<Vec<_>>()
    };
    callers(policy).into_iter().flat_map(of_rule).collect()
}

/// As [`callers`], and reports the others.
pub(super) fn checked_callers<'a>(draft: &mut PlanBuilder, policy: Option<&'a AccessPolicy>) -> Vec<&'a InternalRule> {
    for (index, message) in inbound_rules(policy).iter().enumerate().filter_map(|(at, rule)| Some((at, flaw(rule)?))) {
        leave_out(draft, "inbound", index, Reason::InvalidRule, message);
    }
    callers(policy)
}

fn given_ports(rule: &InternalRule) -> Vec<Value> {
    let port = |given: &RulePort| json!({"port": given.port, "endPort": given.end_port, "protocol": names::given(&given.protocol).unwrap_or("TCP")});
    let mut ports: Vec<_> = rule.ports.iter().map(port).collect();
    ports.iter_mut().for_each(skiperator_actors::strip_empty);
    ports
}

/// One ingress rule for each set of ports.
pub(super) fn inbound(
    draft: &PlanBuilder,
    endpoint: &Endpoint,
    callers: &[&InternalRule],
    honour_ports: bool,
) -> Vec<Value> {
    let protocols = if endpoint.udp { &["TCP", "UDP"][..] } else { &["TCP"] };
    let default: Vec<_> = protocols.iter().filter_map(|protocol| Some(port(endpoint.port?, protocol))).collect();
    let mut groups: Vec<(Vec<Value>, Vec<Value>)> = Vec::new();
    for rule in callers {
        let ports = if honour_ports && !rule.ports.is_empty() { given_ports(rule) } else { default.clone() };
        let from = peer(rule, draft.facts.namespace);
        match groups.iter_mut().find(|(_, known)| *known == ports) {
            Some((peers, _)) => peers.push(from),
            None => groups.push((vec![from], ports)),
        }
    }
    groups.into_iter().map(|(from, ports)| admit(draft, from, ports)).collect()
}

/// ztunnel tunnels to a sidecar too, so the callers in ambient mode need its port there as well.
pub(super) fn tunnel_from_ambient(draft: &PlanBuilder, callers: &[&InternalRule]) -> Option<Value> {
    let is_ambient = |rule: &&&InternalRule| {
        let namespaces = RuleScope::of(rule, draft.facts.namespace).namespaces(draft.facts.view);
        namespaces.iter().any(|name| Mesh::of_named(draft.facts.view, name) == Some(Mesh::Ambient))
    };
    let ambient = callers.iter().filter(|_| draft.facts.mesh == Mesh::Sidecar).filter(is_ambient);
    let from: Vec<_> = ambient.map(|rule| peer(rule, draft.facts.namespace)).collect();
    (!from.is_empty()).then(|| json!({"from": from, "ports": [port(TUNNEL_PORT, "TCP")]}))
}

pub(super) fn outbound(draft: &mut PlanBuilder, rules: &[InternalRule]) -> Vec<Value> {
    let mut egress = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        if let Some(message) = flaw(rule) {
            leave_out(draft, "outbound", index, Reason::InvalidRule, message);
            continue;
        }
        let (view, scope) = (draft.facts.view, RuleScope::of(rule, draft.facts.namespace));
        let namespaces = scope.namespaces(view);
        let mut ports = given_ports(rule);
        if ports.is_empty() {
            let services = namespaces.iter().filter_map(|name| view.record(&SERVICE.id(name, &rule.application)));
            let targets = services.flat_map(|service| service.summary::<Vec<ServicePort>>());
            ports = targets.map(|(_, target, protocol)| port(json!(target), &protocol)).collect();
        }
        if ports.is_empty() {
            unresolved(draft, index, rule, &namespaces);
            continue;
        }
        ports.sort_by_key(|port| port["port"].as_i64().unwrap_or(0));
        let is_tunnelled = |name: &String| {
            matches!(
                (draft.facts.mesh, Mesh::of_named(view, name)),
                (_, Some(Mesh::Ambient)) | (Mesh::Ambient, Some(Mesh::Sidecar))
            )
        };
        if namespaces.iter().any(is_tunnelled) && !ports.contains(&port(TUNNEL_PORT, "TCP")) {
            ports.push(port(TUNNEL_PORT, "TCP"));
        }
        egress.push(json!({"to": [peer(rule, draft.facts.namespace)], "ports": ports}));
    }
    egress
}

/// The events keep the words of Skiperator 2.18, which alerts may match.
fn unresolved(draft: &mut PlanBuilder, index: usize, rule: &InternalRule, namespaces: &[String]) {
    draft.findings.require(draft.facts.view, &SERVICE);
    let app = &rule.application;
    let (cause, event) = match namespaces {
        [] => (
            "no namespace has the labels in namespacesByLabel".to_owned(),
            format!("expected namespace, but found none for application {app}"),
        ),
        [first, rest @ ..] => {
            let others = if rest.is_empty() { "" } else { " or any other matching namespace" };
            (
                format!("there is no Service {app} in {first}{others} to take the ports from"),
                format!("no ports found for application {app} in namespace {first}"),
            )
        }
    };
    let message = format!("failed to set ports for outbound rules: {event}");
    draft.findings.events.push(Reason::InvalidAccessPolicy.warning_event(message));
    leave_out(
        draft,
        "outbound",
        index,
        Reason::UnresolvedRule,
        format!("{cause}; deploy the target, or list the ports"),
    );
}
