//! Updates that a proxy refused. One of those freezes a gateway's listener for every tenant.
//!
//! istiod counts and logs each. The counter survives a rotated or quiet log, and the log says what was refused.

use std::{collections::BTreeMap, time::Instant};

use crate::kubectl;

const ISTIO: &str = "istio-system";
const COUNTER: &str = "pilot_total_xds_rejects";
/// A proxy refuses the same thing again at every push.
const MAX_LINES: usize = 8;

pub(crate) struct Refusals {
    start: Instant,
    /// By istiod pod.
    counts: BTreeMap<String, f64>,
}

impl Refusals {
    pub fn watch() -> Self {
        Self { counts: counts(), start: Instant::now() }
    }

    #[track_caller]
    pub fn expect_none(&self) {
        let (mut refused, mut lines) = (0.0, Vec::new());
        for (pod, count) in counts() {
            // A count that fell belongs to a restarted istiod.
            refused += count - self.counts.get(&pod).copied().filter(|before| *before <= count).unwrap_or(0.0);
            let since = format!("--since={}s", self.start.elapsed().as_secs() + 1);
            let log = kubectl::run(&["logs", "-n", ISTIO, &pod, "-c", "discovery", &since]);
            lines.extend(log.lines().filter_map(|line| Some(format!("{:.400}", line.split_once("ACK ERROR ")?.1))));
        }
        lines.sort();
        lines.dedup();
        lines.truncate(MAX_LINES);
        assert!(refused == 0.0 && lines.is_empty(), "{refused} updates were refused:\n{}", lines.join("\n"));
    }
}

/// Asks from inside each pod, since many clusters let the API server reach none of istiod's other ports.
fn counts() -> BTreeMap<String, f64> {
    let running = "--field-selector=status.phase=Running";
    let pods = kubectl::run(&["get", "pods", "-n", ISTIO, "-l", "app=istiod", running, "-o", "name"]);
    assert!(!pods.trim().is_empty(), "no istiod runs in {ISTIO}");
    let count = |pod: &str| {
        let request = ["pilot-discovery", "request", "GET", "/metrics"];
        let metrics = kubectl::run(&[&["exec", "-n", ISTIO, pod, "-c", "discovery", "--"], &request[..]].concat());
        // The counter itself is absent until the first refusal.
        assert!(metrics.contains("pilot_xds"), "{pod} gave no metrics");
        let samples = metrics.lines().filter(|line| line.starts_with(COUNTER));
        samples.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    };
    pods.lines().map(|pod| (pod.to_owned(), count(pod))).collect()
}
