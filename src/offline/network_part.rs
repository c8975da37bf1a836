//! What one resource and its planned children add to the [`Network`](super::network::Network).

use std::collections::HashMap;

use serde_json::Value;
use skiperator_actors::{Child, Id, Store};
use skiperator_crds::{ApplicationSpec, SkipJobSpec};

use super::network::{Name, Renumbered, Workload};
use crate::{
    builders::{access::STRICT_SUFFIX, ports::ingress_port},
    cluster::{
        kinds::*,
        mesh::PodMarks,
        summaries::{egress::RULE_HOST, items},
    },
    kinds::skipjob::app_name,
};

#[derive(Default)]
pub struct NetworkPart {
    pub(super) policies: Vec<Isolation>,
    /// ServiceEntry specs, with their owner.
    pub(super) entries: Vec<(Id, Value)>,
    pub(super) workload: Option<Workload>,
}

/// One direction of a NetworkPolicy.
pub(super) struct Isolation {
    pub pods: Name,
    pub direction: &'static str,
    /// The field of a rule that lists its peers.
    pub peers: &'static str,
    pub rules: Vec<Value>,
}

impl NetworkPart {
    pub fn of(store: &Store, id: &Id, children: &[Child]) -> Self {
        let (namespace, mut named_ports) = (id.tenant().to_owned(), HashMap::new());
        let (mut part, mut renumbered) = (Self::default(), Vec::new());
        for (kind, body) in children.iter().filter_map(|child| Some((child.id.kind, child.body.as_ref()?))) {
            let spec = &body["spec"];
            if kind == &NETWORK_POLICY {
                let app = spec["podSelector"]["matchLabels"]["app"].as_str().unwrap_or_default();
                for (direction, rules, peers) in [("Ingress", "ingress", "from"), ("Egress", "egress", "to")] {
                    if items(&spec["policyTypes"]).any(|it| it == direction) {
                        let (pods, rules) = ((namespace.clone(), app.into()), items(&spec[rules]).cloned().collect());
                        part.policies.push(Isolation { pods, direction, peers, rules });
                    }
                }
            } else if kind == &SERVICE && body["metadata"]["name"] == id.name() {
                renumbered.extend(items(&spec["ports"]).filter_map(Renumbered::of));
            } else if kind == &SERVICE_ENTRY {
                let mut spec = spec.clone();
                if let Some(host) = body["metadata"]["annotations"].get(RULE_HOST) {
                    spec["hosts"][0] = host.clone();
                }
                part.entries.push((id.clone(), spec));
            }
            let pod = &spec.pointer("/jobTemplate/spec").unwrap_or(spec)["template"]["spec"];
            for port in items(&pod["containers"]).flat_map(|container| items(&container["ports"])) {
                let [name, protocol] =
                    ["name", "protocol"].map(|field| port[field].as_str().unwrap_or_default().to_owned());
                named_ports.entry((name, protocol)).or_insert(port["containerPort"].as_i64().unwrap_or(0));
            }
        }
        let described = store.resource(id).and_then(|resource| match id.kind {
            kind if kind == &APPLICATION => resource.spec::<ApplicationSpec>().ok().map(|spec| {
                (id.name().to_owned(), ingress_port(&spec), PodMarks::of_application(&spec), spec.access_policy)
            }),
            kind if kind == &SKIPJOB => resource
                .spec::<SkipJobSpec>()
                .ok()
                .map(|spec| (app_name(id.name()), None, PodMarks::of_job(&spec), spec.container.access_policy)),
            _ => None,
        });
        let namespace_object = store.resource(&NAMESPACE.id("", &namespace));
        if let Some(((app, port, marks, policy), namespace_object)) = described.zip(namespace_object) {
            let (name, mesh) = ((namespace, app), marks.mesh(Some(&namespace_object)));
            let strict = AUTHORIZATION_POLICY.id(&name.0, &format!("{}{STRICT_SUFFIX}", name.1));
            let has_strict_access = children.iter().any(|child| child.id == strict);
            part.workload = Some(Workload {
                id: id.clone(),
                name,
                policy,
                mesh,
                has_strict_access,
                port,
                renumbered,
                named_ports,
                namespace: namespace_object,
            });
        }
        part
    }
}
