//! One container.

use serde_json::{Value, json};
use skiperator_crds::{AdditionalPort, EnvFrom, EnvVar, FilesFrom, Probe, Resources};

use super::Pod;
use crate::{
    cluster::mesh::METRICS_PORT,
    plan::{PlanBuilder, Reason},
    syntax::{image::Image, names::given, quantity},
};

/// The fields that a main container, an extra container and a job's container all have.
pub struct Parts<'a> {
    pub name: &'a str,
    pub image: &'a str,
    pub command: &'a [String],
    pub env: &'a [EnvVar],
    pub env_from: &'a [EnvFrom],
    pub files_from: &'a [FilesFrom],
    pub resources: Option<&'a Resources>,
    /// Liveness, readiness and startup.
    pub probes: [&'a Option<Probe>; 3],
}

/// The [`Parts`] of anything that has the fields.
#[macro_export]
#[doc(hidden)]
macro_rules! container_parts {
    ($name:expr, $spec:expr) => {
        $crate::builders::pod::Parts {
            name: $name,
            image: &$spec.image,
            command: &$spec.command,
            env: &$spec.env,
            env_from: &$spec.env_from,
            files_from: &$spec.files_from,
            resources: $spec.resources.as_ref(),
            probes: [&$spec.liveness, &$spec.readiness, &$spec.startup],
        }
    };
}

impl Parts<'_> {
    /// Refuses what no kubelet could run. `field` is the path of the container in the spec.
    pub fn check(&self, draft: &mut PlanBuilder, field: &str) {
        if let Err(error) = Image::parse(self.image) {
            draft
                .findings
                .refuse(format!("{field}.image"), format!("{:?} is not an image reference: {error}", self.image));
        }
        for (index, source) in self.env_from.iter().enumerate() {
            if given(&source.config_map).and(given(&source.secret)).is_some() {
                let message = "names a ConfigMap too, so the Secret is not used; give it an entry of its own";
                draft.findings.warn(Reason::SettingNotApplied, format!("{field}.envFrom[{index}]"), message);
            }
        }
    }

    /// The container. Its volumes are added to `pod`.
    pub fn build(&self, pod: &mut Pod, pull_policy: &str) -> Value {
        let mut container = hardened(self.name, self.image, pull_policy, 150);
        container["command"] = json!(self.command);
        container["env"] = self.env.iter().map(variable).collect();
        container["envFrom"] = self.env_from.iter().filter_map(variables).collect();
        container["resources"] = quantity::resources(self.resources);
        let mounts = self.files_from.iter().map(|files| pod.mount(files));
        container["volumeMounts"] = [json!({"name": "tmp", "mountPath": "/tmp"})].into_iter().chain(mounts).collect();
        for (field, given) in ["livenessProbe", "readinessProbe", "startupProbe"].into_iter().zip(self.probes) {
            container[field] = given.as_ref().map(probe).into();
        }
        container
    }
}

/// A container without privileges, that runs as `user`.
pub fn hardened(name: &str, image: &str, pull_policy: &str, user: i64) -> Value {
    json!({
        "name": name,
        "image": image,
        "imagePullPolicy": pull_policy,
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "securityContext": {
            "runAsUser": user,
            "runAsGroup": user,
            "runAsNonRoot": true,
            "readOnlyRootFilesystem": true,
            "privileged": false,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    })
}

pub fn allow_low_ports(container: &mut Value) {
    container["securityContext"]["capabilities"]["add"] = json!(["NET_BIND_SERVICE"]);
}

/// A container's ports: `main`, the user's, and the sidecar's.
pub fn ports(main: Option<i64>, others: &[AdditionalPort], sidecar: bool) -> Value {
    let port = |name: &str, number: i64, protocol: &str| json!({"name": Some(name).filter(|name| !name.is_empty()), "containerPort": number, "protocol": protocol});
    let (metrics, number) = METRICS_PORT;
    let others = others.iter().map(|other| port(&other.name, other.port.into(), other.protocol.as_str()));
    let main = main.map(|main| port("main", main, "TCP"));
    main.into_iter().chain(others).chain(sidecar.then(|| port(metrics, number, "TCP"))).collect()
}

fn variable(variable: &EnvVar) -> Value {
    let mut stored = json!({"name": variable.name, "value": given(&variable.value), "valueFrom": variable.value_from});
    let Some(source) = &variable.value_from else { return stored };
    if source.field_ref.is_some() {
        stored["valueFrom"]["fieldRef"]["apiVersion"] = "v1".into();
    }
    if let Some(reference) = &source.resource_field_ref {
        stored["valueFrom"]["resourceFieldRef"] = json!({
            "containerName": given(&reference.container_name),
            "resource": reference.resource,
            "divisor": reference.divisor.as_ref().map_or("0".into(), quantity::canonical),
        });
    }
    stored
}

fn variables(source: &EnvFrom) -> Option<Value> {
    let config_map = given(&source.config_map).map(|name| json!({"configMapRef": {"name": name}}));
    config_map.or_else(|| given(&source.secret).map(|name| json!({"secretRef": {"name": name}})))
}

/// The API server takes a zero as unset, and puts its default in.
fn probe(probe: &Probe) -> Value {
    let or = |value: i32, default: i32| if value == 0 { default } else { value };
    let path = if probe.path.is_empty() { "/" } else { &probe.path };
    json!({
        "httpGet": {"path": path, "port": probe.port, "scheme": "HTTP"},
        "initialDelaySeconds": Some(probe.initial_delay).filter(|delay| *delay != 0),
        "timeoutSeconds": or(probe.timeout, 1),
        "periodSeconds": or(probe.period, 10),
        "successThreshold": or(probe.success_threshold, 1),
        "failureThreshold": or(probe.failure_threshold, 3),
    })
}
