//! What a pass could not write, as a fact for the next plan.

use skiperator_actors::{ChildError, ChildOutcome, Id, Resource};
use skiperator_crds::Status;

use crate::{
    cluster::kinds::{AUTHORIZATION_POLICY, GUARDS, NETWORK_POLICY},
    compat::status_schema,
    facts::{
        Facts, Tables,
        failures::{Failures, Guards},
    },
    plan::{Reason, findings::Findings},
};

/// The policy that refuses the gateways while [`Guards::Unwritten`].
pub fn closing_policy(application: &Id) -> Id {
    AUTHORIZATION_POLICY.id(application.namespace(), &format!("{}-closed", application.name()))
}

pub fn failures(facts: &Facts, resource: &Resource) -> Failures {
    facts.recorded_failures(&resource.id).unwrap_or_else(|| in_status(resource))
}

pub fn record_failures(tables: &Tables, resource: &Resource, findings: &Findings, outcomes: &[(Id, ChildOutcome)]) {
    if outcomes.is_empty() {
        return;
    }
    let old = tables.failures.get(&resource.id).unwrap_or_else(|| in_status(resource));
    let new = of_pass(&resource.id, findings, outcomes);
    if old != new {
        // It stays even when it says that all is well, since a status with the warning may be on its way.
        tables.failures.set(&tables.store, &resource.id, new);
    }
}

/// The warning carries [`Guards::Unclosable`] across a restart.
fn in_status(resource: &Resource) -> Failures {
    let warnings = resource.status::<Status>().map(|mut status| status_schema::warnings(&mut status));
    let is_withdrawn = warnings.iter().flatten().any(|warning| warning.reason == Reason::RoutesWithdrawn);
    Failures { guards: if is_withdrawn { Guards::Unclosable } else { Guards::Written }, ..Failures::default() }
}

fn of_pass(owner: &Id, findings: &Findings, outcomes: &[(Id, ChildOutcome)]) -> Failures {
    let (mut is_guard_missing, mut is_closing_missing, mut is_network_policy_refused) = (false, false, false);
    for (id, outcome) in outcomes {
        let ChildOutcome::Failed(error) = outcome else { continue };
        if *id == closing_policy(owner) {
            is_closing_missing |= !findings.harmless_failures.contains(id);
        } else if GUARDS.contains(&id.kind) {
            is_guard_missing |= !findings.harmless_failures.contains(id);
        } else if id.kind == &NETWORK_POLICY {
            is_network_policy_refused |= matches!(error, ChildError::Request(_));
        }
    }
    let guards = match (is_guard_missing, is_closing_missing) {
        (false, _) => Guards::Written,
        (true, false) => Guards::Unwritten,
        (true, true) => Guards::Unclosable,
    };
    Failures { guards, is_network_policy_refused }
}
