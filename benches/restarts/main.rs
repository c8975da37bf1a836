//! Sends a good platform change and a bad one through the restart budget, on a real control plane.
//!
//! `cargo bench --bench restarts -- 1000` fails if a count is off. `docs/performance.md` explains the figures.

#[path = "../fleet.rs"]
mod fleet;
mod ledger;
mod platform;
#[path = "../stage.rs"]
mod stage;
#[expect(dead_code, reason = "only the load benchmark times repairs")]
#[path = "../stopwatch.rs"]
mod stopwatch;
#[path = "../table.rs"]
mod table;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::{Parser, builder::RangedU64ValueParser};
use skiperator_testkit::{Registry, Rollouts, until};

use crate::{
    ledger::{Ledger, Phase, Workload},
    platform::{BUDGET, FAILURE_LIMIT, Platform},
    stopwatch::Stopwatch,
    table::Table,
};

const GOOD_KEY: &str = "topology.kubernetes.io/zone";
/// The stand-in fails every rollout that has it.
const BAD_KEY: &str = "example.com/broken";
/// The most edits that a median is taken of.
const SAMPLES: usize = 40;
/// The start of a change, when every resource is planned again and says that it waits.
const FIRST_SECONDS: Duration = Duration::from_secs(5);

#[derive(Parser)]
struct Arguments {
    /// Applications in the fleet; at least 60, so that some must wait
    #[arg(default_value = "1000", value_parser = RangedU64ValueParser::<usize>::new().range(60..))]
    size: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Run<'a> {
    size: usize,
    platform: Platform<'a>,
    rollouts: Rollouts,
    ledger: Ledger,
    table: Table,
}

fn main() -> ExitCode {
    let (Arguments { size, .. }, registry) = (Arguments::parse(), Registry::start(false));
    let cluster = stage::start(size, false, &registry);
    let rollouts = Rollouts::start(&cluster, |template| ledger::has_key(template, BAD_KEY));
    let (ledger, changes) = (Ledger::open(&cluster), cluster.watch("applications"));
    let platform = Platform::start(&cluster, registry.trust(cluster.folder()));
    stage::until_ready(changes, size, Instant::now());

    let mut run = Run { size, platform, rollouts, ledger, table: Table::default() };
    let mut stopwatch = Stopwatch::new(&cluster);
    run.edit_at_rest(&mut stopwatch);
    run.good_change(&mut stopwatch);
    let reached = run.bad_change();
    run.undo(reached);

    println!("\n| {size} Applications, and a budget of {BUDGET} | Target | |\n|---|---|---|\n{}", run.table.rows);
    if run.table.has_miss { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

impl Run<'_> {
    fn wait_at_rest(&self) {
        self.ledger.wait_for(self.size, "are complete", |it| it.phase == Phase::Complete);
        self.platform.linger();
    }

    fn edit_at_rest(&mut self, stopwatch: &mut Stopwatch) {
        eprintln!("Edits at rest");
        self.wait_at_rest();
        let edit = time_edits(stopwatch, |count| count < SAMPLES.min(self.size / 10));
        self.table.report("A tenant's edit at rest", edit);
        self.wait_at_rest();
    }

    fn good_change(&mut self, stopwatch: &mut Stopwatch) {
        eprintln!("A good change");
        let Self { size, platform, rollouts, ledger, table } = self;
        // The stopwatch edits these, and an edit takes the change along without a slot.
        ledger.begin(Some(&fleet::home(0)));
        let counted = ledger.count(|it| it.is_counted);
        let has_it = |it: &Workload| it.is_counted && it.has_key(GOOD_KEY);
        let is_done = |it: &Workload| it.has_key(GOOD_KEY) && it.phase == Phase::Complete;
        let is_short_of = |percent: usize| ledger.count(has_it) < counted * percent / 100;
        let reach = |percent: usize| ledger.wait_for(counted * percent / 100, "have the change", has_it);

        platform.set_topology_key(GOOD_KEY);
        let started = Instant::now();
        let edit = time_edits(stopwatch, |_| started.elapsed() < FIRST_SECONDS && is_short_of(15));
        table.report("That edit in the first seconds of a change", edit);

        let mut kills = Vec::new();
        let mut kill_twice = |percents: [usize; 2]| {
            reach(percents[0]);
            // A restart outlasts a rollout, so a new operator would otherwise never find a slot in use.
            rollouts.hold(|| {
                kills.push(ledger.count(has_it).to_string());
                platform.kill_and_restart();
                platform.linger();
            });
            reach(percents[1]);
            kills.push(ledger.count(has_it).to_string());
            platform.kill_and_restart();
        };
        kill_twice([15, 30]);
        reach(45);
        let edit = time_edits(stopwatch, |count| count < SAMPLES && is_short_of(70));
        table.report("That edit in the middle of it", edit);
        kill_twice([70, 85]);

        ledger.wait_for(*size, "have rolled", is_done);
        table.report("The whole change", format!("{:.0?}", started.elapsed()));
        platform.linger();
        table.report("Workloads that had it at each kill", kills.join(", "));
        table.at_most("The most rolling at once", ledger.most_rolling(), BUDGET);
        table.exactly("Rolled once", ledger.count(|it| it.is_counted && it.rolls == 1), counted);
        table.exactly("Rolled more than once", ledger.count(|it| it.is_counted && it.rolls > 1), 0);
    }

    /// Returns how many got it.
    fn bad_change(&mut self) -> usize {
        eprintln!("A bad change");
        let Self { platform, ledger, table, .. } = self;
        ledger.begin(None);
        platform.set_topology_key(BAD_KEY);
        ledger.wait_for(FAILURE_LIMIT + 1, "have failed", |it| it.phase == Phase::Failed);
        until("the last rollout to fail", || ledger.count(|it| it.phase == Phase::Rolling) == 0);
        platform.kill_and_restart();
        platform.linger();
        let reached = ledger.count(|it| it.rolls > 0);
        table.at_most("Got a bad change, with a kill during the halt", reached, BUDGET + FAILURE_LIMIT);
        reached
    }

    fn undo(&mut self, reached: usize) {
        eprintln!("Undoing it");
        let Self { size, platform, ledger, table, .. } = self;
        let is_sound = |it: &Workload| it.has_key(GOOD_KEY) && it.phase == Phase::Complete;
        platform.set_topology_key(GOOD_KEY);
        let started = Instant::now();
        ledger.wait_for(*size, "are sound", is_sound);
        table.report("From the undo until all had healed", format!("{:.1?}", started.elapsed()));
        platform.linger();
        // The count goes on from the bad change, which was their first roll.
        table.exactly("Healed by one more rollout", ledger.count(|it| is_sound(it) && it.rolls == 2), reached);
        table.exactly("Never rolled for either", ledger.count(|it| it.rolls == 0), *size - reached);
    }
}

/// It says how many there were, since a small fleet leaves time for only one or two.
fn time_edits(stopwatch: &mut Stopwatch, more: impl Fn(usize) -> bool) -> String {
    let mut samples = 0;
    let edit = stopwatch.compare(|count| {
        samples = count;
        more(count)
    });
    format!("{}; the median of {samples}", edit.describe("ms"))
}
