//! The providers whose tokens are required, as their Secrets describe them.

use skiperator_crds::{ApplicationSpec, RequestAuthentication, TokenLocation};

use crate::{
    builders::identity::provider::Provider,
    facts::Facts,
    objects::istio_security::{JwtHeader, JwtRule},
    plan::{Reason, findings::Findings},
    syntax::names::given,
};

pub(super) struct Issuer<'a> {
    pub name: String,
    pub client_id: String,
    key_set_url: String,
    location: TokenLocation,
    given: &'a RequestAuthentication,
}

impl Issuer<'_> {
    pub fn jwt_rule(&self) -> JwtRule {
        // Without a location, Istio also takes a token from the query parameter `access_token`.
        let (from_headers, from_cookies) = match self.location {
            TokenLocation::Header => (vec![JwtHeader { name: "Authorization", prefix: "Bearer " }], Vec::new()),
            TokenLocation::Cookie => (Vec::new(), vec!["BearerToken"]),
        };
        JwtRule {
            issuer: self.name.clone(),
            jwks_uri: self.key_set_url.clone(),
            audiences: vec![self.client_id.clone()],
            forward_original_token: self.given.forward_jwt.then_some(true),
            from_headers,
            from_cookies,
            output_claim_to_headers: self.given.output_claim_to_headers.clone(),
        }
    }
}

/// `None` unless every provider's Secret is usable.
pub(super) fn read<'a>(facts: &Facts, findings: &mut Findings, spec: &'a ApplicationSpec) -> Option<Vec<Issuer<'a>>> {
    let issuers: Vec<_> =
        Provider::checking_tokens(spec).map(|(provider, given)| read_one(facts, findings, &provider, given)).collect();
    issuers.into_iter().collect()
}

fn read_one<'a>(
    facts: &Facts,
    findings: &mut Findings,
    provider: &Provider,
    given: &'a RequestAuthentication,
) -> Option<Issuer<'a>> {
    let location = given.token_location.unwrap_or(provider.default_location);
    if location == TokenLocation::Cookie && !given.forward_jwt {
        let message = "is false, but Istio cannot remove a cookie, so the token reaches the application; \
            to keep it away, use tokenLocation: header";
        findings.warn(Reason::SettingNotApplied, format!("{}.forwardJwt", provider.field()), message);
    }
    match read_secret(facts, findings, provider, given) {
        Some(Ok([name, key_set_url, client_id])) => {
            return Some(Issuer { name, client_id, key_set_url, location, given });
        }
        Some(Err(cause)) => {
            let message = format!("{cause}; until then, ingress requests are refused");
            findings.fail(Reason::AuthenticationUnresolved, provider.field(), message);
        }
        None => findings.wait(),
    }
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
