//! What a PlatformPolicy can limit in a pod template. Each is kept as a hash, since an annotation can be large.

use std::collections::BTreeSet;

use serde_json::Value;
use skiperator_actors::digest;

use super::items;
use crate::{
    cluster::labels::{APP_NAME, APP_NAMESPACE, CONTROLLER, IGNORE, JOB_NAME, MANAGED_BY, NAME},
    syntax::{image::Image, to_json},
};

/// On a pod template: the default requests that it was made with, as a JSON object by resource.
pub const DEFAULT_REQUESTS: &str = "skiperator.kartverket.no/default-requests";
/// On a pod: the image that Istio is to use for the sidecar.
pub const PROXY_IMAGE: &str = "sidecar.istio.io/proxyImage";

#[derive(Clone, Copy)]
pub enum PodTrait<'a> {
    /// The tag does not count.
    Repository(&'a Image),
    PriorityClass(Option<&'a str>),
    Label(&'a str, &'a str),
    Annotation(&'a str, &'a str),
    NodeLabel(&'a str, &'a str),
    /// As it is stored.
    Toleration(&'a Value),
    User(i64),
    Group(i64),
}

impl PodTrait<'_> {
    pub fn digest(self) -> u64 {
        let parts = match self {
            Self::Repository(image) => ["repository", &image.registry, &image.repository],
            Self::PriorityClass(class) => ["priority", class.unwrap_or_default(), ""],
            Self::Label(key, value) => ["label", key, value],
            Self::Annotation(key, value) => ["annotation", key, value],
            Self::NodeLabel(key, value) => ["node", key, value],
            Self::Toleration(toleration) => return digest(&to_json(("toleration", toleration)), &[]),
            Self::User(id) => return digest(&to_json(("user", id)), &[]),
            Self::Group(id) => return digest(&to_json(("group", id)), &[]),
        };
        digest(&to_json(parts), &[])
    }
}

/// The labels that say whose a pod is. No policy judges them, which spares every workload their hashes.
pub fn is_operators_label(key: &str) -> bool {
    ["app", MANAGED_BY, NAME, CONTROLLER, APP_NAME, APP_NAMESPACE, JOB_NAME, IGNORE].contains(&key)
}

pub(super) fn of_image(image: &str) -> Option<u64> {
    Some(PodTrait::Repository(&Image::parse(image).ok()?).digest())
}

/// The digests of a template's traits; none if there is no template.
pub fn of(template: &Value) -> Vec<u64> {
    let (metadata, pod) = (&template["metadata"], &template["spec"]);
    let pairs = |section: &str| {
        let entries = metadata[section].as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
    };
    let labels = pairs("labels").filter(|(key, _)| !is_operators_label(key));
    let labels = labels.map(|(key, value)| PodTrait::Label(key, value));
    let annotations = pairs("annotations").map(|(key, value)| PodTrait::Annotation(key, value));
    let priority = pod.is_object().then(|| PodTrait::PriorityClass(pod["priorityClassName"].as_str()));

    let node_labels = pod["nodeSelector"].as_object().into_iter().flatten();
    let node_labels = node_labels.map(|(key, value)| PodTrait::NodeLabel(key, value.as_str().unwrap_or_default()));
    let placement = node_labels.chain(items(&pod["tolerations"]).map(PodTrait::Toleration));

    let containers = || items(&pod["containers"]).chain(items(&pod["initContainers"]));
    let ids = |field: &str| -> BTreeSet<i64> {
        containers().filter_map(|container| container["securityContext"][field].as_i64()).collect()
    };
    let (users, mut groups) = (ids("runAsUser"), ids("runAsGroup"));
    groups.extend(pod["securityContext"]["fsGroup"].as_i64());
    let ids = users.into_iter().map(PodTrait::User).chain(groups.into_iter().map(PodTrait::Group));

    let images = containers().map(|container| &container["image"]).chain([&metadata["annotations"][PROXY_IMAGE]]);
    let repositories = images.filter_map(|image| of_image(image.as_str()?));
    let traits = labels.chain(annotations).chain(priority).chain(placement).chain(ids);
    traits.map(PodTrait::digest).chain(repositories).collect()
}
