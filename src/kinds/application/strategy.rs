//! How a Deployment replaces its pods.

use k8s_openapi::{
    api::apps::v1::{DeploymentStrategy, RollingUpdateDeployment},
    apimachinery::pkg::util::intstr,
};
use skiperator_crds::{ApplicationSpec, IntOrString, Stateful, StrategyType};

use crate::{objects::int32, plan::findings::Findings};

// The API server's defaults.
const DEFAULT_SHARE: &str = "25%";
const DEFAULT_DEADLINE_SECONDS: i32 = 600;

/// `stateful` is unset unless it is enabled.
pub(super) fn check(findings: &mut Findings, spec: &ApplicationSpec, stateful: Option<&Stateful>) {
    const PACE: &str = "spec.strategy.rollingUpdate";
    match spec.strategy.as_ref().filter(|strategy| strategy.rolling_update.is_some()) {
        Some(_) if stateful.is_some() => {
            findings.refuse(PACE, "a stateful Application replaces its pods one at a time; remove it");
        }
        Some(strategy) if strategy.kind == StrategyType::Recreate => {
            findings.refuse(PACE, "cannot be used with the type Recreate; remove one of them");
        }
        _ => {}
    }
    if stateful.is_some() && spec.progress_deadline_seconds.is_some() {
        findings.refuse("spec.progressDeadlineSeconds", "a stateful Application's rollout has no deadline; remove it");
    }
}

pub(super) fn of_deployment(spec: &ApplicationSpec) -> DeploymentStrategy {
    let strategy = spec.strategy.clone().unwrap_or_default();
    let pace = strategy.rolling_update.unwrap_or_default();
    let pods = |given: Option<IntOrString>| match given {
        Some(IntOrString::Int(count)) => intstr::IntOrString::Int(int32(count)),
        Some(IntOrString::String(share)) => intstr::IntOrString::String(share),
        None => intstr::IntOrString::String(DEFAULT_SHARE.into()),
    };
    let rolling_update = (strategy.kind == StrategyType::RollingUpdate).then(|| RollingUpdateDeployment {
        max_surge: Some(pods(pace.max_surge)),
        max_unavailable: Some(pods(pace.max_unavailable)),
    });
    DeploymentStrategy { type_: Some(strategy.kind.as_str().into()), rolling_update }
}

pub(super) fn progress_deadline(spec: &ApplicationSpec) -> i32 {
    spec.progress_deadline_seconds.unwrap_or(DEFAULT_DEADLINE_SECONDS)
}
