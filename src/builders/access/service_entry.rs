//! The ServiceEntry of an external rule.
//!
//! Of a namespace's entries for one host, Istio takes the address and the ports from the oldest, and pools the
//! endpoints of all by port name. So entries that agree on the address each list the ports of all, and those with
//! another address get a host of their own, under which Istio knows them by that address alone.

use std::{net::IpAddr, sync::Arc};

use serde_json::json;
use skiperator_actors::{Id, Record};

use crate::{
    builders::EXPORT_TO,
    cluster::{
        index_keys,
        summaries::egress::{BORROWED_PORT, EntryPort, ExternalEntry, RULE_HOST},
    },
    plan::{PlanBuilder, Reason, findings::Finding},
    syntax::names,
};

pub(super) struct Destination<'a> {
    pub host: &'a str,
    pub ip: Option<IpAddr>,
    pub ports: Vec<EntryPort>,
    /// Where the spec names it.
    pub field: String,
}

/// Another workload's entry for the same host.
struct Neighbour {
    owner: Id,
    ip: Option<IpAddr>,
    ports: Vec<EntryPort>,
    is_older: bool,
}

pub(super) fn add(draft: &mut PlanBuilder, id: Id, destination: Destination) {
    let Destination { host, ip, field, .. } = &destination;
    let live = draft.facts.child(&id);
    let mut neighbours = neighbours(draft, host, live.as_deref());
    // A rule without an address has nothing but the name to be known by.
    let namer = neighbours.iter().find(|it| it.ip.is_none()).or(neighbours.first().filter(|it| it.is_older));
    let alias = ip.zip(namer.filter(|namer| namer.ip != *ip)).map(|(ip, namer)| {
        let message = format!(
            "{} lists {host} with another address, so this rule holds only for calls that go to {ip} itself",
            namer.owner
        );
        draft.findings.warn(Reason::SharedExternalHost, field, message);
        format!("{}.{}{}", names::hash(&ip.to_string()), names::hash(&host.to_lowercase()), names::MADE_UP_DOMAIN)
    });

    neighbours.retain(|neighbour| neighbour.ip == *ip);
    let served = live.map(|live| live.summary::<ExternalEntry>().ports).unwrap_or_default();
    let mut ports = match alias {
        Some(_) => destination.ports.clone(),
        None => uncontested_ports(draft, &destination, &served, &neighbours),
    };
    pool_ports(&mut ports, &neighbours);
    ports.iter_mut().filter(|_| alias.is_some()).for_each(|port| port.protocol = "TCP".into());

    let resolution = if ip.is_some() { Some("STATIC") } else { (!host.starts_with("*.")).then_some("DNS") };
    let spec = json!({
        "hosts": [alias.as_deref().unwrap_or(host)],
        "exportTo": EXPORT_TO,
        "resolution": resolution,
        "addresses": ip.map(|ip| [ip]),
        "endpoints": ip.map(|ip| json!([{"address": ip}])),
        "ports": ports,
    });
    let annotations = alias.map(|_| json!({RULE_HOST: host}));
    draft.add_at(id, json!({"metadata": {"annotations": annotations}, "spec": spec}));
}

/// The oldest first.
fn neighbours(draft: &PlanBuilder, host: &str, own: Option<&Record>) -> Vec<Neighbour> {
    let age = |record: &Record| (record.created, record.id.clone());
    let mut records = draft.facts.view.find_records(&index_keys::reaching(draft.facts.namespace, &host.to_lowercase()));
    records.sort_by_key(|record| age(record));
    let neighbour = |record: &Arc<Record>| {
        let owner = record.owner.clone().filter(|owner| *owner != draft.facts.resource.id && !record.terminating)?;
        let ExternalEntry { ip, ports, .. } = record.summary();
        let is_older = own.is_none_or(|own| age(record) < age(own));
        Some(Neighbour { owner, ip: ip.and_then(|ip| ip.parse().ok()), ports, is_older })
    };
    records.iter().filter_map(neighbour).collect()
}

/// Istio treats HTTPS as TLS, since it cannot see into either.
fn agree(a: &EntryPort, b: &EntryPort) -> bool {
    let is_encrypted = |port: &EntryPort| ["HTTPS", "TLS"].contains(&port.protocol.as_str());
    a.protocol == b.protocol || (is_encrypted(a) && is_encrypted(b))
}

/// A port has one protocol: that of whoever had it first. The rule's other ports still work.
fn uncontested_ports(
    draft: &mut PlanBuilder,
    destination: &Destination,
    served: &[EntryPort],
    neighbours: &[Neighbour],
) -> Vec<EntryPort> {
    let mut ports = destination.ports.clone();
    ports.retain(|port| {
        let is_served = served.iter().any(|it| it.number == port.number && agree(it, port));
        let rivals = neighbours.iter().filter(|neighbour| neighbour.is_older || !is_served);
        let mut theirs = rivals.flat_map(|rival| rival.ports.iter().map(move |it| (&rival.owner, it)));
        let Some((owner, other)) = theirs.find(|(_, it)| it.number == port.number && !agree(it, port)) else {
            return true;
        };
        let message = format!(
            "{owner} speaks {} on {}:{}, and a namespace can have one protocol there; agree on one",
            other.protocol, destination.host, port.number
        );
        draft.findings.rules.external.push(Finding {
            reason: Reason::InvalidRule,
            field: destination.field.clone(),
            message,
        });
        false
    });
    ports
}

/// Adds the neighbours' ports, and sees to it that no name stands for two numbers.
fn pool_ports(ports: &mut Vec<EntryPort>, neighbours: &[Neighbour]) {
    let older = neighbours.iter().filter(|neighbour| neighbour.is_older).flat_map(|neighbour| &neighbour.ports);
    for port in ports.iter_mut() {
        if older.clone().any(|theirs| theirs.name == port.name && theirs.number != port.number) {
            port.name = format!("{}-{}", port.protocol.to_lowercase(), port.number);
        }
    }
    for theirs in neighbours.iter().flat_map(|neighbour| &neighbour.ports) {
        if !ports.iter().any(|port| port.number == theirs.number) {
            ports.push(EntryPort { name: format!("{BORROWED_PORT}{}", theirs.number), ..theirs.clone() });
        }
    }
}
