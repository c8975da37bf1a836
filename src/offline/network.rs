//! Who can call whom, read from the NetworkPolicies and ServiceEntries that the planner makes.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
};

use serde_json::Value;
use skiperator_actors::{Id, Resource};
use skiperator_crds::AccessPolicy;

use super::{
    network_part::{Isolation, NetworkPart},
    parallel,
    policy_rules::PolicyRules,
    simulation::Simulation,
};
use crate::{
    builders::access::{RuleScope, TUNNEL_PORT},
    cluster::{
        kinds::*,
        mesh::{METRICS_PORT, Mesh},
        summaries::items,
    },
};

/// A namespace, and the `app` label of pods in it.
pub type Name = (String, String);

pub struct Workload {
    pub id: Id,
    pub name: Name,
    pub policy: Option<AccessPolicy>,
    pub mesh: Mesh,
    pub has_strict_access: bool,
    /// The pod's port that takes its traffic; a job and a worker have none.
    pub port: Option<i64>,
    /// The ports that its Service has under another number.
    pub(super) renumbered: Vec<Renumbered>,
    /// Container ports, by name and protocol.
    pub(super) named_ports: HashMap<(String, String), i64>,
    pub(super) namespace: Arc<Resource>,
}

#[derive(Clone)]
pub struct Renumbered {
    protocol: String,
    pub in_service: i64,
    pub in_pod: i64,
}

impl Renumbered {
    pub(super) fn of(port: &Value) -> Option<Self> {
        let (in_service, in_pod) = port["port"].as_i64().zip(port["targetPort"].as_i64())?;
        let protocol = port["protocol"].as_str()?.into();
        (in_service != in_pod).then_some(Self { protocol, in_service, in_pod })
    }
}

impl Workload {
    pub fn is_worker(&self) -> bool {
        self.id.kind == &APPLICATION && self.port.is_none()
    }

    /// Whether it takes calls only from within the mesh.
    pub fn needs_identity(&self) -> bool {
        self.mesh != Mesh::Outside && (self.id.kind == &APPLICATION || self.has_strict_access)
    }
}

/// An inclusive range of ports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Ports {
    pub protocol: String,
    pub first: i64,
    pub last: i64,
}

impl fmt::Display for Ports {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.first, self.last) {
            (1, 65535) => write!(formatter, "any {} port", self.protocol),
            (first, last) if first == last => write!(formatter, "{} {first}", self.protocol),
            (first, last) => write!(formatter, "{} {first}-{last}", self.protocol),
        }
    }
}

/// The ports on which the caller may send, on which the target may receive, and both.
pub struct Call {
    pub outbound: Vec<Ports>,
    pub inbound: Vec<Ports>,
    pub open: Vec<Ports>,
    /// Those of the open ones that a caller must dial by another number.
    pub renumbered: Vec<Renumbered>,
}

/// A rule between two workloads, of which at least one is known.
pub struct Edge {
    pub from: Name,
    pub to: Name,
    /// The resource and the field of a rule that asks for it.
    pub rule: (Id, String),
    /// Unset if the other end is not known.
    pub call: Option<Call>,
}

#[derive(Default)]
pub struct Network {
    pub workloads: BTreeMap<Name, Workload>,
    /// By the pods that are isolated, and the direction. An empty `app` stands for all in the namespace.
    policies: HashMap<(Name, &'static str), PolicyRules>,
    /// ServiceEntry specs by namespace, with their owners.
    pub entries: HashMap<String, Vec<(Id, Value)>>,
}

impl Network {
    pub fn of(simulation: &Simulation, resources: &[Id]) -> Self {
        let mut network = Self::default();
        let homes: std::collections::BTreeSet<_> = resources.iter().map(|id| NAMESPACE.id("", id.tenant())).collect();
        let ids: Vec<_> = resources.iter().filter(|id| id.kind != &NAMESPACE).chain(&homes).collect();
        let part_of = |id| NetworkPart::of(simulation.store(), id, &simulation.plan(id).children);
        parallel::for_each(ids.into_iter(), part_of, |part| network.add(part));
        network
    }

    pub fn add(&mut self, NetworkPart { policies, entries, workload }: NetworkPart) {
        for Isolation { pods, direction, peers, rules } in policies {
            let known = self.policies.entry((pods, direction)).or_default();
            rules.into_iter().for_each(|rule| known.add(rule, peers));
        }
        for (owner, spec) in entries {
            self.entries.entry(owner.tenant().into()).or_default().push((owner, spec));
        }
        self.workloads.extend(workload.map(|workload| (workload.name.clone(), workload)));
    }

    fn isolating(&self, workload: &Workload, direction: &'static str) -> Vec<&PolicyRules> {
        let names = [workload.name.clone(), (workload.name.0.clone(), String::new())];
        names.into_iter().filter_map(|name| self.policies.get(&(name, direction))).collect()
    }

    /// The rules in one direction, or `None` if no policy isolates the workload in it.
    pub fn rules(&self, workload: &Workload, direction: &'static str) -> Option<Vec<&Value>> {
        let policies = self.isolating(workload, direction);
        (!policies.is_empty()).then(|| policies.into_iter().flat_map(PolicyRules::all).collect())
    }

    pub fn call(&self, from: &Workload, to: &Workload) -> Call {
        let side = |own, direction, other: &Workload| {
            let policies = self.isolating(own, direction);
            if policies.is_empty() {
                return ports(&Value::Null, Some(to));
            }
            let rules = policies.into_iter().flat_map(|rules| rules.selecting(&other.namespace, &other.name.1));
            tidy(rules.flat_map(|rule| ports(rule, Some(to))).collect())
        };
        let (outbound, inbound) = (side(from, "Egress", to), side(to, "Ingress", from));
        let shared =
            outbound.iter().flat_map(|a| inbound.iter().map(move |b| (a, b))).filter(|(a, b)| a.protocol == b.protocol);
        let shared = shared.map(|(a, b)| Ports {
            protocol: a.protocol.clone(),
            first: a.first.max(b.first),
            last: a.last.min(b.last),
        });
        let open = tidy(shared.collect());
        let is_open = |port: &&Renumbered| {
            open.iter()
                .any(|range| range.protocol == port.protocol && (range.first..=range.last).contains(&port.in_pod))
        };
        let renumbered = to.renumbered.iter().filter(is_open).cloned().collect();
        Call { open, outbound, inbound, renumbered }
    }

    /// Every pair of workloads that some rule connects.
    pub fn edges(&self, simulation: &Simulation) -> Vec<Edge> {
        let (view, mut edges) = (simulation.view(), BTreeMap::new());
        for workload in self.workloads.values() {
            let policy = workload.policy.as_ref();
            let outbound = policy.and_then(|policy| policy.outbound.as_ref()).map(|it| ("outbound", &it.rules));
            let inbound = policy.and_then(|policy| policy.inbound.as_ref()).map(|it| ("inbound", &it.rules));
            for (direction, rules) in outbound.into_iter().chain(inbound) {
                for (index, rule) in rules.iter().enumerate() {
                    let scope = RuleScope::of(rule, &workload.name.0);
                    let mut others: Vec<Name> =
                        scope.namespaces(&view).into_iter().map(|name| (name, rule.application.clone())).collect();
                    if let RuleScope::Labelled(labels) = scope {
                        others.retain(|name| self.workloads.contains_key(name));
                        let selector = labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>();
                        others.extend(others.is_empty().then(|| (selector.join(","), rule.application.clone())));
                    }
                    for other in others {
                        let own = workload.name.clone();
                        let pair = if direction == "outbound" { (own, other) } else { (other, own) };
                        edges.entry(pair).or_insert_with(|| {
                            (workload.id.clone(), format!("spec.accessPolicy.{direction}.rules[{index}]"))
                        });
                    }
                }
            }
        }
        let edge = |((from, to), rule): ((Name, Name), _)| {
            let call = self.workloads.get(&from).zip(self.workloads.get(&to)).map(|(from, to)| self.call(from, to));
            Edge { from, to, rule, call }
        };
        edges.into_iter().map(edge).collect()
    }
}

/// The ports that a rule opens on a target. The mesh's own are left out: they carry no call.
pub fn ports(rule: &Value, target: Option<&Workload>) -> Vec<Ports> {
    let range = |protocol: &str, first, last| Ports { protocol: protocol.into(), first, last };
    if rule["ports"].is_null() {
        return ["SCTP", "TCP", "UDP"].map(|protocol| range(protocol, 1, 65535)).into();
    }
    let one = |port: &Value| {
        let protocol = port["protocol"].as_str()?;
        let first = match &port["port"] {
            Value::Null => return Some(range(protocol, 1, 65535)),
            Value::String(name) => *target?.named_ports.get(&(name.clone(), protocol.into()))?,
            number => number.as_i64()?,
        };
        let last = port["endPort"].as_i64().unwrap_or(first);
        (first < last || ![TUNNEL_PORT, METRICS_PORT.1].contains(&first)).then(|| range(protocol, first, last))
    };
    items(&rule["ports"]).filter_map(one).collect()
}

/// Sorted, with empty ranges dropped and overlapping ones joined.
pub fn tidy(mut ranges: Vec<Ports>) -> Vec<Ports> {
    ranges.retain(|range| range.first <= range.last);
    ranges.sort();
    ranges.dedup_by(|next, kept| {
        let joins = next.protocol == kept.protocol && next.first <= kept.last;
        kept.last = if joins { kept.last.max(next.last) } else { kept.last };
        joins
    });
    ranges
}

pub fn listed(ranges: &[Ports]) -> String {
    match ranges.iter().filter(|range| (range.first, range.last) == (1, 65535)).count() {
        3 => "any port".into(),
        _ => ranges.iter().map(Ports::to_string).collect::<Vec<_>>().join(", "),
    }
}
