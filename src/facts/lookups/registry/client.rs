//! One attempt at a digest with one login, and what is remembered between attempts.

use http::HeaderValue;
use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use super::{
    RegistryOptions, auth, connections::Connections, expiring::ExpiringMap, failure::Failure, manifest, policy::Policy,
    session::Session, zone::Zone,
};
use crate::{
    facts::lookups::credentials::{Fingerprint, Login},
    syntax::image::Image,
};

/// Real tokens take a few KiB. A larger one is used and not kept, so the cache holds 2 MiB at most.
pub const MAX_KEPT_TOKEN_BYTES: usize = 8 * 1024;

pub struct RegistryClient {
    options: RegistryOptions,
    connections: Connections,
    /// By registry, repository and login.
    authorizations: ExpiringMap<(String, String, Fingerprint), HeaderValue>,
    /// By registry and login. Quotas are per account, and a tenant that spends its own must not stop the others.
    rate_limits: ExpiringMap<(String, Fingerprint), Failure>,
}

impl RegistryClient {
    pub fn new(options: RegistryOptions, proxies: Matcher) -> Self {
        Self {
            options,
            connections: Connections::new(proxies),
            authorizations: ExpiringMap::new(),
            rate_limits: ExpiringMap::new(),
        }
    }

    pub async fn digest(&self, image: &Image, login: &Login) -> Result<String, Failure> {
        let account = (image.registry.clone(), login.fingerprint());
        if let Some(failure) = self.rate_limits.get(&account) {
            return Err(failure);
        }
        let result = self.authorize_and_fetch(image, login).await;
        if let Err(failure) = &result
            && let Some(pause) = failure.pause()
        {
            self.rate_limits.insert(account, failure.clone(), pause);
        }
        result
    }

    async fn authorize_and_fetch(&self, image: &Image, login: &Login) -> Result<String, Failure> {
        let policy = Policy {
            registry: registry_url(&image.registry, &self.options.insecure_registries)?,
            registry_zone: Zone::Public,
            private_hosts: &self.options.private_token_services,
        };
        let mut session = Session { connections: &self.connections, policy };
        let key = (image.registry.clone(), image.repository.clone(), login.fingerprint());
        if let Some(header) = self.authorizations.get(&key) {
            match manifest::fetch_digest(&mut session, image, Some(header)).await {
                // The token may have expired early, or be from before the login was given access.
                Err(Failure::Refused) => self.authorizations.remove(&key),
                result => return result,
            }
        }
        let authorization = auth::authorize(&mut session, &image.repository, login).await?;
        let header = authorization.as_ref().map(|authorization| authorization.header.clone());
        let digest = manifest::fetch_digest(&mut session, image, header).await?;
        if let Some(authorization) = authorization.filter(|it| it.header.len() <= MAX_KEPT_TOKEN_BYTES) {
            self.authorizations.insert(key, authorization.header, authorization.lifetime);
        }
        Ok(digest)
    }
}

fn registry_url(registry: &str, insecure_registries: &[String]) -> Result<Url, Failure> {
    // Docker Hub's API is not at the name that images use.
    let host = if registry == "docker.io" { "index.docker.io" } else { registry };
    let scheme = if insecure_registries.iter().any(|insecure| insecure == host) { "http" } else { "https" };
    Url::parse(&format!("{scheme}://{host}")).map_err(|error| Failure::Unreachable(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listed_registry_is_reached_over_plain_http() {
        let url = |registry| registry_url(registry, &["r.example:5000".into()]).map(String::from);
        assert_eq!(url("r.example:5000").unwrap(), "http://r.example:5000/");
        assert_eq!(url("r.example").unwrap(), "https://r.example/");
        assert_eq!(url("docker.io").unwrap(), "https://index.docker.io/");
        assert_eq!(url("r.example:99999"), Err(Failure::Unreachable("invalid port number".into())));
    }
}
