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

const PRIVATE: [&str; 3] = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
/// Ambient mode gives the kubelet's probes this source address.
const PROBES: &str = "169.254.7.127/32";

pub(super) fn default_deny(namespace: &str, mesh: Mesh, settings: &Settings) -> NetworkPolicy {
    let probes = (mesh == Mesh::Ambient).then(|| Rule::to_one(rule::addresses(PROBES, Vec::new()), Vec::new()));
    let dns = rule::pods_in("kube-system", &labels::of(&[("k8s-app", "kube-dns")]));
    let istiod = rule::pods_in(istio_namespace(), &labels::of_app("istiod"));
    let collector = rule::pods_in(&settings.scraper_namespace, &settings.scraper_selector);
    let egress = vec![
        Rule { peers: open_ranges(settings), ports: Vec::new() },
        Rule::to_one(dns, vec![rule::tcp(53), rule::udp(53)]),
        Rule::to_one(istiod, vec![rule::tcp(15012)]),
        Rule::to_one(collector, vec![rule::tcp(4317), rule::tcp(4318)]),
    ];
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
    private.chain(internet(excluded)).collect()
}

/// The peers of a NetworkPolicy add up, so a range is closed only if this block leaves it out too.
fn internet(excluded: &[IpNet]) -> Option<NetworkPolicyPeer> {
    let mut except: Vec<IpNet> = PRIVATE.iter().filter_map(|range| range.parse().ok()).collect();
    for range in excluded.iter().filter(|range| range.addr().is_ipv4()) {
        if range.prefix_len() == 0 {
            return None;
        }
        if !except.iter().any(|known| known.contains(range)) {
            except.push(range.trunc());
        }
    }
    Some(rule::addresses("0.0.0.0/0", except.iter().map(IpNet::to_string).collect()))
}

pub(super) fn sidecar(namespace: &str) -> Object<SidecarSpec> {
    let spec = SidecarSpec { outbound_traffic_policy: RegisteredHostsOnly {}, ..SidecarSpec::default() };
    Object::new(metadata(namespace, "sidecar"), spec)
}
