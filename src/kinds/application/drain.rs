//! The pause before a pod is stopped.
//!
//! Kubernetes stops a pod and takes it out of its Service at the same moment, so proxies that have yet to hear of it
//! send requests to a closed port. Kubernetes's own `sleep` action needs nothing from the image.

use serde_json::{Value, json};

use crate::cluster::summaries::{Workload, template_digest};

/// Adds the pause only to a template that replaces the pods anyway. Otherwise the live one stands.
pub(super) fn add_pause(template: &mut Value, wanted_seconds: u16, live: Option<&Workload>) {
    let seconds = match live.filter(|live| live.template == template_digest(template)) {
        Some(live) => live.drain_seconds,
        None => {
            // The pause counts against the grace period, and the application needs its share to finish in.
            let grace = template["spec"]["terminationGracePeriodSeconds"].as_i64().unwrap_or(0);
            i64::from(wanted_seconds).min(grace / 2)
        }
    };
    // All containers wait, since the main one may need the others to answer. Those of type `init` are stopped last.
    for container in template["spec"]["containers"].as_array_mut().into_iter().flatten().filter(|_| seconds > 0) {
        container["lifecycle"] = json!({"preStop": {"sleep": {"seconds": seconds}}});
    }
}
