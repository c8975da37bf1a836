//! The protections that a resource's last pass could not write. Its next plan, and those of the Routings that lead
//! to it, close what they can by other means.

use dashmap::DashMap;
use skiperator_actors::{ChildError, Id, Outcome, Resource, Store, View};
use skiperator_crds::Status;

use crate::{
    cluster::kinds::{AUTHORIZATION_POLICY, GUARDS, NETWORK_POLICY},
    compat::status_schema,
    plan::{Reason, findings::Findings},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guards {
    #[default]
    Written,
    /// One differs from what the spec asks for, so a further policy refuses the gateways.
    Unwritten,
    /// That policy could not be written either, so no route may lead to the workload.
    Unclosable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Failures {
    pub guards: Guards,
    pub is_network_policy_refused: bool,
}

/// The policy that refuses the gateways while [`Guards::Unwritten`].
pub fn closing_policy(application: &Id) -> Id {
    AUTHORIZATION_POLICY.id(application.namespace(), &format!("{}-closed", application.name()))
}

impl Failures {
    fn in_status(resource: &Resource) -> Self {
        let warnings =
            resource.status::<Status>().map(|mut status| status_schema::warnings(&mut status)).unwrap_or_default();
        let is_withdrawn = warnings.iter().any(|warning| warning.reason == Reason::RoutesWithdrawn);
        Self { guards: if is_withdrawn { Guards::Unclosable } else { Guards::Written }, ..Self::default() }
    }

    fn of_pass(owner: &Id, findings: &Findings, outcomes: &[(Id, Outcome)]) -> Self {
        let failed = outcomes.iter().filter_map(|(id, outcome)| match outcome {
            Outcome::Failed(error) => Some((id, error)),
            _ => None,
        });
        let guards = failed.clone().map(|(id, _)| id);
        let guards = guards.filter(|id| GUARDS.contains(&id.kind) && !findings.harmless_failures.contains(id));
        let (closing, others): (Vec<_>, Vec<_>) = guards.partition(|id| **id == closing_policy(owner));
        let is_refusal =
            |(id, error): (&Id, &ChildError)| id.kind == &NETWORK_POLICY && matches!(error, ChildError::Request(_));
        Self {
            guards: match (&others[..], &closing[..]) {
                ([], _) => Guards::Written,
                (_, []) => Guards::Unwritten,
                _ => Guards::Unclosable,
            },
            is_network_policy_refused: failed.clone().any(is_refusal),
        }
    }
}

/// Has entries only for the resources that have had a failure.
#[derive(Default)]
pub struct FailureTable(DashMap<Id, Failures>);

impl FailureTable {
    pub fn read(&self, view: &View, resource: &Resource) -> Failures {
        view.subscribe(("failures", &resource.id));
        self.get(resource)
    }

    fn get(&self, resource: &Resource) -> Failures {
        self.0.get(&resource.id).map_or_else(|| Failures::in_status(resource), |failures| *failures)
    }

    pub fn note(&self, store: &Store, resource: &Resource, findings: &Findings, outcomes: &[(Id, Outcome)]) {
        if outcomes.is_empty() {
            return;
        }
        let (old, new) = (self.get(resource), Failures::of_pass(&resource.id, findings, outcomes));
        if old != new {
            // It stays even when it says that all is well, since a status with the warning may be on its way.
            self.0.insert(resource.id.clone(), new);
            store.announce(("failures", &resource.id));
        }
    }

    pub fn forget(&self, id: &Id) {
        self.0.remove(id);
    }
}
