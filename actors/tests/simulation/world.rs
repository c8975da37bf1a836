//! The state of one run, which outlives the operator's restarts.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    cluster::Cluster,
    faults::{Fault, FaultChances},
    properties::{Observations, Property, Violation},
    users::Action,
};

pub type SharedWorld = Arc<Mutex<World>>;

/// Something that must happen in a fair share of the runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occurrence {
    Fault(Fault),
    User(Action),
    Crash,
    GracefulRestart,
    Relist,
    CreateConflict,
    UpdateConflict,
    PatchConflict,
    DeleteConflict,
    StatusForNamesakeRefused,
    PartUpdated,
    PartDeleted,
    NameTakenAtRest,
}

impl Occurrence {
    /// All that are neither faults nor actions of users.
    pub const OTHERS: [Self; 11] = [
        Self::Crash,
        Self::GracefulRestart,
        Self::Relist,
        Self::CreateConflict,
        Self::UpdateConflict,
        Self::PatchConflict,
        Self::DeleteConflict,
        Self::StatusForNamesakeRefused,
        Self::PartUpdated,
        Self::PartDeleted,
        Self::NameTakenAtRest,
    ];
}

pub struct World {
    pub cluster: Cluster,
    pub faults: FaultChances,
    pub observations: Observations,
    /// When the last fault so far has run its course.
    pub trouble_ends: Instant,
    pub occurrences: BTreeSet<Occurrence>,
    /// The first one, since the others may only follow from it.
    pub violation: Option<Violation>,
    pub journal: Vec<String>,
    seed: u64,
    draws_by_purpose: BTreeMap<String, u64>,
    process_started: Instant,
    changes_in_journal: usize,
}

impl World {
    pub fn new(seed: u64, rng: &mut Rng) -> Self {
        let faults = FaultChances::draw(rng);
        Self {
            cluster: Cluster::new(rng.fork()),
            journal: vec![format!("{faults:?}")],
            faults,
            observations: Observations::default(),
            trouble_ends: Instant::now(),
            occurrences: BTreeSet::new(),
            violation: None,
            seed,
            draws_by_purpose: BTreeMap::new(),
            process_started: Instant::now(),
            changes_in_journal: 0,
        }
    }

    /// A new process has a new clock, and has seen nothing.
    pub fn start_process(&mut self) {
        self.process_started = Instant::now();
        self.trouble_ends = Instant::now();
        self.observations = Observations::default();
        self.note("a new process starts".into());
    }

    /// Random numbers that depend only on the seed, the purpose and how often that has come up. With one sequence for
    /// all, two requests that swap places would change the rest of the run.
    pub fn rng_for(&mut self, purpose: &str) -> Rng {
        let draws = self.draws_by_purpose.entry(purpose.into()).or_default();
        *draws += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, purpose, *draws).hash(&mut hasher);
        Rng::with_seed(hasher.finish())
    }

    /// Draws whether a fault strikes `target` now, and notes it if so.
    pub fn inject(&mut self, fault: Fault, target: &str, rng: &mut Rng) -> bool {
        let strikes = self.faults.strikes(fault, rng);
        if strikes {
            self.occurrences.insert(Occurrence::Fault(fault));
            self.note(format!("fault {fault:?}: {target}"));
        }
        strikes
    }

    pub fn trouble_lasts(&mut self, duration: Duration) {
        self.trouble_ends = self.trouble_ends.max(Instant::now() + duration);
    }

    pub fn violate(&mut self, property: Property, detail: String) {
        self.note(format!("VIOLATION of {property:?}: {detail}"));
        self.violation.get_or_insert(Violation { property, detail });
    }

    /// Adds a line to the journal, followed by what has changed in the cluster since the last one.
    pub fn note(&mut self, line: String) {
        self.journal.push(format!("{:>7} ms  {line}", self.process_started.elapsed().as_millis()));
        for change in &self.cluster.history[self.changes_in_journal..] {
            let state = change.after.as_ref().map_or("deleted", |stored| &stored.json);
            self.journal.push(format!("{:14}v{} {:?} {}: {state}", "", change.version, change.kind, change.name));
        }
        self.changes_in_journal = self.cluster.history.len();
    }
}
