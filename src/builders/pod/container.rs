//! One container.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::{v1 as core, v1::Container},
    apimachinery::pkg::api::resource::Quantity,
};
use skiperator_crds as crds;
use skiperator_crds::{AdditionalPort, EnvFrom, FilesFrom, Resources};

use super::{
    RunAs,
    probes::{self, probe},
    variables,
    volumes::{self, Volumes},
};
use crate::{
    cluster::mesh::METRICS_PORT,
    objects::{int32, non_empty},
    plan::{Reason, findings::Findings},
    syntax::{image::Image, names::given, quantity},
};

/// The fields that a main container, an extra container and a job's container all have.
pub struct Parts<'a> {
    pub name: &'a str,
    pub image: &'a str,
    pub command: &'a [String],
    pub args: &'a [String],
    pub env: &'a [crds::EnvVar],
    pub env_from: &'a [EnvFrom],
    pub files_from: &'a [FilesFrom],
    pub resources: Option<&'a Resources>,
    pub liveness: Option<&'a crds::Probe>,
    pub readiness: Option<&'a crds::Probe>,
    pub startup: Option<&'a crds::Probe>,
}

/// The [`Parts`] of anything that has the fields.
macro_rules! container_parts {
    ($name:expr, $spec:expr) => {
        $crate::builders::pod::Parts {
            name: $name,
            image: &$spec.image,
            command: &$spec.command,
            args: &$spec.args,
            env: &$spec.env,
            env_from: &$spec.env_from,
            files_from: &$spec.files_from,
            resources: $spec.resources.as_ref(),
            liveness: $spec.liveness.as_ref(),
            readiness: $spec.readiness.as_ref(),
            startup: $spec.startup.as_ref(),
        }
    };
}
pub(crate) use container_parts;

#[derive(Clone, Copy)]
pub enum PullPolicy {
    Always,
    Never,
}

impl Parts<'_> {
    /// Refuses what no kubelet could run. `field` is the path of the container in the spec.
    pub fn check(&self, findings: &mut Findings, field: &str) {
        if let Err(error) = Image::parse(self.image) {
            findings.refuse(format!("{field}.image"), format!("{:?} is not an image reference: {error}", self.image));
        }
        for (index, source) in self.env_from.iter().enumerate() {
            if given(&source.config_map).and(given(&source.secret)).is_some() {
                let message = "names a ConfigMap too, so the Secret is not used; give it an entry of its own";
                findings.warn(Reason::SettingNotApplied, format!("{field}.envFrom[{index}]"), message);
            }
        }
        for (index, files) in self.files_from.iter().enumerate() {
            if !files.items.is_empty() && files.config_map.is_none() && files.secret.is_none() {
                let message = "only a configMap or a secret has keys; use subPath for a part of another volume";
                findings.refuse(format!("{field}.filesFrom[{index}].items"), message);
            }
        }
    }

    /// For a pod that has no port named `main`.
    pub fn refuse_probes_of_main(&self, findings: &mut Findings, field: &str) {
        for (name, probe) in [("liveness", self.liveness), ("readiness", self.readiness), ("startup", self.startup)] {
            if let Some(port) = probe.and_then(probes::field_naming_main) {
                let message = "`main` stands for spec.port, which is not set; give a number, or probe with exec";
                findings.refuse(format!("{field}.{name}.{port}"), message);
            }
        }
    }

    /// The container. The volumes that it mounts are added to `volumes`.
    pub fn build(&self, volumes: &mut Volumes, pull_policy: PullPolicy, run_as: RunAs) -> Container {
        let mut mounts = vec![volumes::mount(volumes::TMP, "/tmp", None)];
        mounts.extend(self.files_from.iter().map(|files| volumes.add_files(files)));
        Container {
            command: Some(self.command.to_vec()),
            args: Some(self.args.to_vec()),
            env: Some(self.env.iter().map(variables::variable).collect()),
            env_from: Some(self.env_from.iter().filter_map(variables::source).collect()),
            resources: Some(resources(self.resources)),
            volume_mounts: Some(mounts),
            liveness_probe: self.liveness.map(probe),
            readiness_probe: self.readiness.map(probe),
            startup_probe: self.startup.map(probe),
            ..hardened(self.name, self.image, pull_policy, run_as)
        }
    }
}

/// A container without privileges.
pub fn hardened(name: &str, image: &str, pull_policy: PullPolicy, run_as: RunAs) -> Container {
    let pull_policy = match pull_policy {
        PullPolicy::Always => "Always",
        PullPolicy::Never => "Never",
    };
    Container {
        name: name.into(),
        image: Some(image.into()),
        image_pull_policy: Some(pull_policy.into()),
        termination_message_path: Some("/dev/termination-log".into()),
        termination_message_policy: Some("File".into()),
        security_context: Some(core::SecurityContext {
            run_as_user: Some(run_as.user),
            run_as_group: Some(run_as.group),
            run_as_non_root: Some(true),
            read_only_root_filesystem: Some(true),
            privileged: Some(false),
            allow_privilege_escalation: Some(false),
            capabilities: Some(core::Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
            seccomp_profile: Some(runtime_seccomp()),
            ..Default::default()
        }),
        ..Container::default()
    }
}

pub(super) fn runtime_seccomp() -> core::SeccompProfile {
    core::SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }
}

pub fn allow_low_ports(container: &mut Container) {
    let capabilities = container.security_context.get_or_insert_default().capabilities.get_or_insert_default();
    capabilities.add = Some(vec!["NET_BIND_SERVICE".into()]);
}

/// A container's ports: `main`, and the user's.
pub fn ports(main: Option<i64>, others: &[AdditionalPort]) -> Vec<core::ContainerPort> {
    let others = others.iter().map(|other| port(&other.name, other.port.into(), other.protocol.as_str()));
    main.map(|main| port("main", main, "TCP")).into_iter().chain(others).collect()
}

/// The sidecar's port, which a monitor can find only on a container of the template.
pub fn metrics_port() -> core::ContainerPort {
    port(METRICS_PORT.0, METRICS_PORT.1, "TCP")
}

fn port(name: &str, number: i64, protocol: &str) -> core::ContainerPort {
    core::ContainerPort {
        name: (!name.is_empty()).then(|| name.into()),
        container_port: int32(number),
        protocol: Some(protocol.into()),
        ..Default::default()
    }
}

pub fn resources(given: Option<&Resources>) -> core::ResourceRequirements {
    let stored = |list: &BTreeMap<String, crds::Quantity>| {
        non_empty(list.iter().map(|(name, it)| (name.clone(), Quantity(quantity::canonical_resource(it)))).collect())
    };
    core::ResourceRequirements {
        limits: given.and_then(|given| stored(&given.limits)),
        requests: given.and_then(|given| stored(&given.requests)),
        claims: None,
    }
}
