//! The few fields of other objects that plans and reports read. Field names are short where every Application has one.

pub mod digdirator;
pub mod egress;
pub mod pod_traits;
pub mod reloader;
pub mod routing;
pub mod volume_claim;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use skiperator_actors::{Meta, digest};
use skiperator_crds::IntOrString;

use super::mesh::METRICS_PORT;
use crate::syntax::to_json;

/// On a TLS Secret: the namespaces that may use it besides the one it was issued for, or `*`.
pub const SHARED_WITH: &str = "skiperator.kartverket.no/shared-with";

/// On a workload whose images an admission policy has rewritten: the images as the operator wrote them, as a JSON
/// object by container.
pub const PINNED_IMAGES: &str = "skiperator.kartverket.no/pinned-images";

/// On a workload: the images that `--digest-pinning` has left without a digest, as an [`Unpinned`] by container.
pub const UNPINNED_IMAGES: &str = "skiperator.kartverket.no/unpinned-images";

/// On a workload: the pull secrets that its template has from the ServiceAccount, as a JSON list.
pub const ACCOUNT_PULL_SECRETS: &str = "skiperator.kartverket.no/service-account-pull-secrets";

/// The elements of a JSON list; none if it is something else.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// The default if it is absent or malformed.
fn json_annotation<T: DeserializeOwned + Default>(meta: &Meta, key: &str) -> T {
    meta.annotations.get(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

fn condition<'a>(holder: &'a Value, kind: &str) -> &'a Value {
    items(&holder["conditions"]).find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

const RESTARTED_AT: &str = "/metadata/annotations/kubectl.kubernetes.io~1restartedAt";
const RELOADED_FROM: &str = "/metadata/annotations/reloader.stakater.com~1last-reloaded-from";

/// A hash of a pod template, apart from the marks of others' restarts and the containers' pause before they stop.
pub fn template_digest(template: &Value) -> u64 {
    let containers = items(&template["spec"]["containers"])
        .map(|container| digest(reloader::unmarked(container).as_ref().unwrap_or(container), &["/lifecycle"]));
    let parts = containers.chain([digest(template, &[RESTARTED_AT, RELOADED_FROM, "/spec/containers"])]);
    digest(&parts.map(|part| part.to_string()).collect(), &[])
}

/// Whether writing one template over the other replaces the pods.
pub fn templates_differ(a: &Value, b: &Value) -> bool {
    digest(a, &[RESTARTED_AT, RELOADED_FROM]) != digest(b, &[RESTARTED_AT, RELOADED_FROM])
}

/// What holds something up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble(pub String, pub String);

/// An image that was written as typed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unpinned {
    pub image: String,
    /// Why its lookup failed, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// A Deployment or StatefulSet.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Workload {
    pub replicas: i64,
    /// Someone else has set `replicas` to 0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_downscaled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reloader_variables: Vec<reloader::Variable>,
    pub template: u64,
    /// Container name and image.
    pub images: Vec<(String, String)>,
    /// From [`PINNED_IMAGES`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pins: BTreeMap<String, String>,
    /// From [`UNPINNED_IMAGES`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unpinned: BTreeMap<String, Unpinned>,
    /// Those of [`ACCOUNT_PULL_SECRETS`] that the template lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub account_secrets: Vec<String>,
    /// Its template's [`pod_traits`], and the repositories of its images before any rewriting.
    pub traits: Vec<u64>,
    /// From [`pod_traits::DEFAULT_REQUESTS`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub default_requests: BTreeMap<String, String>,
    /// The pause before its containers are stopped.
    pub drain_seconds: i64,
    /// The template was made for a namespace with sidecars.
    pub meshed: bool,
    /// Its controller has seen the current spec.
    pub observed: bool,
    /// Pods: all, updated, ready and available.
    pub pods: [i64; 4],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Trouble>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Fixed>,
}

impl Workload {
    pub fn image(&self, container: &str) -> Option<&str> {
        self.images.iter().find(|(name, _)| name == container).map(|(_, image)| image.as_str())
    }
}

/// The parts of a StatefulSet that cannot be edited.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fixed {
    pub policy: String,
    pub claims: Vec<String>,
    /// Those of the claims that are block devices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<String>,
    pub digest: u64,
}

impl Fixed {
    pub fn of(spec: &Value) -> Self {
        let claims = &spec["volumeClaimTemplates"];
        let name = |claim: &Value| text(&claim["metadata"]["name"]);
        Self {
            policy: text(&spec["podManagementPolicy"]),
            claims: items(claims).map(name).collect(),
            devices: items(claims).filter(|claim| claim["spec"]["volumeMode"] == "Block").map(name).collect(),
            digest: digest(&items(claims).map(|claim| claim["spec"].clone()).collect(), &[]),
        }
    }
}

pub(super) fn workload(meta: &Meta, object: &Value) -> Value {
    let (spec, status) = (&object["spec"], &object["status"]);
    let pod = &spec["template"]["spec"];
    let containers = items(&pod["containers"]).chain(items(&pod["initContainers"]));
    let failed = |kind, value| Some(condition(status, kind)).filter(|condition| condition["status"] == value);
    let failure = failed("ReplicaFailure", "True").or_else(|| failed("Progressing", "False"));
    let pins: BTreeMap<String, String> = json_annotation(meta, PINNED_IMAGES);
    let unpinned: BTreeMap<String, Unpinned> = json_annotation(meta, UNPINNED_IMAGES);
    let as_written = pins.values().chain(unpinned.values().map(|unpinned| &unpinned.image));
    let mut traits = pod_traits::of(&spec["template"]);
    traits.extend(as_written.filter_map(|image| pod_traits::of_image(image)));
    let default_requests = spec["template"]["metadata"]["annotations"][pod_traits::DEFAULT_REQUESTS].as_str();
    to_json(Workload {
        replicas: spec["replicas"].as_i64().unwrap_or(1),
        is_downscaled: spec["replicas"] == 0 && !meta.has_replicas_from(super::labels::MANAGER),
        reloader_variables: reloader::variables(pod),
        template: template_digest(&spec["template"]),
        images: containers.map(|container| (text(&container["name"]), text(&container["image"]))).collect(),
        pins,
        unpinned,
        traits,
        default_requests: default_requests.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
        account_secrets: account_secrets(meta, pod),
        drain_seconds: pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"].as_i64().unwrap_or(0),
        meshed: items(&pod["containers"][0]["ports"]).any(|port| port["name"] == METRICS_PORT.0),
        observed: status["observedGeneration"].as_i64().is_some_and(|seen| seen >= meta.generation),
        pods: ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]
            .map(|field| status[field].as_i64().unwrap_or(0)),
        failure: failure.map(|condition| Trouble(text(&condition["reason"]), text(&condition["message"]))),
        fixed: spec.get("serviceName").map(|_| Fixed::of(spec)),
    })
}

/// Skiperator 2.18 would rewrite the template and leave the annotation.
fn account_secrets(meta: &Meta, pod: &Value) -> Vec<String> {
    let noted: BTreeSet<String> = json_annotation(meta, ACCOUNT_PULL_SECRETS);
    items(&pod["imagePullSecrets"]).map(|secret| text(&secret["name"])).filter(|name| noted.contains(name)).collect()
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub suspended: bool,
    pub started: bool,
    pub ttl: Option<i64>,
    pub failure: Option<String>,
    pub ended: Option<Timestamp>,
    /// Its template's [`pod_traits`].
    pub traits: Vec<u64>,
}

pub(super) fn job(_: &Meta, object: &Value) -> Value {
    let (spec, status) = (&object["spec"], &object["status"]);
    let failed = Some(condition(status, "Failed")).filter(|condition| condition["status"] == "True");
    to_json(Job {
        suspended: spec["suspend"] == true,
        started: status["startTime"].is_string(),
        ttl: spec["ttlSecondsAfterFinished"].as_i64(),
        failure: failed.map(|condition| text(&condition["message"])),
        ended: time(failed.map_or(&status["completionTime"], |condition| &condition["lastTransitionTime"])),
        traits: pod_traits::of(&spec["template"]),
    })
}

/// The digest of the pod template.
pub(super) fn cron_job(_: &Meta, object: &Value) -> Value {
    template_digest(&object["spec"]["jobTemplate"]["spec"]["template"]).into()
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Autoscaler {
    pub min: i64,
    pub max: i64,
}

pub(super) fn autoscaler(_: &Meta, object: &Value) -> Value {
    let [min, max] = ["minReplicas", "maxReplicas"].map(|field| object["spec"][field].as_i64().unwrap_or(1));
    to_json(Autoscaler { min, max })
}

/// The whole spec, which stays unread so that a policy with a flaw is still seen.
pub(super) fn platform_policy(_: &Meta, object: &Value) -> Value {
    object["spec"].clone()
}

/// A port of a Service, the pod's port behind it, and its protocol.
pub type ServicePort = (i64, IntOrString, String);

pub(super) fn service(_: &Meta, object: &Value) -> Value {
    let port = |port: &Value| {
        to_json((
            &port["port"],
            port.get("targetPort").unwrap_or(&port["port"]),
            port["protocol"].as_str().unwrap_or("TCP"),
        ))
    };
    items(&object["spec"]["ports"]).map(port).collect()
}

/// The names of the pull secrets.
pub(super) fn service_account(_: &Meta, object: &Value) -> Value {
    items(&object["imagePullSecrets"]).filter_map(|secret| secret["name"].as_str()).collect()
}

/// The digest of the ingress rules.
pub(super) fn network_policy(_: &Meta, object: &Value) -> Value {
    digest(&object["spec"]["ingress"], &[]).into()
}

/// The digest of the spec.
pub(super) fn guard(_: &Meta, object: &Value) -> Value {
    digest(&object["spec"], &[]).into()
}

/// The value of [`SHARED_WITH`].
pub(super) fn secret(meta: &Meta, _: &Value) -> Value {
    to_json(meta.annotations.get(SHARED_WITH))
}

/// The key of `namespace-exclusions` that has patterns, since a key cannot hold a `*`. No namespace can have this name.
const EXCLUDED_PATTERNS: &str = "_patterns";

/// The excluded namespaces, as names and patterns.
pub(super) fn exclusions(_: &Meta, object: &Value) -> Value {
    let entries = object["data"].as_object().into_iter().flatten();
    let names = entries.filter(|(_, value)| *value == "true").map(|(namespace, _)| namespace.as_str());
    let patterns = object["data"][EXCLUDED_PATTERNS].as_str().unwrap_or_default().split([',', ' ', '\r', '\n']);
    names.chain(patterns.filter(|pattern| !pattern.is_empty())).collect()
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pod {
    /// Tells the pods of one template from those of another.
    pub revision: String,
    /// What keeps it from running, and whether waiting is unlikely to cure that.
    pub trouble: Option<(Trouble, bool)>,
    /// It is on a node, and was given no sidecar.
    pub unproxied: bool,
}

pub(super) fn pod(meta: &Meta, object: &Value) -> Value {
    let revision = ["pod-template-hash", "controller-revision-hash"].iter().find_map(|key| meta.labels.get(*key));
    let has_ended = ["Succeeded", "Failed"].iter().any(|phase| object["status"]["phase"] == *phase);
    let is_placed = object["spec"]["nodeName"].is_string() && !has_ended;
    let unproxied = is_placed && !meta.annotations.contains_key("sidecar.istio.io/status");
    to_json(Pod { revision: revision.cloned().unwrap_or_default(), trouble: pod_trouble(object), unproxied })
}

/// As [`Pod::trouble`].
pub fn pod_trouble(object: &Value) -> Option<(Trouble, bool)> {
    const LASTING: [&str; 7] = [
        "CrashLoopBackOff",
        "ImagePullBackOff",
        "ErrImagePull",
        "ErrImageNeverPull",
        "InvalidImageName",
        "CreateContainerConfigError",
        "CreateContainerError",
    ];
    let status = &object["status"];
    let container = |container: &Value| {
        let (name, state) = (text(&container["name"]), &container["state"]);
        // Between restarts, the kubelet shows a crash loop now as waiting and now as terminated.
        let looping = state["terminated"].is_object() && container["restartCount"].as_i64() > Some(0);
        let reason = match looping && container["ready"] != true {
            true => "CrashLoopBackOff",
            false => state["waiting"]["reason"].as_str().filter(|reason| LASTING.contains(reason))?,
        };
        let exit = state.get("terminated").unwrap_or(&container["lastState"]["terminated"]);
        let message = match reason {
            "CrashLoopBackOff" => {
                format!(
                    "container {name} keeps exiting, last with code {} ({})",
                    exit["exitCode"],
                    text(&exit["reason"])
                )
            }
            _ => format!("container {name}: {}", text(&state["waiting"]["message"])),
        };
        Some((Trouble(reason.into(), message), true))
    };
    let unscheduled = Some(condition(status, "PodScheduled")).filter(|condition| condition["status"] == "False");
    let mut containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    containers.find_map(container).or_else(|| {
        unscheduled.map(|condition| (Trouble(text(&condition["reason"]), text(&condition["message"])), false))
    })
}
