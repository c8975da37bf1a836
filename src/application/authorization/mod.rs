//! Mutual TLS, the checking of tokens, and which requests get through.

mod issuers;
mod patterns;
mod spellings;

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Child, Phase};

use self::{issuers::Issuer, spellings::Spellings};
use super::{
    App,
    digdirator::Provider,
    paths::{PathRules, PathSet, Pattern},
    ports,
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
    let exposed = ports::exposed(draft.view, draft.namespace, draft.name, app.spec);
    let opaque = opaque_ports(draft, app, &exposed, allow_all);
    if !allow_all {
        let exceptions = texts(&actuator_exceptions(rules.listed()));
        let operation = json!({"paths": ["/actuator*"], "notPaths": exceptions, "notPorts": opaque});
        deny(draft, "default-deny", vec![operation]).phase = Phase::Relax;
    }
    if draft.mesh == Mesh::Sidecar && exposed.len() > opaque.len() && !(allow_all && issuers.is_empty()) {
        refuse_disguises(draft, &Spellings { rules: &rules, is_actuator_closed: !allow_all }, &opaque);
    }
}

/// The exposed ports of the pod on which the sidecar sees no requests. There, a DENY rule about paths would refuse
/// every connection.
fn opaque_ports(draft: &mut Draft, app: &App, exposed: &[i64], allow_all: bool) -> Vec<String> {
    let opaque: Vec<_> = exposed.iter().copied().filter(|port| ports::is_opaque(app.spec, *port)).collect();
    for &port in &opaque {
        let field = if port == app.spec.port { "spec.appProtocol" } else { "spec.additionalPorts" };
        let cause = format!("gateways send requests to the port {port}, which Istio takes for plain TCP");
        if Provider::checking_tokens(app.spec).next().is_some() {
            draft.fail("PolicyNotEnforced", field, format!("{cause}, so tokens cannot be checked; make it HTTP"));
        } else if !allow_all {
            let message = format!("{cause}, so /actuator paths are served there; make it HTTP, or set allowAll");
            draft.warn("PolicyNotEnforced", field, message);
        }
    }
    opaque.into_iter().filter_map(|port| ports::behind(app.spec, port)).map(|port| port.to_string()).collect()
}

fn refuse_disguises(draft: &mut Draft, spellings: &Spellings, opaque_ports: &[String]) {
    let operation = |(paths, not_paths)| json!({"paths": paths, "notPaths": not_paths, "notPorts": opaque_ports});
    let operations = spellings.common_forms().into_iter().map(operation).collect();
    deny(draft, "disguised-paths", operations);
    if draft.uses_envoy_filters() {
        let selector = json!({"labels": {"app": draft.name}});
        let spec = json!({"workloadSelector": selector, "configPatches": [spellings.filter_patch()]});
        draft.add_spec(&ENVOY_FILTER, &format!("{}-disguised-paths", draft.name), spec);
    }
}

/// The gateways are refused, and the last good policies go on checking callers in the mesh.
fn refuse_all_paths(draft: &mut Draft, rules: &PathRules) {
    let exceptions = texts(&actuator_exceptions(&rules.allow_list));
    deny(draft, "default-deny", vec![json!({"paths": ["*"], "notPaths": exceptions})]);
    let name = draft.name;
    draft.keep(&REQUEST_AUTHENTICATION, &format!("{name}-jwt-authn"));
    draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-jwt-auth"));
    draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-allow-paths"));
    draft.keep(&AUTHORIZATION_POLICY, &format!("{name}-disguised-paths"));
    draft.keep(&ENVOY_FILTER, &format!("{name}-disguised-paths"));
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

fn deny<'d>(draft: &'d mut Draft, suffix: &str, operations: Vec<Value>) -> &'d mut Child {
    add(draft, &AUTHORIZATION_POLICY, suffix, json!({"action": "DENY", "rules": [from_gateways(operations)]}))
}

fn operations(sets: &[PathSet]) -> Vec<Value> {
    sets.iter().map(|set| json!({"paths": set.paths, "notPaths": set.not_paths})).collect()
}

fn from_gateways(operations: Vec<Value>) -> Value {
    let to: Value = operations.into_iter().map(|operation| json!({"operation": operation})).collect();
    json!({"from": [{"source": {"namespaces": [GATEWAYS]}}], "to": to})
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
    let mut rule = from_gateways(operations(admitted));
    rule["when"] = json!([
        {"key": "request.auth.claims[iss]", "values": [issuer.name]},
        {"key": "request.auth.claims[aud]", "values": [issuer.client_id]},
    ]);
    rule
}

/// Once one ALLOW policy exists, whatever needs no token must be allowed too: open paths, and callers in the mesh.
fn allow_without_token(draft: &mut Draft, app: &App, rules: &PathRules) {
    let (open, principals) = (rules.open(), access::principals(draft, app.spec.access_policy.as_ref()));
    let open = (!open.is_empty()).then(|| from_gateways(operations(&open)));
    let callers = (!principals.is_empty()).then(|| json!({"from": [{"source": {"principals": principals}}]}));
    let rules: Vec<_> = open.into_iter().chain(callers).collect();
    if !rules.is_empty() {
        add(draft, &AUTHORIZATION_POLICY, "allow-paths", json!({"rules": rules}));
    }
}
