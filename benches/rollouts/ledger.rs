//! What a watch of Applications shows of each one's newest generation: its status writes, and when it was rolled out.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use serde_json::Value;
use skiperator_testkit::{Client, until};

/// The variable that the edits of the wave set.
pub const WAVE: &str = "WAVE";

pub struct Rollout {
    generation: i64,
    pub is_of_the_wave: bool,
    began: Instant,
    /// Set while the status says that this generation is complete.
    pub took: Option<Duration>,
    /// The gist of each status that was written.
    pub written: Vec<String>,
    /// Those of them that told of a slow write or lookup.
    pub delays: usize,
    pub status: Value,
}

pub struct Ledger {
    /// By UID.
    rollouts: Arc<Mutex<HashMap<String, Rollout>>>,
    watcher: JoinHandle<()>,
}

impl Ledger {
    /// It knows an Application from its next change on.
    pub fn open(client: &Client) -> Self {
        let (changes, rollouts) = (client.watch("applications"), Arc::<Mutex<HashMap<_, _>>>::default());
        let shared = rollouts.clone();
        Self { rollouts, watcher: thread::spawn(move || changes.for_each(|it| note(&mut shared.lock().unwrap(), it))) }
    }

    pub fn collect<T>(&self, read: impl Fn(&Rollout) -> Option<T>) -> Vec<T> {
        assert!(!self.watcher.is_finished(), "the watch of Applications has ended, so the counts would be too low");
        self.rollouts.lock().unwrap().values().filter_map(read).collect()
    }

    pub fn count(&self, check: impl Fn(&Rollout) -> bool) -> usize {
        self.collect(|rollout| check(rollout).then_some(())).len()
    }
}

/// Waits until a count has reached `wanted`. Each step gets its own time, so it gives up only at a standstill.
pub fn wait_for(wanted: usize, what: &str, count: impl Fn() -> usize) {
    let mut reached = count();
    while reached < wanted {
        until(&format!("more than {reached} of {wanted} {what}"), || count() > reached);
        reached = count();
    }
}

fn note(rollouts: &mut HashMap<String, Rollout>, mut application: Value) {
    let (status, metadata) = (application["status"].take(), &application["metadata"]);
    let generation = metadata["generation"].as_i64().unwrap();
    let begin = || Rollout {
        generation,
        is_of_the_wave: application["spec"]["env"][0]["name"] == WAVE,
        began: Instant::now(),
        took: None,
        written: Vec::new(),
        delays: 0,
        status: status.clone(),
    };
    let rollout = rollouts.entry(metadata["uid"].to_string()).or_insert_with(begin);
    if rollout.generation != generation {
        *rollout = begin();
    }
    let is_complete = status["rollout"]["observedGeneration"] == generation && status["rollout"]["phase"] == "Complete";
    rollout.took = is_complete.then(|| rollout.took.unwrap_or(rollout.began.elapsed()));
    if rollout.status != status {
        let (at, summary) = (rollout.began.elapsed(), &status["summary"]);
        rollout.written.push(format!("{at:.1?}: {} {}", summary["message"], status["rollout"]));
        rollout.delays += usize::from(summary["status"] == "Progressing");
    }
    rollout.status = status;
}
