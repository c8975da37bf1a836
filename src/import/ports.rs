//! The ports that containers declare, and what is spoken on a port.

use serde_json::Value;
use skiperator_crds::{AdditionalPort, AppProtocol, Protocol};

use super::{note::NoteKind, source::Field};
use crate::syntax::names;

/// The operator's own, in a container or in the Service.
const RESERVED_NAMES: [&str; 3] = ["main", "http", "istio-metrics"];

pub fn number(value: &Value) -> Option<i32> {
    value.as_u64().and_then(|number| u16::try_from(number).ok()).filter(|number| *number > 0).map(i32::from)
}

/// A port given by number, or by its name in the container.
pub fn number_in(container: &Field, port: &Value) -> Option<i32> {
    let declared = container.value["ports"].as_array().into_iter().flatten();
    let named = || { declared }.find(|it| port.is_string() && it["name"] == *port);
    number(port).or_else(|| number(&named()?["containerPort"]))
}

/// The number at `key`, and the protocol beside it. Neither is taken unless both are valid.
pub fn take_number(port: &Field, key: &str) -> Option<(i32, Protocol)> {
    let number = number(port.key(key).value)?;
    let protocol = if port.key("protocol").exists() { port.key("protocol").take()? } else { Protocol::Tcp };
    port.key(key).settle();
    Some((number, protocol))
}

/// The ports of a container that no Service leads to.
pub fn take_of_container(container: &Field) -> Vec<AdditionalPort> {
    let mut ports = Vec::new();
    for given in container.key("ports").items() {
        let Some((port, protocol)) = take_number(&given, "containerPort") else { continue };
        let name = take_name(&[given.key("name")], port, protocol, &ports);
        ports.push(AdditionalPort { name, port, protocol, ..AdditionalPort::default() });
    }
    ports
}

/// The first of the port's names that it can keep, or else one made of its number.
pub fn take_name(given: &[Field], number: i32, protocol: Protocol, others: &[AdditionalPort]) -> String {
    let is_free = |name: &&str| {
        names::is_port_name(name) && !RESERVED_NAMES.contains(name) && others.iter().all(|other| other.name != *name)
    };
    let made_up = || {
        let prefix = if protocol == Protocol::Tcp { "port".into() } else { protocol.as_str().to_lowercase() };
        format!("{prefix}-{number}")
    };
    let name = given.iter().filter_map(Field::text).find(is_free).map_or_else(made_up, String::from);
    for field in given.iter().filter(|field| !field.same_as(name.as_str())) {
        field.explain(NoteKind::Changed, format!("the port is named {name}"));
    }
    name
}

/// The protocol that an `appProtocol` stands for. The mesh passes TLS and database protocols through as TCP.
pub fn protocol_called(word: &str) -> Option<AppProtocol> {
    match word.to_ascii_lowercase().as_str() {
        "http" | "kubernetes.io/ws" => Some(AppProtocol::Http),
        "http2" | "h2c" | "kubernetes.io/h2c" => Some(AppProtocol::Http2),
        "grpc" => Some(AppProtocol::Grpc),
        "tcp" | "tls" | "https" | "kubernetes.io/wss" | "mongo" | "mysql" | "redis" => Some(AppProtocol::Tcp),
        _ => None,
    }
}

/// As Istio reads a port's name: up to the first hyphen.
pub fn protocol_of_name(name: &str) -> Option<AppProtocol> {
    if name.starts_with("grpc-web") { Some(AppProtocol::Http) } else { protocol_called(name.split('-').next()?) }
}

/// What a container's probes speak on a port.
pub fn protocol_of_probes(container: &Field, port: i32) -> Option<AppProtocol> {
    ["readinessProbe", "livenessProbe", "startupProbe"].iter().find_map(|key| {
        let probe = &container.value[key];
        let asks = |action: &str| number_in(container, &probe[action]["port"]) == Some(port);
        if asks("grpc") {
            Some(AppProtocol::Grpc)
        } else if asks("httpGet") {
            Some(if probe["httpGet"]["scheme"] == "HTTPS" { AppProtocol::Tcp } else { AppProtocol::Http })
        } else {
            None
        }
    })
}
