//! Keeping the variables by which Reloader has restarted the pods. Taking one away would restart them again.

use k8s_openapi::api::core::v1::{EnvVar, PodTemplateSpec};

use crate::cluster::summaries::reloader::Variable;

/// They go last, where Reloader puts them. A variable of the spec's keeps the spec's value.
pub(super) fn with_variables(mut template: PodTemplateSpec, live: &[Variable]) -> PodTemplateSpec {
    for container in template.spec.iter_mut().flat_map(|pod| &mut pod.containers) {
        for Variable { name, hash, .. } in live.iter().filter(|variable| variable.container == container.name) {
            let env = container.env.get_or_insert_default();
            if !env.iter().any(|variable| variable.name == *name) {
                env.push(EnvVar { name: name.clone(), value: Some(hash.clone()), value_from: None });
            }
        }
    }
    template
}
