//! A program written against `skiperator-crds` as 9695c2f released it. It names every public item.
//!
//! No struct is written out in full and no enum is matched exhaustively, so both may grow.
#![allow(deprecated, dead_code, clippy::type_complexity)]

use std::{
    collections::BTreeMap,
    error::Error,
    fmt::{Debug, Display},
    hash::Hash,
};

use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::ObjectMeta, schemars::JsonSchema};
use kube::{
    CustomResourceExt, Resource,
    core::object::{HasSpec, HasStatus},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use skiperator_crds::*;

use super::rust_checks::{has_fields, implements};

/// Each struct has these fields and the traits of all API structs, and another crate can build it with `..base`.
macro_rules! api_structs {
    ($($name:path { $($field:ident: $field_type:ty),* $(,)? })*) => {
        has_fields! { $($name { $($field: $field_type),* })* }
        implements!([Clone + Debug + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync] for $($name),*);
        $(const _: fn($name) -> $name = |base| {
            type Struct = $name;
            Struct { ..base }
        };)*
    };
}

/// Each enum has these variants with these spellings, and the first is its default.
macro_rules! api_enums {
    ($($name:ident { $($variant:ident = $text:literal),* })*) => {
        implements!([Copy + Debug + Eq + Hash + Serialize + DeserializeOwned + JsonSchema + Send + Sync] for $($name),*);
        $(const _: fn($name) -> &'static str = $name::as_str;)*

        #[test]
        fn enums_keep_their_spellings_and_defaults() {
            $(
                assert_eq!($name::default(), [$($name::$variant),*][0]);
                $(assert_eq!(($name::$variant.as_str(), json!($name::$variant)), ($text, json!($text)));)*
            )*
        }
    };
}

api_structs! {
    AccessPolicy { inbound: Option<InboundPolicy>, outbound: Option<OutboundPolicy> }
    InboundPolicy { rules: Vec<InternalRule> }
    OutboundPolicy { rules: Vec<InternalRule>, external: Vec<ExternalRule> }
    InternalRule {
        application: String, namespace: Option<String>, namespaces_by_label: BTreeMap<String, String>,
        ports: Vec<RulePort>,
    }
    RulePort { port: Option<IntOrString>, end_port: Option<i32>, protocol: Option<String> }
    ExternalRule { host: String, ip: Option<String>, ports: Vec<ExternalPort> }
    ExternalPort { name: String, port: i64, protocol: ExternalProtocol }
    ApplicationSpec {
        image: String, port: i64, app_protocol: AppProtocol, additional_ports: Vec<AdditionalPort>,
        command: Vec<String>, env: Vec<EnvVar>, env_from: Vec<EnvFrom>, files_from: Vec<FilesFrom>,
        resources: Option<Resources>, liveness: Option<Probe>, readiness: Option<Probe>, startup: Option<Probe>,
        extra_containers: Vec<ExtraContainer>, replicas: Option<Value>, strategy: Option<Strategy>,
        stateful: Option<Stateful>, priority: Priority, enable_pdb: bool, pod_settings: Option<PodSettings>,
        ingresses: Vec<String>, redirect_to_https: bool, routing_provider: RoutingProvider,
        access_policy: Option<AccessPolicy>, authorization_settings: Option<AuthorizationSettings>,
        idporten: Option<IdPorten>, maskinporten: Option<Maskinporten>, gcp: Option<Gcp>, istio_settings: IstioSettings,
        prometheus: Option<Prometheus>, labels: BTreeMap<String, String>,
        resource_labels: BTreeMap<String, BTreeMap<String, String>>, team: Option<String>,
    }
    Strategy { kind: StrategyType }
    EnvVar { name: String, value: Option<String>, value_from: Option<EnvSource> }
    EnvSource {
        config_map_key_ref: Option<KeyRef>, secret_key_ref: Option<KeyRef>, field_ref: Option<FieldRef>,
        resource_field_ref: Option<ResourceFieldRef>, file_key_ref: Option<FileKeyRef>,
    }
    KeyRef { name: String, key: String, optional: Option<bool> }
    FieldRef { api_version: Option<String>, field_path: String }
    ResourceFieldRef { container_name: Option<String>, resource: String, divisor: Option<Quantity> }
    FileKeyRef { volume_name: String, path: String, key: String, optional: bool }
    EnvFrom { config_map: Option<String>, secret: Option<String> }
    FilesFrom {
        mount_path: String, sub_path: Option<String>, config_map: Option<String>, secret: Option<String>,
        empty_dir: Option<String>, persistent_volume_claim: Option<String>, default_mode: Option<i64>,
    }
    AdditionalPort { name: String, port: i32, protocol: Protocol }
    Probe {
        path: String, port: IntOrString, initial_delay: i32, timeout: i32, period: i32, success_threshold: i32,
        failure_threshold: i32,
    }
    Resources { limits: BTreeMap<String, Quantity>, requests: BTreeMap<String, Quantity> }
    PodSettings {
        annotations: BTreeMap<String, String>, termination_grace_period_seconds: i64,
        disable_pod_spread_topology_constraints: bool,
    }
    ExtraContainer {
        name: String, image: String, kind: Option<ContainerType>, command: Vec<String>, args: Vec<String>,
        env: Vec<EnvVar>, env_from: Vec<EnvFrom>, files_from: Vec<FilesFrom>, additional_ports: Vec<AdditionalPort>,
        ingress_port: Option<i32>, resources: Option<Resources>, liveness: Option<Probe>, readiness: Option<Probe>,
        startup: Option<Probe>,
    }
    Gcp { auth: Option<GcpAuth>, cloud_sql_proxy: Option<CloudSqlProxy> }
    GcpAuth { service_account: String }
    CloudSqlProxy {
        connection_name: String, ip: String, service_account: String, public_ip: bool, version: Option<String>,
    }
    AuthorizationSettings { allow_all: bool, allow_list: Vec<String> }
    RequestAuthentication {
        enabled: bool, secret_name: Option<String>, forward_jwt: bool, token_location: Option<TokenLocation>,
        output_claim_to_headers: Vec<ClaimToHeader>, paths: Vec<String>, ignore_paths: Vec<String>,
    }
    ClaimToHeader { claim: String, header: String }
    IdPorten {
        enabled: bool, client_name: Option<String>, client_uri: Option<String>,
        integration_type: Option<IntegrationType>, scopes: Vec<String>, redirect_path: Option<String>,
        frontchannel_logout_path: Option<String>, post_logout_redirect_path: Option<String>,
        post_logout_redirect_uris: Vec<String>, access_token_lifetime: Option<i64>, session_lifetime: Option<i64>,
        request_authentication: Option<RequestAuthentication>,
    }
    Maskinporten {
        enabled: bool, client_name: Option<String>, scopes: Option<MaskinportenScopes>,
        request_authentication: Option<RequestAuthentication>,
    }
    MaskinportenScopes { consumes: Vec<ConsumedScope>, exposes: Vec<ExposedScope> }
    ConsumedScope { name: String }
    ExposedScope {
        enabled: bool, name: String, product: String, separator: Option<String>, at_max_age: Option<i64>,
        allowed_integrations: Vec<String>, consumers: Vec<ScopeConsumer>, accessible_for_all: Option<bool>,
        delegation_source: Option<DelegationSource>, visibility: Option<Visibility>,
    }
    ScopeConsumer { orgno: String, name: Option<String> }
    IstioSettings { telemetry: Telemetry, retries: Option<Retries> }
    JobIstioSettings { telemetry: Telemetry }
    Telemetry { tracing: Vec<Tracing> }
    Tracing { random_sampling_percentage: i64 }
    Retries { attempts: Option<i32>, per_try_timeout: Option<String>, retry_on_http_response_codes: Vec<IntOrString> }
    Prometheus { port: IntOrString, path: String, allow_all_metrics: bool, scrape_interval: String }
    RoutingSpec {
        hostname: String, routes: Vec<Route>, redirect_to_https: bool, routing_provider: RoutingProvider,
        ownership: Ownership,
    }
    Route { path_prefix: String, target_app: String, port: Option<i32>, rewrite_uri: bool }
    SkipJobSpec { container: JobContainer, settings: JobSettings }
    JobContainer {
        image: String, command: Vec<String>, env: Vec<EnvVar>, env_from: Vec<EnvFrom>, files_from: Vec<FilesFrom>,
        additional_ports: Vec<AdditionalPort>, resources: Option<Resources>, liveness: Option<Probe>,
        readiness: Option<Probe>, startup: Option<Probe>, priority: Priority, restart_policy: RestartPolicy,
        pod_settings: Option<PodSettings>, access_policy: Option<AccessPolicy>, gcp: Option<Gcp>,
    }
    JobSettings {
        job: Option<JobLimits>, cron: Option<Cron>, istio_settings: JobIstioSettings, prometheus: Option<Prometheus>,
        labels: BTreeMap<String, String>, team: Option<String>,
    }
    JobLimits {
        active_deadline_seconds: Option<i64>, backoff_limit: Option<i32>, suspend: Option<bool>,
        ttl_seconds_after_finished: Option<i32>,
    }
    Cron {
        schedule: String, time_zone: Option<String>, allow_concurrency: Concurrency,
        starting_deadline_seconds: Option<i64>, suspend: Option<bool>,
    }
    v1alpha1::SkipJobSpec { container: JobContainer, settings: JobSettings }
    Stateful {
        enabled: bool, volume_claim_templates: Vec<ClaimTemplate>, pod_management_policy: Option<PodManagementPolicy>,
        partition: Option<i32>, pvc_retention_when_deleted: Option<Retention>,
        pvc_retention_when_scaled: Option<Retention>,
    }
    ClaimTemplate {
        name: String, mount_path: String, sub_path: Option<String>, labels: BTreeMap<String, String>,
        annotations: BTreeMap<String, String>, spec: ClaimSpec,
    }
    ClaimSpec {
        access_modes: Vec<String>, resources: Option<Resources>, storage_class_name: Option<String>,
        volume_attributes_class_name: Option<String>, volume_mode: Option<String>, volume_name: Option<String>,
        selector: Option<LabelSelector>, data_source: Option<DataSource>, data_source_ref: Option<DataSourceRef>,
    }
    LabelSelector { match_labels: BTreeMap<String, String>, match_expressions: Vec<LabelExpression> }
    LabelExpression { key: String, operator: String, values: Vec<String> }
    DataSource { api_group: Option<String>, kind: String, name: String }
    DataSourceRef { api_group: Option<String>, kind: String, name: String, namespace: Option<String> }
    Status {
        summary: StatusEntry, subresources: BTreeMap<String, StatusEntry>, conditions: Vec<Condition>,
        access_policies: String, migration_started_at: Option<String>, application_kind: Option<String>,
        rollout: Option<Rollout>, warnings: Vec<Warning>, trace_id: Option<String>,
    }
    StatusEntry { status: String, message: String, timestamp: String }
    Condition {
        kind: String, status: Truth, reason: String, message: String, observed_generation: Option<i64>,
        last_transition_time: String,
    }
    Rollout {
        observed_generation: i64, phase: RolloutPhase, desired: i64, updated: i64, ready: i64, reason: Option<String>,
        message: Option<String>,
    }
    Warning { reason: String, message: String }
}

api_enums! {
    ExternalProtocol { Http = "HTTP", Https = "HTTPS", Tcp = "TCP", Tls = "TLS" }
    AppProtocol { Http = "http", Tcp = "tcp", Udp = "udp" }
    StrategyType { RollingUpdate = "RollingUpdate", Recreate = "Recreate" }
    Protocol { Tcp = "TCP", Udp = "UDP", Sctp = "SCTP" }
    Priority { Medium = "medium", Low = "low", High = "high" }
    ContainerType { Standard = "standard", Init = "init" }
    TokenLocation { Header = "header", Cookie = "cookie" }
    IntegrationType { IdPorten = "idporten", ApiKlient = "api_klient", Krr = "krr" }
    DelegationSource { Altinn = "altinn" }
    Visibility { Public = "public", Private = "private" }
    RoutingProvider { Legacy = "Legacy", Standard = "Standard" }
    Ownership { Standalone = "Standalone", Shared = "Shared" }
    RestartPolicy { Never = "Never", OnFailure = "OnFailure" }
    Concurrency { Allow = "Allow", Forbid = "Forbid", Replace = "Replace" }
    PodManagementPolicy { OrderedReady = "OrderedReady", Parallel = "Parallel" }
    Retention { Retain = "Retain", Delete = "Delete" }
    Truth { Unknown = "Unknown", True = "True", False = "False" }
    RolloutPhase { Progressing = "Progressing", Complete = "Complete", Failed = "Failed" }
}

has_fields! {
    Application { metadata: ObjectMeta, spec: ApplicationSpec, status: Option<Status> }
    Routing { metadata: ObjectMeta, spec: RoutingSpec, status: Option<Status> }
    SkipJob { metadata: ObjectMeta, spec: SkipJobSpec, status: Option<Status> }
    v1alpha1::SkipJob { metadata: ObjectMeta, spec: v1alpha1::SkipJobSpec, status: Option<Status> }
    Quantity { 0: IntOrString }
}

implements!([Resource<DynamicType = (), Scope = NamespaceResourceScope> + CustomResourceExt] for
    Application, Routing, SkipJob, v1alpha1::SkipJob,
);
implements!([HasSpec + HasStatus<Status = Status>] for Application, Routing, SkipJob, v1alpha1::SkipJob);
implements!([Clone + Debug + Serialize + DeserializeOwned + JsonSchema + Send + Sync] for
    Application, Routing, SkipJob, v1alpha1::SkipJob, IntOrString, Quantity,
);
implements!([Default] for IstioSettings, JobIstioSettings, JobLimits, Status, StatusEntry, Telemetry);
implements!([Display + Ord + Hash] for IntOrString);
implements!([Eq] for Quantity);
implements!([Error + Eq + Send + Sync] for ConversionError);
implements!([From<bool>] for Truth);

fn functions() {
    let _: fn(&str, ApplicationSpec) -> Application = Application::new;
    let _: fn(&str, RoutingSpec) -> Routing = Routing::new;
    let _: fn(&str, SkipJobSpec) -> SkipJob = SkipJob::new;
    let _: fn(&str, v1alpha1::SkipJobSpec) -> v1alpha1::SkipJob = v1alpha1::SkipJob::new;
    let _: fn(i64) -> IntOrString = IntOrString::Int;
    let _: fn(String) -> IntOrString = IntOrString::String;
    let _: fn(IntOrString) -> Quantity = Quantity;
    let _: for<'a> fn(&'a Status, &str) -> Option<&'a Condition> = Status::condition;
    let _: fn(&Status, &str) -> bool = Status::holds;
    let _: fn(Value, &str) -> Result<Value, ConversionError> = convert_skipjob;
    let _: fn() -> &'static [Value; 3] = definitions;
    let _: fn() -> Vec<(String, String)> = manifests;
    let _: fn() -> String = reference;
}

#[test]
fn constants_and_defaults_are_kept() {
    assert_eq!(GROUP, "skiperator.kartverket.no");
    let kinds = definitions().each_ref().map(|definition| &definition["spec"]["names"]["kind"]);
    assert_eq!(kinds, ["Application", "Routing", "SKIPJob"]);
    // The list grows with `JobContainer`, so its length is not held.
    let released = "image priority command resources env envFrom filesFrom additionalPorts liveness readiness startup \
        accessPolicy gcp restartPolicy podSettings";
    for field in released.split(' ') {
        assert!(JOB_CONTAINER_FIELDS.contains(&field), "{field}");
    }

    assert_eq!(Telemetry::default().tracing[0].random_sampling_percentage, 10);
    assert_eq!(IstioSettings::default().telemetry, Telemetry::default());
    assert_eq!(JobIstioSettings::default().telemetry, Telemetry::default());
    assert_eq!(json!(JobLimits::default()), json!({}));
    assert_eq!(Status::default().summary, StatusEntry::default());
    assert_eq!(json!(StatusEntry::default()), json!({"status": "", "message": "", "timestamp": ""}));
}
