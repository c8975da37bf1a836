//! Container and pod settings that Applications and jobs share.

use std::collections::BTreeMap;

use crate::{AppProtocol, Probe, Quantity, SecurityContext, scalars::long};

api_structs! {
    #[derive(Default)]
    pub struct EnvVar {
        /// Name of the variable.
        pub name: String,
        /// A literal value. `$(OTHER)` expands to an earlier variable.
        pub value: Option<String>,
        /// Where to read the value, instead of `value`.
        pub value_from: Option<EnvSource>,
    }

    #[derive(Default)]
    pub struct EnvSource {
        /// A key of a ConfigMap.
        pub config_map_key_ref: Option<KeyRef>,
        /// A key of a Secret.
        pub secret_key_ref: Option<KeyRef>,
        /// A field of the pod.
        pub field_ref: Option<FieldRef>,
        /// A request or limit of a container.
        pub resource_field_ref: Option<ResourceFieldRef>,
        /// A key of an env file in a volume.
        pub file_key_ref: Option<FileKeyRef>,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct KeyRef {
        /// Name of the object, in this namespace.
        #[serde(default)]
        pub name: String,
        /// Key to read.
        pub key: String,
        /// Start the pod even if the object or key is missing.
        pub optional: Option<bool>,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct FieldRef {
        /// Version of the pod schema; always `v1`.
        pub api_version: Option<String>,
        /// The field, such as `metadata.name`.
        pub field_path: String,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct ResourceFieldRef {
        /// The container to read from; this one when unset.
        pub container_name: Option<String>,
        /// What to read, such as `limits.memory`.
        pub resource: String,
        /// Unit of the result.
        pub divisor: Option<Quantity>,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct FileKeyRef {
        /// The volume that holds the file.
        pub volume_name: String,
        /// Path of the file within the volume.
        pub path: String,
        /// Key to read.
        pub key: String,
        /// Start the container even if the file or key is missing.
        #[serde(default)]
        pub optional: bool,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct ImagePullSecret {
        /// A Secret of the type `kubernetes.io/dockerconfigjson`, in this namespace.
        #[schemars(length(max = 253), regex(pattern = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"))]
        pub name: String,
    }

    #[derive(Default)]
    pub struct EnvFrom {
        /// A ConfigMap whose keys all become variables.
        pub config_map: Option<String>,
        /// A Secret whose keys all become variables. Not used if the entry also has `configMap`.
        pub secret: Option<String>,
    }

    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "[has(self.configMap), has(self.secret), has(self.emptyDir), has(self.persistentVolumeClaim)].exists_one(set, set)",
        "message": "set exactly one of configMap, secret, emptyDir and persistentVolumeClaim",
    }]))]
    #[derive(Default)]
    pub struct FilesFrom {
        /// Where the files appear in the container.
        pub mount_path: String,
        /// Mount only this file or folder of the volume.
        pub sub_path: Option<String>,
        /// A ConfigMap to mount.
        #[schemars(length(min = 1))]
        pub config_map: Option<String>,
        /// A Secret to mount.
        #[schemars(length(min = 1))]
        pub secret: Option<String>,
        /// Name for a writable scratch volume that lasts as long as the pod.
        #[schemars(length(min = 1))]
        pub empty_dir: Option<String>,
        /// An existing PersistentVolumeClaim to mount.
        #[schemars(length(min = 1))]
        pub persistent_volume_claim: Option<String>,
        /// Permission bits of a ConfigMap's or Secret's files; 0644 when unset or 0.
        #[schemars(range(min = 0, max = 511))]
        pub default_mode: Option<i64>,
        /// Mount only these keys of the ConfigMap or Secret, each at a path of its own.
        #[schemars(length(max = 100))]
        pub items: Vec<KeyToPath>,
        /// Let the container only read the volume.
        pub read_only: Option<bool>,
    }

    #[derive(Default)]
    pub struct KeyToPath {
        /// Key to mount.
        pub key: String,
        /// Path of its file, relative to `mountPath`.
        pub path: String,
        /// Permission bits of the file; `defaultMode` when unset.
        #[schemars(range(min = 0, max = 511))]
        pub mode: Option<i64>,
    }

    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.name != 'main' && self.name != 'istio-metrics'",
        "message": "port names 'main' and 'istio-metrics' are reserved",
    }]))]
    #[derive(Default)]
    pub struct AdditionalPort {
        /// Name of the port.
        pub name: String,
        /// Port number.
        pub port: i32,
        /// Transport protocol.
        pub protocol: Protocol,
        /// Its number in the Application's Service, if that differs.
        #[schemars(range(min = 1, max = 65535))]
        pub service_port: Option<i32>,
        /// What is spoken on it. When unset, Istio goes by the name.
        pub app_protocol: Option<AppProtocol>,
    }

    #[derive(Default)]
    pub struct Resources {
        /// The most that may be used, by resource name.
        pub limits: BTreeMap<String, Quantity>,
        /// What is reserved, by resource name.
        pub requests: BTreeMap<String, Quantity>,
    }

    pub struct PodSettings {
        /// Annotations for the pods.
        pub annotations: BTreeMap<String, String>,
        /// Seconds between SIGTERM and SIGKILL.
        #[serde(default = "long::<30>")]
        pub termination_grace_period_seconds: i64,
        /// Do not ask the scheduler to spread the pods.
        #[serde(default)]
        pub disable_pod_spread_topology_constraints: bool,
    }

    #[schemars(extend("x-kubernetes-validations" = [
        {
            "rule": "!(self.name in ['cloudsql-proxy', 'istio-proxy', 'istio-validation', 'istio-init'])",
            "message": "this container name is reserved for the Cloud SQL proxy or Istio",
        },
        {
            "rule": "!has(self.ingressPort) || (has(self.additionalPorts) && self.additionalPorts.exists(p, p.port == self.ingressPort))",
            "message": "ingressPort must be declared in the container's additionalPorts",
        },
    ]))]
    #[derive(Default)]
    pub struct ExtraContainer {
        /// Name of the container, unique in the pod.
        #[schemars(length(min = 3, max = 63))]
        pub name: String,
        /// Image to run.
        pub image: String,
        /// `init` starts it before the main container and keeps it running, unlike `initContainers`; `standard`, the default, starts it alongside.
        #[serde(rename = "type")]
        pub kind: Option<ContainerType>,
        /// Replaces the image's entry point.
        pub command: Vec<String>,
        /// Arguments to the entry point.
        pub args: Vec<String>,
        /// Environment variables.
        pub env: Vec<EnvVar>,
        /// ConfigMaps and Secrets to read variables from.
        pub env_from: Vec<EnvFrom>,
        /// Volumes to mount, besides `/tmp`.
        pub files_from: Vec<FilesFrom>,
        /// Ports that the container listens on. They are not added to the Service.
        #[schemars(length(max = 20))]
        pub additional_ports: Vec<AdditionalPort>,
        /// Sends the Application's traffic to this port of this container, as for a proxy in front of it.
        #[schemars(range(min = 1, max = 65535))]
        pub ingress_port: Option<i32>,
        /// CPU, memory and other resources.
        pub resources: Option<Resources>,
        /// Restarts the container when it fails.
        pub liveness: Option<Probe>,
        /// Takes the pod out of the Service while it fails.
        pub readiness: Option<Probe>,
        /// Holds the other probes back until it succeeds.
        pub startup: Option<Probe>,
        /// Another user or group than the pod's.
        pub security_context: Option<SecurityContext>,
    }
}

impl Default for PodSettings {
    fn default() -> Self {
        Self {
            annotations: BTreeMap::new(),
            termination_grace_period_seconds: 30,
            disable_pod_spread_topology_constraints: false,
        }
    }
}

api_enums! {
    Protocol { Tcp = "TCP", Udp = "UDP", Sctp = "SCTP" }
    Priority { Medium = "medium", Low = "low", High = "high" }
    ContainerType { Standard = "standard", Init = "init" }
}
