//! The containers that run to their end before the others start.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::Container;
use skiperator_crds::InitContainer;

use super::{Parts, PullPolicy, RunAs, users, volumes::Volumes};
use crate::plan::findings::Findings;

/// Istio would take a container with one of its names for changes to its own.
const RESERVED_NAMES: [&str; 4] = ["cloudsql-proxy", "istio-proxy", "istio-init", "istio-validation"];

fn parts(init: &InitContainer) -> Parts<'_> {
    Parts {
        name: &init.name,
        image: &init.image,
        command: &init.command,
        args: &init.args,
        env: &init.env,
        env_from: &init.env_from,
        files_from: &init.files_from,
        resources: init.resources.as_ref(),
        liveness: None,
        readiness: None,
        startup: None,
    }
}

/// `taken` has the names of the pod's other containers.
pub fn check<'a>(findings: &mut Findings, all: &'a [InitContainer], taken: impl IntoIterator<Item = &'a str>) {
    let mut taken: HashSet<_> = taken.into_iter().collect();
    for (index, init) in all.iter().enumerate() {
        let field = format!("spec.initContainers[{index}]");
        parts(init).check(findings, &field);
        users::check_container(findings, &field, init.security_context.as_ref());
        if RESERVED_NAMES.contains(&init.name.as_str()) {
            findings.refuse(format!("{field}.name"), "is reserved for the Cloud SQL proxy or Istio; choose another");
        } else if !taken.insert(&init.name) {
            findings.refuse(format!("{field}.name"), "is the name of another container of the pod; choose another");
        }
    }
}

pub fn containers(all: &[InitContainer], volumes: &mut Volumes, pull_policy: PullPolicy, pod: RunAs) -> Vec<Container> {
    let build = |init: &InitContainer| {
        parts(init).build(volumes, pull_policy, pod.overridden_by(init.security_context.as_ref()))
    };
    all.iter().map(build).collect()
}
