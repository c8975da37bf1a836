//! One container: its ports, mounts and probes.

use super::{
    environment,
    metadata::DNS_LABEL,
    network::{self, PORT_NAME},
    node::{Node, repeats},
    resources,
};
use crate::syntax::names;

/// What a container's rules need to know of the pod's volumes.
pub struct VolumeNames<'a> {
    pub empty_dirs: Vec<&'a str>,
}

pub fn validate(container: &Node, volumes: &VolumeNames) {
    container.get("name").must_be(names::is_dns_label, DNS_LABEL);
    container.get("image").must_be(|image| image.trim() == image, "without spaces around it");
    ports(&container.list("ports"));
    environment::validate(container, volumes);
    resources::requirements(&container.get("resources"));
    mounts(container);
    for kind in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(given) = container.optional(kind) else { continue };
        let successes = given.get("successThreshold");
        if kind != "readinessProbe" && *successes.value != 1 {
            successes.refuse("must be 1");
        }
        probe(&given);
    }
}

fn ports(ports: &[Node]) {
    for port in ports {
        port.get("name").may_be(names::is_port_name, PORT_NAME);
        network::port_number(&port.get("containerPort"));
    }
    let names: Vec<_> = ports.iter().filter_map(|port| port.optional("name")).collect();
    for name in repeats(&names, Node::text) {
        name.refuse(format!("the container would have two ports named {:?}", name.text()));
    }
}

pub fn has_backstep(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

pub fn without_backsteps(path: &Node) {
    if has_backstep(path.text()) {
        path.refuse("cannot have `..` in it");
    }
}

pub fn relative_path(path: &Node) {
    if path.text().starts_with('/') {
        path.refuse("must be relative to the volume; remove the first `/`");
    }
    without_backsteps(path);
}

fn mounts(container: &Node) {
    let (mounts, devices) = (container.list("volumeMounts"), container.list("volumeDevices"));
    mounts.iter().for_each(|mount| relative_path(&mount.get("subPath")));
    let mut paths: Vec<_> = mounts.iter().map(|mount| mount.get("mountPath")).collect();
    for (index, device) in devices.iter().enumerate() {
        without_backsteps(&device.get("devicePath"));
        paths.push(device.get("devicePath"));
        if mounts.iter().chain(&devices[..index]).any(|other| other.value["name"] == device.value["name"]) {
            device.get("name").refuse("is the name of another volume; choose another");
        }
    }
    paths.iter().for_each(Node::required);
    for path in repeats(&paths, Node::text) {
        let hint = if path.text() == "/tmp" { "; /tmp is always there" } else { "" };
        path.refuse(format!("two volumes would be mounted at {:?}{hint}", path.text()));
    }
}

fn probe(probe: &Node) {
    for number in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        probe.get(number).at_least(0);
    }
    for handler in ["httpGet", "tcpSocket", "grpc"].into_iter().filter_map(|handler| probe.optional(handler)) {
        network::port_number_or_name(&handler.get("port"));
    }
    let is_header_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    for header in probe.get("httpGet").list("httpHeaders") {
        header.get("name").must_be(is_header_name, "letters, digits and hyphens");
    }
}
