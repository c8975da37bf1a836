//! Mutual TLS, the checking of tokens, and which requests get through.

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Phase};
use skiperator_crds::{RequestAuthentication, TokenLocation};

use super::{App, digdirator::Provider};
use crate::{
    build::{
        Draft, Mesh,
        access::{self, Scope},
        names::{distinct, given},
    },
    cluster::{GATEWAYS, kinds::*},
};

const ACTUATOR: &str = "/actuator";

/// A provider whose tokens are required.
struct Issuer<'a> {
    given: &'a RequestAuthentication,
    location: TokenLocation,
    /// Issuer, key set address and client id.
    values: [String; 3],
    ignored: Vec<&'a str>,
}

pub(super) fn policies(draft: &mut Draft, app: &App) {
    let selector = json!({"matchLabels": {"app": draft.name}});
    draft.add(&PEER_AUTHENTICATION, draft.name, json!({"spec": {"selector": selector, "mtls": {"mode": "STRICT"}}}));

    let settings = app.spec.authorization_settings.as_ref();
    let allow_all = settings.is_some_and(|settings| settings.allow_all);
    let allow_list: Vec<&str> = settings.iter().flat_map(|settings| &settings.allow_list).map(String::as_str).collect();
    check_enforceable(draft, app, allow_all);
    let Some(issuers) = issuers(draft, app) else {
        // Closed to the gateways, and the last good policies go on checking callers in the mesh.
        deny(draft, "*", allow_list, Phase::Guard);
        let name = draft.name;
        draft.keep(&REQUEST_AUTHENTICATION, &format!("{name}-jwt-authn"));
        draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-jwt-auth"));
        draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-allow-paths"));
        return;
    };
    if !issuers.is_empty() {
        add(
            draft,
            &REQUEST_AUTHENTICATION,
            "jwt-authn",
            json!({"jwtRules": issuers.iter().map(jwt_rule).collect::<Value>()}),
        );
        add(
            draft,
            &AUTHORIZATION_POLICY,
            "jwt-auth",
            json!({"rules": issuers.iter().map(token_rule).collect::<Value>()}),
        );
        allow_without_token(draft, app, &issuers, &allow_list);
    }
    if !allow_all {
        let listed = issuers.iter().flat_map(|issuer| issuer.given.paths.iter().chain(&issuer.given.ignore_paths));
        let excepted = allow_list.into_iter().chain(distinct(listed.map(String::as_str))).collect();
        deny(draft, "/actuator*", excepted, Phase::Relax);
    }
}

fn add<'d>(draft: &'d mut Draft, kind: &'static ApiKind, suffix: &str, mut spec: Value) -> &'d mut Phase {
    spec["selector"] = json!({"matchLabels": {"app": draft.name}});
    &mut draft.add_spec(kind, &format!("{}-{suffix}", draft.name), spec).phase
}

fn from_gateways(paths: &[&str], not_paths: &[&str]) -> Value {
    json!({"from": [{"source": {"namespaces": [GATEWAYS]}}], "to": [{"operation": {"paths": paths, "notPaths": not_paths}}]})
}

fn deny(draft: &mut Draft, path: &str, mut excepted: Vec<&str>, phase: Phase) {
    excepted.retain(|path| path.starts_with(ACTUATOR));
    let spec = json!({"action": "DENY", "rules": [from_gateways(&[path], &excepted)]});
    *add(draft, &AUTHORIZATION_POLICY, "default-deny", spec) = phase;
}

/// These policies are attached by selector, and only a sidecar can look into requests for those.
fn check_enforceable(draft: &mut Draft, app: &App, allow_all: bool) {
    if draft.mesh == Mesh::Sidecar {
        return;
    }
    for provider in Provider::all(app.spec).filter(|provider| provider.authentication.is_some()) {
        let field = format!("spec.{}.requestAuthentication", provider.name);
        draft.fail(
            "PolicyNotEnforced",
            field,
            "tokens are checked only by a sidecar; label the namespace istio.io/rev",
        );
    }
    if !app.hosts.is_empty() && !allow_all {
        let message = match draft.mesh {
            Mesh::Ambient => {
                "ztunnel cannot see paths, so the rule against /actuator denies all gateway traffic; set allowAll"
            }
            _ => "nothing keeps /actuator paths from being served, since the namespace is outside the mesh",
        };
        draft.warn("PolicyNotEnforced", "spec.authorizationSettings", message);
    }
}

/// `None` unless every provider's Secret is usable.
fn issuers<'a>(draft: &mut Draft, app: &App<'a>) -> Option<Vec<Issuer<'a>>> {
    let providers: Vec<_> =
        Provider::all(app.spec).filter_map(|provider| Some((provider.authentication?, provider))).collect();
    let mut issuers = Vec::new();
    for &(given, ref provider) in &providers {
        let values = match read_secret(draft, provider, given) {
            Some(Ok(values)) => values,
            Some(Err(cause)) => {
                let field = format!("spec.{}.requestAuthentication", provider.name);
                draft.fail(
                    "AuthenticationUnresolved",
                    field,
                    format!("{cause}; until then, ingress requests are refused"),
                );
                continue;
            }
            None => {
                draft.wait();
                continue;
            }
        };
        // A path that only the other provider lists is not this one's to admit.
        let others = providers.iter().flat_map(|(other, _)| &other.paths).filter(|path| !given.paths.contains(path));
        let ignored = distinct(given.ignore_paths.iter().chain(others).map(String::as_str));
        issuers.push(Issuer {
            given,
            location: given.token_location.unwrap_or(provider.default_location),
            values,
            ignored,
        });
    }
    (issuers.len() == providers.len()).then_some(issuers)
}

/// Messages name keys, and never quote their values.
fn read_secret(
    draft: &mut Draft,
    provider: &Provider,
    wanted: &RequestAuthentication,
) -> Option<Result<[String; 3], String>> {
    let name = given(&wanted.secret_name).map_or_else(|| provider.secret(draft.name), Into::into);
    let keys = ["ISSUER", "JWKS_URI", "CLIENT_ID"].map(|key| format!("{}_{key}", provider.name.to_uppercase()));
    let secret = match draft.secret(draft.namespace, &name, keys.to_vec())? {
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

fn jwt_rule(issuer: &Issuer) -> Value {
    let [name, keys, client] = &issuer.values;
    json!({
        "issuer": name,
        "jwksUri": keys,
        "audiences": [client],
        "forwardOriginalToken": issuer.given.forward_jwt.then_some(true),
        "fromCookies": (issuer.location == TokenLocation::Cookie).then_some(["BearerToken"]),
        "outputClaimToHeaders": issuer.given.output_claim_to_headers,
    })
}

fn token_rule(issuer: &Issuer) -> Value {
    let mut paths: Vec<&str> = issuer.given.paths.iter().map(String::as_str).collect();
    if paths.is_empty() && issuer.ignored.is_empty() {
        paths.push("/*");
    }
    let [name, _, client] = &issuer.values;
    let mut rule = from_gateways(&paths, &issuer.ignored);
    rule["when"] = json!([{"key": "request.auth.claims[iss]", "values": [name]}, {"key": "request.auth.claims[aud]", "values": [client]}]);
    rule
}

/// Once one ALLOW policy exists, whatever needs no token must be allowed too: open paths, and callers in the mesh.
fn allow_without_token(draft: &mut Draft, app: &App, issuers: &[Issuer], allow_list: &[&str]) {
    let protected = |path: &&str| issuers.iter().any(|issuer| issuer.given.paths.iter().any(|listed| listed == path));
    let ignored = issuers.iter().flat_map(|issuer| issuer.ignored.iter().copied()).filter(|path| !protected(path));
    let open = [&distinct(ignored), allow_list].concat();
    let principals: Vec<_> = access::callers(app.spec.access_policy.as_ref())
        .into_iter()
        .flat_map(|rule| {
            let namespaces = Scope::of(rule, draft.namespace).namespaces(draft.view).into_iter();
            namespaces.map(|namespace| format!("cluster.local/ns/{namespace}/sa/{}", rule.application))
        })
        .collect();
    let open = (!open.is_empty()).then(|| from_gateways(&open, &[]));
    let callers = (!principals.is_empty()).then(|| json!({"from": [{"source": {"principals": principals}}]}));
    let rules: Vec<_> = open.into_iter().chain(callers).collect();
    if !rules.is_empty() {
        add(draft, &AUTHORIZATION_POLICY, "allow-paths", json!({"rules": rules}));
    }
}
