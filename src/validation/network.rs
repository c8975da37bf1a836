//! Services, NetworkPolicies and ports.

use super::{
    metadata::{self, DNS_LABEL},
    node::{Node, repeats},
};
use crate::{cluster::mesh::METRICS_PORT, syntax::names};

pub const PORT_NAME: &str = "at most 15 lower-case letters, digits and single hyphens, with a letter among them";

pub fn port_number(port: &Node) {
    port.between(1, 65535);
}

pub fn port_number_or_name(port: &Node) {
    match port.value.as_str() {
        Some(text) if text.parse::<u16>().is_ok() => {
            port.refuse(format!("{text:?} is read as a name; remove the quotes"))
        }
        Some(_) => port.must_be(names::is_port_name, PORT_NAME),
        None => port_number(port),
    }
}

pub fn service(service: &Node) {
    let name = service.get("metadata").get("name");
    if !name.text().starts_with(|first: char| first.is_ascii_lowercase()) {
        name.refuse("must start with a letter, since it names a Service");
    }
    name.must_be(names::is_dns_label, DNS_LABEL);

    let ports = service.get("spec").list("ports");
    for port in &ports {
        match ports.len() {
            1 => port.get("name").may_be(names::is_dns_label, DNS_LABEL),
            _ => port.get("name").must_be(names::is_dns_label, DNS_LABEL),
        }
        port_number(&port.get("port"));
        port_number_or_name(&port.get("targetPort"));
    }
    for name in repeats(&ports, |port| port.get("name").text()).into_iter().map(|port| port.get("name")) {
        let hint = if name.text() == "http" { "; `http` is its main one" } else { "" };
        name.refuse(format!("the Service would have two ports named {:?}{hint}", name.text()));
    }
    for port in repeats(&ports, |port| (port.value["port"].as_i64(), port.get("protocol").text())) {
        let number = port.get("port");
        number.refuse(match port.get("name").text() == METRICS_PORT.0 {
            true => format!("{} belongs to the sidecar, which serves its metrics there; use another", number.value),
            false => format!("the Service would have the port {} twice", number.value),
        });
    }
}

pub fn policy(spec: &Node) {
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.list(direction) {
            rule.list("ports").iter().for_each(|port| port_number_or_name(&port.get("port")));
            for peer in rule.list(peers) {
                metadata::selector(&peer.get("podSelector"));
                metadata::selector(&peer.get("namespaceSelector"));
            }
        }
    }
}
