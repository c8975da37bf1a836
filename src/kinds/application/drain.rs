//! The pause before a pod is stopped.
//!
//! Kubernetes stops a pod and takes it out of its Service at the same moment, so proxies that have yet to hear of it
//! send requests to a closed port. Kubernetes's own `sleep` action needs nothing from the image.

use k8s_openapi::api::core::v1::{Lifecycle, LifecycleHandler, PodTemplateSpec, SleepAction};

use crate::compat::template::Chosen;

/// Adds the pause only to a template that replaces the pods anyway. Otherwise the live one stands.
pub(super) fn with_pause(template: Chosen, wanted_seconds: u16, live_seconds: i64) -> PodTemplateSpec {
    let (mut template, seconds) = match template {
        Chosen::Running(template) => (template, live_seconds),
        Chosen::New(template) => {
            // The pause counts against the grace period, and the application needs its share to finish in.
            let grace = template.spec.as_ref().and_then(|pod| pod.termination_grace_period_seconds).unwrap_or(0);
            (template, i64::from(wanted_seconds).min(grace / 2))
        }
    };
    if seconds <= 0 {
        return template;
    }
    // All containers wait, since the main one may need the others to answer. Those of type `init` are stopped last.
    for container in template.spec.iter_mut().flat_map(|pod| &mut pod.containers) {
        let sleep = LifecycleHandler { sleep: Some(SleepAction { seconds }), ..Default::default() };
        container.lifecycle = Some(Lifecycle { pre_stop: Some(sleep), ..Default::default() });
    }
    template
}
