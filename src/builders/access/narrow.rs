//! What live rules of a NetworkPolicy and wanted ones both allow.

use std::collections::HashMap;

use k8s_openapi::{
    api::networking::v1::{NetworkPolicyPeer, NetworkPolicyPort},
    apimachinery::pkg::util::intstr::IntOrString,
};
use skiperator_actors::digest;

use super::rule::{self, Rule};
use crate::{
    builders::limits::{PORTS, REACH, access::ALL_PORTS},
    objects,
};

/// Both allow for the ports that are taken from Services, on top of those that rules list.
const MAX_PORTS: usize = 2 * ALL_PORTS * REACH;
const MAX_PORTS_PER_PEER: usize = 2 * PORTS * REACH;

/// The live rules, without the peers and ports that the wanted ones lack.
///
/// One live port can overlap many wanted ones, so the result could be far larger than either. What would take it past
/// the reach of the limits is closed.
pub fn narrowed(live: &[Rule], wanted: &[Rule]) -> Vec<Rule> {
    let mut listed: HashMap<u64, Vec<&[NetworkPolicyPort]>> = HashMap::new();
    for rule in wanted {
        for peer in &rule.peers {
            listed.entry(key(peer)).or_default().push(&rule.ports);
        }
    }
    let allowed = listed.into_iter().map(|(peer, lists)| (peer, union(&lists))).collect();
    let mut ports = 0;
    let has_room = |rule: &Rule| {
        ports += rule.ports.len();
        ports <= MAX_PORTS
    };
    live.iter().flat_map(|rule| narrowed_rule(rule, &allowed)).take_while(has_room).collect()
}

fn key(peer: &NetworkPolicyPeer) -> u64 {
    digest(&objects::to_json(peer), &[])
}

/// An empty list stands for every port.
fn union(lists: &[&[NetworkPolicyPort]]) -> Vec<NetworkPolicyPort> {
    if lists.iter().any(|ports| ports.is_empty()) {
        return Vec::new();
    }
    rule::without_repeats(lists.iter().copied().flatten().cloned()).take(MAX_PORTS_PER_PEER).collect()
}

/// One rule for each set of ports that its peers are left with.
fn narrowed_rule(rule: &Rule, allowed: &HashMap<u64, Vec<NetworkPolicyPort>>) -> Vec<Rule> {
    let with_ports =
        |peer: &NetworkPolicyPeer| Some((peer.clone(), common_ports(&rule.ports, allowed.get(&key(peer))?)?));
    rule::grouped(rule.peers.iter().filter_map(with_ports))
}

/// An empty list stands for every port, and `None` for no port.
fn common_ports(live: &[NetworkPolicyPort], wanted: &[NetworkPolicyPort]) -> Option<Vec<NetworkPolicyPort>> {
    if wanted.is_empty() {
        return Some(live.to_vec());
    }
    let left_of = |port: &NetworkPolicyPort| {
        let parts: Vec<_> = wanted.iter().filter_map(|other| overlap(port, other)).collect();
        if parts.contains(port) { vec![port.clone()] } else { parts }
    };
    let common: Vec<_> = if live.is_empty() {
        wanted.to_vec()
    } else {
        live.iter().flat_map(left_of).take(MAX_PORTS_PER_PEER).collect()
    };
    (!common.is_empty()).then_some(common)
}

fn overlap(a: &NetworkPolicyPort, b: &NetworkPolicyPort) -> Option<NetworkPolicyPort> {
    if a.protocol != b.protocol {
        return None;
    }
    if a == b || b.port.is_none() {
        return Some(a.clone());
    }
    if a.port.is_none() {
        return Some(b.clone());
    }
    let range = |port: &NetworkPolicyPort| rule::number(port).map(|first| (first, port.end_port.unwrap_or(first)));
    let ((a_first, a_last), (b_first, b_last)) = range(a).zip(range(b))?;
    let (first, last) = (a_first.max(b_first), a_last.min(b_last));
    if (first, last) == (a_first, a_last) {
        return Some(a.clone());
    }
    let end_port = (first < last).then_some(last);
    (first <= last).then(|| NetworkPolicyPort { port: Some(IntOrString::Int(first)), end_port, ..a.clone() })
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

    use super::*;

    fn peer(number: u8) -> NetworkPolicyPeer {
        rule::addresses(format!("10.0.0.{number}/32"), Vec::new())
    }

    fn any_rules() -> impl Strategy<Value = Vec<Rule>> {
        let port = (option::of(1..4), 0..3, any::<bool>()).prop_map(|(first, more, is_udp)| NetworkPolicyPort {
            port: first.map(IntOrString::Int),
            end_port: first.filter(|_| more > 0).map(|first| first + more),
            protocol: Some(if is_udp { "UDP" } else { "TCP" }.into()),
        });
        let rule =
            (vec((0..3_u8).prop_map(peer), 1..3), vec(port, 0..3)).prop_map(|(peers, ports)| Rule { peers, ports });
        vec(rule, 0..4)
    }

    fn admits(rules: &[Rule], caller: u8, number: i32) -> bool {
        let holds = |port: &NetworkPolicyPort| {
            let is_within = |first| (first..=port.end_port.unwrap_or(first)).contains(&number);
            port.protocol.as_deref() == Some("TCP") && rule::number(port).is_none_or(is_within)
        };
        let mut rules = rules.iter().filter(|rule| rule.peers.contains(&peer(caller)));
        rules.any(|rule| rule.ports.is_empty() || rule.ports.iter().any(holds))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn it_admits_exactly_what_both_admit(live in any_rules(), wanted in any_rules()) {
            let both = narrowed(&live, &wanted);
            for (peer, port) in (0..3).flat_map(|peer| (1..7).map(move |port| (peer, port))) {
                prop_assert_eq!(admits(&both, peer, port), admits(&live, peer, port) && admits(&wanted, peer, port));
            }
            // Or each pass would write it again.
            prop_assert_eq!(narrowed(&both, &wanted), both);
        }
    }
}
