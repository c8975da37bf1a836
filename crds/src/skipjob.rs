//! The `SKIPJob` kind, in both its versions.

use std::collections::BTreeMap;

use crate::{
    AccessPolicy, AdditionalPort, EnvFrom, EnvVar, FilesFrom, Gcp, ImagePullSecret, InitContainer, JobIstioSettings,
    PodSecurityContext, PodSettings, Priority, Probe, Prometheus, Resources, ServiceAccount, Status, Toleration,
};

/// The fields of [`JobContainer`]: under `spec.container` in `v1alpha1`, and fixed for a one-off job.
pub const JOB_CONTAINER_FIELDS: [&str; 22] = [
    "image",
    "priority",
    "command",
    "resources",
    "env",
    "envFrom",
    "filesFrom",
    "additionalPorts",
    "liveness",
    "readiness",
    "startup",
    "accessPolicy",
    "gcp",
    "restartPolicy",
    "podSettings",
    "imagePullSecrets",
    "args",
    "initContainers",
    "securityContext",
    "nodeSelector",
    "tolerations",
    "serviceAccount",
];

const CRON_RULE: &str = "has(self.cron) == has(oldSelf.cron)";
const CRON_MESSAGE: &str =
    "spec.cron cannot be added or removed; delete the SKIPJob to switch between one-off and scheduled";
const FROZEN_MESSAGE: &str = "the container is immutable for one-off jobs; delete the SKIPJob to change it";

fn frozen_rule() -> String {
    let same = |f| format!("(has(self.{f}) ? has(oldSelf.{f}) && self.{f} == oldSelf.{f} : !has(oldSelf.{f}))");
    format!("has(self.cron) || ({})", JOB_CONTAINER_FIELDS.map(same).join(" && "))
}

api_structs! {
    /// What to run, and when.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "skiperator.kartverket.no",
        version = "v1beta1",
        kind = "SKIPJob",
        root = "SkipJob",
        namespaced,
        status = "Status",
        derive = "Default",
        doc = "A task that runs once, or on a schedule."
    )]
    #[schemars(extend("x-kubernetes-validations" = [
        {"rule": CRON_RULE, "message": CRON_MESSAGE},
        {"rule": frozen_rule(), "message": FROZEN_MESSAGE},
    ]))]
    #[derive(Default)]
    pub struct SkipJobSpec {
        #[serde(flatten)]
        pub container: JobContainer,
        #[serde(flatten)]
        pub settings: JobSettings,
    }

    /// The pod to run. Fixed for a one-off job.
    #[derive(Default)]
    pub struct JobContainer {
        /// Image to run. Its tag is not resolved to a digest.
        pub image: String,
        /// Logins for the image, besides the platform's.
        #[schemars(length(max = 16))]
        pub image_pull_secrets: Vec<ImagePullSecret>,
        /// Replaces the image's entry point.
        pub command: Vec<String>,
        /// Arguments to the entry point.
        pub args: Vec<String>,
        /// Environment variables.
        pub env: Vec<EnvVar>,
        /// ConfigMaps and Secrets to read variables from.
        pub env_from: Vec<EnvFrom>,
        /// Volumes to mount. The root file system is read-only, apart from these and `/tmp`.
        pub files_from: Vec<FilesFrom>,
        /// Ports that the container listens on.
        pub additional_ports: Vec<AdditionalPort>,
        /// CPU, memory and other resources.
        pub resources: Option<Resources>,
        /// Stops the container when it fails.
        pub liveness: Option<Probe>,
        /// Marks the pod as not ready while it fails.
        pub readiness: Option<Probe>,
        /// Holds the other probes back until it succeeds.
        pub startup: Option<Probe>,
        /// Containers that run to their end, one after another, each time a pod starts.
        #[schemars(length(max = 10))]
        pub init_containers: Vec<InitContainer>,
        /// Another user or group than the platform's. The containers stay without privileges.
        pub security_context: Option<PodSecurityContext>,
        /// Labels of the nodes to run on, besides those that the platform asks for.
        pub node_selector: BTreeMap<String, String>,
        /// Taints to tolerate, besides the platform's.
        #[schemars(length(max = 20))]
        pub tolerations: Vec<Toleration>,
        /// Settings for the pods' ServiceAccount.
        pub service_account: Option<ServiceAccount>,
        /// Scheduling priority: the PriorityClass `skip-<priority>`.
        #[serde(default)]
        pub priority: Priority,
        /// Retry a failure in the same pod (`OnFailure`) or in a new one (`Never`).
        #[serde(default)]
        pub restart_policy: RestartPolicy,
        /// Settings for the pod as a whole.
        pub pod_settings: Option<PodSettings>,
        pub access_policy: Option<AccessPolicy>,
        /// Access to Google Cloud.
        pub gcp: Option<Gcp>,
    }

    #[derive(Default)]
    pub struct JobSettings {
        /// Limits on each run.
        pub job: Option<JobLimits>,
        /// A schedule. Without one the job runs once.
        pub cron: Option<Cron>,
        /// Tracing in the mesh.
        #[serde(default)]
        pub istio_settings: JobIstioSettings,
        /// Where the job's metrics are scraped. Needs a sidecar namespace.
        pub prometheus: Option<Prometheus>,
        /// Labels for every generated object and pod. Selector and identity labels cannot be overridden.
        pub labels: BTreeMap<String, String>,
        /// The pods' `team` label. Copied from the namespace's when unset.
        pub team: Option<String>,
    }

    #[derive(Default)]
    pub struct JobLimits {
        /// Seconds after which a run is stopped and failed.
        pub active_deadline_seconds: Option<i64>,
        /// Retries before a run fails; 6 when unset.
        pub backoff_limit: Option<i32>,
        /// Start no pods, and stop those that run.
        pub suspend: Option<bool>,
        /// Seconds that a finished Job is kept; one week when unset.
        pub ttl_seconds_after_finished: Option<i32>,
    }

    #[derive(Default)]
    pub struct Cron {
        /// When to run, in cron syntax.
        pub schedule: String,
        /// Time zone of the schedule, such as `Europe/Oslo`; the control plane's when unset.
        pub time_zone: Option<String>,
        /// What to do when the last run is still going: start another, skip this one, or replace it.
        #[serde(default)]
        pub allow_concurrency: Concurrency,
        /// Skip a run that is more than this many seconds late.
        pub starting_deadline_seconds: Option<i64>,
        /// Schedule no new runs.
        pub suspend: Option<bool>,
    }
}

api_enums! {
    RestartPolicy { Never = "Never", OnFailure = "OnFailure" }
    Concurrency { Allow = "Allow", Forbid = "Forbid", Replace = "Replace" }
}

/// The deprecated version, which keeps the pod's fields under `spec.container`.
pub mod v1alpha1 {
    use super::{CRON_MESSAGE, CRON_RULE, FROZEN_MESSAGE, JobContainer, JobSettings, Status};

    api_structs! {
        /// What to run, and when.
        #[derive(kube::CustomResource)]
        #[kube(
            group = "skiperator.kartverket.no",
            version = "v1alpha1",
            kind = "SKIPJob",
            root = "SkipJob",
            namespaced,
            status = "Status",
            derive = "Default",
            deprecated = "SKIPJob v1alpha1 is deprecated: move the fields of spec.container up to spec, and use v1beta1",
            doc = "A task that runs once, or on a schedule."
        )]
        #[schemars(extend("x-kubernetes-validations" = [
            {"rule": CRON_RULE, "message": CRON_MESSAGE},
            {"rule": "has(self.cron) || self.container == oldSelf.container", "message": FROZEN_MESSAGE},
        ]))]
        #[derive(Default)]
        pub struct SkipJobSpec {
            pub container: JobContainer,
            #[serde(flatten)]
            pub settings: JobSettings,
        }
    }
}
