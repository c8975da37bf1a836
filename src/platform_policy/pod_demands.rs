//! What a spec asks for of nodes, users, cloud identities and scaling.

use k8s_openapi::api::autoscaling::v2::MetricSpec;
use skiperator_crds::{ApplicationSpec, Gcp, InitContainer, IntOrString, SecurityContext, ServiceAccount};

use super::demands::{Demand, Wish, demand, of_image};
use crate::builders::{
    identity::{gcp, service_account::ANNOTATIONS_FIELD},
    pod::PodFields,
};

pub(super) fn of_placement<'a>(pod: PodFields<'a>) -> Vec<Demand<'a>> {
    let labels =
        pod.node_selector.iter().map(|(key, value)| demand("spec.nodeSelector", Wish::NodeLabel { key, value }));
    let tolerations = pod.tolerations.iter().enumerate();
    let tolerations = tolerations.map(|(index, it)| demand(format!("spec.tolerations[{index}]"), Wish::Toleration(it)));
    labels.chain(tolerations).collect()
}

pub(super) fn of_pod_ids(pod: PodFields) -> Vec<Demand<'static>> {
    let Some(given) = pod.security_context else { return Vec::new() };
    let wishes = [
        ("runAsUser", given.run_as_user.map(Wish::User)),
        // The user's number stands in for a group that is not given.
        ("runAsGroup", given.run_as_group.or(given.run_as_user).map(Wish::Group)),
        ("fsGroup", given.fs_group.map(Wish::Group)),
    ];
    of_ids("spec", wishes)
}

/// `field` is the path of the container in the spec.
pub(super) fn of_container_ids(field: &str, given: Option<&SecurityContext>) -> Vec<Demand<'static>> {
    let Some(given) = given else { return Vec::new() };
    of_ids(
        field,
        [("runAsUser", given.run_as_user.map(Wish::User)), ("runAsGroup", given.run_as_group.map(Wish::Group))],
    )
}

fn of_ids<const N: usize>(field: &str, wishes: [(&str, Option<Wish<'static>>); N]) -> Vec<Demand<'static>> {
    let at_field = |(name, wish): (&str, Option<_>)| Some(demand(format!("{field}.securityContext.{name}"), wish?));
    wishes.into_iter().filter_map(at_field).collect()
}

pub(super) fn of_init_containers(all: &[InitContainer]) -> Vec<Demand<'static>> {
    let mut demands = Vec::new();
    for (index, init) in all.iter().enumerate() {
        let field = format!("spec.initContainers[{index}]");
        demands.extend(of_image(format!("{field}.image"), &init.image));
        demands.extend(of_container_ids(&field, init.security_context.as_ref()));
    }
    demands
}

/// The annotation that follows from `gcp` counts too, or a limit on it could be got round.
pub(super) fn of_account<'a>(given: Option<&'a ServiceAccount>, cloud: Option<&'a Gcp>) -> Vec<Demand<'a>> {
    let typed = given.into_iter().flat_map(|given| &given.annotations);
    let typed = typed.map(|(key, value)| demand(ANNOTATIONS_FIELD, Wish::AccountAnnotation { key, value }));
    let from_gcp =
        gcp::annotated_account(cloud).map(|value| Wish::AccountAnnotation { key: gcp::ACCOUNT_ANNOTATION, value });
    typed.chain(from_gcp.map(|wish| demand("spec.gcp", wish))).collect()
}

pub fn of_scaling<'a>(spec: &ApplicationSpec, most_replicas: u32, metrics: &'a [MetricSpec]) -> Vec<Demand<'a>> {
    let surge = spec.strategy.as_ref().and_then(|strategy| strategy.rolling_update.as_ref()?.max_surge.as_ref());
    let surge = surge.and_then(|surge| surge_in_pods(surge, most_replicas.into()));
    let surge = surge.map(|pods| demand("spec.strategy.rollingUpdate.maxSurge", Wish::Surge(pods)));
    let external = metrics.iter().enumerate().filter_map(|(index, metric)| {
        let name = &metric.external.as_ref()?.metric.name;
        Some(demand(format!("spec.replicas.metrics[{index}].external.metric.name"), Wish::ExternalMetric(name)))
    });
    surge.into_iter().chain(external).collect()
}

/// Unset for text that is no percentage, which the API server refuses.
pub(super) fn surge_in_pods(surge: &IntOrString, replicas: i64) -> Option<i64> {
    match surge {
        IntOrString::Int(pods) => Some(*pods),
        IntOrString::String(text) => {
            let digits = text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
            let percent = digits.parse().unwrap_or(i64::MAX);
            // Kubernetes rounds a surge up.
            Some(replicas.saturating_mul(percent).saturating_add(99) / 100)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_is_rounded_up_and_cannot_overflow() {
        let pods = |text: &str| surge_in_pods(&IntOrString::String(text.into()), 10);
        assert_eq!(["0%", "21%", "300%", "3", "-1%"].map(pods), [Some(0), Some(3), Some(30), None, None]);
        assert!(pods("99999999999999999999999%") > Some(1_000_000));
    }
}
