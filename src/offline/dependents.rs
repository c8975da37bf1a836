//! The resources in a cluster that an edit of others would wake, such as the callers of a port that moves.

use skiperator_actors::{Id, Listener};

use super::simulation::Simulation;
use crate::cluster::kinds::RESOURCES;

#[derive(Default)]
pub struct Dependents(Vec<(Id, Listener)>);

impl Dependents {
    /// Plans all resources but the `edited` ones, to learn what each reads. Call it before the edit is laid over them.
    pub fn listen(simulation: &Simulation, edited: &[Id]) -> Self {
        let resources = RESOURCES.iter().flat_map(|kind| simulation.store().resources(kind));
        let listeners = resources.filter(|resource| edited.binary_search(&resource.id).is_err()).map(|resource| {
            let listener = Listener::new(simulation.planner.tables.store.clone(), resource.id.clone());
            simulation.planner.plan(&resource, &listener.view());
            (resource.id.clone(), listener)
        });
        Self(listeners.collect())
    }

    /// Those that have been woken since the last call, in order.
    pub fn take_woken(&mut self) -> Vec<Id> {
        let mut woken: Vec<_> = self.0.extract_if(.., |(_, listener)| listener.is_woken()).map(|(id, _)| id).collect();
        woken.sort();
        woken
    }
}
