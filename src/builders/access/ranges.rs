//! The `ranges` of an external rule: where a host's address may be.

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{
    rule::{self, Rule},
    service_entry::{self, OWN_NAMESPACE},
};
use crate::{
    cluster::{
        labels,
        summaries::egress::{EntryPort, RULE_HOST},
    },
    objects::{Object, istio_networking::ServiceEntrySpec, metadata},
    syntax::names,
};

/// That of the largest private network of IPv4. A wider range is no host's, but a part of the internet.
const SHORTEST_IPV4_PREFIX: u8 = 8;
/// What a provider gets.
const SHORTEST_IPV6_PREFIX: u8 = 32;

/// The ranges without repeats, or what is wrong with the first bad one.
pub(super) fn parse(texts: &[String], excluded: &[IpNet]) -> Result<Vec<IpNet>, String> {
    let ranges: Result<Vec<_>, _> = texts.iter().map(|text| parse_one(text, excluded)).collect();
    ranges.map(names::distinct)
}

fn parse_one(text: &str, excluded: &[IpNet]) -> Result<IpNet, String> {
    let range: IpNet = text.parse().map_err(|_| format!("{text:?} is not a range such as 10.20.0.0/24"))?;
    let shortest = if range.addr().is_ipv4() { SHORTEST_IPV4_PREFIX } else { SHORTEST_IPV6_PREFIX };
    if range.prefix_len() < shortest {
        Err(format!("{range} is too wide for one host; use /{shortest} or narrower"))
    } else if range != range.trunc() {
        Err(format!("{range} has bits set after its prefix; write {}", range.trunc()))
    } else if range.broadcast().to_canonical() != range.broadcast() {
        // In that form it would pass the excluded ranges by.
        Err(format!("{range} holds IPv4 addresses in the form of IPv6; write it as IPv4"))
    } else if let Some(closed) = excluded.iter().find(|closed| closed.contains(&range)) {
        Err(format!("{range} is in {closed}, which belongs to a cluster's nodes and cannot be opened"))
    } else {
        Ok(range)
    }
}

/// Unset without ranges, since a rule without peers would open every address.
pub(super) fn egress_rule(ranges: &[IpNet], excluded: &[IpNet], ports: &[EntryPort]) -> Option<Rule> {
    let peer = |range: &IpNet| {
        let closed = excluded.iter().filter(|closed| range.contains(*closed));
        rule::addresses(range, names::distinct(closed.map(|closed| closed.trunc().to_string())))
    };
    let ports = ports.iter().map(|port| rule::tcp(port.number)).collect();
    (!ranges.is_empty()).then(|| Rule { peers: ranges.iter().map(peer).collect(), ports })
}

/// Lets connections to the range through to the address that the caller chose.
///
/// Istio merges the entries for one host, and may keep only one address of them. So each range of each workload has a
/// made-up host.
pub(super) fn entry(
    namespace: &str,
    name_prefix: &str,
    host: &str,
    range: IpNet,
    ports: &[EntryPort],
) -> Object<ServiceEntrySpec> {
    let name = service_entry::name(name_prefix, &format!("{host} {range}"));
    let spec = ServiceEntrySpec {
        hosts: vec![format!("{}.range{}", names::hash(&name), names::MADE_UP_DOMAIN)],
        export_to: vec![OWN_NAMESPACE],
        resolution: None,
        addresses: vec![range.to_string()],
        endpoints: Vec::new(),
        ports: ports.to_vec(),
    };
    let annotations = Some(labels::of(&[(RULE_HOST, host)]));
    Object::new(ObjectMeta { annotations, ..metadata(namespace, &name) }, spec)
}
