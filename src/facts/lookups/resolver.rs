//! Looking things up in the API server and the registries.

use std::sync::Arc;

use base64::prelude::*;
use serde_json::Value;
use skiperator_actors::{Api, Id};
use tokio::sync::Semaphore;

use super::{
    Credential, LookupKey, LookupResult, SecretFacts, credentials,
    registry::{Registries, RegistryOptions},
};
use crate::syntax::image::Image;

/// Reads of objects in flight.
const MAX_READS: usize = 8;

pub struct Resolver {
    api: Api,
    reads: Semaphore,
    registries: Registries,
}

impl SecretFacts {
    /// From a Secret as it is stored, or as it is written in a manifest.
    pub fn of(secret: &Value, keys: &[String]) -> Self {
        let entries = |field: &str| secret[field].as_object().into_iter().flatten();
        let encoded =
            entries("data").filter_map(|(key, text)| Some((key, BASE64_STANDARD.decode(text.as_str()?).ok()?)));
        let plain = entries("stringData").filter_map(|(key, text)| Some((key, text.as_str()?.into())));
        let mut facts = Self { kind: secret["type"].as_str().unwrap_or("Opaque").into(), ..Self::default() };
        for (key, bytes) in encoded.chain(plain) {
            facts.filled.extend((!bytes.is_empty()).then(|| key.clone()));
            facts.values.extend(keys.contains(key).then(|| (key.clone(), String::from_utf8_lossy(&bytes).into())));
        }
        facts
    }
}

impl Resolver {
    pub fn new(api: Api, options: RegistryOptions) -> Self {
        Self { api, reads: Semaphore::new(MAX_READS), registries: Registries::new(options) }
    }

    pub async fn resolve(&self, key: &LookupKey) -> LookupResult {
        let answer = match key {
            LookupKey::Secret { id, keys, .. } => {
                self.secret(id, keys).await.map(|facts| LookupResult::Secret(Arc::new(facts)))
            }
            LookupKey::Object { id, .. } => self.object(id).await.map(|object| LookupResult::Object(Arc::new(object))),
            LookupKey::Digest { image, credentials } => {
                self.digest(image, credentials).await.map(Some).map(LookupResult::Digest)
            }
        };
        answer.unwrap_or_else(|cause| {
            tracing::warn!(cause, "a lookup failed");
            LookupResult::Failed(cause)
        })
    }

    async fn object(&self, id: &Id) -> Result<Value, String> {
        let _permit = self.reads.acquire().await;
        let object = self.api.get_json(id).await.map_err(|error| format!("cannot read {id}: {error}"))?;
        object.ok_or_else(|| format!("{id} is gone"))
    }

    async fn secret(&self, id: &Id, keys: &[String]) -> Result<SecretFacts, String> {
        Ok(SecretFacts::of(&self.object(id).await?, keys))
    }

    async fn digest(&self, image: &str, sources: &[Credential]) -> Result<String, String> {
        let (image, mut logins) = (Image::parse(image)?, Vec::new());
        for source in sources {
            let keys =
                source.token_key.clone().map_or(vec![".dockerconfigjson".into(), ".dockercfg".into()], |key| vec![key]);
            for text in self.secret(&source.secret, &keys).await?.values.values() {
                match source.token_key {
                    Some(_) => logins.extend(credentials::from_token(text)),
                    None => logins.extend(credentials::from_docker_config(text, &image)),
                }
            }
        }
        self.registries.digest(&image, logins).await
    }
}
