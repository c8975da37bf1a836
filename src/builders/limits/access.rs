//! The limits on all of a workload's access rules together.

use skiperator_crds::{AccessPolicy, ExternalRule, InternalRule};

use super::{EXTERNAL_RULES, PORTS, REACH, RULES, SELECTOR_LABELS};
use crate::{builders::access::RuleScope, cluster::index_keys, facts::Facts, plan::findings::Findings};

/// The ports that the rules list. As many again may be taken from their targets' Services.
pub const ALL_PORTS: usize = 5000;
/// Each range can be a ServiceEntry, as each external rule is.
const ALL_RANGES: usize = EXTERNAL_RULES;
/// The namespaces that rules select by label. Each is a principal in a policy, or a Service to read.
const SELECTED_NAMESPACES: usize = 20_000;
/// The namespaces that have any one label of a selector. All are read to find those that have every label.
const SEARCHED_NAMESPACES: usize = 200_000;

/// What the rules so far add up to.
#[derive(Default)]
struct Tally {
    ports: usize,
    ranges: usize,
    selected: usize,
    searched: usize,
}

impl Tally {
    fn add_internal(&mut self, facts: &Facts, rule: &InternalRule) {
        self.ports += rule.ports.len();
        let scope = RuleScope::of(rule, facts.namespace);
        if let RuleScope::Labelled(labels) = scope {
            let having = |(key, value): (&String, &String)| facts.view.find(&index_keys::labelled(key, value)).len();
            self.searched += labels.iter().map(having).sum::<usize>();
            self.selected += scope.namespaces(facts.view).len();
        }
    }

    fn add_external(&mut self, rule: &ExternalRule) {
        self.ranges += rule.ranges.len();
        self.ports += rule.ports.len();
    }

    /// What is past `times` its limit.
    fn excess(&self, times: usize) -> Option<String> {
        let totals = [
            ("the ports of all rules", self.ports, ALL_PORTS),
            ("the ranges of all rules", self.ranges, ALL_RANGES),
            ("the namespaces that all rules select", self.selected, SELECTED_NAMESPACES),
            ("the namespaces that have any label of a rule", self.searched, SEARCHED_NAMESPACES),
        ];
        let (what, count, limit) = totals.into_iter().find(|(_, count, limit)| *count > limit * times)?;
        Some(format!("brings {what} to {count}, and the limit is {limit}; use fewer or narrower rules"))
    }
}

/// Refuses the first rule that takes a total past its limit.
pub fn check(facts: &Facts, findings: &mut Findings, policy: Option<&AccessPolicy>) {
    let Some(AccessPolicy { inbound, outbound }) = policy else { return };
    let mut tally = Tally::default();
    let lists =
        [("inbound", inbound.as_ref().map(|it| &it.rules)), ("outbound", outbound.as_ref().map(|it| &it.rules))];
    for (direction, rules) in lists {
        for (index, rule) in rules.into_iter().flatten().enumerate() {
            tally.add_internal(facts, rule);
            if let Some(message) = tally.excess(1) {
                return findings.refuse(format!("spec.accessPolicy.{direction}.rules[{index}]"), message);
            }
        }
    }
    for (index, rule) in outbound.iter().flat_map(|outbound| &outbound.external).enumerate() {
        tally.add_external(rule);
        if let Some(message) = tally.excess(1) {
            return findings.refuse(format!("spec.accessPolicy.outbound.external[{index}]"), message);
        }
    }
}

/// Drops the rules of a refused spec that lie beyond [`REACH`].
pub fn keep_within_reach(facts: &Facts, policy: &mut Option<AccessPolicy>) {
    let Some(AccessPolicy { inbound, outbound }) = policy else { return };
    let mut tally = Tally::default();
    let lists = [inbound.as_mut().map(|it| &mut it.rules), outbound.as_mut().map(|it| &mut it.rules)];
    for rules in lists.into_iter().flatten() {
        rules.truncate(RULES * REACH);
        rules.retain_mut(|rule| {
            let is_kept = tally.excess(REACH).is_none() && rule.namespaces_by_label.len() <= SELECTOR_LABELS * REACH;
            if is_kept {
                rule.ports.truncate(PORTS * REACH);
                tally.add_internal(facts, rule);
            }
            is_kept
        });
    }
    if let Some(outbound) = outbound {
        outbound.external.truncate(EXTERNAL_RULES * REACH);
        outbound.external.retain_mut(|rule| {
            rule.ports.truncate(PORTS * REACH);
            tally.add_external(rule);
            tally.excess(REACH).is_none()
        });
    }
}
