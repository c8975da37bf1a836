//! Mutual TLS, the checking of tokens, and which requests get through.

mod issuers;
mod paths;
mod patterns;
mod spellings;

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Child, Phase, digest};
use skiperator_crds::ApplicationSpec;

use self::{
    issuers::Issuer,
    paths::{PathRules, PathSet, Pattern},
    spellings::Spellings,
};
use super::{
    access, exposure,
    identity::digdirator::Provider,
    last_pass::{self, closing_policy},
    ports,
};
use crate::{
    cluster::{
        kinds::*,
        mesh::{Mesh, NoSidecar},
    },
    facts::failures::Guards,
    plan::{PlanBuilder, Reason, findings::Finding},
    settings::GATEWAYS,
    syntax::names::distinct,
};

const ACTUATOR: &str = "/actuator";
const UNGUARDED: &str = "nothing keeps /actuator paths from being served";

pub fn policies(draft: &mut PlanBuilder, spec: &ApplicationSpec) {
    let selector = json!({"matchLabels": {"app": draft.facts.name}});
    draft.add_json(
        &PEER_AUTHENTICATION,
        draft.facts.name,
        json!({"spec": {"selector": selector, "mtls": {"mode": "STRICT"}}}),
    );
    let has_sidecar = exposure::has_sidecar(draft.facts, spec);
    guards(draft, spec, has_sidecar);
    close_if_unguarded(draft, has_sidecar);
}

fn guards(draft: &mut PlanBuilder, spec: &ApplicationSpec, has_sidecar: bool) {
    let allow_all = spec.authorization_settings.as_ref().is_some_and(|settings| settings.allow_all);
    let exposed = ports::exposed(draft.facts.view, draft.facts.namespace, draft.facts.name, spec);
    check_enforceable(draft, spec, &exposed, allow_all);
    let (rules, are_valid) = patterns::read(draft, spec);
    let Some(issuers) = issuers::read(draft, spec).filter(|_| are_valid) else {
        return refuse_all_paths(draft, &rules);
    };
    if !issuers.is_empty() {
        let jwt_rules: Value = issuers.iter().map(Issuer::jwt_rule).collect();
        add(draft, &REQUEST_AUTHENTICATION, "jwt-authn", json!({"jwtRules": jwt_rules}));
        let token_rules = issuers.iter().enumerate().map(|(index, issuer)| token_rule(issuer, &rules.admitting(index)));
        add(draft, &AUTHORIZATION_POLICY, "jwt-auth", json!({"rules": token_rules.collect::<Value>()}));
        allow_without_token(draft, spec, &rules);
    }
    let opaque = opaque_ports(draft, spec, &exposed, allow_all);
    if !allow_all {
        let exceptions = texts(&actuator_exceptions(rules.listed()));
        let operation = json!({"paths": ["/actuator*"], "notPaths": exceptions, "notPorts": opaque});
        deny(draft, "default-deny", vec![operation]).phase = Phase::Relax;
    }
    if has_sidecar && exposed.len() > opaque.len() && !(allow_all && issuers.is_empty()) {
        refuse_disguises(draft, &Spellings { rules: &rules, is_actuator_closed: !allow_all }, &opaque);
    }
}

/// The exposed ports of the pod on which the sidecar sees no requests. There, a DENY rule about paths would refuse
/// every connection.
fn opaque_ports(draft: &mut PlanBuilder, spec: &ApplicationSpec, exposed: &[i64], allow_all: bool) -> Vec<String> {
    let opaque: Vec<_> = exposed.iter().copied().filter(|port| ports::is_opaque(spec, *port)).collect();
    for &port in &opaque {
        let field = if port == spec.port { "spec.appProtocol" } else { "spec.additionalPorts" };
        let cause = format!("gateways send requests to the port {port}, which Istio takes for plain TCP");
        if Provider::checking_tokens(spec).next().is_some() {
            draft.findings.fail(
                Reason::PolicyNotEnforced,
                field,
                format!("{cause}, so tokens cannot be checked; make it HTTP"),
            );
        } else if !allow_all {
            let message = format!("{cause}, so /actuator paths are served there; make it HTTP, or set allowAll");
            draft.findings.warn(Reason::PolicyNotEnforced, field, message);
        }
    }
    opaque.into_iter().filter_map(|port| ports::behind(spec, port)).map(|port| port.to_string()).collect()
}

fn refuse_disguises(draft: &mut PlanBuilder, spellings: &Spellings, opaque_ports: &[String]) {
    let operation = |(paths, not_paths)| json!({"paths": paths, "notPaths": not_paths, "notPorts": opaque_ports});
    let operations = spellings.common_forms().into_iter().map(operation).collect();
    deny(draft, "disguised-paths", operations);
    if draft.facts.uses_envoy_filters() {
        let selector = json!({"labels": {"app": draft.facts.name}});
        let spec = json!({"workloadSelector": selector, "configPatches": [spellings.filter_patch()]});
        draft.add_spec(&ENVOY_FILTER, &format!("{}-disguised-paths", draft.facts.name), spec);
    }
}

/// The gateways are refused, and the last good policies go on checking callers in the mesh.
fn refuse_all_paths(draft: &mut PlanBuilder, rules: &PathRules) {
    let exceptions = texts(&actuator_exceptions(&rules.allow_list));
    deny(draft, "default-deny", vec![json!({"paths": ["*"], "notPaths": exceptions})]);
    let name = draft.facts.name;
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

fn add<'d>(draft: &'d mut PlanBuilder, kind: &'static ApiKind, suffix: &str, mut spec: Value) -> &'d mut Child {
    spec["selector"] = json!({"matchLabels": {"app": draft.facts.name}});
    draft.add_spec(kind, &format!("{}-{suffix}", draft.facts.name), spec)
}

fn deny<'d>(draft: &'d mut PlanBuilder, suffix: &str, operations: Vec<Value>) -> &'d mut Child {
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
fn check_enforceable(draft: &mut PlanBuilder, spec: &ApplicationSpec, exposed: &[i64], allow_all: bool) {
    let mut ports = exposed.iter().chain([&spec.port]);
    let Some(cause) = ports.find_map(|port| exposure::missing_sidecar(draft.facts, spec, *port)) else { return };
    for (provider, _) in Provider::checking_tokens(spec) {
        draft.findings.fail(Reason::PolicyNotEnforced, provider.field(), exposure::cure(cause));
    }
    if !exposed.is_empty() && !allow_all {
        let message = match (cause, draft.facts.mesh) {
            (_, Mesh::Ambient) => {
                "ztunnel cannot see paths, so the rule against /actuator denies all gateway traffic; set allowAll"
                    .into()
            }
            (NoSidecar::Namespace, _) => format!("{UNGUARDED}, since the namespace is outside the mesh"),
            (NoSidecar::TurnedOffBy(key), _) => format!("{UNGUARDED}, since {key} bypasses the sidecar"),
        };
        draft.findings.warn(Reason::PolicyNotEnforced, "spec.authorizationSettings", message);
    }
}

/// While a guard cannot be written, a policy that is too plain to be refused stands in for it.
fn close_if_unguarded(draft: &mut PlanBuilder, has_sidecar: bool) {
    let is_intact = |child: &&Child| {
        let live = draft.facts.child(&child.id).filter(|_| GUARDS.contains(&child.id.kind));
        live.zip(child.body.as_ref()).is_some_and(|(live, body)| live.summary::<u64>() == digest(&body["spec"], &[]))
    };
    let intact: Vec<_> = draft.planned().iter().filter(is_intact).map(|child| child.id.clone()).collect();
    draft.findings.harmless_failures.extend(intact);

    let guards = last_pass::failures(draft.facts, draft.facts.resource).guards;
    if guards == Guards::Written || !has_sidecar {
        return;
    }
    let rule = json!({"from": [{"source": {"namespaces": [GATEWAYS]}}]});
    let spec = json!({"selector": {"matchLabels": {"app": draft.facts.name}}, "action": "DENY", "rules": [rule]});
    draft.add_at(closing_policy(&draft.facts.resource.id), json!({"spec": spec}));
    let (reason, state) = match guards {
        Guards::Unclosable => (Reason::RoutesWithdrawn, "no route leads to it"),
        _ => (Reason::ClosedToGateways, "it refuses the gateways"),
    };
    draft.findings.warn(
        reason,
        "spec",
        format!("one of its policies cannot be written, so {state} until that is cured"),
    );
}

pub fn tells_of_closing(warning: &Finding) -> bool {
    [Reason::ClosedToGateways, Reason::RoutesWithdrawn].contains(&warning.reason)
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
fn allow_without_token(draft: &mut PlanBuilder, spec: &ApplicationSpec, rules: &PathRules) {
    let (open, principals) = (rules.open(), access::principals(draft.facts, spec.access_policy.as_ref()));
    let open = (!open.is_empty()).then(|| from_gateways(operations(&open)));
    let callers = (!principals.is_empty()).then(|| json!({"from": [{"source": {"principals": principals}}]}));
    let rules: Vec<_> = open.into_iter().chain(callers).collect();
    if !rules.is_empty() {
        add(draft, &AUTHORIZATION_POLICY, "allow-paths", json!({"rules": rules}));
    }
}
