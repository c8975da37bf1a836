//! The digests that were written to a workload which then did not show them, because an admission policy rewrote its
//! images. They are held here only until the workload's annotation has them.

use std::collections::BTreeMap;

use dashmap::DashMap;
use skiperator_actors::{Id, Store, View};

/// `<image as typed>@<digest>`, by container.
pub type Pins = BTreeMap<String, String>;

/// By resource. Has an entry, as a rule an empty one, for each whose workload this process has seen to.
#[derive(Default)]
pub struct HiddenPins(DashMap<Id, Pins>);

impl HiddenPins {
    pub(super) fn read(&self, view: &View, resource: &Id) -> Option<Pins> {
        view.subscribe(("hidden pins", resource));
        self.0.get(resource).map(|pins| pins.clone())
    }

    /// Wakes the resource if it has something new to write down.
    pub fn set(&self, store: &Store, resource: &Id, pins: Pins) {
        let old = self.0.insert(resource.clone(), pins.clone());
        if !pins.is_empty() && old != Some(pins) {
            store.announce(("hidden pins", resource));
        }
    }

    pub fn forget(&self, resource: &Id) {
        self.0.remove(resource);
    }
}
