//! Taking access away when the rest of an edit cannot be carried out.
//!
//! A refused spec leaves the children as they are, and a refused NetworkPolicy leaves the old one in force. Neither
//! may keep a removed caller in. Nothing is opened here, since the pods still run by the old spec.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicySpec};
use serde::Deserialize;
use serde_json::Value;
use skiperator_actors::{Child, Record, digest};

use crate::{
    builders::{
        access::{
            self,
            rule::{self, Rule},
        },
        identity::gcp,
        last_pass,
    },
    cluster::{kinds::*, summaries::egress::ExternalEntry},
    facts::lookups::{LookupKey, LookupResult},
    objects::metadata_at,
    plan::{
        PlanBuilder, Planned, Reason,
        findings::{Disposition, Findings},
    },
};

/// Whether the resource is refused, and has children from an earlier spec.
pub fn is_due(plan: &PlanBuilder) -> bool {
    plan.findings.disposition == Disposition::Rejected && !plan.facts.children().is_empty()
}

/// Closes what the policies and ServiceEntries from `build` no longer open.
pub fn narrow_network(plan: &mut PlanBuilder, build: impl FnOnce(&mut Findings) -> Vec<Planned>) {
    let wanted = plan.scratch(build);
    // It could not see some kind, and so lacks rules that the spec has.
    if wanted.findings.is_halted() {
        return;
    }
    let is_database = |host: &str| host.ends_with(gcp::PROXY_DOMAIN);
    let mut hosts = wanted.children.iter().filter_map(|child| child.body.as_ref()?["spec"]["hosts"][0].as_str());
    // Its entry is named after the image, and its address may be the very thing that is refused.
    let keeps_database = hosts.any(is_database);

    let by_id: HashMap<_, _> = wanted.children.iter().map(|child| (&child.id, child)).collect();
    for live in plan.facts.children() {
        let planned = by_id.get(&live.id).copied();
        if live.id.kind == &NETWORK_POLICY {
            let narrowed = narrowed_policy(plan, &live, planned, keeps_database);
            plan.revocation.written.extend(narrowed);
        } else if live.id.kind == &SERVICE_ENTRY
            && planned.is_none()
            && !(keeps_database && is_database(&live.summary::<ExternalEntry>().host))
        {
            plan.revocation.deleted.push(live.id.clone());
        }
    }
    update_guards(plan, &wanted);
}

/// Writes the guards in `wanted` whose rules are not the live ones.
pub fn update_guards(plan: &mut PlanBuilder, wanted: &PlanBuilder) {
    let differs = |child: &&Child| {
        let live = plan.facts.child(&child.id).map(|live| live.summary::<u64>());
        child.body.as_ref().is_some_and(|body| live != Some(digest(&body["spec"], &[])))
    };
    let guards = wanted.children.iter().filter(|child| GUARDS.contains(&child.id.kind));
    plan.revocation.written.extend(guards.filter(differs).cloned());
    plan.findings.harmless_failures.extend(wanted.findings.harmless_failures.iter().cloned());
}

/// While a NetworkPolicy is refused, its removals are written alone. The whole is tried again after that.
pub fn narrow_refused_policies(plan: &mut PlanBuilder) {
    let policies: Vec<_> = plan.children.iter().filter(|child| child.id.kind == &NETWORK_POLICY).collect();
    let is_stale = |child: &&Child| plan.facts.child(&child.id).is_some() && !plan.facts.view.is_current(child);
    let stale: Vec<_> = policies.into_iter().filter(is_stale).cloned().collect();
    if stale.is_empty()
        || plan.findings.is_halted()
        || !last_pass::failures(plan.facts, plan.facts.resource).is_network_policy_refused
    {
        return;
    }
    for planned in stale {
        let live = plan.facts.child(&planned.id);
        if let Some(narrowed) = live.and_then(|live| narrowed_policy(plan, &live, Some(&planned), false)) {
            let message = format!("{} was refused, so what it takes away is applied first", planned.id);
            plan.findings.fail(Reason::ProcessorFailure, "spec", message);
            plan.replace(narrowed);
        }
    }
}

/// Unset if there is nothing to take away, or the live policy is still being read.
fn narrowed_policy(
    plan: &mut PlanBuilder,
    live: &Record,
    planned: Option<&Child>,
    keeps_database: bool,
) -> Option<Child> {
    if planned.is_some_and(|planned| plan.facts.view.is_current(planned)) {
        return None;
    }
    let spec_of = |object: &Value| NetworkPolicySpec::deserialize(&object["spec"]).unwrap_or_default();
    let old = spec_of(&*read(plan, live)?);
    let wanted = planned.and_then(|child| child.body.as_ref()).map(spec_of).unwrap_or_default();

    let (old_ingress, old_egress) = (Rule::ingress_of(&old), Rule::egress_of(&old));
    let mut wanted_egress = Rule::egress_of(&wanted);
    if keeps_database {
        let is_database = |it: &&Rule| it.ports.first() == Some(&rule::tcp(gcp::CLOUD_SQL_PORT));
        wanted_egress.extend(old_egress.iter().filter(is_database).cloned());
    }
    let ingress = access::narrowed(&old_ingress, &Rule::ingress_of(&wanted));
    let egress = access::narrowed(&old_egress, &wanted_egress);
    if ingress == old_ingress && egress == old_egress {
        return None;
    }
    // Its policy types stay, so that it isolates what the live one does.
    let spec = NetworkPolicySpec { ingress: rule::as_ingress(ingress), egress: rule::as_egress(egress), ..old };
    Some(plan.owned(NetworkPolicy { metadata: metadata_at(&live.id), spec: Some(spec) }))
}

fn read(plan: &mut PlanBuilder, record: &Record) -> Option<Arc<Value>> {
    match plan.findings.look_up(
        plan.facts,
        LookupKey::Object { id: record.id.clone(), version: record.version },
        Timestamp::MIN,
    )? {
        LookupResult::Object(object) => Some(object),
        _ => None,
    }
}
