//! The runtime against a simulated API server, in thousands of short runs on tokio's paused clock.
//!
//! In each [`run`], [`users`] change a [`cluster`] while an operator for a [`toy`] kind looks after it. The operator's
//! client reaches the [`server`] and its [`watch`]es through a [`network`] that injects [`faults`]. Then the trouble
//! stops, and the rest of the [`properties`] are checked.
//!
//! | Variable | Effect |
//! |---|---|
//! | `SIMULATION_RUNS=20000` | Runs the seeds below this number, instead of those below 3,000 |
//! | `SIMULATION_SEED=17` | Runs only this seed, up to 50 times, until it fails |
//!
//! A seed fixes what users do, the fate of each request and the runtime's jitter. It does not fix the order in which
//! the runtime wakes several actors or starts its watches at one instant: that comes from randomly keyed hash maps and
//! from addresses. So a seed can take more than one course, and a failure prints the journal of the one that it took.

mod cluster;
mod faults;
mod network;
mod object;
mod properties;
mod run;
mod server;
mod toy;
mod users;
mod watch;
mod world;

use std::collections::BTreeMap;

use crate::{faults::Fault, run::Failure, users::Action, world::Occurrence};

const DEFAULT_RUNS: u64 = 3000;
/// How often a single seed is tried, since it can take more than one course.
const RERUNS: usize = 50;
const MAX_FAILURES: usize = 20;
/// Each occurrence must be part of at least one run in this many.
const RAREST: u64 = 200;

#[test]
fn the_runtime_keeps_its_properties_under_faults() {
    if let Some(seed) = number_from_env("SIMULATION_SEED") {
        let failure = (0..RERUNS).find_map(|_| run::simulate(seed).err());
        return assert_no_failures(failure.as_slice());
    }

    let runs = number_from_env("SIMULATION_RUNS").unwrap_or(DEFAULT_RUNS);
    let mut runs_with = BTreeMap::new();
    let mut failures = Vec::new();
    for seed in 0..runs {
        match run::simulate(seed) {
            Ok(occurrences) => {
                for occurrence in occurrences {
                    *runs_with.entry(occurrence).or_insert(0) += 1;
                }
            }
            Err(failure) => failures.push(failure),
        }
        if failures.len() == MAX_FAILURES {
            break;
        }
    }
    assert_no_failures(&failures);
    println!("Of {runs} runs, so many had each occurrence: {runs_with:?}");
    assert_nothing_was_left_out(&runs_with, runs);
}

fn assert_no_failures(failures: &[Failure]) {
    let Some(first) = failures.first() else { return };
    println!("The journal of seed {}:\n{}\n", first.seed, first.journal.join("\n"));
    for Failure { seed, violation, .. } in failures {
        println!("Seed {seed} violates {:?}: {}", violation.property, violation.detail);
    }
    panic!("rerun with: SIMULATION_SEED={} cargo test --workspace --test simulation", first.seed);
}

/// Properties that hold only because nothing happened would prove nothing.
fn assert_nothing_was_left_out(runs_with: &BTreeMap<Occurrence, u64>, runs: u64) {
    let faults = Fault::all().map(Occurrence::Fault);
    let actions = Action::all().map(Occurrence::User);
    for occurrence in faults.chain(actions).chain(Occurrence::OTHERS) {
        let count = runs_with.get(&occurrence).copied().unwrap_or(0);
        assert!(count >= runs / RAREST, "{occurrence:?} was part of only {count} of {runs} runs");
    }
}

fn number_from_env(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}
