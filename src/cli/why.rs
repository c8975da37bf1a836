//! `skiperator why`.

use std::net::IpAddr;

use anyhow::{Context, bail};
use clap::Args;
use ipnet::IpNet;
use serde::Serialize;
use serde_json::Value;
use skiperator_actors::Id;
use skiperator_crds::{AccessPolicy, ExternalRule, InboundPolicy, IntOrString, InternalRule, OutboundPolicy, RulePort};

use super::{
    output::{self, BOLD, Format, GREEN, PLAIN, RED, Terminal},
    sources::Sources,
};
use crate::{
    cluster::{connection::Connection, mesh::Mesh, summaries::items},
    kinds::skipjob::app_name,
    objects::to_json,
    offline::{
        network::{self, Network, Ports, Renumbered, Workload, listed},
        schema::suggestion,
    },
    syntax::names::distinct,
};

#[derive(Args)]
pub struct Why {
    /// The caller, as NAMESPACE/NAME or NAME
    from: String,
    /// The target: another workload, or an external host or address
    to: String,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Default, Serialize)]
struct Verdict {
    allowed: bool,
    ports: Vec<Ports>,
    reasons: Vec<String>,
    fixes: Vec<Fix>,
}

#[derive(Serialize)]
struct Fix {
    resource: String,
    add: Value,
}

impl Why {
    pub async fn run(self, out: &mut Terminal) -> anyhow::Result<bool> {
        let host = external_host(&self.to);
        let named: Vec<_> =
            [&self.from, &self.to].into_iter().filter_map(|name| Some(name.split_once('/')?.0)).collect();
        let (loaded, namespace) =
            self.sources.either(&self.connection, &named[..named.len().min(2 - usize::from(host.is_some()))]).await?;
        let network = Network::of(&loaded.simulation, &loaded.resources);
        let from = find(&network, &self.from, &namespace)?;
        let mut verdict = match &host {
            Some(host) => external(&network, from, host),
            None => internal(&network, from, find(&network, &self.to, &namespace)?),
        };
        verdict.allowed = !verdict.ports.is_empty();
        loaded
            .simulation
            .notes
            .iter()
            .filter(|note| note.contains("namespace"))
            .for_each(|note| output::note("note", note));
        if let Some(format) = self.output {
            return out.data(format, &verdict).map(|()| verdict.allowed);
        }
        let (from, to) = (&self.from, &self.to);
        match verdict.allowed {
            true => out.line(GREEN, &format!("Allowed: {from} may call {to} on {}.", listed(&verdict.ports)))?,
            false => out.line(RED, &format!("Denied: {from} may not call {to}."))?,
        }
        verdict.reasons.iter().try_for_each(|reason| out.line(PLAIN, &format!("  {reason}")))?;
        for Fix { resource, add } in &verdict.fixes {
            out.line(PLAIN, "")?;
            out.line(BOLD, &format!("Add to {resource}:"))?;
            output::yaml(add)?.lines().try_for_each(|line| out.line(PLAIN, line))?;
        }
        Ok(verdict.allowed)
    }
}

/// The host of a URL, a hostname or an address. A workload's name has no dot and no colon.
fn external_host(target: &str) -> Option<String> {
    if target.parse::<IpAddr>().is_ok() {
        return Some(target.into());
    }
    let uri = target.contains(['.', ':']).then(|| target.parse::<http::Uri>().ok())??;
    Some(uri.host()?.trim_matches(['[', ']']).to_lowercase())
}

fn find<'a>(network: &'a Network, name: &str, namespace: &str) -> anyhow::Result<&'a Workload> {
    let (namespace, name) = name.split_once('/').unwrap_or((namespace, name));
    if network.workloads.is_empty() {
        bail!("found no Application or SKIPJob");
    }
    let mut candidates = [name.to_owned(), app_name(name)].into_iter();
    candidates.find_map(|app| network.workloads.get(&(namespace.into(), app))).with_context(|| {
        let known: Vec<_> = network.workloads.keys().map(|(namespace, app)| format!("{namespace}/{app}")).collect();
        let hint = suggestion(&format!("{namespace}/{name}"), known.iter().map(String::as_str));
        format!("found no Application or SKIPJob {name} in {namespace}{hint}")
    })
}

/// The part of a manifest that has the rules.
fn fix(workload: &Workload, policy: AccessPolicy) -> Fix {
    let spec = Value::from_iter([("accessPolicy", to_json(policy))]);
    Fix { resource: workload.id.to_string(), add: Value::from_iter([("spec", spec)]) }
}

fn outbound_fix(workload: &Workload, outbound: OutboundPolicy) -> Fix {
    fix(workload, AccessPolicy { outbound: Some(outbound), ..Default::default() })
}

/// A rule for `own` about `other`.
fn rule(own: &Workload, other: &Workload, port: Option<(i64, String)>) -> InternalRule {
    let port = port.map(|(number, protocol)| RulePort {
        port: Some(IntOrString::Int(number)),
        protocol: Some(protocol),
        ..Default::default()
    });
    InternalRule {
        application: other.name.1.clone(),
        namespace: (own.name.0 != other.name.0).then(|| other.name.0.clone()),
        ports: Vec::from_iter(port),
        ..Default::default()
    }
}

fn internal(network: &Network, from: &Workload, to: &Workload) -> Verdict {
    let call = network.call(from, to);
    let mut verdict = Verdict::default();
    let sides = [("outbound", "Egress", from, to, &call.outbound), ("inbound", "Ingress", to, from, &call.inbound)];
    for (direction, policy_type, own, other, ports) in sides {
        let (id, other) = (&own.id, &other.id);
        verdict.reasons.push(match (network.rules(own, policy_type), &ports[..]) {
            (None, _) => format!("{id} needs no {direction} rule, since its namespace is excluded from default-deny"),
            (_, []) => format!("{id} has no {direction} rule for {other}"),
            _ => format!("{id} has an {direction} rule for {}", listed(ports)),
        });
    }
    // The rule to add names a port only if its default would not meet the other side's.
    let to_meet = |ports: &'_ [Ports]| -> Option<(i64, String)> {
        let usual = |range: &Ports| {
            range.protocol == "TCP" && to.port.is_some_and(|port| (range.first..=range.last).contains(&port))
        };
        let range = ports
            .iter()
            .find(|range| range.protocol == "TCP")
            .or(ports.first())
            .filter(|_| !ports.iter().any(usual))?;
        Some((if range.first == 1 { 8080 } else { range.first }, range.protocol.clone()))
    };
    if call.open.is_empty() && (call.outbound.is_empty() || !call.inbound.is_empty()) {
        // A job or a worker has no Service to take ports from.
        let port = to_meet(&call.inbound).or_else(|| to.port.is_none().then(|| (8080, "TCP".into())));
        verdict
            .fixes
            .push(outbound_fix(from, OutboundPolicy { rules: vec![rule(from, to, port)], ..Default::default() }));
    }
    if call.inbound.is_empty() {
        let port = match to.is_worker() {
            true => to_meet(&call.outbound).or_else(|| Some((8080, "TCP".into()))),
            false => to_meet(&call.outbound).filter(|_| to.port.is_some()),
        };
        let inbound = Some(InboundPolicy { rules: vec![rule(to, from, port)] });
        verdict.fixes.push(fix(to, AccessPolicy { inbound, ..Default::default() }));
    }
    for Renumbered { in_service, in_pod, .. } in &call.renumbered {
        verdict.reasons.push(format!("the Service has the pod's port {in_pod} as {in_service}, so call that"));
    }
    if to.is_worker() {
        verdict.reasons.push(format!("{} has no port and so no Service; only its pods can be called", to.id));
    }
    verdict.ports = call.open;
    if from.mesh == Mesh::Outside && to.needs_identity() {
        verdict.reasons.push(format!("{} is outside the mesh, and {} takes only mutual TLS", from.id, to.id));
        // Istio intercepts nothing but TCP.
        verdict.ports.retain(|range| range.protocol != "TCP");
    }
    verdict
}

/// A sidecar lets only registered hosts out, and the NetworkPolicies only some addresses.
fn external(network: &Network, from: &Workload, host: &str) -> Verdict {
    let covers = |name: &Value| {
        let name = name.as_str().unwrap_or_default().to_lowercase();
        let holds_it = |range: IpNet| host.parse::<IpAddr>().is_ok_and(|address| range.contains(&address));
        name == host
            || name.strip_prefix('*').is_some_and(|suffix| host.ends_with(suffix))
            || name.parse().is_ok_and(holds_it)
    };
    let entries = network.entries.get(&from.name.0).into_iter().flatten();
    let mut entries: Vec<_> =
        entries.filter(|(_, spec)| items(&spec["hosts"]).chain(items(&spec["addresses"])).any(covers)).collect();
    entries.sort_by_key(|(owner, _)| *owner != from.id);
    let lender = entries.first().map(|(owner, _)| owner);
    entries.retain(|(owner, _)| *owner == from.id || !from.has_strict_access);
    let address = host.parse::<IpAddr>().ok().or_else(|| entries.first()?.1["addresses"][0].as_str()?.parse().ok());
    let egress = network.rules(from, "Egress");
    let ranges = if address.is_none() { ranges_of(from, host, &entries) } else { Vec::new() };
    let is_restricted = from.mesh == Mesh::Sidecar
        && (from.has_strict_access || egress.iter().flatten().any(|rule| rule["ports"].is_null()));

    let mut verdict = Verdict::default();
    let any = || network::ports(&Value::Null, None);
    let reachable = match (&egress, address) {
        (None, _) => any(),
        (Some(rules), address) => {
            let leads_there = |block: &Value| match &ranges[..] {
                [] => block_holds(block, address),
                _ => ranges.iter().any(|range| block_meets(block, range)),
            };
            let rules = rules.iter().filter(|rule| items(&rule["to"]).any(|peer| leads_there(&peer["ipBlock"])));
            network::tidy(rules.flat_map(|rule| network::ports(rule, None)).collect())
        }
    };
    let in_ranges = (!ranges.is_empty()).then(|| ranges.iter().map(IpNet::to_string).collect::<Vec<_>>().join(", "));
    verdict.reasons.push(match (address.map(|it| it.to_string()).or(in_ranges), reachable.is_empty()) {
        (Some(address), true) => format!("no NetworkPolicy lets {} reach {address}", from.id),
        (Some(address), false) => format!("the NetworkPolicies let it reach {address} on {}", listed(&reachable)),
        (None, true) => format!("no NetworkPolicy lets {} reach the internet", from.id),
        (None, false) => {
            "the NetworkPolicies allow it if its address is public; a private one needs `ip` or `ranges` in the rule"
                .into()
        }
    });
    verdict.ports = reachable;
    if from.mesh == Mesh::Ambient {
        verdict.reasons.push("ambient mode does not limit calls to the listed hosts".into());
    }
    if is_restricted {
        let numbers =
            entries.iter().flat_map(|(_, spec)| items(&spec["ports"])).filter_map(|port| port["number"].as_i64());
        let open =
            |number: &i64| verdict.ports.iter().any(|it| it.protocol == "TCP" && (it.first..=it.last).contains(number));
        verdict.ports = network::tidy(
            numbers.filter(open).map(|first| Ports { protocol: "TCP".into(), first, last: first }).collect(),
        );
        verdict.reasons.push(match lender {
            None => format!("{} has no external rule for {host}, and its sidecar lets only listed hosts out", from.id),
            Some(owner) if *owner == from.id => format!("{owner} has an external rule for it"),
            Some(owner) if from.has_strict_access => {
                format!("only {owner} has an external rule for it, and under strict access that serves no neighbour")
            }
            Some(owner) => {
                format!(
                    "{owner} has an external rule for it, which serves the whole namespace until strict access is on"
                )
            }
        });
    }
    if verdict.ports.is_empty() {
        let rule = ExternalRule { host: host.into(), ip: address.map(|it| it.to_string()), ..Default::default() };
        verdict.fixes.push(outbound_fix(from, OutboundPolicy { external: vec![rule], ..Default::default() }));
    }
    verdict
}

/// Where the caller's own rule says that the host is, or else the entries that it may use.
fn ranges_of(from: &Workload, host: &str, entries: &[&(Id, Value)]) -> Vec<IpNet> {
    let rules = from.policy.iter().flat_map(|policy| &policy.outbound).flat_map(|outbound| &outbound.external);
    let own = rules.filter(|rule| rule.host.eq_ignore_ascii_case(host)).flat_map(|rule| &rule.ranges);
    let of_entries = entries.iter().filter_map(|(_, spec)| spec["addresses"][0].as_str());
    distinct(own.map(String::as_str).chain(of_entries).filter_map(|range| range.parse().ok()))
}

/// Whether the block covers the range, and its exceptions leave some of it.
fn block_meets(block: &Value, range: &IpNet) -> bool {
    let holds =
        |other: &Value| other.as_str().and_then(|it| it.parse::<IpNet>().ok()).is_some_and(|it| it.contains(range));
    holds(&block["cidr"]) && !items(&block["except"]).any(holds)
}

/// An unknown address is taken to be public.
fn block_holds(block: &Value, address: Option<IpAddr>) -> bool {
    address.map_or(block["cidr"] == "0.0.0.0/0", |address| block_meets(block, &address.into()))
}
