//! Asking a registry for the digest of a tag.

mod auth;
mod client;
mod connections;
mod expiring;
mod failure;
mod gke;
mod manifest;
mod policy;
mod providers;
mod session;
#[cfg(test)]
mod tests;
pub(super) mod zone;

use std::time::Duration;

use clap::Args;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::time::timeout;

use self::{
    client::RegistryClient,
    failure::Failure,
    providers::{Provider, ProviderOptions},
};
use super::credentials::{self, Login};
use crate::syntax::image::Image;

const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Registries")]
pub struct RegistryOptions {
    /// A registry to reach over plain HTTP, as host:port
    #[arg(
        long = "insecure-registry",
        env = "SKIPERATOR_INSECURE_REGISTRIES",
        value_name = "HOST",
        value_delimiter = ','
    )]
    pub insecure_registries: Vec<String>,
    /// A host at a private address that any registry may name as its token service or redirect to. Once this is
    /// set, even to nothing, no other is allowed
    #[arg(
        long = "private-token-service",
        env = "SKIPERATOR_PRIVATE_TOKEN_SERVICES",
        value_name = "HOST",
        value_delimiter = ','
    )]
    pub private_token_services: Vec<String>,
    /// Log in to Google's registries with the operator's own GKE workload identity
    #[arg(long, env = "SKIPERATOR_GKE_WORKLOAD_IDENTITY")]
    pub gke_workload_identity: bool,
    /// Where that identity's token is fetched
    #[arg(long, env = "GCE_METADATA_HOST", value_name = "HOST", default_value = "metadata.google.internal")]
    pub gke_metadata_host: String,
    #[command(flatten)]
    pub providers: ProviderOptions,
}

pub(super) struct Registries {
    options: RegistryOptions,
    client: RegistryClient,
    providers: Vec<Provider>,
}

impl Registries {
    pub fn new(options: RegistryOptions) -> anyhow::Result<Self> {
        let client = RegistryClient::new(options.clone(), Matcher::from_system());
        Ok(Self { providers: providers::load(&options.providers)?, options, client })
    }

    /// Tries the pod's logins, then the operator's own, then its providers', then none.
    pub async fn digest(&self, image: &Image, logins: Vec<Login>) -> Result<String, String> {
        let too_slow = |_| Err(format!("{} did not answer in {DEADLINE:?}", image.registry));
        timeout(DEADLINE, self.try_all(image, logins)).await.unwrap_or_else(too_slow)
    }

    /// A source of logins is asked only when those before it have failed, so one that hangs delays no other's images.
    async fn try_all(&self, image: &Image, logins: Vec<Login>) -> Result<String, String> {
        let (mut failures, mut provider_failures) = (Vec::new(), String::new());
        if let Some(digest) = self.try_each(image, logins, &mut failures).await {
            return Ok(digest);
        }
        if let Some(digest) = self.try_each(image, self.own_logins(&image.registry).await, &mut failures).await {
            return Ok(digest);
        }
        for provider in &self.providers {
            let logins = provider.logins(image).await.unwrap_or_else(|failure| {
                tracing::warn!(provider = provider.name, %failure, "a credential provider failed");
                provider_failures += &format!("; the operator's credential provider {} {failure}", provider.name);
                Vec::new()
            });
            if let Some(digest) = self.try_each(image, logins, &mut failures).await {
                return Ok(digest);
            }
        }
        if let Some(digest) = self.try_each(image, vec![Login::Anonymous], &mut failures).await {
            return Ok(digest);
        }
        // A login that has to wait may be the very one that works.
        let pause = failures.iter().find(|failure| failure.pause().is_some());
        Err(format!("{}{provider_failures}", pause.or(failures.first()).unwrap_or(&Failure::Refused)))
    }

    async fn try_each(&self, image: &Image, logins: Vec<Login>, failures: &mut Vec<Failure>) -> Option<String> {
        for login in logins {
            match self.client.digest(image, &login).await {
                Ok(digest) => return Some(digest),
                Err(failure) => failures.push(failure),
            }
        }
        None
    }

    async fn own_logins(&self, registry: &str) -> Vec<Login> {
        let mut logins = Vec::from_iter(credentials::from_own_config(registry).await);
        if self.options.gke_workload_identity && gke::is_googles(registry) {
            let login = gke::from_metadata_server(&self.options.gke_metadata_host).await;
            logins
                .extend(login.inspect_err(|error| tracing::warn!(%error, "cannot get the workload identity's token")));
        }
        logins
    }
}
