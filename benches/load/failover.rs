//! How long an edit waits that is made while no operator leads: in a restart, a hand-over, and after a kill.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;
use skiperator_testkit::{Cluster, Launch, Operator, free_port, until};

use crate::{stopwatch::Stopwatch, subject::until_unchanged};

/// The operator's default.
pub const LEASE_SECONDS: u64 = 15;

/// Seconds.
#[derive(Serialize)]
pub struct Failover {
    /// From the start of the only replica, at which the edit was made.
    pub restart: f64,
    /// From that start until it had all its lists.
    pub lists: f64,
    /// From the leader's SIGTERM.
    pub hand_over: f64,
    /// From the leader's SIGKILL.
    pub kill: f64,
}

/// No operator may be running.
pub fn measure<'a>(cluster: &Cluster, stopwatch: &mut Stopwatch, launch: impl Fn() -> Launch<'a>) -> Failover {
    let spawn = || {
        let elected = launch().env("SKIPERATOR_LEADER_ELECT", "true").webhook_port(free_port());
        elected.env("SKIPERATOR_LEASE_DURATION", LEASE_SECONDS.to_string()).spawn()
    };
    let warm = |operator: Operator| {
        wait_until_ready(&operator);
        until_idle(&operator);
        operator
    };

    eprintln!("An edit during a restart");
    let (mut first, started) = (spawn(), Instant::now());
    let (restart, lists) = thread::scope(|scope| {
        let lists = scope.spawn(|| wait_until_ready(&first) - started);
        (stopwatch.edit() / 1e3, lists.join().unwrap().as_secs_f64())
    });
    until_idle(&first);

    eprintln!("An edit during a hand-over");
    let (mut second, started) = (warm(spawn()), Instant::now());
    first.process.signal("TERM");
    // Or it might serve the edit itself.
    until("the leader to stop its passes", || !first.probe("/readyz"));
    stopwatch.edit();
    let hand_over = started.elapsed().as_secs_f64();
    first.process.terminate();
    until_idle(&second);

    eprintln!("An edit after a kill");
    let mut third = warm(spawn());
    // Just after a renewal, when the Lease has longest to run.
    cluster.watch("skiperator-system/leases").next();
    second.process.kill();
    let kill = stopwatch.edit() / 1e3;
    third.process.terminate();
    Failover { restart, lists, hand_over, kill }
}

/// The test kit's own wait gives up too soon for the largest fleet.
fn wait_until_ready(operator: &Operator) -> Instant {
    let started = Instant::now();
    while !operator.probe("/readyz") {
        assert!(started.elapsed() < Duration::from_secs(900), "the operator did not become ready");
        thread::sleep(Duration::from_millis(50));
    }
    Instant::now()
}

/// By its CPU alone, since those who stand for election never stop making requests.
fn until_idle(operator: &Operator) {
    until_unchanged(operator, || 0);
}
