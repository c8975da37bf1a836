//! What a resource's children have already. A policy never takes that away, and nothing else remembers it.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
};

use ipnet::IpNet;
use jiff::Timestamp;
use serde_json::Value;
use skiperator_actors::{ApiKind, Id, Record, Resource, View};

use super::demands::Wish;
use crate::{
    cluster::{
        kinds::*,
        summaries::{
            Autoscaler, Job, Workload,
            egress::ExternalEntry,
            items,
            pod_traits::{self, PodTrait},
            routing::{Routes, Server},
        },
    },
    facts::{
        Facts,
        lookups::{LookupKey, LookupResult},
    },
    plan::findings::Findings,
};

/// The kinds that show what a resource has. A command must list them before it judges one in a cluster.
pub static EVIDENCE: [&ApiKind; 12] = [
    &DEPLOYMENT,
    &STATEFUL_SET,
    &JOB,
    &CRON_JOB,
    &AUTOSCALER,
    &SERVICE_ACCOUNT,
    &NETWORK_POLICY,
    &SERVICE_ENTRY,
    &GATEWAY,
    &LISTENER_SET,
    &VIRTUAL_SERVICE,
    &HTTP_ROUTE,
];

/// A child is being read, so the answer has to wait.
pub(super) struct Pending;

pub(super) struct Live<'a> {
    facts: &'a Facts<'a>,
    children: Vec<Arc<Record>>,
    hostnames: HashSet<String>,
    /// Each host with each of its ports.
    external: HashSet<(String, i64)>,
    workload: Option<Workload>,
    /// The children that have been read whole, for what their records do not keep.
    objects: HashMap<Id, Arc<Value>>,
}

/// Jobs that a CronJob has started are of the past, and so is what a deleted namesake left behind.
fn own_children(view: &View, owner: &Resource) -> Vec<Arc<Record>> {
    let mut children = view.children(&owner.id);
    children.retain(|child| !child.indirect && !child.terminating && !child.controlled_by_other_than(owner));
    children
}

/// The hosts that a resource serves, or holds without routes.
pub(super) fn hostnames(view: &View, owner: &Resource) -> HashSet<String> {
    let hosts_of = |child: Arc<Record>| match child.id.kind {
        kind if [&GATEWAY, &LISTENER_SET].contains(&kind) => vec![child.summary::<Server>().host],
        kind if [&VIRTUAL_SERVICE, &HTTP_ROUTE].contains(&kind) => child.summary::<Routes>().hosts,
        _ => Vec::new(),
    };
    own_children(view, owner).into_iter().flat_map(hosts_of).collect()
}

pub(super) fn workload(facts: &Facts) -> Option<Workload> {
    let record = [&DEPLOYMENT, &STATEFUL_SET].into_iter().find_map(|kind| facts.live(kind, facts.name))?;
    (!record.controlled_by_other_than(facts.resource)).then(|| record.summary())
}

impl<'a> Live<'a> {
    pub fn of(facts: &'a Facts<'a>) -> Self {
        let children = own_children(facts.view, facts.resource);
        let mut external = HashSet::new();
        for entry in children.iter().filter(|child| child.id.kind == &SERVICE_ENTRY) {
            let ExternalEntry { host, ports, .. } = entry.summary();
            external.extend(ports.iter().map(|port| (host.clone(), port.number)));
        }
        let hostnames = hostnames(facts.view, facts.resource);
        Self { facts, children, hostnames, external, workload: workload(facts), objects: HashMap::new() }
    }

    pub fn has(&mut self, findings: &mut Findings, wish: &Wish) -> Result<bool, Pending> {
        Ok(match wish {
            Wish::Hostname(host) => self.hostnames.contains(*host),
            Wish::Image(image) => self.pods_have(findings, PodTrait::Repository(image))?,
            Wish::Priority(priority) => {
                let class = self.facts.settings.workloads.priority_class(*priority);
                self.pods_have(findings, PodTrait::PriorityClass(class))?
            }
            Wish::ExternalHost { host, ports } => {
                ports.iter().all(|port| self.external.contains(&(host.clone(), *port)))
            }
            Wish::Address { address, ports } => {
                let policy = self.read(findings, NETWORK_POLICY.kind)?;
                let open = open_ports(&policy, *address);
                ports.iter().all(|port| open.contains(port))
            }
            Wish::LeastReplicas(count) => i64::from(*count) <= self.replicas().max(self.autoscaler().min),
            Wish::MostReplicas(count) => i64::from(*count) <= self.most_replicas(),
            Wish::PodAnnotation { key, value } => self.pods_have(findings, PodTrait::Annotation(key, value))?,
            Wish::PodLabel { key, value } => self.pods_have(findings, PodTrait::Label(key, value))?,
            Wish::ChildLabel { kind, key, value } => self.read(findings, kind)?["metadata"]["labels"][key] == *value,
            Wish::IstioContainer(name) => self.workload.as_ref().is_some_and(|it| it.image(name).is_some()),
            Wish::IstioVolume(name) => {
                let fixed = self.workload.as_ref().and_then(|workload| workload.fixed.as_ref());
                fixed.is_some_and(|fixed| fixed.claims.iter().any(|claim| claim == name))
            }
        })
    }

    pub fn most_replicas(&self) -> i64 {
        self.replicas().max(self.autoscaler().max)
    }

    fn replicas(&self) -> i64 {
        self.workload.as_ref().map_or(0, |workload| workload.replicas)
    }

    fn autoscaler(&self) -> Autoscaler {
        self.first(AUTOSCALER.kind).map(|record| record.summary()).unwrap_or_default()
    }

    /// `resourceLabels` names kinds in either case.
    fn first(&self, kind: &str) -> Option<Arc<Record>> {
        self.children.iter().find(|child| child.id.kind.kind.eq_ignore_ascii_case(kind)).cloned()
    }

    fn pods_have(&mut self, findings: &mut Findings, wanted: PodTrait) -> Result<bool, Pending> {
        let wanted = wanted.digest();
        if let Some(workload) = &self.workload {
            return Ok(workload.traits.contains(&wanted));
        }
        if let Some(job) = self.first(JOB.kind) {
            return Ok(job.summary::<Job>().traits.contains(&wanted));
        }
        let scheduled = self.read(findings, CRON_JOB.kind)?;
        Ok(pod_traits::of(&scheduled["spec"]["jobTemplate"]["spec"]["template"]).contains(&wanted))
    }

    /// The first child of a kind. Null if there is none, or it cannot be read, and then it has nothing.
    fn read(&mut self, findings: &mut Findings, kind: &str) -> Result<Arc<Value>, Pending> {
        let Some(record) = self.first(kind) else { return Ok(Arc::default()) };
        if let Some(object) = self.objects.get(&record.id) {
            return Ok(object.clone());
        }
        let key = LookupKey::Object { id: record.id.clone(), version: record.version };
        let object = match findings.look_up(self.facts, key, Timestamp::MIN).ok_or(Pending)? {
            LookupResult::Object(object) => object,
            _ => Arc::default(),
        };
        self.objects.insert(record.id.clone(), object.clone());
        Ok(object)
    }
}

/// The ports on which a NetworkPolicy lets calls out to this very address.
fn open_ports(policy: &Value, address: IpAddr) -> HashSet<i64> {
    let range = IpNet::from(address).to_string();
    let is_for_it = |rule: &&Value| items(&rule["to"]).any(|peer| peer["ipBlock"]["cidr"] == range.as_str());
    let rules = items(&policy["spec"]["egress"]).filter(is_for_it);
    rules.flat_map(|rule| items(&rule["ports"])).filter_map(|port| port["port"].as_i64()).collect()
}
