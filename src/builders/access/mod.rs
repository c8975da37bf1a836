//! From an access policy to a NetworkPolicy and ServiceEntries.

mod external;
mod internal;
mod mutual_tls;
mod narrow;
mod service_entry;
mod strict;

use serde_json::{Value, json};
use skiperator_actors::{Labels, digest};
use skiperator_crds::{AccessPolicy, CloudSqlProxy, Status};

use crate::{
    cluster::{
        kinds::NETWORK_POLICY,
        mesh::{METRICS_PORT, Mesh},
    },
    compat::deferral,
    plan::{PlanBuilder, Reason},
    settings::GATEWAYS,
};
pub use internal::{RuleScope, principals};
pub use narrow::narrowed;
pub use strict::STRICT_SUFFIX;

/// The port on which ambient mode tunnels all traffic.
pub const TUNNEL_PORT: i64 = 15008;
/// The namespace's own NetworkPolicy.
pub const DEFAULT_DENY: &str = "default-deny";

/// A workload, as far as its network goes.
pub struct Endpoint<'a> {
    /// The pods' `app` label, and the name of the NetworkPolicy.
    pub app: &'a str,
    pub policy: Option<&'a AccessPolicy>,
    /// How its pods take part in the mesh, which they can settle otherwise than their namespace.
    pub mesh: Mesh,
    /// The port that takes its traffic. A job has none, and admits its callers on any.
    pub port: Option<i64>,
    pub udp: bool,
    /// Whether the internal and the external gateway send it traffic.
    pub gateways: [bool; 2],
    /// The start of the names of its ServiceEntries.
    pub entry_prefix: &'a str,
    /// The database, and the made-up host for it.
    pub cloud_sql: Option<(&'a CloudSqlProxy, String)>,
}

pub fn port(number: impl Into<Value>, protocol: &str) -> Value {
    json!({"port": number.into(), "protocol": protocol})
}

/// Pods with some labels in one namespace.
pub fn peer(namespace: &str, pods: &Labels) -> Value {
    json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": pods},
    })
}

/// An ingress rule. One that lists ports also admits the tunnel, in ambient mode.
fn admit(draft: &PlanBuilder, from: Vec<Value>, mut ports: Vec<Value>) -> Value {
    if draft.facts.mesh == Mesh::Ambient && !ports.is_empty() {
        ports.push(port(TUNNEL_PORT, "TCP"));
    }
    json!({"from": from, "ports": ports})
}

pub fn admit_gateway(draft: &PlanBuilder, internal: bool, ports: Vec<Value>) -> Value {
    admit(draft, vec![peer(GATEWAYS, draft.facts.settings.gateway_selector(internal))], ports)
}

pub fn add_policy(draft: &mut PlanBuilder, name: &str, app: &str, ingress: Vec<Value>, egress: Vec<Value>) {
    let types = [("Ingress", &ingress), ("Egress", &egress)].into_iter().filter(|(_, rules)| !rules.is_empty());
    let types: Vec<_> = types.map(|(direction, _)| direction).collect();
    if types.is_empty() {
        return;
    }
    if name == DEFAULT_DENY {
        let message = "is the name of the namespace's own NetworkPolicy, so this one gets none; choose another";
        return draft.findings.fail(Reason::InvalidApplication, "metadata.name", message);
    }
    let mut spec = json!({"podSelector": {"matchLabels": {"app": app}}, "policyTypes": types});
    (spec["ingress"], spec["egress"]) = (ingress.into(), egress.into());
    draft.add_spec(&NETWORK_POLICY, name, spec);
    announce_correction(draft);
}

/// Some corrections of a policy that Skiperator 2.18 made open more than it did, which its team should hear of.
fn announce_correction(draft: &mut PlanBuilder) {
    let Some(policy) = draft.planned().last() else { return };
    let differs = draft.facts.child(&policy.id).is_some() && !draft.facts.view.is_current(policy);
    // 2.18 writes this time in a format of its own.
    let inherited = |status: Status| status.summary.timestamp.contains(' ');
    if differs
        && draft.facts.resource.status().is_some_and(inherited)
        && deferral::is_unedited(draft.facts.resource, &policy.id)
    {
        let message = format!(
            "{} now follows the rules exactly, and so may open ports that Skiperator 2.18 left closed, or close some",
            policy.id
        );
        draft.findings.events.push(Reason::AccessCorrected.normal_event(message));
    }
}

pub fn build(draft: &mut PlanBuilder, endpoint: &Endpoint) {
    let mut ingress = Vec::new();
    for (internal, _) in [true, false].into_iter().zip(endpoint.gateways).filter(|(_, used)| *used) {
        ingress.push(admit_gateway(draft, internal, endpoint.port.iter().map(|number| port(*number, "TCP")).collect()));
    }
    if admits_scraper(draft, endpoint) {
        let scraper = peer(&draft.facts.settings.scraper_namespace, &draft.facts.settings.scraper_selector);
        ingress.push(admit(draft, vec![scraper], vec![port(METRICS_PORT.0, "TCP")]));
    }
    let ingress = with_callers(draft, endpoint, ingress);

    let mut egress = Vec::from_iter(external::cloud_sql(draft, endpoint));
    if let Some(outbound) = endpoint.policy.and_then(|policy| policy.outbound.as_ref()) {
        egress.extend(internal::outbound(draft, &outbound.rules));
        egress.extend(external::rules(draft, endpoint, &outbound.external));
    }
    add_policy(draft, endpoint.app, endpoint.app, ingress, egress);
    mutual_tls::check(draft, endpoint);
    strict::build(draft, endpoint);
}

/// Where no default-deny policy is kept, this rule may be all that isolates the pods. There the label
/// `istio-injection` alone neither cuts their callers off, nor lets new ones in.
fn admits_scraper(draft: &PlanBuilder, endpoint: &Endpoint) -> bool {
    let has_sidecars = draft.facts.mesh == Mesh::Sidecar;
    if has_sidecars == (Mesh::by_revision_label(draft.facts.namespace_object()) == Mesh::Sidecar) {
        return has_sidecars;
    }
    let has_callers = endpoint.gateways.contains(&true) || !internal::callers(endpoint.policy).is_empty();
    let is_isolated = has_callers || draft.facts.is_namespace_managed();
    if is_isolated { has_sidecars } else { !has_sidecars }
}

/// Skiperator 2.18 does not read the ports of inbound rules. Callers may rely on the port that it opened instead,
/// so a policy of its making keeps that port until the resource's next edit.
fn with_callers(draft: &mut PlanBuilder, endpoint: &Endpoint, platform: Vec<Value>) -> Vec<Value> {
    let callers = internal::checked_callers(draft, endpoint.policy);
    let rules = |honour_ports| [platform.clone(), internal::inbound(draft, endpoint, &callers, honour_ports)].concat();
    let tunnel = Vec::from_iter(internal::tunnel_from_ambient(draft, &callers));
    let exact = [rules(true), tunnel.clone()].concat();
    let live =
        draft.facts.live(&NETWORK_POLICY, endpoint.app).filter(|_| callers.iter().any(|rule| !rule.ports.is_empty()));
    let Some(live) = live else { return exact };
    let lax = [rules(false), tunnel].concat();
    let is_lax = [&lax, &rules(false)].iter().any(|form| live.summary::<u64>() == digest(&json!(form), &[]));
    if lax == exact || !is_lax || !deferral::is_unedited(draft.facts.resource, &live.id) {
        return exact;
    }
    let message = "ports are not applied, as under Skiperator 2.18; the next edit applies them";
    draft.findings.warn(Reason::CorrectionDeferred, "spec.accessPolicy.inbound.rules", message);
    lax
}
