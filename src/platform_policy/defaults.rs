//! Default requests. They go into the spec that is planned, and never into the stored one.
//!
//! An Application's pod template notes the defaults that it was made with, and keeps those until a new image replaces
//! its pods anyway. That the template differs from the planned one would not show this, since admission can rewrite it.

use std::collections::BTreeMap;

use skiperator_crds::{ApplicationSpec, IntOrString, Quantity, Resources, SkipJobSpec};

use super::{Policies, live};
use crate::{
    cluster::summaries::{Workload, pod_traits::DEFAULT_REQUESTS},
    facts::Facts,
    syntax::{names::split_image, to_json},
};

pub fn give_to_application(facts: &Facts, policies: &Policies, spec: &mut ApplicationSpec) {
    if let Some(settings) = &mut spec.pod_settings {
        settings.annotations.remove(DEFAULT_REQUESTS);
    }
    let requests = match live::workload(facts) {
        Some(live) if !gets_new_image(&live, facts.name, &spec.image) => live.default_requests,
        _ => policies.default_requests(),
    };
    if requests.is_empty() {
        return;
    }
    fill(&mut spec.resources, &requests);
    spec.extra_containers.iter_mut().for_each(|extra| fill(&mut extra.resources, &requests));
    spec.init_containers.iter_mut().for_each(|init| fill(&mut init.resources, &requests));
    spec.pod_settings
        .get_or_insert_default()
        .annotations
        .insert(DEFAULT_REQUESTS.into(), to_json(requests).to_string());
}

/// A Job keeps the template that it was made with, so only later runs get them.
pub fn give_to_job(policies: &Policies, spec: &mut SkipJobSpec) {
    let requests = policies.default_requests();
    fill(&mut spec.container.resources, &requests);
    spec.container.init_containers.iter_mut().for_each(|init| fill(&mut init.resources, &requests));
}

fn fill(resources: &mut Option<Resources>, defaults: &BTreeMap<String, String>) {
    for (name, amount) in defaults {
        let Resources { limits, requests } = resources.get_or_insert_default();
        // Kubernetes takes a limit for the request too, and would refuse a default above it.
        if !limits.contains_key(name) {
            requests.entry(name.clone()).or_insert_with(|| Quantity(IntOrString::String(amount.clone())));
        }
    }
}

fn gets_new_image(live: &Workload, container: &str, wanted: &str) -> bool {
    let running = live.pins.get(container).map(String::as_str).or(live.image(container));
    running.is_some_and(|running| is_other_release(running, wanted))
}

/// Only the tag and the digest count, since a mirror may have changed the name, and dropped the tag.
fn is_other_release(running: &str, wanted: &str) -> bool {
    let [running_digest, wanted_digest] = [running, wanted].map(|image| image.split_once('@').map(|(_, it)| it));
    let wanted_tag = split_image(wanted).1.unwrap_or("latest");
    split_image(running).1.is_some_and(|tag| tag != wanted_tag)
        || running_digest.zip(wanted_digest).is_some_and(|(running, wanted)| running != wanted)
}

#[cfg(test)]
mod tests {
    use super::is_other_release;

    #[test]
    fn only_another_tag_or_digest_is_another_release() {
        for (running, wanted) in [("a:1@d", "a:2"), ("a:1", "a"), ("a@d", "a@e"), ("mirror.example/a:1@d", "a:1@e")] {
            assert!(is_other_release(running, wanted), "{running} and {wanted}");
        }
        for (running, wanted) in
            [("a:1@d", "a:1"), ("a:latest@d", "a"), ("m:5000/a@d", "a:1"), ("m.example/a:1", "a:1")]
        {
            assert!(!is_other_release(running, wanted), "{running} and {wanted}");
        }
    }
}
