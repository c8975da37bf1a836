//! The NetworkPolicy that denies whatever no other allows.

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::{
    builders::access::{DEFAULT_DENY, peer, port},
    cluster::{kinds::NETWORK_POLICY, labels, mesh::Mesh},
    plan::PlanBuilder,
};

const PRIVATE: [&str; 3] = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
/// Ambient mode gives the kubelet's probes this source address.
const PROBES: &str = "169.254.7.127/32";

pub(super) fn default_deny(draft: &mut PlanBuilder) {
    let settings = draft.facts.settings;
    let excluded = &settings.config.excluded_ranges;
    let closed = |range: &&IpNet| excluded.iter().any(|excluded| excluded.contains(*range));
    let ranges = settings.egress_ranges().filter(|range| !closed(range)).map(|range| {
        let except: Vec<_> = excluded.iter().filter(|excluded| range.contains(*excluded)).collect();
        json!({"ipBlock": {"cidr": range, "except": except}})
    });
    let spec = json!({
        "podSelector": {},
        "policyTypes": ["Ingress", "Egress"],
        "ingress": (draft.facts.mesh == Mesh::Ambient).then(|| json!([{"from": [{"ipBlock": {"cidr": PROBES}}]}])),
        "egress": [
            {"to": ranges.chain(internet(excluded)).collect::<Value>()},
            {"to": [peer("kube-system", &labels::of(&[("k8s-app", "kube-dns")]))], "ports": [port(53, "TCP"), port(53, "UDP")]},
            {"to": [peer("istio-system", &labels::of(&[("app", "istiod")]))], "ports": [port(15012, "TCP")]},
            {
                "to": [peer(&settings.scraper_namespace, &settings.scraper_selector)],
                "ports": [port(4317, "TCP"), port(4318, "TCP")],
            },
        ],
    });
    draft.add_spec(&NETWORK_POLICY, DEFAULT_DENY, spec);
}

/// The peers of a NetworkPolicy add up, so a range is closed only if this block leaves it out too.
fn internet(excluded: &[IpNet]) -> Option<Value> {
    let mut except: Vec<IpNet> = PRIVATE.iter().filter_map(|range| range.parse().ok()).collect();
    for range in excluded.iter().filter(|range| range.addr().is_ipv4()) {
        if range.prefix_len() == 0 {
            return None;
        }
        if !except.iter().any(|known| known.contains(range)) {
            except.push(range.trunc());
        }
    }
    Some(json!({"ipBlock": {"cidr": "0.0.0.0/0", "except": except}}))
}
