//! The objects of the input by kind, and a note for each that is not imported.

use std::collections::BTreeMap;

use super::{note::NoteKind, source::Source};
use crate::cluster::labels::MANAGER;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Deployment,
    StatefulSet,
    CronJob,
    Job,
    Service,
    Autoscaler,
    Ingress,
    ServiceAccount,
    DisruptionBudget,
    ConfigMap,
}

/// The versions before these have other shapes.
const READ: [(Kind, &str, &[&str]); 10] = [
    (Kind::Deployment, "Deployment", &["apps/v1"]),
    (Kind::StatefulSet, "StatefulSet", &["apps/v1"]),
    (Kind::CronJob, "CronJob", &["batch/v1", "batch/v1beta1"]),
    (Kind::Job, "Job", &["batch/v1"]),
    (Kind::Service, "Service", &["v1"]),
    (Kind::Autoscaler, "HorizontalPodAutoscaler", &["autoscaling/v2", "autoscaling/v2beta2", "autoscaling/v1"]),
    (Kind::Ingress, "Ingress", &["networking.k8s.io/v1"]),
    (Kind::ServiceAccount, "ServiceAccount", &["v1"]),
    (Kind::DisruptionBudget, "PodDisruptionBudget", &["policy/v1", "policy/v1beta1"]),
    (Kind::ConfigMap, "ConfigMap", &["v1"]),
];
const OTHER_WORKLOADS: [&str; 4] = ["DaemonSet", "Pod", "ReplicaSet", "ReplicationController"];
/// What the API server records in an object's metadata.
const RECORDS: [&str; 6] = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];
/// What kubectl and the Deployment controller record.
const RECORDED_ANNOTATIONS: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];
const KEEP: &str = "the result does not replace this object; go on applying it";

pub struct Inventory<'a> {
    /// By kind, namespace and name.
    objects: BTreeMap<(Kind, &'a str, &'a str), &'a Source>,
}

impl<'a> Inventory<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        let mut objects = BTreeMap::new();
        for source in sources {
            let Some(kind) = admit(source) else { continue };
            if let Some(earlier) = objects.insert((kind, source.namespace(), source.name()), source) {
                earlier.root().leave_out("a later object of the input has the same name, and replaces it");
            }
        }
        Self { objects }
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&'a Source> {
        let objects: &BTreeMap<(Kind, &str, &str), &'a Source> = &self.objects;
        objects.get(&(kind, namespace, name)).copied()
    }

    pub fn all(&self, kind: Kind) -> Vec<&'a Source> {
        let from_first = self.objects.range((kind, "", "")..);
        from_first.take_while(|(key, _)| key.0 == kind).map(|(_, source)| *source).collect()
    }

    pub fn within(&self, kind: Kind, namespace: &'a str) -> Vec<&'a Source> {
        let from_first = self.objects.range((kind, namespace, "")..);
        from_first.take_while(|(key, _)| (key.0, key.1) == (kind, namespace)).map(|(_, source)| *source).collect()
    }

    /// Notes the objects that nothing has [used](mark_used).
    pub fn report_unused(&self) {
        for (&(kind, ..), source) in &self.objects {
            if source.is_settled() || source.at("kind").is_settled() {
                continue;
            }
            match kind {
                Kind::ConfigMap | Kind::ServiceAccount => source.root().explain(NoteKind::Keep, KEEP),
                Kind::Service if source.at("spec.selector").entries().is_empty() => {
                    source.root().explain(NoteKind::Keep, KEEP)
                }
                _ => source.root().leave_out("it belongs to no workload that became an Application"),
            }
        }
    }
}

/// Says that the result replaces the object, and settles what only identifies it or records its state.
pub fn mark_used(source: &Source) {
    ["apiVersion", "kind", "status", "metadata.name"].iter().for_each(|path| source.at(path).settle());
    source.at("metadata.namespace").take::<String>();
    RECORDS.iter().for_each(|key| source.at("metadata").key(key).settle());
    RECORDED_ANNOTATIONS.iter().for_each(|key| source.at("metadata.annotations").key(key).settle());
}

/// Unset, with a note, for an object that is not read.
fn admit(source: &Source) -> Option<Kind> {
    let (root, api_version) = (source.root(), source.api_version());
    let owners = source.at("metadata.ownerReferences").items();
    let controller = owners.iter().find(|owner| owner.value["controller"] == true);
    let is_ours = source.at("metadata.labels").value["app.kubernetes.io/managed-by"] == MANAGER;
    let known = READ.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(source.kind()));
    match known {
        _ if source.kind().is_empty() => root.leave_out("it has no kind, so it is not a Kubernetes object"),
        _ if is_ours => root.explain(NoteKind::Keep, "the operator manages it already"),
        _ if controller.is_some() => root.explain(NoteKind::Keep, "another object controls it, and makes it anew"),
        None if OTHER_WORKLOADS.contains(&source.kind()) => {
            root.leave_out("no resource stands for this kind of workload; it can go on running as it is")
        }
        None if source.kind() == "NetworkPolicy" => {
            root.leave_out("policies are not read; compare it with the proposed access rules, which add to it")
        }
        None => root.explain(NoteKind::Keep, KEEP),
        Some((_, name, versions)) if *name != source.kind() || !versions.contains(&api_version) => {
            root.leave_out(format!("it is read only as apiVersion: {}, kind: {name}", versions[0]))
        }
        Some(_) if source.name().is_empty() => root.leave_out("it has no metadata.name"),
        Some((kind, ..)) => return Some(*kind),
    }
    None
}

/// Whether an annotation only records the object's history.
pub fn is_record(annotation: &str) -> bool {
    RECORDED_ANNOTATIONS.contains(&annotation)
}
