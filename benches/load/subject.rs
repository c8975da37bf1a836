//! The operator's part of the run.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::json;
use skiperator_testkit::{Cluster, Collector, Operator, Registry, path_of};

use crate::{
    Arguments, edits, failover, fleet, floor,
    report::{Figures, Requests},
    stage,
    stopwatch::Stopwatch,
};

/// When the operator last made a request or worked, once it has done neither for two seconds.
pub fn until_quiet(cluster: &Cluster, operator: &Operator) -> Instant {
    until_unchanged(operator, || cluster.mark())
}

/// When the operator last worked or `activity` changed, once neither has for two seconds.
pub fn until_unchanged(operator: &Operator, activity: impl Fn() -> u64) -> Instant {
    let (mut busy, mut last) = (Instant::now(), (0, 0.0));
    while busy.elapsed() < Duration::from_secs(2) {
        sleep(Duration::from_millis(50));
        let now = (activity(), operator.process.cpu());
        // One clock tick is background noise.
        if now.0 != last.0 || now.1 - last.1 > 0.015 {
            busy = Instant::now();
        }
        last = now;
    }
    busy
}

/// Returns what the cold start wrote, for the floor to write again.
pub fn measure(
    command: &[&str],
    arguments: &Arguments,
    registry: &Registry,
    figures: &mut Figures,
) -> Vec<floor::Unit> {
    let (cluster, collector) =
        (stage::start(arguments.size, arguments.command.is_some(), registry), Collector::start());
    let roots = registry.trust(cluster.folder());
    let launch = || {
        let launch = cluster.operator(command[0]).args(&command[1..]).env("SSL_CERT_FILE", &roots);
        launch.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.grpc).env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    };
    let reconciles = |operator: &Operator| operator.metric("skiperator_reconciles_total", "").abs() as usize;

    eprintln!("Cold start");
    let (changes, server_cpu, started) = (cluster.watch("applications"), cluster.api_server().cpu(), Instant::now());
    let mut operator = launch().spawn();
    figures.cold_start.operator = stage::until_ready(changes, arguments.size, started);
    until_quiet(&cluster, &operator);
    (figures.cpu_seconds, figures.api_server_cpu.operator) =
        (operator.process.cpu(), cluster.api_server().cpu() - server_cpu);
    figures.cold_requests = Requests::since(&cluster, 0);
    figures.peak_mib = operator.process.memory().1;
    figures.reconciles = reconciles(&operator);
    operator.process.terminate();
    figures.root_spans = collector.roots();
    collector.spans().clear();
    let written = floor::record(&cluster);
    figures.children = written.iter().map(|unit| unit.children.len()).sum();

    eprintln!("Restart");
    let (mark, started) = (cluster.mark(), Instant::now());
    let mut operator = launch().spawn();
    figures.restart.operator = (until_quiet(&cluster, &operator) - started).as_secs_f64();
    figures.restart_cpu_seconds = operator.process.cpu();
    figures.restart_requests = Requests::since(&cluster, mark);
    figures.restart_peak_mib = operator.process.memory().1;
    figures.restart.bare = floor::list_everything(&cluster);

    eprintln!("Edits");
    let mut stopwatch = Stopwatch::new(&cluster);
    edits::measure(&cluster, &operator, arguments, registry, &mut stopwatch, figures);
    if let Some(seconds) = arguments.churn {
        let before = operator.process.memory().0;
        eprintln!("Relist");
        // A restarted API server has no history, so every watch expires.
        let mark = cluster.mark();
        cluster.restart_api_server(|| {});
        skiperator_testkit::until("the relist", || {
            Requests::since(&cluster, mark).lists >= figures.restart_requests.lists
        });
        until_quiet(&cluster, &operator);
        let relisted = operator.process.memory().0;
        eprintln!("Churn for {seconds} s");
        let edits = churn(&cluster, &collector, arguments.size, Duration::from_secs(seconds));
        until_quiet(&cluster, &operator);
        figures.churn = Some((seconds, edits, [before, relisted, operator.process.memory().0]));
    }
    operator.process.terminate();
    figures.failover = (!arguments.no_failover).then(|| failover::measure(&cluster, &mut stopwatch, launch));
    written
}

/// Changes variables and hosts, and so creates and prunes children. Returns the number of edits.
fn churn(cluster: &Cluster, collector: &Collector, size: usize, duration: Duration) -> usize {
    let (started, mut random, mut edits) = (Instant::now(), fastrand::Rng::with_seed(1), 0);
    while started.elapsed() < duration {
        let index = random.usize(..size);
        let (_, path) = path_of(&fleet::application(index, &fleet::home(index), ""));
        let hosts = (index % 10 >= 5).then(|| [format!("churn-{edits}.example.com")]);
        cluster.patch(
            &path,
            json!({"spec": {"env": [{"name": "CHURN", "value": edits.to_string()}], "ingresses": hosts}}),
        );
        collector.spans().clear();
        edits += 1;
        sleep(Duration::from_millis(40));
    }
    edits
}
