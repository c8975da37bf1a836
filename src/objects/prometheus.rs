//! The Prometheus operator's kinds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

specs! {
    PodMonitorSpec => POD_MONITOR,
    ServiceMonitorSpec => SERVICE_MONITOR,
}

parts! {
    pub struct ServiceMonitorSpec {
        pub namespace_selector: NamespaceNames,
        pub selector: LabelSelector,
        pub endpoints: Vec<ScrapeEndpoint>,
    }

    pub struct PodMonitorSpec {
        pub namespace_selector: NamespaceNames,
        pub selector: LabelSelector,
        pub pod_metrics_endpoints: Vec<ScrapeEndpoint>,
    }

    pub struct NamespaceNames {
        pub match_names: Vec<String>,
    }

    pub struct ScrapeEndpoint {
        pub target_port: &'static str,
        pub path: &'static str,
        pub interval: String,
        pub metric_relabelings: Vec<Relabeling>,
    }

    pub struct Relabeling {
        pub action: &'static str,
        pub regex: &'static str,
        pub source_labels: &'static [&'static str],
    }
}
