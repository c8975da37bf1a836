//! Probes and scrapes of a port that no container declares.

use skiperator_crds::{IntOrString, Probe, Prometheus};

use super::{Container, warn};
use crate::{cluster::mesh::METRICS_PORT, plan::findings::Findings};

/// The sidecar answers for its own health here.
const SIDECAR_HEALTH_PORT: i64 = 15021;

/// Containers share the pod's address, so a number can be any one's.
fn doubt_of_number(pod: &[Container], number: i64) -> Option<String> {
    let declares = |it: &Container| {
        it.main_port == Some(number) || it.other_ports.iter().any(|port| i64::from(port.port) == number)
    };
    // What is out of range is an error already.
    let is_plausible = !(1..=65535).contains(&number) || [METRICS_PORT.1, SIDECAR_HEALTH_PORT].contains(&number);
    if is_plausible || pod.iter().any(declares) {
        return None;
    }
    let known = match pod.first().and_then(|main| main.main_port) {
        Some(main) => format!("neither spec.port, which is {main}, nor an additional port"),
        None => "not an additional port".into(),
    };
    Some(format!("{number} is {known}; correct it, or add it to additionalPorts"))
}

/// The kubelet looks a name up in the probed container alone.
fn doubt_of_name(container: &Container, name: &str) -> Option<String> {
    let own = container.other_ports.iter().map(|port| port.name.as_str());
    let names: Vec<_> = container.main_port.map(|_| "main").into_iter().chain(own).collect();
    // A number in quotes is an error already.
    let is_plausible = names.contains(&name) || name == METRICS_PORT.0 || name.parse::<u16>().is_ok();
    (!is_plausible)
        .then(|| format!("the container has no port named {name:?}, so the probe cannot pass; it has {names:?}"))
}

/// The field that has the probe's port, and that port.
fn port_of(probe: &Probe) -> Option<(&'static str, IntOrString)> {
    match (&probe.grpc, &probe.tcp_socket) {
        (Some(grpc), _) => Some(("grpc.port", IntOrString::Int(grpc.port.into()))),
        (_, Some(socket)) => Some(("tcpSocket.port", socket.port.clone())),
        _ => probe.exec.is_none().then(|| ("port", probe.port.clone())),
    }
}

pub(super) fn of_probes(findings: &mut Findings, pod: &[Container], container: &Container) {
    for (kind, probe) in container.probes {
        let Some((field, port)) = probe.as_ref().and_then(port_of) else { continue };
        let doubt = match port {
            IntOrString::Int(number) => doubt_of_number(pod, number),
            IntOrString::String(name) => doubt_of_name(container, &name),
        };
        if let Some(message) = doubt {
            warn(findings, format!("{}.{kind}.{field}", container.field), message);
        }
    }
}

/// An unknown name is reported where the monitor is built.
pub(super) fn of_metrics(findings: &mut Findings, pod: &[Container], prometheus: Option<&Prometheus>) {
    let number = prometheus.and_then(|prometheus| prometheus.port.to_string().parse().ok());
    if let Some(message) = number.and_then(|number| doubt_of_number(pod, number)) {
        warn(findings, "spec.prometheus.port", message);
    }
}
