//! The providers whose tokens are required, as their Secrets or the spec describe them.

use skiperator_crds::{ApplicationSpec, RequestAuthentication, TokenLocation};

use super::oidc;
use crate::{
    builders::identity::{
        provider::Provider,
        token_check::{IssuerSource, TokenCheck},
    },
    facts::Facts,
    objects::istio_security::{JwtHeader, JwtRule},
    plan::{Reason, findings::Findings},
    syntax::names::given,
};

pub(super) struct Issuer<'a> {
    pub name: String,
    pub audiences: Vec<String>,
    key_set_url: Option<String>,
    check: TokenCheck<'a>,
}

impl Issuer<'_> {
    pub fn jwt_rule(&self) -> JwtRule {
        // Without a location, Istio also takes a token from the query parameter `access_token`.
        let (from_headers, from_cookies) = match self.check.location {
            TokenLocation::Header => (vec![JwtHeader { name: "Authorization", prefix: "Bearer " }], Vec::new()),
            TokenLocation::Cookie => (Vec::new(), vec!["BearerToken"]),
        };
        JwtRule {
            issuer: self.name.clone(),
            jwks_uri: self.key_set_url.clone(),
            audiences: self.audiences.clone(),
            forward_original_token: self.check.forwards_token.then_some(true),
            from_headers,
            from_cookies,
            output_claim_to_headers: self.check.claims.to_vec(),
        }
    }
}

/// `None` unless every provider is usable.
pub(super) fn read<'a>(facts: &Facts, findings: &mut Findings, spec: &'a ApplicationSpec) -> Option<Vec<Issuer<'a>>> {
    let issuers: Vec<_> = TokenCheck::all(spec).into_iter().map(|check| read_one(facts, findings, check)).collect();
    issuers.into_iter().collect()
}

fn read_one<'a>(facts: &Facts, findings: &mut Findings, check: TokenCheck<'a>) -> Option<Issuer<'a>> {
    if check.location == TokenLocation::Cookie && !check.forwards_token {
        let message = "is false, but Istio cannot remove a cookie, so the token reaches the application; \
            to keep it away, use tokenLocation: header";
        findings.warn(Reason::SettingNotApplied, format!("{}.forwardJwt", check.field), message);
    }
    let (field, cause) = match &check.source {
        IssuerSource::Secret(provider, wanted) => match read_secret(facts, findings, provider, wanted) {
            Some(Ok([name, key_set_url, client_id])) => {
                return Some(Issuer { name, audiences: vec![client_id], key_set_url: Some(key_set_url), check });
            }
            Some(Err(cause)) => (check.field, cause),
            None => {
                findings.wait();
                return None;
            }
        },
        IssuerSource::Spec(issuer) => match oidc::flaw(issuer) {
            None => {
                oidc::warn_of_plain_http(findings, &check.field, issuer);
                let key_set_url = given(&issuer.jwks_uri).map(Into::into);
                return Some(Issuer {
                    name: issuer.issuer.clone(),
                    audiences: issuer.audiences.clone(),
                    key_set_url,
                    check,
                });
            }
            Some(flaw) => (format!("{}.{}", check.field, flaw.field), flaw.cause.into()),
        },
    };
    findings.fail(
        Reason::AuthenticationUnresolved,
        field,
        format!("{cause}; until then, ingress requests are refused"),
    );
    None
}

/// Issuer, key set address and client id; `None` while the Secret is being read. Messages never quote a value.
fn read_secret(
    facts: &Facts,
    findings: &mut Findings,
    provider: &Provider,
    wanted: &RequestAuthentication,
) -> Option<Result<[String; 3], String>> {
    let name = given(&wanted.secret_name).map_or_else(|| provider.secret(facts.name), Into::into);
    let keys = ["ISSUER", "JWKS_URI", "CLIENT_ID"].map(|key| format!("{}_{key}", provider.name.to_uppercase()));
    let secret = match findings.read_secret(facts, facts.namespace, &name, keys.to_vec())? {
        Ok(secret) => secret,
        Err(cause) if provider.enabled || wanted.secret_name.is_some() => return Some(Err(cause)),
        Err(cause) => return Some(Err(format!("{cause}; set secretName, or spec.{}.enabled", provider.name))),
    };
    let values = keys.each_ref().map(|key| secret.values.get(key).cloned().unwrap_or_default());
    let is_uri = |text: &str| text.parse::<http::Uri>().is_ok_and(|uri| uri.scheme().is_some() && uri.host().is_some());
    let flaws = [(!is_uri(&values[0]), "a URL"), (!is_uri(&values[1]), "a URL"), (values[2].is_empty(), "a value")];
    Some(match keys.iter().zip(flaws).find(|(_, (flawed, _))| *flawed) {
        Some((key, (_, lacking))) => Err(format!("the Secret {name} needs {lacking} under the key {key}")),
        None => Ok(values),
    })
}
