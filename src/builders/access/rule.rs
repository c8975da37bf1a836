//! The parts of a NetworkPolicy.

use std::collections::{HashMap, HashSet};

use k8s_openapi::{
    api::networking::v1::{
        IPBlock, NetworkPolicyEgressRule, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort,
        NetworkPolicySpec,
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use skiperator_actors::Labels;

use crate::{cluster::labels, objects::int32};

/// A rule for either direction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    pub peers: Vec<NetworkPolicyPeer>,
    /// None stands for all.
    pub ports: Vec<NetworkPolicyPort>,
}

impl Rule {
    pub fn to_one(peer: NetworkPolicyPeer, ports: Vec<NetworkPolicyPort>) -> Self {
        Self { peers: vec![peer], ports }
    }

    pub fn ingress_of(spec: &NetworkPolicySpec) -> Vec<Self> {
        let rules = spec.ingress.iter().flatten().cloned();
        rules.map(|it| Self { peers: it.from.unwrap_or_default(), ports: it.ports.unwrap_or_default() }).collect()
    }

    pub fn egress_of(spec: &NetworkPolicySpec) -> Vec<Self> {
        let rules = spec.egress.iter().flatten().cloned();
        rules.map(|it| Self { peers: it.to.unwrap_or_default(), ports: it.ports.unwrap_or_default() }).collect()
    }
}

/// One rule for each list of ports, in the order in which they first appear.
pub fn grouped(peers: impl IntoIterator<Item = (NetworkPolicyPeer, Vec<NetworkPolicyPort>)>) -> Vec<Rule> {
    let (mut groups, mut positions) = (Vec::<Rule>::new(), HashMap::new());
    for (peer, ports) in peers {
        let position = *positions.entry(ports.iter().map(PortKey::of).collect::<Vec<_>>()).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.peers.push(peer),
            None => groups.push(Rule::to_one(peer, ports)),
        }
    }
    groups
}

/// A port in a form that can be hashed and sorted.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PortKey {
    number: Option<i32>,
    name: Option<String>,
    end: Option<i32>,
    protocol: Option<String>,
}

impl PortKey {
    pub fn of(port: &NetworkPolicyPort) -> Self {
        let name = if let Some(IntOrString::String(name)) = &port.port { Some(name.clone()) } else { None };
        Self { number: number(port), name, end: port.end_port, protocol: port.protocol.clone() }
    }
}

pub fn without_repeats(ports: impl Iterator<Item = NetworkPolicyPort>) -> impl Iterator<Item = NetworkPolicyPort> {
    let mut seen = HashSet::new();
    ports.filter(move |port| seen.insert(PortKey::of(port)))
}

pub fn as_ingress(rules: Vec<Rule>) -> Option<Vec<NetworkPolicyIngressRule>> {
    Some(rules.into_iter().map(|it| NetworkPolicyIngressRule { from: Some(it.peers), ports: Some(it.ports) }).collect())
}

pub fn as_egress(rules: Vec<Rule>) -> Option<Vec<NetworkPolicyEgressRule>> {
    Some(rules.into_iter().map(|it| NetworkPolicyEgressRule { to: Some(it.peers), ports: Some(it.ports) }).collect())
}

pub fn port(port: IntOrString, protocol: &str) -> NetworkPolicyPort {
    NetworkPolicyPort { port: Some(port), protocol: Some(protocol.into()), end_port: None }
}

pub fn tcp(number: i64) -> NetworkPolicyPort {
    port(IntOrString::Int(int32(number)), "TCP")
}

pub fn udp(number: i64) -> NetworkPolicyPort {
    port(IntOrString::Int(int32(number)), "UDP")
}

/// Unset for a port that is named, or for all.
pub fn number(port: &NetworkPolicyPort) -> Option<i32> {
    if let Some(IntOrString::Int(number)) = port.port { Some(number) } else { None }
}

/// Pods with some labels in one namespace.
pub fn pods_in(namespace: &str, pods: &Labels) -> NetworkPolicyPeer {
    pods_in_namespaces(labels::of(&[("kubernetes.io/metadata.name", namespace)]), pods.clone())
}

pub fn pods_in_namespaces(namespaces: Labels, pods: Labels) -> NetworkPolicyPeer {
    let selector = |labels| Some(LabelSelector { match_labels: Some(labels), match_expressions: None });
    NetworkPolicyPeer { namespace_selector: selector(namespaces), pod_selector: selector(pods), ip_block: None }
}

pub fn addresses(range: impl ToString, except: Vec<String>) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        ip_block: Some(IPBlock { cidr: range.to_string(), except: Some(except) }),
        ..Default::default()
    }
}
