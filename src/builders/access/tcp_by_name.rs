//! TCP ports of an external host that is known by its name alone.
//!
//! Nothing in a plain connection says which host it is for. Unless the mesh captures DNS, a sidecar therefore sends
//! all connections on such a port to that host, apart from those that an address or a range claims. Of two hosts on
//! one port it would pick the older, and the other's callers would hand it their passwords. So a port has one host.

use std::collections::HashMap;

use skiperator_actors::{Id, Record};

use super::{
    Endpoint,
    service_entry::{self, Destination},
    strict,
};
use crate::{
    cluster::{index_keys, kinds::SERVICE_ENTRY, mesh::Mesh, summaries::egress::ExternalEntry},
    facts::Facts,
    plan::findings::Findings,
};

/// The ports that a workload's earlier rules have taken, each with its host.
#[derive(Default)]
pub(super) struct TakenPorts(HashMap<i64, String>);

impl TakenPorts {
    /// Reports and removes the TCP ports that the destination cannot have.
    pub fn take(&mut self, facts: &Facts, findings: &mut Findings, endpoint: &Endpoint, destination: &mut Destination) {
        if facts.mesh != Mesh::Sidecar && endpoint.mesh != Mesh::Sidecar {
            return;
        }
        let host = destination.host.to_lowercase();
        for port in std::mem::take(&mut destination.ports) {
            let obstacle = port.is_plain_tcp().then(|| self.obstacle(facts, endpoint, destination.host, port.number));
            match obstacle {
                Some(Some(cause)) => destination.leave_out(findings, format!("{cause}; use ranges without resolution")),
                Some(None) => {
                    self.0.insert(port.number, host.clone());
                    destination.ports.push(port);
                }
                None => destination.ports.push(port),
            }
        }
    }

    fn obstacle(&self, facts: &Facts, endpoint: &Endpoint, host: &str, port: i64) -> Option<String> {
        if let Some(other) = self.0.get(&port).filter(|other| !other.eq_ignore_ascii_case(host)) {
            return Some(format!(
                "an earlier rule has TCP {port} for {other}, and a sidecar can tell no two names apart"
            ));
        }
        if !facts.is_namespace_managed() {
            return Some(format!(
                "the namespace is excluded from default-deny, so {host} would get its other connections on TCP {port}"
            ));
        }
        // Under strict access the two hosts need not meet in any one sidecar.
        let is_scoped = strict::hides_other_hosts(facts, endpoint);
        let meet =
            |owner: &Id, other: &str| !is_scoped || strict::lists(endpoint, other) || has_entry(facts, owner, host);
        let age = |record: &Record| (record.created, record.id.clone());
        let takers = facts.view.find_records(&index_keys::taking_port(facts.namespace, port));
        let own_id = SERVICE_ENTRY.id(facts.namespace, &service_entry::name(endpoint.entry_prefix, host));
        let own_age = takers.iter().find(|record| record.id == own_id).map(|record| age(record));
        // Whoever has the port keeps it. If two got it at once, the older entry does.
        let mut holders =
            takers.iter().filter(|it| !it.terminating && own_age.as_ref().is_none_or(|own| age(it) < *own));
        holders.find_map(|record| {
            let owner = record.owner.as_ref().filter(|owner| **owner != facts.resource.id)?;
            let other = record.summary::<ExternalEntry>().host;
            (!other.eq_ignore_ascii_case(host) && meet(owner, &other))
                .then(|| format!("{owner} has TCP {port} for {other}, and a sidecar can tell no two names apart"))
        })
    }
}

/// That entry would borrow the port, and could be older than the one with which its owner holds it.
fn has_entry(facts: &Facts, owner: &Id, host: &str) -> bool {
    let entries = facts.view.find_records(&index_keys::reaching(facts.namespace, &host.to_lowercase()));
    entries.iter().any(|entry| entry.owner.as_ref() == Some(owner))
}
