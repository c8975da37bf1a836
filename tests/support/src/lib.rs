//! A real control plane on loopback, and the servers around an operator, for tests, benchmarks and the demo.
//!
//! Everything blocks, and panics with a message on failure. Every process ends with the one that started it.

mod audit;
mod authority;
mod binaries;
mod client;
mod cluster;
mod collector;
mod etcd;
mod install;
mod kubelet;
mod operator;
mod process;
mod prometheus;
mod proxy;
mod registry;
mod rollouts;
mod servers;
mod webhook;

use std::time::{Duration, Instant};

pub use audit::Request;
pub use authority::Authority;
pub use client::{Client, Failure, documents, items, path_of};
pub use cluster::{Cluster, Options};
pub use collector::{Collector, Span};
pub use etcd::Revision;
pub use kubelet::Kubelet;
pub use operator::{Launch, Operator};
pub use process::Process;
pub use prometheus::Prometheus;
pub use proxy::{Fault, Proxy};
pub use registry::Registry;
pub use rollouts::Rollouts;
pub use servers::{Certificate, free_port, serve, serve_tls};
pub use webhook::HangingWebhook;

/// Long enough for a loaded machine. Only a failing test ever waits it out.
const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `check` gives a value. Its last error says what was seen instead.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let (deadline, mut pause) = (Instant::now() + PATIENCE, Duration::from_millis(10));
    loop {
        match check() {
            Ok(value) => return value,
            Err(seen) => assert!(Instant::now() < deadline, "gave up waiting: {seen}"),
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// Waits until `check` holds.
#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(|| if check() { Ok(()) } else { Err(what.into()) });
}
