//! Strict access: the mesh enforces a workload's rules too, and for that workload alone.
//!
//! A NetworkPolicy is judged when a connection opens, so a removed caller keeps the connections that it has. The
//! sidecar judges each request. And a ServiceEntry serves its whole namespace, unless a Sidecar hides it.

use skiperator_actors::{Id, Labels};

use super::{Endpoint, principals, visible_hosts};
use crate::{
    cluster::{index_keys, labels, mesh::Mesh},
    facts::Facts,
    objects::{
        Object,
        istio_networking::{PodSelector, RegisteredHostsOnly, ServiceEntrySpec, SidecarEgress, SidecarSpec},
        istio_security::{Action, AuthorizationPolicySpec, AuthorizationRule, Selector, Source},
        metadata,
    },
    plan::{Planned, Reason, findings::Findings},
    settings::gateway_namespace,
};

/// On a namespace.
const STRICT_ACCESS: &str = "skiperator.kartverket.no/strict-access";

/// Ends the names of a workload's AuthorizationPolicy and Sidecar.
pub const STRICT_SUFFIX: &str = "-strict-access";

pub(super) fn is_on(facts: &Facts) -> bool {
    let is_labelled = facts.namespace_object().is_some_and(|namespace| namespace.label(STRICT_ACCESS) == Some("true"));
    is_labelled || (facts.settings.strict_access && facts.is_namespace_managed())
}

/// `entries` are the workload's own.
pub(super) fn build(
    facts: &Facts,
    findings: &mut Findings,
    endpoint: &Endpoint,
    entries: &[Object<ServiceEntrySpec>],
) -> Vec<Planned> {
    if !is_on(facts) {
        return Vec::new();
    }
    if endpoint.mesh == Mesh::Outside {
        let message = "strict access is on, but has no effect on pods outside the mesh";
        findings.warn(Reason::PolicyNotEnforced, "spec.accessPolicy", message);
        return Vec::new();
    }
    let metadata = metadata(facts.namespace, &format!("{}{STRICT_SUFFIX}", endpoint.app));
    let policy = Planned::from(Object::new(
        metadata.clone(),
        refuse_strangers(endpoint.app, principals(facts, endpoint.policy)),
    ));
    findings.harmless_failures.push(policy.id().clone());
    let is_ours_to_scope = endpoint.mesh == Mesh::Sidecar && !yields_to_teams_sidecar(facts, findings, endpoint);
    let sidecar = is_ours_to_scope.then(|| Object::new(metadata, own_hosts_only(facts, endpoint, entries)));
    [policy].into_iter().chain(sidecar.map(Planned::from)).collect()
}

/// A DENY, because an ALLOW would add up with those for tokens. What a gateway may ask for is up to them.
fn refuse_strangers(app: &str, callers: Vec<String>) -> AuthorizationPolicySpec {
    let strangers =
        Source { not_namespaces: vec![gateway_namespace().into()], not_principals: callers, ..Source::default() };
    let rules = vec![AuthorizationRule::from_source(strangers)];
    AuthorizationPolicySpec { selector: Selector::of_app(app), action: Action::Deny, rules }
}

/// Whether the workload's proxy is shown no entries but those for the hosts that it [`lists`].
pub(super) fn hides_other_hosts(facts: &Facts, endpoint: &Endpoint) -> bool {
    is_on(facts) && teams_sidecar(facts, endpoint).is_none()
}

/// A Sidecar picks entries by their host, whoever wrote them. So a rule also brings in the neighbours' entries for its
/// host, and a wildcard all of those under it.
pub(super) fn lists(endpoint: &Endpoint, host: &str) -> bool {
    let host = host.to_lowercase();
    let outbound = endpoint.policy.and_then(|policy| policy.outbound.as_ref());
    let mut listed = outbound.iter().flat_map(|outbound| &outbound.external).map(|rule| rule.host.to_lowercase());
    listed.any(|listed| listed.strip_prefix('*').map_or(listed == host, |domain| host.ends_with(domain)))
}

fn teams_sidecar(facts: &Facts, endpoint: &Endpoint) -> Option<Id> {
    let others = facts.view.find_records(&index_keys::teams_sidecars(facts.namespace));
    if others.is_empty() {
        return None;
    }
    let labels = (endpoint.pod_labels)();
    let selects = |selector: Labels| selector.iter().all(|(key, value)| labels.get(key) == Some(value));
    others.iter().find(|sidecar| selects(sidecar.summary())).map(|sidecar| sidecar.id.clone())
}

/// Istio leaves it open which of two Sidecars that select a pod applies.
fn yields_to_teams_sidecar(facts: &Facts, findings: &mut Findings, endpoint: &Endpoint) -> bool {
    let Some(theirs) = teams_sidecar(facts, endpoint) else { return false };
    let message = format!(
        "{theirs} selects these pods, so it decides which hosts they reach, and not their outbound rules; delete it to change that"
    );
    findings.warn(Reason::PolicyNotEnforced, "spec.accessPolicy.outbound", message);
    true
}

/// It replaces the namespace's Sidecar, and so repeats that only registered hosts can be reached.
fn own_hosts_only(facts: &Facts, endpoint: &Endpoint, entries: &[Object<ServiceEntrySpec>]) -> SidecarSpec {
    let outbound = endpoint.policy.and_then(|policy| policy.outbound.as_ref());
    let mut hosts = visible_hosts::of(facts, outbound.map_or(&[], |outbound| &outbound.rules));
    hosts.extend(entries.iter().flat_map(|entry| &entry.spec.hosts).map(|host| format!("./{host}")));
    SidecarSpec {
        workload_selector: Some(PodSelector { labels: labels::of_app(endpoint.app) }),
        egress: vec![SidecarEgress { hosts }],
        outbound_traffic_policy: RegisteredHostsOnly {},
    }
}
