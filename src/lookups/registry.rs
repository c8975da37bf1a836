//! Asking a registry for the digest of a tag.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use clap::Args;
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
    errors::OciDistributionError,
    secrets::RegistryAuth,
};
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use super::credentials;
use crate::build::image::{Image, is_digest};

const DEADLINE: Duration = Duration::from_secs(20);
/// Lookups in flight to one registry. A slow one holds up no other.
const PER_REGISTRY: usize = 8;
/// Clients that are kept, each with its connections and tokens.
const MAX_CLIENTS: usize = 32;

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
    /// Log in to Google's registries with the operator's own GKE workload identity
    #[arg(long, env = "SKIPERATOR_GKE_WORKLOAD_IDENTITY")]
    pub gke_workload_identity: bool,
    /// Where that identity's token is fetched
    #[arg(long, env = "GCE_METADATA_HOST", value_name = "HOST", default_value = "metadata.google.internal")]
    pub gke_metadata_host: String,
}

pub(super) struct Registries {
    options: RegistryOptions,
    /// A client remembers the first login that it sees for a registry, so each login has its own.
    clients: Mutex<Vec<(RegistryAuth, Client)>>,
    permits: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Registries {
    pub fn new(options: RegistryOptions) -> Self {
        Self { options, clients: Mutex::default(), permits: Mutex::default() }
    }

    /// Tries the pod's logins, then the operator's own, then none.
    pub async fn digest(&self, image: &Image, logins: Vec<RegistryAuth>) -> Result<String, String> {
        let registry = &image.registry;
        let reference = Reference::with_tag(registry.clone(), image.repository.clone(), image.tag.clone());
        let permits = self.permits(registry);
        let _permit = permits.acquire().await;
        let attempts = async {
            let mut first_error = None;
            for login in logins.into_iter().chain(self.own_logins(registry).await).chain([RegistryAuth::Anonymous]) {
                match self.client(&login)?.fetch_manifest_digest(&reference, &login).await {
                    Ok(digest) if is_digest(&digest) => return Ok(digest),
                    Ok(_) => return Err("the registry answered with a malformed digest".to_owned()),
                    Err(error) => first_error = first_error.or_else(|| Some(describe(&error))),
                }
            }
            Err(first_error.unwrap_or_default())
        };
        timeout(DEADLINE, attempts).await.unwrap_or_else(|_| Err(format!("{registry} did not answer in {DEADLINE:?}")))
    }

    async fn own_logins(&self, registry: &str) -> Vec<RegistryAuth> {
        let mut logins = Vec::from_iter(credentials::from_own_config(registry).await);
        if self.options.gke_workload_identity && credentials::is_googles(registry) {
            let login = credentials::from_metadata_server(&self.options.gke_metadata_host).await;
            logins
                .extend(login.inspect_err(|error| tracing::warn!(%error, "cannot get the workload identity's token")));
        }
        logins
    }

    fn permits(&self, registry: &str) -> Arc<Semaphore> {
        let mut all = self.permits.lock();
        all.get(registry).and_then(Weak::upgrade).unwrap_or_else(|| {
            let permits = Arc::new(Semaphore::new(PER_REGISTRY));
            all.retain(|_, permits| permits.strong_count() > 0);
            all.insert(registry.into(), Arc::downgrade(&permits));
            permits
        })
    }

    fn client(&self, login: &RegistryAuth) -> Result<Client, String> {
        let mut clients = self.clients.lock();
        if let Some((_, client)) = clients.iter().find(|(known, _)| known == login) {
            return Ok(client.clone());
        }
        let config = ClientConfig {
            protocol: ClientProtocol::HttpsExcept(self.options.insecure_registries.clone()),
            user_agent: concat!("skiperator/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| format!("cannot set up TLS: {error}"))?;
        clients.truncate(MAX_CLIENTS - 1);
        clients.insert(0, (login.clone(), client.clone()));
        Ok(client)
    }
}

/// A tenant chooses the host, so what it answers is never quoted: the status would show them any page in the cluster.
fn describe(error: &OciDistributionError) -> String {
    use OciDistributionError::*;
    use oci_client::errors::OciErrorCode::{Denied, ManifestUnknown, NameUnknown, Unauthorized};
    const REFUSED: &str = "the registry refused the credentials, or has no such repository";
    const MISSING: &str = "the registry has no such image or tag";
    match error {
        AuthenticationFailure(_) | UnauthorizedError { .. } => REFUSED.into(),
        ImageManifestNotFoundError(_) | ServerError { code: 404, .. } => MISSING.into(),
        RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
            Some(ManifestUnknown | NameUnknown) => MISSING.into(),
            Some(Denied | Unauthorized) => REFUSED.into(),
            code => format!("the registry answered with the error {code:?}"),
        },
        ServerError { code, .. } => format!("the registry answered {code}"),
        RequestError(error) => {
            let root = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source()).last();
            format!("the registry cannot be reached: {}", root.map(ToString::to_string).unwrap_or_default())
        }
        _ => "the registry's answer cannot be understood".into(),
    }
}
