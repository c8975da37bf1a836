//! The hardened pod template that Applications and jobs share.

mod container;
pub mod init;
mod lineup;
pub mod placement;
mod probes;
pub mod users;
pub mod variables;
pub mod volumes;

use k8s_openapi::{
    api::core::v1::{LocalObjectReference, PodSecurityContext, PodSpec, PodTemplateSpec, TopologySpreadConstraint},
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta},
};
use skiperator_actors::Labels;
use skiperator_crds::{self as crds, ImagePullSecret, PodSettings, Priority};

use self::volumes::Volumes;
use crate::{objects::non_empty, plan::findings::Findings, settings::Settings};
pub(crate) use container::container_parts;
pub use container::{Parts, PullPolicy, allow_low_ports, hardened, metrics_port, ports, resources};
pub use lineup::Containers;
pub use users::RunAs;

/// How many old templates a workload keeps.
pub const REVISION_HISTORY: i32 = 2;
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// The fields about the whole pod that an Application and a job both have.
#[derive(Clone, Copy)]
pub struct PodFields<'a> {
    pub priority: Priority,
    pub settings: Option<&'a PodSettings>,
    pub security_context: Option<&'a crds::PodSecurityContext>,
    pub node_selector: &'a Labels,
    pub tolerations: &'a [crds::Toleration],
}

/// The [`PodFields`] of anything that has them.
macro_rules! pod_fields {
    ($spec:expr) => {
        $crate::builders::pod::PodFields {
            priority: $spec.priority,
            settings: $spec.pod_settings.as_ref(),
            security_context: $spec.security_context.as_ref(),
            node_selector: &$spec.node_selector,
            tolerations: &$spec.tolerations,
        }
    };
}
pub(crate) use pod_fields;

impl PodFields<'_> {
    pub fn check(&self, findings: &mut Findings, platform: &Settings) {
        users::check_pod(findings, self.security_context);
        placement::check(findings, platform, self.node_selector);
    }
}

/// What differs between the pods of one workload and another's.
pub struct PodContents<'a> {
    pub labels: Labels,
    pub annotations: Labels,
    pub containers: Containers,
    pub volumes: Volumes,
    pub service_account: &'a str,
    /// Names of Secrets, starting with [`pull_secrets`].
    pub pull_secrets: &'a [String],
    pub restart_policy: &'a str,
    pub fields: PodFields<'a>,
    /// The `app` label of the pods to spread away from.
    pub spread_from: &'a str,
}

pub fn template(pod: PodContents, platform: &Settings) -> PodTemplateSpec {
    let (workloads, topology_keys) = (&platform.workloads, &platform.config.topology_keys);
    let PodFields { priority, settings, security_context, node_selector, tolerations } = pod.fields;
    let group = RunAs::of_pod(platform, security_context).group;
    let is_spread = !settings.is_some_and(|settings| settings.disable_pod_spread_topology_constraints);
    let constraints = topology_keys.iter().filter(|_| is_spread).map(|key| spread(key, pod.spread_from));
    let grace = settings.map_or(DEFAULT_GRACE_SECONDS, |settings| settings.termination_grace_period_seconds);
    let pull_secrets: Vec<_> =
        pod.pull_secrets.iter().map(|name| LocalObjectReference { name: name.clone() }).collect();
    let spec = PodSpec {
        service_account_name: Some(pod.service_account.into()),
        service_account: Some(pod.service_account.into()),
        restart_policy: Some(pod.restart_policy.into()),
        dns_policy: Some("ClusterFirst".into()),
        scheduler_name: Some("default-scheduler".into()),
        priority_class_name: workloads.priority_class(priority).map(Into::into),
        node_selector: non_empty(placement::node_selector(platform, node_selector)),
        tolerations: Some(placement::tolerations(platform, tolerations)),
        image_pull_secrets: (!pull_secrets.is_empty()).then_some(pull_secrets),
        termination_grace_period_seconds: Some(grace),
        security_context: Some(PodSecurityContext {
            fs_group: Some(security_context.and_then(|it| it.fs_group).unwrap_or(group)),
            supplemental_groups: Some(vec![group]),
            seccomp_profile: Some(container::runtime_seccomp()),
            ..Default::default()
        }),
        topology_spread_constraints: Some(constraints.collect()),
        containers: pod.containers.standard,
        init_containers: Some(pod.containers.init),
        volumes: Some(pod.volumes.into_list()),
        ..PodSpec::default()
    };
    let metadata =
        ObjectMeta { labels: Some(pod.labels), annotations: non_empty(pod.annotations), ..Default::default() };
    PodTemplateSpec { metadata: Some(metadata), spec: Some(spec) }
}

/// The platform's and the spec's, each once.
pub fn pull_secrets(platform: &Settings, in_spec: &[ImagePullSecret]) -> Vec<String> {
    let mut names = Vec::from_iter(platform.workloads.pull_secret().map(String::from));
    for ImagePullSecret { name } in in_spec {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    names
}

fn spread(topology_key: &str, app: &str) -> TopologySpreadConstraint {
    let same_app =
        LabelSelectorRequirement { key: "app".into(), operator: "In".into(), values: Some(vec![app.into()]) };
    TopologySpreadConstraint {
        max_skew: 1,
        topology_key: topology_key.into(),
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(LabelSelector { match_expressions: Some(vec![same_app]), match_labels: None }),
        match_label_keys: Some(vec!["pod-template-hash".into()]),
        ..Default::default()
    }
}
