//! Running an Application as a StatefulSet.

use std::collections::BTreeMap;

use crate::Resources;

api_structs! {
    #[derive(Default)]
    pub struct Stateful {
        /// Run as a StatefulSet. Fixed once the Application exists.
        #[serde(default)]
        pub enabled: bool,
        /// Volumes that each pod gets its own copy of. At least one; fixed once the StatefulSet exists.
        pub volume_claim_templates: Vec<ClaimTemplate>,
        /// Start pods one by one (the default) or all at once. Fixed once the StatefulSet exists.
        pub pod_management_policy: Option<PodManagementPolicy>,
        /// Update only the pods whose ordinal is at least this.
        #[schemars(range(min = 0))]
        pub partition: Option<i32>,
        /// What happens to the volumes when the Application is deleted; `Retain` when unset.
        pub pvc_retention_when_deleted: Option<Retention>,
        /// What happens to a pod's volumes when it is scaled away; `Retain` when unset.
        pub pvc_retention_when_scaled: Option<Retention>,
    }

    #[derive(Default)]
    pub struct ClaimTemplate {
        /// Name of the volume, and prefix of each claim's name.
        pub name: String,
        /// Where the volume appears in the main container.
        pub mount_path: String,
        /// Mount only this folder of the volume.
        pub sub_path: Option<String>,
        /// Labels for the claims.
        pub labels: BTreeMap<String, String>,
        /// Annotations for the claims.
        pub annotations: BTreeMap<String, String>,
        /// The storage to claim, as in a PersistentVolumeClaim.
        pub spec: ClaimSpec,
    }

    #[derive(Default)]
    pub struct ClaimSpec {
        /// How the volume can be mounted, such as `ReadWriteOnce`.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub access_modes: Vec<String>,
        /// The size, as `requests.storage`.
        pub resources: Option<Resources>,
        /// StorageClass to provision from.
        pub storage_class_name: Option<String>,
        /// VolumeAttributesClass to apply.
        pub volume_attributes_class_name: Option<String>,
        /// `Filesystem`, or `Block` for a raw device at `mountPath`. The node's runtime must give it to the pod's user.
        pub volume_mode: Option<String>,
        /// An existing PersistentVolume to bind.
        pub volume_name: Option<String>,
        /// Limits which existing volumes can be bound.
        pub selector: Option<LabelSelector>,
        /// A snapshot or claim to copy.
        pub data_source: Option<DataSource>,
        /// An object of any kind to fill the volume from.
        pub data_source_ref: Option<DataSourceRef>,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct LabelSelector {
        /// Labels that must be present.
        pub match_labels: BTreeMap<String, String>,
        /// Conditions that must all hold.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub match_expressions: Vec<LabelExpression>,
    }

    #[derive(Default)]
    pub struct LabelExpression {
        /// The label.
        pub key: String,
        /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
        pub operator: String,
        /// Values for `In` and `NotIn`.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub values: Vec<String>,
    }

    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    #[derive(Default)]
    pub struct DataSource {
        /// API group of the source; the core group when unset.
        pub api_group: Option<String>,
        /// Kind of the source.
        pub kind: String,
        /// Name of the source.
        pub name: String,
    }

    #[derive(Default)]
    pub struct DataSourceRef {
        /// API group of the source; the core group when unset.
        pub api_group: Option<String>,
        /// Kind of the source.
        pub kind: String,
        /// Name of the source.
        pub name: String,
        /// Namespace of the source, if it is another.
        pub namespace: Option<String>,
    }
}

api_enums! {
    PodManagementPolicy { OrderedReady = "OrderedReady", Parallel = "Parallel" }
    Retention { Retain = "Retain", Delete = "Delete" }
}
