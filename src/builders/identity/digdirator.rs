//! Clients of ID-porten and Maskinporten. Digdirator registers them, and writes their credentials to a Secret.

use k8s_openapi::api::core::v1::Container;
use serde_json::{Value, json};
use skiperator_crds::{ApplicationSpec, IdPorten, IntegrationType, RequestAuthentication, TokenLocation};

use crate::{
    builders::pod::{
        variables,
        volumes::{self, Volumes},
    },
    cluster::kinds::{IDPORTEN_CLIENT, MASKINPORTEN_CLIENT},
    compat::deferral,
    kinds::application::App,
    plan::{PlanBuilder, Reason},
    syntax::names::{self, given},
};

/// What the two providers have in common.
pub struct Provider<'a> {
    /// The field of the spec.
    pub name: &'static str,
    pub enabled: bool,
    pub authentication: Option<&'a RequestAuthentication>,
    pub default_location: TokenLocation,
}

impl<'a> Provider<'a> {
    /// Those that the spec mentions, ID-porten first.
    pub fn all(spec: &'a ApplicationSpec) -> impl Iterator<Item = Self> {
        let provider = |name, enabled, given: &'a Option<RequestAuthentication>, default_location| Self {
            name,
            enabled,
            authentication: given.as_ref().filter(|given| given.enabled),
            default_location,
        };
        let (people, machines) = (spec.idporten.as_ref(), spec.maskinporten.as_ref());
        let people =
            people.map(|it| provider("idporten", it.enabled, &it.request_authentication, TokenLocation::Cookie));
        let machines =
            machines.map(|it| provider("maskinporten", it.enabled, &it.request_authentication, TokenLocation::Header));
        people.into_iter().chain(machines)
    }

    /// Those whose tokens are required.
    pub fn checking_tokens(spec: &'a ApplicationSpec) -> impl Iterator<Item = (Self, &'a RequestAuthentication)> {
        Self::all(spec).filter_map(|provider| provider.authentication.map(|given| (provider, given)))
    }

    /// Where the spec asks for token checks.
    pub fn field(&self) -> String {
        format!("spec.{}.requestAuthentication", self.name)
    }

    /// The Secret that Digdirator writes.
    pub fn secret(&self, application: &str) -> String {
        names::short(&format!("{}-{application}", self.name))
    }

    /// Gives a container that Secret, as files and as variables.
    pub fn mount_credentials(&self, container: &mut Container, volumes: &mut Volumes, application: &str) {
        let (secret, path) = (self.secret(application), format!("/var/run/secrets/skip/{}", self.name));
        volumes.add(volumes::of_secret(secret.clone(), &secret, volumes::FILE_MODE));
        container.volume_mounts.get_or_insert_default().push(volumes::read_only_mount(&secret, &path));
        container.env_from.get_or_insert_default().push(variables::from_secret(&secret));
    }
}

pub fn clients(draft: &mut PlanBuilder, app: &App) {
    let name = draft.facts.name;
    match &app.spec.idporten {
        Some(idporten) if idporten.enabled => {
            draft.add_json(&IDPORTEN_CLIENT, name, json!({"spec": idporten_client(name, app, idporten)}));
        }
        // Skiperator 2.18 registers a client even then, and deleting the object can deregister it.
        Some(_)
            if deferral::is_unedited(draft.facts.resource, &IDPORTEN_CLIENT.id(draft.facts.namespace, name))
                && draft.keep(&IDPORTEN_CLIENT, name) =>
        {
            let message = "is false, but a client is registered; the next edit deletes it unless this is set to true";
            draft.findings.warn(Reason::CorrectionDeferred, "spec.idporten.enabled", message);
        }
        _ => {}
    }
    if let Some(maskinporten) = app.spec.maskinporten.as_ref().filter(|given| given.enabled) {
        let spec = json!({
            "clientName": maskinporten.client_name.as_deref().unwrap_or(name),
            "secretName": names::short(&format!("maskinporten-{name}")),
            "scopes": maskinporten.scopes.as_ref().map_or(json!({}), |scopes| json!(scopes)),
        });
        draft.add_spec(&MASKINPORTEN_CLIENT, name, spec);
    }
}

fn idporten_client(name: &str, app: &App, given_client: &IdPorten) -> Value {
    let first = app.hosts.first().map_or("kartverket.no", |host| &host.name);
    let by_scopes = if given_client.scopes.is_empty() { IntegrationType::IdPorten } else { IntegrationType::ApiKlient };
    let integration = given_client.integration_type.unwrap_or(by_scopes);
    let defaults = match integration {
        IntegrationType::Krr => ["krr:global/kontaktinformasjon.read", "krr:global/digitalpost.read"],
        _ => ["openid", "profile"],
    };
    let callback = given(&given_client.redirect_path).unwrap_or("/oauth2/callback");
    let after_logout = given(&given_client.post_logout_redirect_path).map(|path| url(first, path));
    json!({
        "clientName": given(&given_client.client_name).unwrap_or(name),
        "clientURI": given(&given_client.client_uri).map_or_else(|| format!("https://{first}"), Into::into),
        "secretName": names::short(&format!("idporten-{name}")),
        "integrationType": integration,
        "scopes": names::distinct(defaults.into_iter().chain(given_client.scopes.iter().map(String::as_str))),
        "redirectURIs": app.hosts.iter().map(|host| url(&host.name, callback)).collect::<Value>(),
        "frontchannelLogoutURI": url(first, given(&given_client.frontchannel_logout_path).unwrap_or("/oauth2/logout")),
        "postLogoutRedirectURIs": given_client.post_logout_redirect_uris.iter().cloned().chain(after_logout).collect::<Value>(),
        "accessTokenLifetime": given_client.access_token_lifetime,
        "sessionLifetime": given_client.session_lifetime,
    })
}

/// The path is cleaned and escaped, so that it cannot lead to another host.
fn url(host: &str, path: &str) -> String {
    let Ok(mut url) = reqwest::Url::parse(&format!("https://{host}")) else { return String::new() };
    url.set_path(&path.split('/').filter(|element| !element.is_empty()).collect::<Vec<_>>().join("/"));
    url.as_str().trim_end_matches('/').to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_stays_a_path_of_its_host() {
        let urls = ["/a//b/", "/../@evil.example/x", "/a b?c#d", "/"].map(|path| super::url("app.example", path));
        let expected =
            ["/a/b", "/@evil.example/x", "/a%20b%3Fc%23d", ""].map(|path| format!("https://app.example{path}"));
        assert_eq!(urls, expected);
    }
}
