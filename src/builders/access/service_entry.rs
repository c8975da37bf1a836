//! The ServiceEntry of an external rule.
//!
//! Of a namespace's entries for one host, Istio takes the address and the ports from the oldest, and pools the
//! endpoints of all by port name. So entries that agree on the address each list the ports of all, and those with
//! another address get a host of their own, under which Istio knows them by that address alone.

use std::{collections::HashSet, net::IpAddr, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use skiperator_actors::{Id, Record};

use crate::{
    builders::limits,
    cluster::{
        index_keys,
        kinds::SERVICE_ENTRY,
        labels,
        summaries::egress::{BORROWED_PORT, EntryPort, ExternalEntry, RULE_HOST},
    },
    facts::Facts,
    objects::{
        Object,
        istio_networking::{EntryEndpoint, Resolution, ServiceEntrySpec, export_to},
        metadata,
    },
    plan::{
        Reason,
        findings::{Finding, Findings},
    },
    syntax::names,
};

/// In `exportTo`.
pub(super) const OWN_NAMESPACE: &str = ".";

pub(super) struct Destination<'a> {
    pub host: &'a str,
    pub ip: Option<IpAddr>,
    pub ports: Vec<EntryPort>,
    /// Where the spec names it.
    pub field: String,
}

impl Destination<'_> {
    pub fn leave_out(&self, findings: &mut Findings, message: String) {
        findings.rules.external.push(Finding { reason: Reason::InvalidRule, field: self.field.clone(), message });
    }
}

/// Another workload's entry for the same host.
struct Neighbour {
    owner: Id,
    ip: Option<IpAddr>,
    ports: Vec<EntryPort>,
    is_older: bool,
}

/// `subject` is what tells a workload's entries apart.
pub(super) fn name(prefix: &str, subject: &str) -> String {
    format!("{prefix}-egress-{}", names::hash(subject))
}

pub(super) fn build(
    facts: &Facts,
    findings: &mut Findings,
    name_prefix: &str,
    destination: &Destination,
) -> Object<ServiceEntrySpec> {
    let (host, ip) = (destination.host, destination.ip);
    let name = name(name_prefix, host);
    let live = facts.live(&SERVICE_ENTRY, &name);
    let mut neighbours = neighbours(facts, destination, live.as_deref());
    let alias = alias(findings, destination, &neighbours);

    neighbours.retain(|neighbour| neighbour.ip == ip);
    let served = live.map(|live| live.summary::<ExternalEntry>().ports).unwrap_or_default();
    let mut ports = match alias {
        Some(_) => destination.ports.clone(),
        None => uncontested_ports(findings, destination, &served, &neighbours),
    };
    pool_ports(&mut ports, &neighbours);
    let room = limits::PORTS.max(destination.ports.len());
    if ports.len() > room {
        ports.truncate(room);
        let message = format!("the namespace lists more than {room} ports of {host}, so some may not work; list fewer");
        findings.warn(Reason::SharedExternalHost, &destination.field, message);
    }
    if alias.is_some() {
        ports.iter_mut().for_each(|port| port.protocol = "TCP".into());
    }

    // Such a port takes all connections on it, in each sidecar that is shown the entry.
    let takes_ports = ip.is_none() && ports.iter().any(EntryPort::is_plain_tcp);
    let annotations = alias.is_some().then(|| labels::of(&[(RULE_HOST, host)]));
    let spec = ServiceEntrySpec {
        hosts: vec![alias.unwrap_or_else(|| host.into())],
        export_to: if takes_ports { vec![OWN_NAMESPACE] } else { export_to() },
        resolution: match ip {
            Some(_) => Some(Resolution::Static),
            None => (!host.starts_with("*.")).then_some(Resolution::Dns),
        },
        addresses: Vec::from_iter(ip.map(|ip| ip.to_string())),
        endpoints: Vec::from_iter(ip.map(|address| EntryEndpoint { address })),
        ports,
    };
    Object::new(ObjectMeta { annotations, ..metadata(facts.namespace, &name) }, spec)
}

/// The made-up host for a rule whose own goes to a neighbour with another address.
fn alias(findings: &mut Findings, destination: &Destination, neighbours: &[Neighbour]) -> Option<String> {
    let (host, ip) = (destination.host, destination.ip?);
    // A rule without an address has nothing but the name to be known by.
    let namer = neighbours.iter().find(|it| it.ip.is_none()).or(neighbours.first().filter(|it| it.is_older));
    let owner = &namer.filter(|namer| namer.ip != Some(ip))?.owner;
    let message =
        format!("{owner} lists {host} with another address, so this rule holds only for calls that go to {ip} itself");
    findings.warn(Reason::SharedExternalHost, &destination.field, message);
    Some(format!("{}.{}{}", names::hash(&ip.to_string()), names::hash(&host.to_lowercase()), names::MADE_UP_DOMAIN))
}

/// The oldest first.
fn neighbours(facts: &Facts, destination: &Destination, own: Option<&Record>) -> Vec<Neighbour> {
    let host = destination.host.to_lowercase();
    // Rules with nothing but a host cannot disagree. If each read all the others, n of them would cost n squared.
    let is_usual = destination.ip.is_none() && EntryPort::are_default(&destination.ports);
    if is_usual && facts.view.find(&index_keys::reaching_unusually(facts.namespace, &host)).is_empty() {
        return Vec::new();
    }
    let age = |record: &Record| (record.created, record.id.clone());
    let mut records = facts.view.find_records(&index_keys::reaching(facts.namespace, &host));
    records.sort_by_key(|record| age(record));
    let neighbour = |record: &Arc<Record>| {
        let owner = record.owner.clone().filter(|owner| *owner != facts.resource.id && !record.terminating)?;
        let ExternalEntry { ip, ports, .. } =
            Some(record.summary::<ExternalEntry>()).filter(|it| !it.is_for_range())?;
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
    findings: &mut Findings,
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
        destination.leave_out(findings, message);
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
    let mut numbers: HashSet<_> = ports.iter().map(|port| port.number).collect();
    for theirs in neighbours.iter().flat_map(|neighbour| &neighbour.ports) {
        if numbers.insert(theirs.number) {
            ports.push(EntryPort { name: format!("{BORROWED_PORT}{}", theirs.number), ..theirs.clone() });
        }
    }
}
