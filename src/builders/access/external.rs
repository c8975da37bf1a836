//! Rules for hosts outside the cluster.

use std::{collections::HashSet, net::IpAddr};

use ipnet::IpNet;
use skiperator_crds::{ExternalProtocol, ExternalRule};

use super::{
    Endpoint, ranges,
    rule::{self, Rule},
    service_entry::{self, Destination},
    tcp_by_name::TakenPorts,
};
use crate::{
    builders::identity::gcp::CLOUD_SQL_PORT,
    cluster::{
        mesh::Mesh,
        summaries::egress::{BORROWED_PORT, EntryPort},
    },
    facts::Facts,
    objects::{Object, istio_networking::ServiceEntrySpec},
    plan::{Reason, findings::Findings},
    syntax::names,
};

/// What opens the way to some hosts.
#[derive(Default)]
pub(super) struct Openings {
    /// For the hosts that have an address.
    pub egress: Vec<Rule>,
    pub entries: Vec<Object<ServiceEntrySpec>>,
}

pub(super) fn cloud_sql(facts: &Facts, findings: &mut Findings, endpoint: &Endpoint) -> Openings {
    let Some((proxy, host)) = &endpoint.cloud_sql else { return Openings::default() };
    let ports = vec![EntryPort { name: "cloudsqlproxy".into(), number: CLOUD_SQL_PORT, protocol: "TCP".into() }];
    let destination = Destination { host, ip: address(&proxy.ip), ports, field: "spec.gcp.cloudSqlProxy.ip".into() };
    if let Some(message) = excluded(&facts.settings.config.excluded_ranges, &destination) {
        destination.leave_out(findings, message);
        return Openings::default();
    }
    let entry = service_entry::build(facts, findings, endpoint.entry_prefix, &destination);
    Openings { egress: Vec::from_iter(egress_rule(&destination)), entries: vec![entry] }
}

/// A rule that is not valid is reported, and left out.
pub(super) fn rules(facts: &Facts, findings: &mut Findings, endpoint: &Endpoint, rules: &[ExternalRule]) -> Openings {
    if endpoint.mesh == Mesh::Ambient && !rules.is_empty() {
        let message = "ambient mode does not limit calls to the listed hosts; every public address can be reached";
        findings.warn(Reason::PolicyNotEnforced, "spec.accessPolicy.outbound.external", message);
    }
    let (mut seen, mut taken, mut openings) = (HashSet::new(), TakenPorts::default(), Openings::default());
    let closed = &facts.settings.config.excluded_ranges;
    for (index, rule) in rules.iter().enumerate() {
        let mut destination = destination(rule, index);
        let is_repeat = !seen.insert(rule.host.to_lowercase());
        let flaw = flaw(rule, &facts.settings.network.cluster_domain).or_else(|| excluded(closed, &destination));
        let ranges = match flaw.map_or_else(|| ranges::parse(&rule.ranges, closed), Err) {
            Ok(ranges) => ranges,
            Err(message) => {
                destination.leave_out(findings, message);
                continue;
            }
        };
        // Without a sidecar this alone lets the calls out, whatever Istio makes of the rest.
        openings.egress.extend(egress_rule(&destination));
        openings.egress.extend(ranges::egress_rule(&ranges, closed, &destination.ports));
        if let Some(message) = refused_by_istio(&destination) {
            destination.leave_out(findings, message);
            continue;
        }
        if is_repeat {
            destination.leave_out(findings, format!("{} is listed twice; give one rule all its ports", rule.host));
        }
        if rule.resolution.is_some() {
            taken.take(facts, findings, endpoint, &mut destination);
        } else if !ranges.is_empty() {
            // The other protocols name their host, and so stay limited to it.
            let tcp: Vec<_> = destination.ports.extract_if(.., |port| port.is_plain_tcp()).collect();
            let entry = |range| ranges::entry(facts.namespace, endpoint.entry_prefix, &rule.host, range, &tcp);
            openings.entries.extend(ranges.into_iter().filter(|_| !tcp.is_empty()).map(entry));
        }
        if !destination.ports.is_empty() {
            openings.entries.push(service_entry::build(facts, findings, endpoint.entry_prefix, &destination));
        }
    }
    openings
}

fn address(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

fn destination(rule: &ExternalRule, index: usize) -> Destination<'_> {
    let port = |name: &str, number, protocol: &str| EntryPort { name: name.into(), number, protocol: protocol.into() };
    let mut ports: Vec<_> = rule.ports.iter().map(|it| port(&it.name, it.port, it.protocol.as_str())).collect();
    ports.extend(ports.is_empty().then(|| port("https", 443, "HTTPS")));
    let field = format!("spec.accessPolicy.outbound.external[{index}]");
    Destination { host: &rule.host, ip: rule.ip.as_deref().and_then(address), ports, field }
}

fn flaw(rule: &ExternalRule, cluster_domain: &str) -> Option<String> {
    let (host, ip) = (&rule.host, names::given(&rule.ip));
    let is_moving = !rule.ranges.is_empty() || rule.resolution.is_some();
    let is_under = |domain: &str| host.to_lowercase().ends_with(domain);
    if let Some(ip) = ip.filter(|ip| address(ip).is_none()) {
        Some(format!("{ip:?} is not an IP address"))
    } else if !names::is_hostname(host.strip_prefix("*.").unwrap_or(host)) && ip != Some(host) {
        Some(format!("{host:?} is not a hostname; leave out any scheme, port and path"))
    } else if is_under(&format!(".{cluster_domain}")) || is_under(names::MADE_UP_DOMAIN) {
        // A ServiceEntry is shown to the gateways, where one for a Service's name would compete with that Service.
        Some(format!("{host} is inside the cluster; name its workload in outbound.rules"))
    } else if ip.is_some() && is_moving {
        Some(format!("ip fixes the address of {host}, so ranges and resolution cannot apply; remove one or the other"))
    } else if rule.resolution.is_some() && host.starts_with("*.") {
        Some(format!("{host} cannot be looked up; name one host, or use ranges without resolution"))
    } else if ip.is_none() && !is_moving && rule.ports.iter().any(|port| port.protocol == ExternalProtocol::Tcp) {
        Some(format!(
            "a TCP port needs the ip of {host}, its ranges or resolution: DNS; add one, or use the protocol TLS"
        ))
    } else {
        let port = rule.ports.iter().find(|port| !(1..=65535).contains(&port.port))?;
        Some(format!("the port {} is not between 1 and 65535", port.port))
    }
}

/// Why istiod would refuse the ServiceEntry.
fn refused_by_istio(destination: &Destination) -> Option<String> {
    if address(destination.host).is_some() {
        return Some(format!(
            "Istio takes no address as a host; keep {} in ip, and give it any name",
            destination.host
        ));
    }
    let (mut seen_names, mut seen_numbers) = (HashSet::new(), HashSet::new());
    destination.ports.iter().find_map(|EntryPort { name, number, .. }| {
        if !names::is_dns_label(&name.to_ascii_lowercase()) || name.starts_with(BORROWED_PORT) {
            Some(format!("{name:?} cannot name a port; use letters, digits and hyphens"))
        } else if !seen_names.insert(name) {
            Some(format!("two ports are named {name}; rename one"))
        } else {
            (!seen_numbers.insert(number)).then(|| format!("the port {number} is listed twice; remove one"))
        }
    })
}

fn excluded(ranges: &[IpNet], destination: &Destination) -> Option<String> {
    let address = destination.ip?;
    let range = ranges.iter().find(|range| range.contains(&address))?;
    Some(format!("{address} is in {range}, which belongs to a cluster's nodes and cannot be opened"))
}

fn egress_rule(destination: &Destination) -> Option<Rule> {
    let ports = destination.ports.iter().map(|port| rule::tcp(port.number)).collect();
    Some(Rule::to_one(rule::addresses(IpNet::from(destination.ip?), Vec::new()), ports))
}
