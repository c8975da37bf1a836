//! The rounds of a [`Simulation`] that has no cluster to ask: on several cores, and without repeating a plan for nothing.
//!
//! The outcome is that of planning every resource in turn, in every round. A plan is made ahead of its turn, or kept
//! from the round before, and it counts only if nothing that it read has changed when its turn comes. One thread makes
//! all changes and that test, so no change is half made at the time.

use std::collections::HashMap;

use futures::FutureExt;
use jiff::Timestamp;
use skiperator_actors::{Child, Id, Listener, Store, View};

use super::{
    parallel,
    simulation::{self, MAX_ROUNDS, Simulation},
    writes::Write,
};
use crate::{cluster::kinds::HOSTNAME, facts::claims::Claim, kinds::Planner, plan::findings::Findings};

/// A plan, reduced to what its turn needs. Its children would be most of the memory.
struct Attempt<T> {
    listener: Listener,
    findings: Findings,
    writes: Vec<Write>,
    /// Made if there is nothing to write, since only then can the plan be the last.
    review: Option<T>,
}

/// The topic of a resource's children. Its actor hears of those without a subscription.
fn children_of(owner: &Id) -> (&'static str, &Id) {
    ("children", owner)
}

impl<T> Attempt<T> {
    fn new(planner: &Planner, id: &Id, review: impl Fn(&Store, &Id, &[Child]) -> T) -> Self {
        let store = &planner.tables.store;
        let listener = Listener::new(store.clone(), id.clone());
        listener.view().subscribe(children_of(id));
        let mut plan = simulation::plan(planner, id, &listener.view());
        let writes = Write::take_due(store, &mut plan.children);
        let review = writes.is_empty().then(|| review(store, id, &plan.children));
        Self { listener, findings: plan.findings, writes, review }
    }

    /// Whether planning again would give the same. A shared hostname reads its Routings' children without subscribing.
    fn stands(&self, id: &Id) -> bool {
        !self.listener.is_woken() && id.kind != &HOSTNAME
    }
}

/// As [`Simulation::run_to_rest`]. For each resource whose final plan was made on the way, it gives the findings of that
/// plan and what `review` made of its children.
pub fn run<T: Send>(
    simulation: &mut Simulation,
    resources: &[Id],
    review: impl Fn(&Store, &Id, &[Child]) -> T + Sync,
) -> Vec<Option<(Findings, T)>> {
    let planner = simulation.planner.clone();
    let attempt = |id: &Id| Attempt::new(&planner, id, &review);
    // The plans whose turn changed nothing, and so would change nothing again.
    let mut resting: Vec<Option<Attempt<T>>> = resources.iter().map(|_| None).collect();
    let mut claims = Reservations::default();
    for _ in 0..MAX_ROUNDS {
        let rests = |last: &Option<Attempt<T>>, id| last.as_ref().is_some_and(|last| last.stands(id));
        let is_due: Vec<_> = resting.iter().zip(resources).map(|(last, id)| !rests(last, id)).collect();
        let plan_ahead = |index: usize| (index, is_due[index].then(|| attempt(&resources[index])));
        let mut changed = false;
        parallel::for_each(0..resources.len(), plan_ahead, |(index, ahead)| {
            let id = &resources[index];
            if rests(&resting[index], id) {
                return;
            }
            let mut current = ahead.filter(|ahead| ahead.stands(id)).unwrap_or_else(|| attempt(id));
            let has_learnt = answer(simulation, &current.findings);
            if has_learnt {
                current = attempt(id);
            }
            let is_reserved = claims.reserve(&planner, id, &current.findings);
            let has_written = carry_out(simulation, id, &mut current);
            changed |= has_learnt || has_written;
            // No subscription tells of the time passing.
            let is_at_rest = !has_learnt && !has_written && is_reserved && current.findings.wake_at.is_none();
            resting[index] = is_at_rest.then_some(current);
        });
        if !changed {
            break;
        }
    }
    let reviewed = |(last, id): (Option<Attempt<T>>, &Id)| {
        let last = last.filter(|last| last.stands(id))?;
        Some((last.findings, last.review?))
    };
    resting.into_iter().zip(resources).map(reviewed).collect()
}

/// True if anything was learnt.
fn answer(simulation: &mut Simulation, findings: &Findings) -> bool {
    let lookups = &simulation.planner.tables.lookups;
    let unanswered: Vec<_> =
        findings.lookups.iter().filter(|request| lookups.read(&simulation.view(), request).is_none()).collect();
    let has_learnt = simulation.answer(findings).now_or_never().expect("only a resolver is waited for");
    unanswered.into_iter().for_each(|request| simulation.store().announce(&request.key));
    has_learnt
}

/// True if there was anything to write.
fn carry_out<T>(simulation: &mut Simulation, id: &Id, attempt: &mut Attempt<T>) -> bool {
    let has_written = simulation.carry_out(id, &attempt.findings, &attempt.writes);
    let store = simulation.store();
    for write in std::mem::take(&mut attempt.writes) {
        // Its labels decide whose child it is.
        if let Some(owner) = store.record(&write.id).and_then(|record| record.owner.clone()) {
            store.announce(children_of(&owner));
        }
    }
    has_written
}

/// The claims that each resource holds. The table announces only a release, since an actor that is too late for a
/// host learns that from its own reservation.
#[derive(Default)]
struct Reservations(HashMap<Id, Vec<Claim>>);

impl Reservations {
    /// False if a rival was first.
    fn reserve(&mut self, planner: &Planner, owner: &Id, findings: &Findings) -> bool {
        if !planner.reserve(owner, findings) {
            return false;
        }
        let held = self.0.get(owner).map_or(&[][..], Vec::as_slice);
        if findings.is_halted() || held == findings.claims {
            return true;
        }
        let (store, table) = (&planner.tables.store, &planner.tables.claims);
        let view = View::detached(store, Timestamp::now());
        for Claim { host, prefix, .. } in &findings.claims {
            let is_new = !held.iter().any(|old| (&old.host, &old.prefix) == (host, prefix));
            // A renewed claim goes behind the others on its host, which can change the rival that a plan names.
            let has_company = || [None, Some("/")].iter().any(|any| table.rival(&view, owner, host, *any).is_some());
            if is_new || has_company() {
                store.announce(("claim", host.as_str()));
            }
        }
        self.0.insert(owner.clone(), findings.claims.clone());
        true
    }
}
