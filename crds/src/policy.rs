//! The `PlatformPolicy` kind.

use std::collections::BTreeMap;

use crate::{Priority, Quantity};

/// Entries of one list.
const ENTRIES: u32 = 200;
/// Characters of one entry.
const LENGTH: u32 = 253;
const HOST_PATTERN: &str = r"^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$";
const KEY_PATTERN: &str = r"^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$";

/// A key with nothing after it is null in YAML, which would otherwise limit nothing without a word.
const SOME_LIST_RULE: &str = "has(self.allowed) || has(self.denied)";
const SOME_LIST_MESSAGE: &str = "set allowed or denied; `allowed: []` allows nothing";

api_structs! {
    /// Which namespaces the policy holds in, and what it limits there. A limit that is unset limits nothing. In every
    /// pattern, `{namespace}` stands for the name of the resource's namespace.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "skiperator.kartverket.no",
        version = "v1alpha1",
        kind = "PlatformPolicy",
        plural = "platformpolicies",
        derive = "Default",
        doc = "Limits and defaults for the Applications, SKIPJobs and Routings of some namespaces."
    )]
    #[derive(Default)]
    pub struct PlatformPolicySpec {
        /// `Refuse` turns down a spec that asks for more than is allowed, unless it runs that way already. `Warn` only
        /// reports it.
        #[serde(default)]
        pub action: PolicyAction,
        /// The namespaces, by their labels. All when unset or empty.
        pub namespace_selector: Option<NamespaceSelector>,
        /// An Application's `ingresses`, and a Routing's `hostname`.
        pub hostnames: Option<HostLimit>,
        /// Where images may come from.
        pub registries: Option<RegistryLimit>,
        /// The values of `priority`.
        pub priorities: Option<PriorityLimit>,
        /// The `host` of external rules.
        pub external_hosts: Option<HostLimit>,
        /// The `ip` and `ranges` of external rules, and the `ip` of a Cloud SQL proxy. When this is unset and
        /// `externalHosts.allowed` is set, no address is allowed.
        pub external_ranges: Option<RangeLimit>,
        /// The number of an Application's pods.
        pub replicas: Option<ReplicaLimit>,
        /// The annotations that a spec gives its pods.
        pub pod_annotations: Option<KeyLimit>,
        /// The labels that a spec gives its pods.
        pub pod_labels: Option<KeyLimit>,
        /// Istio's own labels and annotations, by which a spec can switch its sidecar off or get round it.
        pub mesh_overrides: Option<MeshOverrideLimit>,
        /// The node labels in `nodeSelector`.
        pub node_selector: Option<KeyLimit>,
        /// The taints in `tolerations`, whatever their effect.
        pub tolerations: Option<KeyLimit>,
        /// The annotations that a spec gives its ServiceAccount, the one that follows from `gcp` included.
        pub service_account_annotations: Option<KeyLimit>,
        /// The users in any `securityContext`.
        pub users: Option<IdLimit>,
        /// The groups in any `securityContext`.
        pub groups: Option<IdLimit>,
        /// The pods that `strategy.rollingUpdate.maxSurge` adds during a rollout.
        pub surge: Option<SurgeLimit>,
        /// The names of the metrics of type `External` in `replicas.metrics`.
        pub external_metrics: Option<TextLimit>,
        /// The `issuer` of each entry of `oidc`.
        pub oidc_issuers: Option<TextLimit>,
        /// The host that Istio fetches an issuer's keys from: that of `jwksUri`, or else that of `issuer`.
        pub oidc_hosts: Option<HostLimit>,
        /// Values for what a spec leaves out.
        pub defaults: Option<PolicyDefaults>,
    }

    #[derive(Default)]
    pub struct NamespaceSelector {
        /// Labels that a namespace must all have.
        #[schemars(extend("maxProperties" = 20, "additionalProperties" = {"type": "string", "maxLength": 63}))]
        pub match_labels: BTreeMap<String, String>,
        /// Requirements that must all hold.
        #[schemars(length(max = 20))]
        pub match_expressions: Vec<LabelRequirement>,
    }

    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",
        "message": "In and NotIn need values, and the other operators take none",
    }]))]
    #[derive(Default)]
    pub struct LabelRequirement {
        /// The label's key.
        #[schemars(length(min = 1, max = 317))]
        pub key: String,
        /// How the label is tested. `NotIn` also holds for a namespace without it.
        pub operator: LabelOperator,
        /// The values for `In` and `NotIn`.
        #[schemars(length(max = ENTRIES), inner(length(max = 63)))]
        pub values: Vec<String>,
    }

    #[schemars(extend("x-kubernetes-validations" = [{"rule": SOME_LIST_RULE, "message": SOME_LIST_MESSAGE}]))]
    #[derive(Default)]
    pub struct HostLimit {
        /// Hostnames. A leading `*.` stands for one label or more, and any other `*` for characters within a label.
        /// All are allowed when unset, and none when empty.
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = HOST_PATTERN)))]
        pub allowed: Option<Vec<String>>,
        /// Exceptions, in the same form.
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = HOST_PATTERN)))]
        pub denied: Vec<String>,
    }

    #[derive(Default)]
    pub struct RegistryLimit {
        /// Each is `HOST[/PATH]`, the start of an image's full name. The host can have a `*`.
        #[serde_with(skip_apply)]
        #[schemars(length(max = ENTRIES), inner(length(min = 1, max = LENGTH)))]
        pub allowed: Vec<String>,
    }

    #[derive(Default)]
    pub struct PriorityLimit {
        /// A spec that names no priority has `medium`.
        #[serde_with(skip_apply)]
        #[schemars(length(max = 3))]
        pub allowed: Vec<Priority>,
    }

    #[schemars(extend("x-kubernetes-validations" = [{"rule": SOME_LIST_RULE, "message": SOME_LIST_MESSAGE}]))]
    #[derive(Default)]
    pub struct RangeLimit {
        /// Ranges in CIDR notation. All are allowed when unset, and none when empty.
        #[schemars(length(max = ENTRIES), inner(length(max = 49), regex(pattern = r"^[0-9a-fA-F.:]+/[0-9]+$")))]
        pub allowed: Option<Vec<String>>,
        /// Exceptions, in the same form.
        #[schemars(length(max = ENTRIES), inner(length(max = 49), regex(pattern = r"^[0-9a-fA-F.:]+/[0-9]+$")))]
        pub denied: Vec<String>,
    }

    #[derive(Default)]
    pub struct ReplicaLimit {
        /// The most pods, whether their number is fixed or autoscaled.
        #[schemars(range(min = 1))]
        pub max: i32,
    }

    #[schemars(extend("x-kubernetes-validations" = [{"rule": SOME_LIST_RULE, "message": SOME_LIST_MESSAGE}]))]
    #[derive(Default)]
    pub struct KeyLimit {
        /// Each is `KEY` or `KEY=VALUE`, where `*` stands for any characters. All are allowed when unset, and none
        /// when empty.
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = KEY_PATTERN)))]
        pub allowed: Option<Vec<String>>,
        /// Exceptions, in the same form.
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = KEY_PATTERN)))]
        pub denied: Vec<String>,
    }

    #[derive(Default)]
    pub struct MeshOverrideLimit {
        /// The only keys under `istio.io` and its subdomains that may be used, as `KEY` or `KEY=VALUE`, where `*`
        /// stands for any characters.
        #[serde_with(skip_apply)]
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = KEY_PATTERN)))]
        pub allowed: Vec<String>,
    }

    #[derive(Default)]
    pub struct IdLimit {
        /// The numbers that a spec may give. One that gives none runs as the platform's user and group.
        #[serde_with(skip_apply)]
        #[schemars(length(max = ENTRIES))]
        pub allowed: Vec<IdRange>,
    }

    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self.min <= self.max", "message": "min cannot be above max"}]))]
    #[derive(Default)]
    pub struct IdRange {
        /// The first number.
        #[schemars(range(min = 1))]
        pub min: i64,
        /// The last number.
        #[schemars(range(min = 1))]
        pub max: i64,
    }

    #[derive(Default)]
    pub struct SurgeLimit {
        /// The most pods. A percentage counts as that share of the most replicas, rounded up.
        #[schemars(range(min = 0))]
        pub max: i32,
    }

    #[schemars(extend("x-kubernetes-validations" = [{"rule": SOME_LIST_RULE, "message": SOME_LIST_MESSAGE}]))]
    #[derive(Default)]
    pub struct TextLimit {
        /// Whole texts, where `*` stands for any characters. All are allowed when unset, and none when empty.
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = r"^[^?]+$")))]
        pub allowed: Option<Vec<String>>,
        /// Exceptions, in the same form.
        #[schemars(length(max = ENTRIES), inner(length(max = LENGTH), regex(pattern = r"^[^?]+$")))]
        pub denied: Vec<String>,
    }

    #[derive(Default)]
    pub struct PolicyDefaults {
        /// For each container that has neither a request nor a limit of that resource. An Application that runs
        /// takes them with its next image.
        pub requests: Option<DefaultRequests>,
    }

    #[derive(Default)]
    pub struct DefaultRequests {
        /// CPU to reserve.
        #[schemars(extend("maxLength" = 32))]
        pub cpu: Option<Quantity>,
        /// Memory to reserve.
        #[schemars(extend("maxLength" = 32))]
        pub memory: Option<Quantity>,
        /// Local disk to reserve.
        #[serde(rename = "ephemeral-storage")]
        #[schemars(extend("maxLength" = 32))]
        pub ephemeral_storage: Option<Quantity>,
    }
}

api_enums! {
    PolicyAction { Refuse = "Refuse", Warn = "Warn" }
    LabelOperator { In = "In", NotIn = "NotIn", Exists = "Exists", DoesNotExist = "DoesNotExist" }
}
