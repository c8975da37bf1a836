//! Mutual TLS, the checking of tokens, and which requests get through.

mod issuers;
mod patterns;

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Child, Phase};

use self::issuers::Issuer;
use super::{
    App,
    digdirator::Provider,
    paths::{PathRules, PathSet, Pattern},
};
use crate::{
    build::{Draft, Mesh, access, names::distinct},
    cluster::{GATEWAYS, kinds::*},
};

const ACTUATOR: &str = "/actuator";

pub(super) fn policies(draft: &mut Draft, app: &App) {
    let selector = json!({"matchLabels": {"app": draft.name}});
    draft.add(&PEER_AUTHENTICATION, draft.name, json!({"spec": {"selector": selector, "mtls": {"mode": "STRICT"}}}));

    let allow_all = app.spec.authorization_settings.as_ref().is_some_and(|settings| settings.allow_all);
    check_enforceable(draft, app, allow_all);
    let (rules, are_valid) = patterns::read(draft, app.spec);
    let Some(issuers) = issuers::read(draft, app.spec).filter(|_| are_valid) else {
        return refuse_all_paths(draft, &rules);
    };
    if !issuers.is_empty() {
        let jwt_rules: Value = issuers.iter().map(Issuer::jwt_rule).collect();
        add(draft, &REQUEST_AUTHENTICATION, "jwt-authn", json!({"jwtRules": jwt_rules}));
        let token_rules = issuers.iter().enumerate().map(|(index, issuer)| token_rule(issuer, &rules.admitting(index)));
        add(draft, &AUTHORIZATION_POLICY, "jwt-auth", json!({"rules": token_rules.collect::<Value>()}));
        allow_without_token(draft, app, &rules);
    }
    if !allow_all {
        let closed = PathSet { paths: vec!["/actuator*"], not_paths: texts(&actuator_exceptions(rules.listed())) };
        deny(draft, "default-deny", from_gateways(&[closed])).phase = Phase::Relax;
    }
}

/// The gateways are refused, and the last good policies go on checking callers in the mesh.
fn refuse_all_paths(draft: &mut Draft, rules: &PathRules) {
    let closed = PathSet { paths: vec!["*"], not_paths: texts(&actuator_exceptions(&rules.allow_list)) };
    deny(draft, "default-deny", from_gateways(&[closed]));
    let name = draft.name;
    draft.keep(&REQUEST_AUTHENTICATION, &format!("{name}-jwt-authn"));
    draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-jwt-auth"));
    draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-allow-paths"));
}

/// A spec opens a path under `/actuator` by naming it.
fn actuator_exceptions<'p, 'a>(listed: impl IntoIterator<Item = &'p Pattern<'a>>) -> Vec<&'p Pattern<'a>> {
    distinct(listed.into_iter().filter(|pattern| pattern.text.starts_with(ACTUATOR)))
}

fn texts<'a>(patterns: &[&Pattern<'a>]) -> Vec<&'a str> {
    patterns.iter().map(|pattern| pattern.text).collect()
}

fn add<'d>(draft: &'d mut Draft, kind: &'static ApiKind, suffix: &str, mut spec: Value) -> &'d mut Child {
    spec["selector"] = json!({"matchLabels": {"app": draft.name}});
    draft.add_spec(kind, &format!("{}-{suffix}", draft.name), spec)
}

fn deny<'d>(draft: &'d mut Draft, suffix: &str, rule: Value) -> &'d mut Child {
    add(draft, &AUTHORIZATION_POLICY, suffix, json!({"action": "DENY", "rules": [rule]}))
}

fn from_gateways(sets: &[PathSet]) -> Value {
    let operations = sets.iter().map(|set| json!({"operation": {"paths": set.paths, "notPaths": set.not_paths}}));
    json!({"from": [{"source": {"namespaces": [GATEWAYS]}}], "to": operations.collect::<Value>()})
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

fn token_rule(issuer: &Issuer, admitted: &[PathSet]) -> Value {
    let mut rule = from_gateways(admitted);
    rule["when"] = json!([
        {"key": "request.auth.claims[iss]", "values": [issuer.name]},
        {"key": "request.auth.claims[aud]", "values": [issuer.client_id]},
    ]);
    rule
}

/// Once one ALLOW policy exists, whatever needs no token must be allowed too: open paths, and callers in the mesh.
fn allow_without_token(draft: &mut Draft, app: &App, rules: &PathRules) {
    let (open, principals) = (rules.open(), access::principals(draft, app.spec.access_policy.as_ref()));
    let open = (!open.is_empty()).then(|| from_gateways(&open));
    let callers = (!principals.is_empty()).then(|| json!({"from": [{"source": {"principals": principals}}]}));
    let rules: Vec<_> = open.into_iter().chain(callers).collect();
    if !rules.is_empty() {
        add(draft, &AUTHORIZATION_POLICY, "allow-paths", json!({"rules": rules}));
    }
}
