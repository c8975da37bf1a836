//! How long one change takes to arrive, at rest and behind another tenant's backlog.

use std::{thread, time::Instant};

use serde_json::json;
use skiperator_testkit::{Cluster, Operator, Registry};

use crate::{
    Arguments, fleet,
    report::{Figures, Requests},
    stage,
    stopwatch::{Pair, Stopwatch, median, then_rest},
    subject::until_quiet,
};

const SAMPLES: usize = 40;

pub fn measure(
    cluster: &Cluster,
    operator: &Operator,
    arguments: &Arguments,
    registry: &Registry,
    stopwatch: &mut Stopwatch,
    figures: &mut Figures,
) {
    let mark = cluster.mark();
    figures.edit = stopwatch.compare(|count| count < SAMPLES);
    figures.edit_request_ms = median(std::mem::take(&mut stopwatch.edit_requests));
    until_quiet(cluster, operator);
    let requests = Requests::since(cluster, mark);
    figures.requests_per_edit =
        [requests.lists + requests.reads, requests.writes + requests.events].map(|all| all as f64 / SAMPLES as f64);

    measure_repairs(cluster, stopwatch, figures);

    eprintln!("Edits behind a backlog");
    cluster.create(&fleet::namespace("busy"));
    let (changes, count) = (cluster.watch("busy/applications"), arguments.backlog);
    let draining = thread::spawn(move || stage::until_ready(changes, count, Instant::now()));
    let indexes: Vec<_> = (0..count).collect();
    stage::in_parallel(&indexes, |index| drop(cluster.create(&fleet::application(*index, "busy", &registry.host))));
    figures.edit_behind_backlog = stopwatch.compare(|_| !draining.is_finished());
    draining.join().unwrap();
    until_quiet(cluster, operator);
}

/// Each repair has an edit and a bare change of a Service beside it. The API server's speed drifts within seconds, as
/// when it collects the garbage of a large heap.
fn measure_repairs(cluster: &Cluster, stopwatch: &mut Stopwatch, figures: &mut Figures) {
    eprintln!("Repairs");
    let (metadata, spec) = (json!({"name": "bare", "namespace": "team-0"}), json!({"ports": [{"port": 80}]}));
    cluster.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
    let (mut repairs, mut bare, mut edits) = (Vec::new(), Vec::new(), Vec::new());
    while repairs.len() < SAMPLES && repairs.last() != Some(&f64::INFINITY) {
        repairs.push(then_rest(stopwatch.repair()));
        bare.push(then_rest(stopwatch.bare_service_update()));
        edits.push(then_rest(stopwatch.edit()));
    }
    figures.repair = Pair { operator: median(repairs), bare: median(bare) };
    figures.edit_beside_repair_ms = median(edits);
}
