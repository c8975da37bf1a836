//! The protections that a resource's last pass could not write. Its next plan, and those of the Routings that lead
//! to it, close what they can by other means.

use dashmap::DashMap;
use skiperator_actors::{Id, Store, View};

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

/// Has entries only for the resources that have had a failure.
#[derive(Default)]
pub struct FailureTable(DashMap<Id, Failures>);

impl FailureTable {
    pub(super) fn read(&self, view: &View, resource: &Id) -> Option<Failures> {
        view.subscribe(("failures", resource));
        self.get(resource)
    }

    pub fn get(&self, resource: &Id) -> Option<Failures> {
        self.0.get(resource).map(|failures| *failures)
    }

    /// Wakes the plans that have read the old value.
    pub fn set(&self, store: &Store, resource: &Id, failures: Failures) {
        self.0.insert(resource.clone(), failures);
        store.announce(("failures", resource));
    }

    pub fn forget(&self, id: &Id) {
        self.0.remove(id);
    }
}
