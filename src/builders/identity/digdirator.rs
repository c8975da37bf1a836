//! Clients of ID-porten and Maskinporten. Digdirator registers them, and writes their credentials to a Secret.

use skiperator_actors::Id;
use skiperator_crds::{IdPorten, IntegrationType, Maskinporten};

use crate::{
    builders::ingress::Host,
    cluster::kinds::IDPORTEN_CLIENT,
    compat::idporten,
    facts::Facts,
    objects::{
        self, Object,
        digdirator::{IdPortenClientSpec, MaskinportenClientSpec},
        metadata_at,
    },
    plan::{Planned, Reason, findings::Findings},
    syntax::names::{self, given},
};

pub fn idporten_client(
    facts: &Facts,
    findings: &mut Findings,
    idporten: Option<&IdPorten>,
    hosts: &[Host],
) -> Option<Planned> {
    match idporten? {
        client if client.enabled => {
            let spec = idporten_spec(facts, client, integration_type(facts, findings, client), hosts);
            Some(Object::new(metadata_at(&facts.resource.id), spec).into())
        }
        _ => idporten::kept_client(facts, findings),
    }
}

pub fn maskinporten_client(
    application: &Id,
    maskinporten: Option<&Maskinporten>,
) -> Option<Object<MaskinportenClientSpec>> {
    let (client, name) = (maskinporten.filter(|client| client.enabled)?, application.name());
    let spec = MaskinportenClientSpec {
        client_name: client.client_name.as_deref().unwrap_or(name).into(),
        secret_name: names::short(&format!("maskinporten-{name}")),
        scopes: client.scopes.clone().unwrap_or_default(),
    };
    Some(Object::new(metadata_at(application), spec))
}

/// Digdirator refuses a change of type, and with it every other change to the client. So a live client keeps its own.
fn integration_type(facts: &Facts, findings: &mut Findings, client: &IdPorten) -> IntegrationType {
    let by_scopes = if client.scopes.is_empty() { IntegrationType::IdPorten } else { IntegrationType::ApiKlient };
    let wanted = client.integration_type.unwrap_or(by_scopes);
    let live = facts.live(&IDPORTEN_CLIENT, facts.name).and_then(|live| live.summary::<Option<IntegrationType>>());
    let Some(kept) = live.filter(|live| *live != wanted) else { return wanted };
    let message = format!(
        "the client's type cannot change, and stays {kept}; set this to {kept}, or delete the IDPortenClient {name} to \
         register a new client as {wanted}",
        kept = kept.as_str(),
        name = facts.name,
        wanted = wanted.as_str()
    );
    findings.warn(Reason::SettingNotApplied, "spec.idporten.integrationType", message);
    kept
}

fn idporten_spec(
    facts: &Facts,
    client: &IdPorten,
    integration_type: IntegrationType,
    hosts: &[Host],
) -> IdPortenClientSpec {
    let name = facts.name;
    let first = hosts.first().map_or(&facts.settings.ingress.idporten_fallback_host, |host| &host.name);
    let default_scopes = match integration_type {
        IntegrationType::Krr => ["krr:global/kontaktinformasjon.read", "krr:global/digitalpost.read"],
        _ => ["openid", "profile"],
    };
    let scopes = default_scopes.into_iter().chain(client.scopes.iter().map(String::as_str));
    let callback = given(&client.redirect_path).unwrap_or("/oauth2/callback");
    let after_logout = given(&client.post_logout_redirect_path).map(|path| url(first, path));
    IdPortenClientSpec {
        client_name: given(&client.client_name).unwrap_or(name).into(),
        client_uri: given(&client.client_uri).map_or_else(|| format!("https://{first}"), Into::into),
        secret_name: names::short(&format!("idporten-{name}")),
        integration_type,
        scopes: objects::strings(names::distinct(scopes)),
        redirect_uris: hosts.iter().map(|host| url(&host.name, callback)).collect(),
        frontchannel_logout_uri: url(first, given(&client.frontchannel_logout_path).unwrap_or("/oauth2/logout")),
        post_logout_redirect_uris: client.post_logout_redirect_uris.iter().cloned().chain(after_logout).collect(),
        access_token_lifetime: client.access_token_lifetime,
        session_lifetime: client.session_lifetime,
    }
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
