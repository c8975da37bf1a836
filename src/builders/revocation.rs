//! Taking access away when the rest of an edit cannot be carried out.
//!
//! A refused spec leaves the children as they are, and a refused NetworkPolicy leaves the old one in force. Neither
//! may keep a removed caller in. Nothing is opened here, since the pods still run by the old spec.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use skiperator_actors::{Child, Record, digest};

use super::{access, identity::gcp, last_pass};
use crate::{
    cluster::{
        kinds::*,
        summaries::{egress::ExternalEntry, items},
    },
    facts::lookups::{LookupKey, LookupResult},
    plan::{PlanBuilder, Reason, Revocation, findings::Disposition},
};

impl Revocation {
    /// Unset unless the resource is refused, and has children from an earlier spec.
    pub fn begin(draft: &PlanBuilder) -> Option<Self> {
        let is_refused = draft.findings.disposition == Disposition::Rejected;
        (is_refused && !draft.facts.children().is_empty()).then(Self::default)
    }

    /// Closes what the policies and ServiceEntries from `build` no longer open.
    pub fn narrow_network(&mut self, draft: &mut PlanBuilder, build: impl FnOnce(&mut PlanBuilder)) {
        let mut wanted = draft.scratch();
        build(&mut wanted);
        // It could not see some kind, and so lacks rules that the spec has.
        if wanted.findings.is_halted() {
            return;
        }
        let is_database = |host: &str| host.ends_with(gcp::PROXY_DOMAIN);
        let hosts = wanted.planned().iter().filter_map(|child| child.body.as_ref()?["spec"]["hosts"][0].as_str());
        // Its entry is named after the image, and its address may be the very thing that is refused.
        let keeps_database = { hosts }.any(is_database);

        for live in draft.facts.children() {
            let planned = wanted.planned().iter().find(|child| child.id == live.id);
            if live.id.kind == &NETWORK_POLICY {
                self.written.extend(narrowed_policy(draft, &live, planned, keeps_database));
            } else if live.id.kind == &SERVICE_ENTRY
                && planned.is_none()
                && !(keeps_database && is_database(&live.summary::<ExternalEntry>().host))
            {
                self.deleted.push(live.id.clone());
            }
        }
        self.update_guards(draft, &wanted);
    }

    /// Writes the guards in `wanted` whose rules are not the live ones.
    pub fn update_guards(&mut self, draft: &mut PlanBuilder, wanted: &PlanBuilder) {
        let differs = |child: &&Child| {
            let live = draft.facts.child(&child.id).map(|live| live.summary::<u64>());
            child.body.as_ref().is_some_and(|body| live != Some(digest(&body["spec"], &[])))
        };
        let guards = wanted.planned().iter().filter(|child| GUARDS.contains(&child.id.kind));
        self.written.extend(guards.filter(differs).cloned());
        draft.findings.harmless_failures.extend(wanted.findings.harmless_failures.iter().cloned());
    }
}

/// While a NetworkPolicy is refused, its removals are written alone. The whole is tried again after that.
pub fn narrow_refused_policies(draft: &mut PlanBuilder) {
    let policies: Vec<_> = draft.planned().iter().filter(|child| child.id.kind == &NETWORK_POLICY).collect();
    let is_stale = |child: &&Child| draft.facts.child(&child.id).is_some() && !draft.facts.view.is_current(child);
    let stale: Vec<_> = policies.into_iter().filter(is_stale).cloned().collect();
    if stale.is_empty()
        || draft.findings.is_halted()
        || !last_pass::failures(draft.facts, draft.facts.resource).is_network_policy_refused
    {
        return;
    }
    for planned in stale {
        let live = draft.facts.child(&planned.id);
        if let Some(narrowed) = live.and_then(|live| narrowed_policy(draft, &live, Some(&planned), false)) {
            let message = format!("{} was refused, so what it takes away is applied first", planned.id);
            draft.findings.fail(Reason::ProcessorFailure, "spec", message);
            draft.replace(narrowed);
        }
    }
}

/// Unset if there is nothing to take away, or the live policy is still being read.
fn narrowed_policy(
    draft: &mut PlanBuilder,
    live: &Record,
    planned: Option<&Child>,
    keeps_database: bool,
) -> Option<Child> {
    if planned.is_some_and(|planned| draft.facts.view.is_current(planned)) {
        return None;
    }
    let object = read(draft, live)?;
    let mut wanted = planned.and_then(|child| child.body.as_ref()).map_or(json!({}), |body| body["spec"].clone());
    let database = items(&object["spec"]["egress"])
        .filter(|rule| keeps_database && rule["ports"][0]["port"] == gcp::CLOUD_SQL_PORT);
    wanted["egress"] = items(&wanted["egress"]).chain(database).cloned().collect();
    let spec = access::narrowed(&object["spec"], &wanted);
    let has_changed = digest(&spec, &[]) != digest(&object["spec"], &[]);
    has_changed.then(|| draft.scratch().add_at(live.id.clone(), json!({"spec": spec})).clone())
}

fn read(draft: &mut PlanBuilder, record: &Record) -> Option<Arc<Value>> {
    match draft.findings.look_up(
        draft.facts,
        LookupKey::Object { id: record.id.clone(), version: record.version },
        Timestamp::MIN,
    )? {
        LookupResult::Object(object) => Some(object),
        _ => None,
    }
}
