//! The nodes that a pod may run on: the platform's terms, and the spec's on top of them.

use k8s_openapi::api::core::v1::Toleration;
use skiperator_actors::Labels;
use skiperator_crds as crds;

use crate::{plan::findings::Findings, settings::Settings, syntax::names::given};

pub(super) fn check(findings: &mut Findings, platform: &Settings, in_spec: &Labels) {
    for (key, value) in &platform.workloads.node_selector {
        if in_spec.get(key).is_some_and(|wanted| wanted != value) {
            let message = format!("cannot change {key}, which the platform sets to {value:?}; remove it");
            findings.refuse("spec.nodeSelector", message);
        }
    }
}

pub(super) fn node_selector(platform: &Settings, in_spec: &Labels) -> Labels {
    let mut selector = in_spec.clone();
    selector.extend(platform.workloads.node_selector.clone());
    selector
}

pub(super) fn tolerations(platform: &Settings, in_spec: &[crds::Toleration]) -> Vec<Toleration> {
    platform.workloads.tolerations().cloned().chain(in_spec.iter().map(toleration)).collect()
}

/// As the API server stores it.
pub fn toleration(it: &crds::Toleration) -> Toleration {
    Toleration {
        key: given(&it.key).map(Into::into),
        operator: it.operator.map(|operator| operator.as_str().into()),
        value: given(&it.value).map(Into::into),
        effect: it.effect.map(|effect| effect.as_str().into()),
        toleration_seconds: it.toleration_seconds,
    }
}
