//! Finding and reaching a cluster, as kubectl does.

use std::{net::IpAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use clap::Args;
use kube::config::{KubeConfigOptions, Kubeconfig};
use skiperator_actors::{Api, Metrics};

use super::{kinds::EVENT, labels::MANAGER, summaries::event};
use crate::settings::{DEFAULT_GATEWAY_NAMESPACE, DEFAULT_SYSTEM_NAMESPACE, gateway_namespace, system_namespace};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig to use; by default KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    pub async fn config(&self) -> anyhow::Result<kube::Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let kubeconfig = match &self.kubeconfig {
            Some(path) => Some(Kubeconfig::read_from(path)?),
            None => without_absent_files()?,
        };
        match (kubeconfig, &self.context) {
            (Some(kubeconfig), _) => Ok(kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?),
            (None, Some(_)) => Ok(kube::Config::from_kubeconfig(&options).await?),
            (None, None) => {
                kube::Config::infer().await.context("found no cluster; set KUBECONFIG or pass --kubeconfig")
            }
        }
    }
}

/// The files of `KUBECONFIG` that exist, if only some do. kubectl passes over the others, where kube would fail.
fn without_absent_files() -> anyhow::Result<Option<Kubeconfig>> {
    let list = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let paths = std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty());
    // A file that cannot be looked at counts as present, so that reading it gives the cause.
    let (present, absent): (Vec<_>, Vec<_>) = paths.partition(|path| path.try_exists().unwrap_or(true));
    if present.is_empty() || absent.is_empty() {
        return Ok(None);
    }
    let mut merged = Kubeconfig::default();
    for path in present {
        merged = merged.merge(Kubeconfig::read_from(path)?)?;
    }
    Ok(Some(merged))
}

pub fn client(mut config: kube::Config) -> anyhow::Result<kube::Client> {
    // Retries are ours, so that they hold no slot while they wait. So are deadlines, which a watch must not have.
    (config.default_retry, config.read_timeout) = (false, None);
    Ok(config.try_into()?)
}

/// Lists and watches the platform's own objects in the namespaces that are set for them.
pub fn api(config: kube::Config, deadline: Duration, metrics: Arc<Metrics>) -> anyhow::Result<Api> {
    let api = Api::new(client(config)?, MANAGER, deadline, metrics);
    Ok(api
        .selecting_by_fields(&EVENT, event::FIELD_SELECTOR)
        .relocating(DEFAULT_SYSTEM_NAMESPACE, system_namespace())
        .relocating(DEFAULT_GATEWAY_NAMESPACE, gateway_namespace()))
}

/// Whether the cluster is on this machine, or is the one that this process runs in.
pub fn is_loopback_or_own(config: &kube::Config) -> bool {
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || std::env::var("KUBERNETES_SERVICE_HOST").is_ok_and(|own| own == host)
}
