//! Rolls hundreds of workloads at once, with real ReplicaSets and pods, and counts what each rollout costs the operator.
//!
//! `cargo bench --bench rollouts -- 1000` fails if a count is off. `docs/performance.md` explains the figures.

mod costs;
#[path = "../fleet.rs"]
mod fleet;
mod ledger;
#[path = "../stage.rs"]
mod stage;
#[expect(dead_code, reason = "only the load benchmark times repairs")]
#[path = "../stopwatch.rs"]
mod stopwatch;
#[path = "../table.rs"]
mod table;

use std::{
    ops::Range,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use clap::{CommandFactory, Parser, builder::RangedU64ValueParser, error::ErrorKind};
use serde_json::json;
use skiperator_testkit::{Cluster, Kubelet, Operator, Registry};

use crate::{
    costs::{Meter, Purpose},
    fleet::PER_NAMESPACE,
    ledger::{Ledger, Rollout, WAVE, wait_for},
    stopwatch::{Stopwatch, median},
    table::Table,
};

/// Of each workload that is edited. The others have one, which shortens the start.
const REPLICAS: usize = 3;
/// The most edits that a median is taken of.
const SAMPLES: usize = 40;
/// How long the operator lets counts of pods wait. A rollout may cost one more status write for each such time.
const COUNT_DELAY: Duration = Duration::from_secs(30);

#[derive(Parser)]
struct Arguments {
    /// Applications in the fleet
    #[arg(default_value = "1000")]
    size: usize,
    /// How many of them roll at once. The first 20 are another tenant's, and are not among them
    #[arg(long, default_value = "500", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    rolling: usize,
    /// Another build to measure, as a command line
    #[arg(long, default_value = env!("CARGO_BIN_EXE_skiperator"), hide_default_value = true)]
    command: String,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Run<'a> {
    size: usize,
    /// The indexes of the Applications that roll.
    rolling: Range<usize>,
    cluster: &'a Cluster,
    operator: Operator,
    kubelet: Kubelet,
    ledger: Ledger,
    table: Table,
}

fn main() -> ExitCode {
    let Arguments { size, rolling, command, .. } = Arguments::parse();
    let command: Vec<_> = command.split_whitespace().collect();
    if size.saturating_sub(PER_NAMESPACE) < rolling || command.is_empty() {
        let message = format!("the fleet must be {PER_NAMESPACE} larger than --rolling, and --command not empty");
        Arguments::command().error(ErrorKind::ValueValidation, message).exit();
    }
    let (rolling, registry) = (PER_NAMESPACE..PER_NAMESPACE + rolling, Registry::start(false));
    let cluster = stage::start(size, false, &registry);
    stage::in_parallel(&Vec::from_iter(0..size), |index| {
        let replicas = if *index < rolling.end { REPLICAS } else { 1 };
        cluster.patch(&path(*index), json!({"spec": {"replicas": replicas}}));
    });

    let (kubelet, ledger) = (Kubelet::start(&cluster, "pods"), Ledger::open(&cluster));
    let (changes, started) = (cluster.watch("applications"), Instant::now());
    let launch = cluster.operator(command[0]).args(&command[1..]);
    let operator = launch.env("SSL_CERT_FILE", registry.trust(cluster.folder())).start();
    stage::until_ready(changes, size, started);
    eprintln!("Starting the pods");
    let _controllers = cluster.start_controllers("deployment,replicaset");

    let mut run = Run { size, rolling, cluster: &cluster, operator, kubelet, ledger, table: Table::default() };
    run.wait_at_rest();
    eprintln!("  All complete after {:.1?}", started.elapsed());
    run.roll();

    let heading = format!("{} rollouts of {REPLICAS} pods, among {size} Applications", run.rolling.len());
    println!("\n| {heading} | Target | |\n|---|---|---|\n{}", run.table.rows);
    if run.table.has_miss { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn path(index: usize) -> String {
    format!("{}/applications/app-{index}", fleet::home(index))
}

impl Run<'_> {
    fn wait_at_rest(&self) {
        wait_for(self.size, "Applications to be complete", || self.ledger.count(|it| it.took.is_some()));
        self.operator.wait_idle();
    }

    fn roll(&mut self) {
        let (cluster, count) = (self.cluster, self.rolling.len());
        let mut stopwatch = Stopwatch::new(cluster);
        stopwatch.has_controller = true;
        cluster.wait("team-0/deployments/bare", |bare| bare["status"]["availableReplicas"] == REPLICAS);

        eprintln!("Rolling {count}");
        let (meter, started, pods_before) =
            (Meter::start(cluster, &self.operator), Instant::now(), self.kubelet.started());
        let (indexes, samples) = (Vec::from_iter(self.rolling.clone()), SAMPLES.min(count.div_ceil(2)));
        let wave = json!({"spec": {"env": [{"name": WAVE, "value": "1"}]}});
        let edit = thread::scope(|scope| {
            scope.spawn(|| stage::in_parallel(&indexes, |index| drop(cluster.patch(&path(*index), wave.clone()))));
            // By the new pods, so that the samples are spread over the whole wave.
            stopwatch.compare(|taken| {
                let due = count * REPLICAS * taken / samples;
                wait_for(due, "pods to be started", || self.kubelet.started() - pods_before);
                taken < samples
            })
        });
        wait_for(count, "rollouts to end", || self.ledger.count(|it| it.is_of_the_wave && it.took.is_some()));
        let took = started.elapsed();
        self.wait_at_rest();

        let (totals, requests, table) = (meter.totals(), meter.requests(), &mut self.table);
        let times = self.ledger.collect(|it| it.took.filter(|_| it.is_of_the_wave).map(|took| took.as_secs_f64()));
        table.report("The whole wave, and its median rollout", format!("{took:.0?}, and {:.0} s", median(times)));
        let edit = format!("{}; the median of {samples}", edit.describe("ms"));
        table.add("Another tenant's edit meanwhile", "4 times a bare update", &edit, true);

        // CPU and reconciles cannot be told apart by namespace, so there the timed edits count as rollouts too.
        let each = |total: f64| total / (count + samples) as f64;
        let share = 100.0 * totals.cpu_seconds / totals.api_server_cpu_seconds;
        let cpu = format!("{:.1} ms, {share:.1}% of the API server's", each(totals.cpu_seconds) * 1e3);
        table.report("CPU for each rollout", cpu);
        table.report("Reconciles for each", format!("{:.1}", each(totals.reconciles)));

        let of_the_wave = || requests.iter().filter(|request| !request.uri.contains("/namespaces/team-0/"));
        let made = |purpose| of_the_wave().filter(|request| Purpose::of(request) == Some(purpose)).count();
        let for_each = |purpose| format!("{:.2}", made(purpose) as f64 / count as f64);
        table.report("Status writes for each", for_each(Purpose::StatusWrite));
        for (what, purpose) in [("Other writes for each", Purpose::OtherWrite), ("Reads for each", Purpose::Read)] {
            table.add(what, "At most 1", &for_each(purpose), made(purpose) <= count);
        }
        // The watches of the whole cluster are renewed now and then, whether or not anything rolls.
        for (what, purpose) in [("Lists for each", Purpose::List), ("Watches opened for each", Purpose::Watch)] {
            let on_demand = of_the_wave().filter(|it| Purpose::of(it) == Some(purpose) && it.uri.contains("/team-"));
            let on_demand = on_demand.count() as f64 / count as f64;
            table.report(
                what,
                format!("{}, of which {on_demand:.2} of a namespace's pods or events", for_each(purpose)),
            );
        }

        // A busy machine can make a write or a lookup slow. The status then says so, and takes it back.
        let allowed =
            |it: &Rollout| 2 + (it.took.unwrap_or_default().as_secs() / COUNT_DELAY.as_secs()) as usize + 2 * it.delays;
        let is_wasteful = |it: &Rollout| it.is_of_the_wave && it.written.len() > allowed(it);
        let wasteful = self.ledger.collect(|it| is_wasteful(it).then(|| it.written.join("\n    ")));
        wasteful.iter().take(3).for_each(|written| eprintln!("  Too many statuses:\n    {written}"));
        let delayed = self.ledger.count(|it| it.is_of_the_wave && it.delays > 0);
        table.report("Rollouts that told of a slow write or lookup", delayed.to_string());
        table.at_most("Rollouts with more status writes than 2, and 1 for each 30 s", wasteful.len(), 0);
        let is_right =
            |it: &Rollout| ["desired", "updated", "ready"].iter().all(|n| it.status["rollout"][n] == REPLICAS);
        table.exactly("Ended with the right counts", self.ledger.count(|it| it.is_of_the_wave && is_right(it)), count);
    }
}
