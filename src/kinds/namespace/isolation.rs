//! The NetworkPolicy that denies whatever no other allows, and the Sidecar that lets only registered hosts out.

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicyPeer, NetworkPolicySpec};

use crate::{
    builders::access::{
        DEFAULT_DENY,
        rule::{self, Rule},
    },
    cluster::{labels, mesh::Mesh},
    objects::{
        self, Object,
        istio_networking::{RegisteredHostsOnly, SidecarSpec},
        metadata,
    },
    settings::{Settings, istio_namespace},
};

pub(super) const SIDECAR_NAME: &str = "sidecar";
/// Ambient mode gives the kubelet's probes this source address.
const PROBES: &str = "169.254.7.127/32";

pub(super) fn default_deny(namespace: &str, mesh: Mesh, settings: &Settings) -> NetworkPolicy {
    let probes = (mesh == Mesh::Ambient).then(|| Rule::to_one(rule::addresses(PROBES, Vec::new()), Vec::new()));
    let network = &settings.network;
    let mut dns = vec![rule::pods_in(&network.dns_namespace, &network.dns_selector)];
    dns.extend(network.dns_ranges().map(|range| rule::addresses(range, Vec::new())));
    let istiod = rule::pods_in(istio_namespace(), &labels::of_app("istiod"));
    let (collector_namespace, collector_labels) = settings.collector();
    let collector = rule::pods_in(collector_namespace, collector_labels);
    let mut egress = vec![
        Rule { peers: open_ranges(settings), ports: Vec::new() },
        Rule { peers: dns, ports: vec![rule::tcp(53), rule::udp(53)] },
        Rule::to_one(istiod, vec![rule::tcp(15012)]),
        Rule::to_one(collector, vec![rule::tcp(4317), rule::tcp(4318)]),
    ];
    // A rule without peers would open every address.
    egress.retain(|rule| !rule.peers.is_empty());
    let spec = NetworkPolicySpec {
        pod_selector: Some(Default::default()),
        policy_types: Some(objects::strings(["Ingress", "Egress"])),
        ingress: rule::as_ingress(Vec::from_iter(probes)),
        egress: rule::as_egress(egress),
    };
    NetworkPolicy { metadata: metadata(namespace, DEFAULT_DENY), spec: Some(spec) }
}

fn open_ranges(settings: &Settings) -> Vec<NetworkPolicyPeer> {
    let excluded = &settings.config.excluded_ranges;
    let is_closed = |range: &IpNet| excluded.iter().any(|excluded| excluded.contains(range));
    let private = settings.egress_ranges().filter(|range| !is_closed(range)).map(|range| {
        let except = excluded.iter().filter(|excluded| range.contains(*excluded));
        rule::addresses(range, except.map(IpNet::to_string).collect())
    });
    let closed: Vec<_> = settings.network.private_ranges().chain(excluded).map(IpNet::trunc).collect();
    private.chain(settings.network.internet_ranges().filter_map(|range| internet(range, &closed))).collect()
}

/// The peers of a NetworkPolicy add up, so a range is closed only if this block leaves it out too.
fn internet(range: &IpNet, closed: &[IpNet]) -> Option<NetworkPolicyPeer> {
    if closed.iter().any(|closed| closed.contains(range)) {
        return None;
    }
    let mut except: Vec<&IpNet> = Vec::new();
    for closed in closed.iter().filter(|closed| range.contains(*closed)) {
        if !except.iter().any(|known| known.contains(closed)) {
            except.push(closed);
        }
    }
    Some(rule::addresses(range, except.iter().map(ToString::to_string).collect()))
}

pub(super) fn sidecar(namespace: &str) -> Object<SidecarSpec> {
    let spec = SidecarSpec { outbound_traffic_policy: RegisteredHostsOnly {}, ..SidecarSpec::default() };
    Object::new(metadata(namespace, SIDECAR_NAME), spec)
}
