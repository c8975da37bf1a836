//! What shapes the generated objects: our own flags, and the `config.json` of Skiperator 2.18.

use anyhow::{Context, ensure};
use clap::{ArgAction, Args, FromArgMatches, ValueEnum};
use ipnet::IpNet;
use serde::Deserialize;
use skiperator_actors::Labels;

use crate::syntax::names;

/// The operator's own namespace.
pub const SYSTEM: &str = "skiperator-system";
/// The namespace of the ingress gateways.
pub const GATEWAYS: &str = "istio-gateways";

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Platform settings")]
pub struct Settings {
    /// Hosts under these domains are served by the internal gateway
    #[arg(long = "internal-domain", env = "SKIPERATOR_INTERNAL_DOMAINS", value_name = "DOMAIN", value_delimiter = ',')]
    #[arg(default_value = "skip.statkart.no,kartverket-intern.cloud")]
    pub internal_domains: Vec<String>,
    /// Private ranges that every pod may reach, besides the internet
    #[arg(long = "egress-range", env = "SKIPERATOR_EGRESS_RANGES", value_name = "CIDR", value_delimiter = ',')]
    #[arg(default_value = "10.40.0.0/16,10.142.5.0/28,10.142.3.0/28,10.142.1.0/28", value_parser = range)]
    egress_ranges: Vec<Option<IpNet>>,
    /// The ClusterIssuer of all certificates
    #[arg(long, env = "SKIPERATOR_CLUSTER_ISSUER", value_name = "NAME", default_value = "cluster-issuer")]
    pub cluster_issuer: String,
    /// Labels of the internal gateway's pods
    #[arg(long, env = "SKIPERATOR_INTERNAL_GATEWAY_SELECTOR", value_name = "LABELS", value_parser = selector)]
    #[arg(default_value = "app=istio-ingress-internal")]
    pub internal_gateway_selector: Labels,
    /// Labels of the external gateway's pods
    #[arg(long, env = "SKIPERATOR_EXTERNAL_GATEWAY_SELECTOR", value_name = "LABELS", value_parser = selector)]
    #[arg(default_value = "app=istio-ingress-external")]
    pub external_gateway_selector: Labels,
    /// Namespace of the pods that scrape metrics and collect traces
    #[arg(long, env = "SKIPERATOR_SCRAPER_NAMESPACE", value_name = "NAME", default_value = "grafana-alloy")]
    pub scraper_namespace: String,
    /// Labels of those pods
    #[arg(long, env = "SKIPERATOR_SCRAPER_SELECTOR", value_name = "LABELS", value_parser = selector)]
    #[arg(default_value = "app.kubernetes.io/instance=alloy,app.kubernetes.io/name=alloy")]
    pub scraper_selector: Labels,
    /// Image of the Cloud SQL proxy; a resource's `version` replaces its tag
    #[arg(long, env = "SKIPERATOR_CLOUD_SQL_PROXY_IMAGE", value_name = "IMAGE")]
    #[arg(default_value = "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.15.1")]
    pub cloud_sql_proxy_image: String,
    /// A pod that uses one of these images keeps all its images as typed, without digests
    #[arg(long = "unpinned-image", env = "SKIPERATOR_UNPINNED_IMAGES", value_name = "IMAGE", value_delimiter = ',')]
    pub unpinned_images: Vec<String>,
    /// What Legacy routing does about a hostname or TLS Secret that is someone else's
    #[arg(long, env = "SKIPERATOR_HOSTNAME_CONFLICTS", value_name = "ACTION", default_value = "warn")]
    pub hostname_conflicts: Conflicts,
    /// Whether to write EnvoyFilters, which refuse disguised paths and keep open connections served during a move
    #[arg(long, env = "SKIPERATOR_ENVOY_FILTERS", value_name = "WHEN", default_value = "auto")]
    pub envoy_filters: EnvoyFilters,
    /// Seconds for which the old provider serves open connections after a move; more than the gateways' drainDuration
    #[arg(long, env = "SKIPERATOR_HANDOVER_SECONDS", value_name = "SECONDS", default_value = "50")]
    pub handover_seconds: u16,
    /// Seconds for which a stopping pod goes on serving, at most half its grace period; 0 for no pause
    #[arg(long, env = "SKIPERATOR_DRAIN_SECONDS", value_name = "SECONDS", default_value = "5")]
    pub drain_seconds: u16,
    /// Enforce access rules in the mesh too, in every namespace that is not excluded
    #[arg(long, env = "SKIPERATOR_STRICT_ACCESS", value_name = "BOOL", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    pub strict_access: bool,
    #[arg(skip)]
    pub config: Config,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Conflicts {
    /// Serve it, and say so in an event, the status and a metric
    Warn,
    /// Do not start serving it
    Refuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum EnvoyFilters {
    /// If the cluster is known to serve the kind
    Auto,
    Always,
    Never,
}

/// Which of the two ingress gateways serves a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GatewaySide {
    Internal,
    External,
}

impl GatewaySide {
    pub const BOTH: [Self; 2] = [Self::Internal, Self::External];
}

impl Settings {
    /// The defaults, whatever the environment says, with these flags on top.
    pub fn from_flags(flags: &[&str]) -> Result<Self, clap::Error> {
        let command = Self::augment_args(clap::Command::new("skiperator").no_binary_name(true));
        Self::from_arg_matches(&command.mut_args(|flag| flag.env(None)).try_get_matches_from(flags)?)
    }

    pub fn egress_ranges(&self) -> impl Iterator<Item = &IpNet> {
        self.egress_ranges.iter().flatten()
    }

    pub fn gateway_selector(&self, side: GatewaySide) -> &Labels {
        match side {
            GatewaySide::Internal => &self.internal_gateway_selector,
            GatewaySide::External => &self.external_gateway_selector,
        }
    }
}

/// An empty value lets the list be set to nothing.
fn range(text: &str) -> Result<Option<IpNet>, ipnet::AddrParseError> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

fn selector(text: &str) -> Result<Labels, String> {
    let label = |pair: &str| {
        let label = pair.split_once('=').filter(|(key, value)| names::is_label(key, value));
        label.map(|(key, value)| (key.into(), value.into())).ok_or(format!("{pair:?} is not a label as key=value"))
    };
    text.split(',').map(label).collect()
}

/// The keys of `config.json`. Skiperator 2.18 refuses any other, so we do too: a cluster can always be handed back.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    pub topology_keys: Vec<String>,
    pub leader_election: bool,
    pub leader_election_namespace: String,
    pub concurrent_reconciles: usize,
    pub is_deployment: bool,
    pub log_level: String,
    pub enable_profiling: bool,
    pub registry_secret_refs: Vec<RegistrySecret>,
    #[serde(rename = "clusterCIDRExclusionEnabled")]
    cluster_cidr_exclusion_enabled: bool,
    #[serde(rename = "clusterCIDRMap")]
    cluster_cidr_map: serde_json::Value,
    pub enable_locally_built_images: bool,
    pub gcp_identity_provider: String,
    pub gcp_workload_identity_pool: String,
    pub enable_webhooks: bool,
    /// The ranges of `clusterCIDRMap`, if exclusion is on.
    #[serde(skip)]
    pub excluded_ranges: Vec<IpNet>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RegistrySecret {
    pub registry: String,
    pub secret_name: String,
    pub secret_key: String,
}

#[derive(Deserialize)]
struct Clusters {
    clusters: Vec<ClusterRanges>,
}

#[derive(Deserialize)]
struct ClusterRanges {
    #[serde(default, rename = "controlPlaneCIDRs")]
    control_plane: Vec<IpNet>,
    #[serde(default, rename = "workerNodeCIDRs")]
    workers: Vec<IpNet>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            topology_keys: vec!["kubernetes.io/hostname".into()],
            leader_election: false,
            leader_election_namespace: SYSTEM.into(),
            concurrent_reconciles: 1,
            is_deployment: false,
            log_level: "info".into(),
            enable_profiling: false,
            registry_secret_refs: Vec::new(),
            cluster_cidr_exclusion_enabled: false,
            cluster_cidr_map: serde_json::Value::Null,
            enable_locally_built_images: false,
            gcp_identity_provider: String::new(),
            gcp_workload_identity_pool: String::new(),
            enable_webhooks: false,
            excluded_ranges: Vec::new(),
        }
    }
}

impl Config {
    /// The name of the ConfigMap in the operator's namespace.
    pub const NAME: &str = "skiperator-config";

    /// Reads the ConfigMap.
    pub fn from_config_map(object: &serde_json::Value) -> anyhow::Result<Self> {
        let text = object["data"]["config.json"].as_str().context("it has no key config.json");
        text.and_then(Self::parse).with_context(|| format!("the ConfigMap {} is invalid", Self::NAME))
    }

    pub fn parse(json: &str) -> anyhow::Result<Self> {
        let mut fields: serde_json::Value = serde_json::from_str(json)?;
        // Templating tools write an empty list as null.
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let mut config = Self::deserialize(fields)?;
        config.topology_keys = names::distinct(config.topology_keys.iter().map(|key| key.trim().to_owned()));
        config.topology_keys.retain(|key| !key.is_empty());
        if config.cluster_cidr_exclusion_enabled {
            let map = Clusters::deserialize(&config.cluster_cidr_map).context("in clusterCIDRMap")?;
            ensure!(!map.clusters.is_empty(), "clusterCIDRExclusionEnabled needs a cluster in clusterCIDRMap");
            let ranges = map.clusters.into_iter().flat_map(|cluster| [cluster.control_plane, cluster.workers]);
            config.excluded_ranges = ranges.flatten().collect();
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn config_keys_are_checked() {
        assert!(
            Config::parse(r#"{"topologykey": []}"#).unwrap_err().to_string().contains("unknown field `topologykey`")
        );
        let config = Config::parse(r#"{"topologyKeys": [" a", "a", "", "b"], "registrySecretRefs": null}"#).unwrap();
        assert_eq!(config.topology_keys, ["a", "b"]);
        assert!(Config::parse(r#"{"clusterCIDRExclusionEnabled": true}"#).is_err());
    }

    #[test]
    fn lists_can_be_emptied_and_selectors_are_checked() {
        assert_eq!(Settings::from_flags(&["--egress-range="]).unwrap().egress_ranges().count(), 0);
        assert!(Settings::from_flags(&["--scraper-selector=app in (a)"]).is_err());
    }
}
