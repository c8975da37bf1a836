//! What a live NetworkPolicy and a wanted one both allow.

use std::collections::HashMap;

use serde_json::{Value, json};
use skiperator_actors::digest;

use crate::cluster::summaries::items;

/// The live spec, without the peers and ports that `wanted` lacks. It isolates what the live one does.
pub fn narrowed(live: &Value, wanted: &Value) -> Value {
    let mut spec = live.clone();
    for (direction, side) in [("ingress", "from"), ("egress", "to")] {
        let mut allowed: HashMap<u64, Vec<&Value>> = HashMap::new();
        for rule in items(&wanted[direction]) {
            items(&rule[side]).for_each(|peer| allowed.entry(digest(peer, &[])).or_default().push(&rule["ports"]));
        }
        spec[direction] = items(&live[direction]).flat_map(|rule| narrowed_rule(rule, side, &allowed)).collect();
    }
    skiperator_actors::strip_empty(&mut spec);
    spec
}

/// One rule for each set of ports that its peers are left with.
fn narrowed_rule(rule: &Value, side: &str, allowed: &HashMap<u64, Vec<&Value>>) -> Vec<Value> {
    let mut groups: Vec<(Value, Vec<&Value>)> = Vec::new();
    for peer in items(&rule[side]) {
        let wanted = allowed.get(&digest(peer, &[])).map_or(&[][..], Vec::as_slice);
        let Some(ports) = common_ports(&rule["ports"], wanted) else { continue };
        match groups.iter_mut().find(|(known, _)| *known == ports) {
            Some((_, peers)) => peers.push(peer),
            None => groups.push((ports, vec![peer])),
        }
    }
    groups.into_iter().map(|(ports, peers)| json!({side: peers, "ports": ports})).collect()
}

/// Null stands for every port, and `None` for no port.
fn common_ports(live: &Value, wanted: &[&Value]) -> Option<Value> {
    if wanted.iter().any(|ports| ports.is_null()) {
        return Some(live.clone());
    }
    let wanted: Vec<_> = wanted.iter().flat_map(|ports| items(ports)).collect();
    let left_of = |port: &Value| {
        let parts: Vec<_> = wanted.iter().filter_map(|other| overlap(port, other)).collect();
        if parts.contains(port) { vec![port.clone()] } else { parts }
    };
    let common: Vec<Value> = match live {
        Value::Null => wanted.iter().copied().cloned().collect(),
        _ => items(live).flat_map(left_of).collect(),
    };
    (!common.is_empty()).then(|| common.into())
}

fn overlap(a: &Value, b: &Value) -> Option<Value> {
    let range = |port: &Value| port["port"].as_i64().map(|first| (first, port["endPort"].as_i64().unwrap_or(first)));
    if a["protocol"] != b["protocol"] {
        return None;
    }
    if a == b || b["port"].is_null() {
        return Some(a.clone());
    }
    if a["port"].is_null() {
        return Some(b.clone());
    }
    let ((a_first, a_last), (b_first, b_last)) = range(a).zip(range(b))?;
    let (first, last) = (a_first.max(b_first), a_last.min(b_last));
    match (first, last) {
        _ if first > last => None,
        common if common == (a_first, a_last) => Some(a.clone()),
        _ if first == last => Some(json!({"port": first, "protocol": a["protocol"]})),
        _ => Some(json!({"port": first, "endPort": last, "protocol": a["protocol"]})),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

    use super::*;

    fn any_policy() -> impl Strategy<Value = Value> {
        let port = (option::of(1..4_i64), 0..3_i64, any::<bool>()).prop_map(|(first, more, is_udp)| {
            let last = first.filter(|_| more > 0).map(|first| first + more);
            json!({"port": first, "endPort": last, "protocol": if is_udp { "UDP" } else { "TCP" }})
        });
        let rule = (vec(0..3, 1..3), vec(port, 0..3)).prop_map(|(from, ports)| json!({"from": from, "ports": ports}));
        vec(rule, 0..4).prop_map(|rules| {
            let mut spec = json!({"ingress": rules});
            skiperator_actors::strip_empty(&mut spec);
            spec
        })
    }

    fn admits(spec: &Value, peer: i64, number: i64) -> bool {
        let holds = |port: &Value| {
            let is_within = |first| (first..=port["endPort"].as_i64().unwrap_or(first)).contains(&number);
            port["protocol"] == "TCP" && port["port"].as_i64().is_none_or(is_within)
        };
        let mut rules = items(&spec["ingress"]).filter(|rule| items(&rule["from"]).any(|it| *it == peer));
        rules.any(|rule| rule["ports"].is_null() || items(&rule["ports"]).any(holds))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn it_admits_exactly_what_both_admit(live in any_policy(), wanted in any_policy()) {
            let both = narrowed(&live, &wanted);
            for (peer, port) in (0..3).flat_map(|peer| (1..7).map(move |port| (peer, port))) {
                prop_assert_eq!(admits(&both, peer, port), admits(&live, peer, port) && admits(&wanted, peer, port));
            }
            // Or each pass would write it again.
            prop_assert_eq!(narrowed(&both, &wanted), both);
        }
    }
}
