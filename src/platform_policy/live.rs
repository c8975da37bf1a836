//! What a resource's children have already. A policy never takes that away, and nothing else remembers it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use ipnet::IpNet;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use skiperator_actors::{ApiKind, Id, Record, Resource, View};
use skiperator_crds::IntOrString;

use super::{demands::Wish, issuers::host_of, pod_demands::surge_in_pods};
use crate::{
    builders::pod::placement,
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
    syntax::to_json,
};

/// The kinds that show what a resource has. A command must list them before it judges one in a cluster.
pub static EVIDENCE: [&ApiKind; 13] = [
    &DEPLOYMENT,
    &STATEFUL_SET,
    &JOB,
    &CRON_JOB,
    &AUTOSCALER,
    &SERVICE_ACCOUNT,
    &NETWORK_POLICY,
    &SERVICE_ENTRY,
    &REQUEST_AUTHENTICATION,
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
            Wish::Address { address, ports } => self.reaches(findings, IpNet::from(*address), ports)?,
            Wish::Range { range, ports } => self.reaches(findings, *range, ports)?,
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
            Wish::NodeLabel { key, value } => self.pods_have(findings, PodTrait::NodeLabel(key, value))?,
            Wish::Toleration(given) => {
                self.pods_have(findings, PodTrait::Toleration(&to_json(placement::toleration(given))))?
            }
            Wish::AccountAnnotation { key, value } => {
                self.read(findings, SERVICE_ACCOUNT.kind)?["metadata"]["annotations"][key] == *value
            }
            Wish::User(id) => self.pods_have(findings, PodTrait::User(*id))?,
            Wish::Group(id) => self.pods_have(findings, PodTrait::Group(*id))?,
            Wish::Surge(pods) => {
                let deployment = self.read(findings, DEPLOYMENT.kind)?;
                let surge = IntOrString::deserialize(&deployment["spec"]["strategy"]["rollingUpdate"]["maxSurge"]).ok();
                surge.and_then(|surge| surge_in_pods(&surge, self.most_replicas())) >= Some(*pods)
            }
            Wish::ExternalMetric(name) => {
                let autoscaler = self.read(findings, AUTOSCALER.kind)?;
                items(&autoscaler["spec"]["metrics"]).any(|metric| metric["external"]["metric"]["name"] == *name)
            }
            Wish::Issuer(issuer) => self.has_token_rule(findings, |rule| rule["issuer"] == *issuer)?,
            Wish::KeySource(url) => self.has_token_rule(findings, |rule| {
                let live = rule["jwksUri"].as_str().or(rule["issuer"].as_str()).unwrap_or_default();
                live == *url || host_of(live).is_some_and(|host| Some(host) == host_of(url))
            })?,
        })
    }

    fn reaches(&mut self, findings: &mut Findings, range: IpNet, ports: &[i64]) -> Result<bool, Pending> {
        let open = open_ports(&*self.read(findings, NETWORK_POLICY.kind)?, range);
        Ok(ports.iter().all(|port| open.contains(port)))
    }

    fn has_token_rule(&mut self, findings: &mut Findings, test: impl Fn(&Value) -> bool) -> Result<bool, Pending> {
        let authentication = self.read(findings, REQUEST_AUTHENTICATION.kind)?;
        Ok(items(&authentication["spec"]["jwtRules"]).any(test))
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

/// The ports on which a NetworkPolicy lets calls out to all of this range, by naming it or a wider one.
fn open_ports(policy: &Value, range: IpNet) -> HashSet<i64> {
    // What a block excepts is closed by the platform, and stays so in any range that a spec names.
    let covers = |cidr: &str| cidr.parse::<IpNet>().is_ok_and(|open| open.contains(&range));
    let is_for_it = |rule: &&Value| items(&rule["to"]).any(|peer| peer["ipBlock"]["cidr"].as_str().is_some_and(covers));
    let rules = items(&policy["spec"]["egress"]).filter(is_for_it);
    rules.flat_map(|rule| items(&rule["ports"])).filter_map(|port| port["port"].as_i64()).collect()
}
