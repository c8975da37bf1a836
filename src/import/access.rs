//! Access rules, proposed from the addresses that workloads are given.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    net::Ipv4Addr,
};

use skiperator_crds::{
    ExternalPort, ExternalProtocol, ExternalRule, IntOrString, InternalRule, Protocol, Resolution, RulePort,
};

use super::{
    addresses::Address,
    draft::Draft,
    inventory::{Inventory, Kind},
    mentions::{self, Context, Mention},
    note::NoteKind,
    services::{self, Endpoint},
    source::Source,
};

/// After one dot, any other word of more than two letters is taken for a namespace.
const TOP_LEVEL_DOMAINS: [&str; 10] = ["com", "org", "net", "edu", "gov", "int", "dev", "app", "info", "cloud"];

/// A called pod's port: whether it is not the Application's main one, its number and its protocol.
type CalledPort = (bool, i32, &'static str);

/// Workloads go by their position among the drafts.
#[derive(Default)]
struct Calls {
    /// By caller and target.
    internal: BTreeMap<(usize, usize), BTreeSet<CalledPort>>,
    /// By caller and host.
    external: BTreeMap<(usize, String), BTreeMap<i32, ExternalProtocol>>,
}

struct Directory<'a, 'd> {
    inventory: &'d Inventory<'a>,
    /// By the namespace and name of a Service.
    endpoints: HashMap<(&'a str, &'a str), Vec<(usize, &'d Endpoint<'a>)>>,
    cluster_domain: &'d str,
}

pub fn propose<'a>(inventory: &Inventory<'a>, drafts: &mut [Draft<'a>], cluster_domain: &str) {
    let mut directory = Directory { inventory, endpoints: HashMap::new(), cluster_domain };
    for (index, draft) in drafts.iter().enumerate() {
        for endpoint in &draft.endpoints {
            let service = (endpoint.service.namespace(), endpoint.service.name());
            directory.endpoints.entry(service).or_default().push((index, endpoint));
        }
    }
    let mut calls = Calls::default();
    for (caller, draft) in drafts.iter().enumerate() {
        for mention in mentions::of(&draft.workload, inventory) {
            match directory.service(draft.workload.source, &mention.address.host) {
                Some(service) => directory.add_internal(&mut calls, caller, service, &mention),
                None => directory.add_other(&mut calls, caller, &mention),
            }
        }
    }
    write_rules(calls, drafts);
}

impl<'a> Directory<'a, '_> {
    /// As the cluster's DNS would find it from the caller's namespace, also behind the name of a pod.
    fn service(&self, caller: &Source, host: &str) -> Option<&'a Source> {
        let (labels, is_qualified) = self.split(host);
        let find = |namespace: &str, name: &str| self.inventory.get(Kind::Service, namespace, name);
        // Manifests that name no namespace can be applied to any, so also to the one that their addresses name.
        let unplaced = |name: &str| {
            let is_unplaced = |source: &Source| source.given_namespace.is_none();
            find(caller.namespace(), name).filter(|service| is_qualified && is_unplaced(caller) && is_unplaced(service))
        };
        let is_pod = |name: &str| name.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u32>().is_ok());
        match labels[..] {
            [name] => find(caller.namespace(), name),
            [pod, name] if !is_qualified && is_pod(pod) => find(caller.namespace(), name).or_else(|| find(name, pod)),
            [name, namespace] => find(namespace, name).or_else(|| unplaced(name)),
            [pod, name, namespace] if is_pod(pod) => find(namespace, name).or_else(|| unplaced(name)),
            _ => None,
        }
    }

    /// The labels before `.svc`, and whether the host has that.
    fn split<'h>(&self, host: &'h str) -> (Vec<&'h str>, bool) {
        let short = host.strip_suffix(self.cluster_domain).and_then(|rest| rest.strip_suffix('.')).unwrap_or(host);
        let stem = short.strip_suffix(".svc");
        (stem.unwrap_or(host).split('.').collect(), stem.is_some())
    }

    fn add_internal(&self, calls: &mut Calls, caller: usize, service: &'a Source, mention: &Mention) {
        let (Mention { address, field, .. }, name) = (mention, service.name());
        let endpoints = self.endpoints.get(&(service.namespace(), name)).map_or(&[][..], Vec::as_slice);
        let is_guess = address.is_bare() && !address.host.contains('.') && mention.context != Context::HostVariable;
        // A workload is often told its own name, for its logs and traces.
        if is_guess && endpoints.iter().any(|(target, _)| *target == caller) {
            return;
        }
        // The name of a headless Service leads to the pods, and so to their own ports.
        let is_headless = services::is_headless(service);
        let is_called =
            |it: &Endpoint| address.port.is_none_or(|port| port == if is_headless { it.pod_port } else { it.number });
        let called: Vec<_> = endpoints.iter().filter(|(_, endpoint)| is_called(endpoint)).collect();
        if endpoints.is_empty() {
            field.note(NoteKind::Review, format!("no Application stands for the Service {name}, so no rule opens it"));
        } else if called.is_empty() {
            field.note(NoteKind::Review, format!("the Service {name} lacks this port, so no rule opens it"));
        } else if is_guess {
            field
                .note(NoteKind::Review, format!("this is taken for the Service {name}; remove the rules if it is not"));
        }
        let is_of_pod = address.host.split('.').next() != Some(name);
        let has_moved = |it: &Endpoint| !it.keeps_name || (is_of_pod && !name.ends_with("-headless"));
        if called.iter().any(|(_, endpoint)| has_moved(endpoint)) {
            field.note(NoteKind::Changed, format!("the Service {name} gets another name, so this address must change"));
        }
        for (target, endpoint) in called {
            let port = (!endpoint.is_main, endpoint.pod_port, endpoint.protocol.as_str());
            calls.internal.entry((caller, *target)).or_default().insert(port);
        }
    }

    /// For a host that is no Service of the input.
    fn add_other(&self, calls: &mut Calls, caller: usize, Mention { address, field, context }: &Mention) {
        let (host, (labels, is_qualified)) = (&address.host, self.split(&address.host));
        let is_in_cluster = is_qualified
            || match labels[..] {
                [_] => true,
                [_, last] => last.len() > 2 && !TOP_LEVEL_DOMAINS.contains(&last),
                _ => false,
            };
        // Such as any word, or `s3://bucket`. In a file, `key:1` is seldom a host and a port.
        let is_doubtful = address.port.is_none() || (*context == Context::File && address.scheme.is_none());
        if is_doubtful && !is_qualified && *context != Context::HostVariable {
            return;
        }
        let message = match address.port {
            _ if is_in_cluster => format!("{host} is no Service of the input, so no rule opens it"),
            _ if host.parse::<Ipv4Addr>().is_ok() => format!("to reach {host}, add an external rule with that ip"),
            Some(port) if *context != Context::File => {
                calls.external.entry((caller, host.clone())).or_default().insert(port, external_protocol(address));
                format!("an external rule opens {host}; remove it if the workload only links to that host")
            }
            _ => format!("if the workload calls {host}, add an external rule with its port"),
        };
        field.note(NoteKind::Review, message);
    }
}

fn external_protocol(address: &Address) -> ExternalProtocol {
    match (address.scheme.as_deref(), address.port) {
        (Some("http" | "ws"), _) => ExternalProtocol::Http,
        (Some("https" | "wss"), _) | (None, Some(443)) => ExternalProtocol::Https,
        _ => ExternalProtocol::Tcp,
    }
}

fn write_rules(calls: Calls, drafts: &mut [Draft]) {
    for ((caller, target), ports) in calls.internal {
        let outbound = rule(&drafts[target], &drafts[caller]);
        let mut inbound = rule(&drafts[caller], &drafts[target]);
        // Without ports, an inbound rule opens the main one.
        if ports.iter().any(|(is_other, ..)| *is_other) {
            inbound.ports = ports.into_iter().map(rule_port).collect();
        }
        drafts[caller].access_policy().outbound.get_or_insert_default().rules.push(outbound);
        drafts[target].access_policy().inbound.get_or_insert_default().rules.push(inbound);
    }
    for ((caller, host), ports) in calls.external {
        drafts[caller].access_policy().outbound.get_or_insert_default().external.push(external_rule(host, ports));
    }
}

/// The rule by which `owner` names `other`.
fn rule(other: &Draft, owner: &Draft) -> InternalRule {
    let namespace = other.workload.id.namespace();
    InternalRule {
        application: other.workload.app.clone(),
        namespace: (namespace != owner.workload.id.namespace()).then(|| namespace.into()),
        ..InternalRule::default()
    }
}

fn rule_port((_, number, protocol): CalledPort) -> RulePort {
    let protocol = (protocol != Protocol::Tcp.as_str()).then(|| protocol.into());
    RulePort { port: Some(IntOrString::Int(number.into())), end_port: None, protocol }
}

fn external_rule(host: String, ports: BTreeMap<i32, ExternalProtocol>) -> ExternalRule {
    let is_default = ports.iter().eq([(&443, &ExternalProtocol::Https)]);
    let resolution = ports.values().any(|protocol| *protocol == ExternalProtocol::Tcp).then_some(Resolution::Dns);
    let port = |(number, protocol): (i32, ExternalProtocol)| ExternalPort {
        name: format!("{}-{number}", protocol.as_str().to_lowercase()),
        port: number.into(),
        protocol,
    };
    let ports = ports.into_iter().filter(|_| !is_default).map(port).collect();
    ExternalRule { host, resolution, ports, ..ExternalRule::default() }
}
