//! A container's variables, and where they come from.

use super::{
    container::{self, VolumeNames},
    metadata::{OBJECT_NAME, is_label_key},
    node::Node,
    resources,
};
use crate::syntax::names;

const SOURCES: [&str; 5] = ["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"];
const POD_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const CPU_DIVISORS: [&str; 2] = ["1m", "1"];
const BYTE_DIVISORS: [&str; 13] = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub fn validate(container: &Node, volumes: &VolumeNames) {
    for variable in container.list("env") {
        variable_name(&variable.get("name"));
        let Some(source) = variable.optional("valueFrom") else { continue };
        if variable.get("value").is_set() {
            source.refuse(format!("{} has both value and valueFrom; keep one", variable.value["name"]));
        }
        value_source(&source, volumes);
    }
    for source in container.list("envFrom") {
        for reference in ["configMapRef", "secretRef"].into_iter().filter_map(|kind| source.optional(kind)) {
            reference.get("name").must_be(is_name_or_prefix, OBJECT_NAME);
        }
    }
}

/// Kubernetes checks these names as it does a `generateName`, whose last two characters can be a letter and a hyphen.
fn is_name_or_prefix(name: &str) -> bool {
    match name.strip_suffix('-').filter(|stem| !stem.is_empty()) {
        Some(stem) => names::is_object_name(&format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])),
        None => names::is_object_name(name),
    }
}

fn variable_name(name: &Node) {
    if name.text().contains('=') {
        // What follows the sign may be a password, so it is not repeated.
        return name.refuse("cannot have `=` in it; split it into name and value");
    }
    name.must_be(|name| name.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "printable ASCII");
}

fn value_source(source: &Node, volumes: &VolumeNames) {
    if SOURCES.iter().filter(|kind| source.get(kind).is_set()).count() != 1 {
        source.refuse(format!("needs exactly one of {}", SOURCES.join(", ")));
    }
    for reference in ["configMapKeyRef", "secretKeyRef"].into_iter().filter_map(|kind| source.optional(kind)) {
        reference.get("name").must_be(names::is_object_name, OBJECT_NAME);
        reference.get("key").must_be(is_data_key, "letters, digits, `-`, `_` and `.`, and not start with `..`");
    }
    if let Some(path) = source.optional("fieldRef").map(|reference| reference.get("fieldPath"))
        && !is_pod_field(path.text())
    {
        path.refuse(format!(
            "must be one of {}, metadata.labels['KEY'], metadata.annotations['KEY']",
            POD_FIELDS.join(", ")
        ));
    }
    if let Some(reference) = source.optional("resourceFieldRef") {
        resource_field(&reference);
    }
    if let Some(file) = source.optional("fileKeyRef") {
        variable_name(&file.get("key"));
        file.get("path").required();
        container::without_backsteps(&file.get("path"));
        let volume = file.get("volumeName");
        if !volumes.empty_dirs.contains(&volume.text()) {
            volume.refuse(format!("must name one of the pod's emptyDir volumes: {}", volumes.empty_dirs.join(", ")));
        }
    }
}

fn is_data_key(key: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    key.len() <= 253 && key.bytes().all(is_allowed) && key != "." && !key.starts_with("..")
}

fn is_pod_field(path: &str) -> bool {
    match path.strip_suffix("']").and_then(|start| start.split_once("['")) {
        Some(("metadata.labels", key)) => is_label_key(key),
        Some(("metadata.annotations", key)) => is_label_key(&key.to_lowercase()),
        // The second is an old name of `spec.nodeName`.
        _ => POD_FIELDS.contains(&path) || path == "spec.host",
    }
}

fn resource_field(reference: &Node) {
    let (resource, divisor) = (reference.get("resource"), reference.get("divisor"));
    let name = ["limits.", "requests."].iter().find_map(|list| resource.text().strip_prefix(list));
    let divisors = match name {
        Some("cpu") => &CPU_DIVISORS[..],
        Some(name) if ["memory", "ephemeral-storage"].contains(&name) || name.starts_with("hugepages-") => {
            &BYTE_DIVISORS
        }
        _ => return resource.refuse("must be `limits.` or `requests.`, and then cpu, memory or ephemeral-storage"),
    };
    if resources::amount(&divisor) != Some(0) {
        divisor.one_of(divisors);
    }
}
