//! Passing a host from one provider's server to the other's, without failing a request.
//!
//! An open connection goes on using the routes of the server that accepted it, until the gateway has drained it.
//! Deleting that server empties those routes at once, and the connection's next request gets 404. So the old server
//! is retired first: it moves to a made-up host, which frees the real one for new connections, and an EnvoyFilter
//! has its routes answer for the real one too. It is deleted when the drain is over.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{
    Host,
    object_names::{LiveServer, Names},
};
use crate::{cluster::summaries::routing::RETIRED_AT, plan::PlanBuilder, syntax::names};

/// Time for istiod to learn of the EnvoyFilter, which it watches apart from the servers.
const HEAD_START: SignedDuration = SignedDuration::from_secs(2);

/// The part that one provider's objects play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Serving,
    /// Serving, with routes that will also fit the made-up host.
    Prepared,
    /// Since this time, serving only the connections that were open then.
    Retired(Timestamp),
}

impl Stage {
    /// The name that the host's server has.
    pub fn server_name(self, namespace: &str, host: &Host) -> String {
        if matches!(self, Self::Retired(_)) { stand_in(namespace, host) } else { host.name.clone() }
    }

    pub fn server_annotations(self) -> Value {
        match self {
            Self::Retired(since) => json!({RETIRED_AT: since.strftime("%FT%TZ").to_string()}),
            _ => Value::Null,
        }
    }
}

pub(super) fn stand_in(namespace: &str, host: &Host) -> String {
    format!("{}.{namespace}{}", names::hash(&host.name), names::MADE_UP_DOMAIN)
}

/// The stage of the servers that are being left, or `None` when they can go.
pub(super) fn next_stage(
    draft: &mut PlanBuilder,
    names: &Names,
    servers: &[(&Host, LiveServer)],
    is_successor_ready: bool,
) -> Option<Stage> {
    let is_possible =
        draft.facts.uses_envoy_filters() && draft.facts.settings.handover_seconds > 0 && !servers.is_empty();
    let retirements: Option<Vec<_>> = servers.iter().map(|(_, live)| live.server.retired).collect();
    if let Some(since) = retirements.and_then(|times| times.into_iter().max()) {
        return linger(draft, since).filter(|_| is_possible);
    }
    match (is_successor_ready, is_possible) {
        (false, false) => return Some(Stage::Serving),
        (false, true) => return Some(Stage::Prepared),
        (true, false) => return None,
        (true, true) => {}
    }
    let now = draft.facts.view.now();
    let filter = draft.facts.child(&names.handover_filter());
    let settled = filter.map_or(now, |filter| filter.created).saturating_add(HEAD_START).unwrap_or(Timestamp::MAX);
    if settled <= now {
        return linger(draft, now);
    }
    draft.findings.wake_at = Some(settled);
    Some(Stage::Prepared)
}

fn linger(draft: &mut PlanBuilder, since: Timestamp) -> Option<Stage> {
    let end = since.checked_add(SignedDuration::from_secs(draft.facts.settings.handover_seconds.into())).ok()?;
    draft.findings.wake_at = Some(end).filter(|end| draft.facts.view.now() < *end);
    draft.findings.wake_at.map(|_| Stage::Retired(since))
}

/// Adds the EnvoyFilter. It matches nothing until the servers retire.
pub(super) fn prepare<'h>(draft: &mut PlanBuilder, names: &Names, hosts: impl Iterator<Item = &'h Host>, stage: Stage) {
    let patch = |host: &Host| {
        let virtual_host = json!({"name": format!("{}:443", stand_in(draft.facts.namespace, host))});
        json!({
            "applyTo": "VIRTUAL_HOST",
            "match": {"context": "GATEWAY", "routeConfiguration": {"vhost": virtual_host}},
            "patch": {"operation": "MERGE", "value": {"domains": [host.name]}},
        })
    };
    let patches: Vec<_> = hosts.map(patch).collect();
    if stage != Stage::Serving && !patches.is_empty() {
        draft.add_at(names.handover_filter(), json!({"spec": {"configPatches": patches}}));
    }
}
