//! Rules for hosts outside the cluster.

use std::{collections::HashSet, net::IpAddr};

use ipnet::IpNet;
use serde_json::{Value, json};
use skiperator_crds::{ExternalPort, ExternalProtocol, ExternalRule};

use super::{Endpoint, port};
use crate::{
    build::{Draft, EXPORT_TO, gcp::CLOUD_SQL_PORT, names},
    cluster::kinds::SERVICE_ENTRY,
    findings::Finding,
};

/// Adds the database's ServiceEntry, and returns its egress rule.
pub(super) fn cloud_sql(draft: &mut Draft, endpoint: &Endpoint) -> Option<Value> {
    let (proxy, host) = endpoint.cloud_sql.as_ref()?;
    let rule = ExternalRule {
        host: host.clone(),
        ip: Some(proxy.ip.clone()),
        ports: vec![ExternalPort {
            name: "cloudsqlproxy".into(),
            port: CLOUD_SQL_PORT,
            protocol: ExternalProtocol::Tcp,
        }],
    };
    if let Some(message) = excluded(draft, &rule) {
        let finding = Finding { reason: "InvalidRule", field: "spec.gcp.cloudSqlProxy.ip".into(), message };
        draft.findings.rules.external.push(finding);
        return None;
    }
    allow(draft, endpoint.entry_prefix, &rule)
}

/// Adds a ServiceEntry for each valid rule, and returns the egress rules of those with an address.
pub(super) fn rules(draft: &mut Draft, prefix: &str, rules: &[ExternalRule]) -> Vec<Value> {
    let (mut seen, mut egress) = (HashSet::new(), Vec::new());
    for (index, rule) in rules.iter().enumerate() {
        let repeated = !seen.insert(rule.host.to_lowercase());
        let flaw = flaw(rule).or_else(|| excluded(draft, rule));
        let usable = flaw.is_none();
        let repeat = || repeated.then(|| format!("{} is listed twice; give one rule all its ports", rule.host));
        if let Some(message) = flaw.or_else(repeat) {
            let field = format!("spec.accessPolicy.outbound.external[{index}]");
            draft.findings.rules.external.push(Finding { reason: "InvalidRule", field, message });
        }
        if usable {
            egress.extend(allow(draft, prefix, rule));
        }
    }
    egress
}

fn address(rule: &ExternalRule) -> Option<IpAddr> {
    rule.ip.as_ref()?.parse().ok()
}

fn flaw(rule: &ExternalRule) -> Option<String> {
    let (host, ip) = (&rule.host, names::given(&rule.ip));
    if let Some(ip) = ip.filter(|_| address(rule).is_none()) {
        Some(format!("{ip:?} is not an IP address"))
    } else if !names::is_hostname(host.strip_prefix("*.").unwrap_or(host)) && ip != Some(host) {
        Some(format!("{host:?} is not a hostname; leave out any scheme, port and path"))
    } else if ip.is_none() && rule.ports.iter().any(|port| port.protocol == ExternalProtocol::Tcp) {
        Some(format!("a TCP port needs the ip of {host}; add it, or use the protocol TLS"))
    } else {
        let port = rule.ports.iter().find(|port| !(1..=65535).contains(&port.port))?;
        Some(format!("the port {} is not between 1 and 65535", port.port))
    }
}

fn excluded(draft: &Draft, rule: &ExternalRule) -> Option<String> {
    let address = address(rule)?.to_canonical();
    let range = draft.settings.config.excluded_ranges.iter().find(|range| range.contains(&address))?;
    Some(format!("{address} is in {range}, which belongs to a cluster's nodes and cannot be opened"))
}

fn allow(draft: &mut Draft, prefix: &str, rule: &ExternalRule) -> Option<Value> {
    let https = [ExternalPort { name: "https".into(), port: 443, protocol: ExternalProtocol::Https }];
    let ports = if rule.ports.is_empty() { &https } else { &rule.ports[..] };
    let ip = names::given(&rule.ip);
    let resolution = if ip.is_some() { Some("STATIC") } else { (!rule.host.starts_with("*.")).then_some("DNS") };
    let described = ports.iter().map(|port| json!({"name": port.name, "number": port.port, "protocol": port.protocol}));
    let spec = json!({
        "hosts": [rule.host],
        "exportTo": EXPORT_TO,
        "resolution": resolution,
        "addresses": ip.map(|ip| [ip]),
        "endpoints": ip.map(|ip| json!([{"address": ip}])),
        "ports": described.collect::<Value>(),
    });
    draft.add_spec(&SERVICE_ENTRY, &format!("{prefix}-egress-{}", names::hash(&rule.host)), spec);
    let ports: Value = ports.iter().map(|given| port(given.port, "TCP")).collect();
    Some(json!({"to": [{"ipBlock": {"cidr": IpNet::from(address(rule)?)}}], "ports": ports}))
}
