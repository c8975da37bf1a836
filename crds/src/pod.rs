//! Whom a pod runs as, where it runs, and what runs before it.

use std::collections::BTreeMap;

use crate::{EnvFrom, EnvVar, FilesFrom, Resources};

api_structs! {
    #[derive(Default)]
    pub struct PodSecurityContext {
        /// User of the containers; the platform's when unset. Not 1337, whose traffic passes the sidecar by.
        #[schemars(range(min = 1, max = 2147483647))]
        pub run_as_user: Option<i64>,
        /// Group of the containers; the user's number when unset. Not 1337.
        #[schemars(range(min = 1, max = 2147483647))]
        pub run_as_group: Option<i64>,
        /// Group that owns the volumes; that of the containers when unset. Not 1337.
        #[schemars(range(min = 1, max = 2147483647))]
        pub fs_group: Option<i64>,
    }

    #[derive(Default)]
    pub struct SecurityContext {
        /// User of this container; the pod's when unset. Not 1337, whose traffic passes the sidecar by.
        #[schemars(range(min = 1, max = 2147483647))]
        pub run_as_user: Option<i64>,
        /// Group of this container; the pod's when unset. Not 1337.
        #[schemars(range(min = 1, max = 2147483647))]
        pub run_as_group: Option<i64>,
    }

    #[derive(Default)]
    pub struct Toleration {
        /// Key of the taint. Unset, with the operator `Exists`, means every taint.
        pub key: Option<String>,
        /// `Equal`, the default, compares `value`; `Exists` takes any.
        pub operator: Option<TolerationOperator>,
        /// Value of the taint.
        pub value: Option<String>,
        /// Effect of the taint; any when unset.
        pub effect: Option<TaintEffect>,
        /// For `NoExecute`, how long the pod stays on a node that gets the taint; for ever when unset.
        pub toleration_seconds: Option<i64>,
    }

    #[derive(Default)]
    pub struct ServiceAccount {
        /// Annotations, such as those that give the pods an identity in AWS or Azure.
        pub annotations: BTreeMap<String, String>,
    }

    #[derive(Default)]
    pub struct InitContainer {
        /// Name of the container, unique in the pod.
        #[schemars(length(min = 1, max = 63))]
        pub name: String,
        /// Image to run.
        pub image: String,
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
        /// CPU, memory and other resources.
        pub resources: Option<Resources>,
        /// Another user or group than the pod's.
        pub security_context: Option<SecurityContext>,
    }
}

api_enums! {
    TolerationOperator { Equal = "Equal", Exists = "Exists" }
    TaintEffect { NoSchedule = "NoSchedule", PreferNoSchedule = "PreferNoSchedule", NoExecute = "NoExecute" }
}
