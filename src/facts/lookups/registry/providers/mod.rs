//! Logins from the kubelet's credential providers: programs that trade the operator's own identity for one.

mod config;
mod program;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use clap::Args;
use tokio::{sync::Mutex, time::timeout};

use self::{
    config::ProviderConfig,
    program::{Answer, CacheKeyType, Program, ProviderFailure},
};
use super::expiring::ExpiringMap;
use crate::{
    facts::lookups::credentials::{Login, covers},
    syntax::image::Image,
};

/// Half of a lookup's, so that the logins after it can still be tried. It includes the wait for the provider's turn.
const DEADLINE: Duration = Duration::from_secs(10);
/// No cloud's login lasts longer.
const MAX_CACHE_DURATION: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Default, Args)]
pub struct ProviderOptions {
    /// A CredentialProviderConfig, as for the kubelet, with the programs that log in to ECR, ACR and the like
    #[arg(long, env = "SKIPERATOR_CREDENTIAL_PROVIDER_CONFIG", value_name = "FILE")]
    #[arg(requires = "credential_provider_dir")]
    credential_provider_config: Option<PathBuf>,
    /// The folder with those programs
    #[arg(long, env = "SKIPERATOR_CREDENTIAL_PROVIDER_DIR", value_name = "FOLDER")]
    #[arg(requires = "credential_provider_config")]
    credential_provider_dir: Option<PathBuf>,
    /// A token of the operator's own ServiceAccount, for the providers that have tokenAttributes
    #[arg(long, env = "SKIPERATOR_CREDENTIAL_PROVIDER_TOKEN_FILE", value_name = "FILE")]
    credential_provider_token_file: Option<PathBuf>,
    /// What such providers are given as that ServiceAccount's annotations
    #[arg(long = "credential-provider-annotation", env = "SKIPERATOR_CREDENTIAL_PROVIDER_ANNOTATIONS")]
    #[arg(value_name = "KEY=VALUE", value_delimiter = ',', value_parser = annotation)]
    credential_provider_annotations: Vec<Option<(String, String)>>,
}

/// An empty value lets the list be set to nothing.
fn annotation(text: &str) -> Result<Option<(String, String)>, String> {
    if text.is_empty() {
        return Ok(None);
    }
    let (key, value) = text.split_once('=').ok_or_else(|| format!("{text:?} is not KEY=VALUE"))?;
    Ok(Some((key.into(), value.into())))
}

/// What an answer is kept for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum CacheKey {
    Image { registry: String, repository: String },
    Registry(String),
    Global,
}

impl CacheKey {
    fn of(kind: CacheKeyType, Image { registry, repository, .. }: &Image) -> Self {
        match kind {
            CacheKeyType::Image => Self::Image { registry: registry.clone(), repository: repository.clone() },
            CacheKeyType::Registry => Self::Registry(registry.clone()),
            CacheKeyType::Global => Self::Global,
        }
    }
}

pub struct Provider {
    pub name: String,
    match_images: Vec<String>,
    default_cache_duration: Duration,
    /// It runs once at a time: it takes the operator's memory, and those who wait can often use its answer.
    program: Mutex<Program>,
    answers: ExpiringMap<CacheKey, Arc<Answer>>,
}

/// Fails on all that can be seen to be wrong before a program is run.
pub fn load(options: &ProviderOptions) -> anyhow::Result<Vec<Provider>> {
    let (Some(file), Some(folder)) = (&options.credential_provider_config, &options.credential_provider_dir) else {
        return Ok(Vec::new());
    };
    let configs = config::read(file).with_context(|| format!("cannot use {}", file.display()))?;
    let provider = |config: ProviderConfig| {
        let program = Program::new(folder, &config, options)
            .with_context(|| format!("cannot use the credential provider {:?}", config.name))?;
        Ok(Provider {
            name: config.name,
            match_images: config.match_images,
            default_cache_duration: config.default_cache_duration.0,
            program: Mutex::new(program),
            answers: ExpiringMap::new(),
        })
    };
    configs.into_iter().map(provider).collect()
}

impl Provider {
    /// None unless both `matchImages` and the login's own key cover the image, whatever has been cached.
    pub async fn logins(&self, image: &Image) -> Result<Vec<Login>, ProviderFailure> {
        if !self.match_images.iter().any(|pattern| covers(pattern, image)) {
            return Ok(Vec::new());
        }
        let answer = match self.cached(image) {
            Some(answer) => answer,
            None => timeout(DEADLINE, self.ask(image)).await.map_err(|_| ProviderFailure::TooSlow(DEADLINE))??,
        };
        Ok(answer.logins(image))
    }

    fn cached(&self, image: &Image) -> Option<Arc<Answer>> {
        let kinds = [CacheKeyType::Image, CacheKeyType::Registry, CacheKeyType::Global];
        kinds.into_iter().find_map(|kind| self.answers.get(&CacheKey::of(kind, image)))
    }

    async fn ask(&self, image: &Image) -> Result<Arc<Answer>, ProviderFailure> {
        let program = self.program.lock().await;
        if let Some(answer) = self.cached(image) {
            return Ok(answer);
        }
        let answer = Arc::new(program.run(image).await?);
        let lifetime = answer.cache_duration.map_or(self.default_cache_duration, |duration| duration.0);
        if !lifetime.is_zero() {
            let key = CacheKey::of(answer.cache_key_type, image);
            self.answers.insert(key, answer.clone(), lifetime.min(MAX_CACHE_DURATION));
        }
        Ok(answer)
    }
}
