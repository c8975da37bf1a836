//! Mutual TLS, the checking of tokens, and which requests get through.

mod closing;
mod enforcement;
mod issuers;
mod oidc;
pub mod paths;
mod patterns;
mod spellings;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use skiperator_actors::{Id, Phase};
use skiperator_crds::ApplicationSpec;

use self::{
    issuers::Issuer,
    paths::{PathRules, PathSet, Pattern},
    spellings::Spellings,
};
use super::{access, exposure, ports};
use crate::{
    cluster::{
        kinds::{AUTHORIZATION_POLICY, ENVOY_FILTER, REQUEST_AUTHENTICATION},
        labels,
    },
    facts::Facts,
    objects::{
        self, Object,
        istio_networking::{EnvoyFilterSpec, PodSelector},
        istio_security::{
            Action, AuthorizationPolicySpec, AuthorizationRule, MutualTls, Operation, PeerAuthenticationSpec,
            RequestAuthenticationSpec, RuleCondition, RuleTo, Selector, Source,
        },
        metadata, metadata_at,
    },
    plan::{Planned, findings::Findings},
    settings::gateway_namespace,
    syntax::names::distinct,
};
pub use closing::tells_of_closing;
pub use patterns::check_size;

const ACTUATOR: &str = "/actuator";

// The ends of the policies' names.
const TOKEN_ISSUERS: &str = "jwt-authn";
const WITH_TOKEN: &str = "jwt-auth";
const WITHOUT_TOKEN: &str = "allow-paths";
const CLOSED_PATHS: &str = "default-deny";
const DISGUISED_PATHS: &str = "disguised-paths";

pub fn mutual_tls(application: &Id) -> Object<PeerAuthenticationSpec> {
    let selector = Selector::of_app(application.name());
    Object::new(metadata_at(application), PeerAuthenticationSpec { selector, mtls: MutualTls { mode: "STRICT" } })
}

pub fn policies(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec) -> Vec<Planned> {
    let mut policies = guards(facts, findings, spec);
    let closing = closing::close_if_unguarded(facts, findings, spec, &policies);
    policies.extend(closing.map(Planned::from));
    policies
}

/// Whether a policy that asks for tokens exists.
pub fn is_protected(facts: &Facts) -> bool {
    facts.live(&AUTHORIZATION_POLICY, &policy_name(facts, WITH_TOKEN)).is_some()
}

fn allows_all(spec: &ApplicationSpec) -> bool {
    spec.authorization_settings.as_ref().is_some_and(|settings| settings.allow_all)
}

fn guards(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec) -> Vec<Planned> {
    let exposed = ports::exposed(facts.view, facts.namespace, facts.name, spec);
    enforcement::check(facts, findings, spec, &exposed);
    let (rules, are_valid) = patterns::read(findings, spec);
    let Some(issuers) = issuers::read(facts, findings, spec).filter(|_| are_valid) else {
        return refuse_all_paths(facts, &rules);
    };
    let mut guards = if issuers.is_empty() { Vec::new() } else { require_tokens(facts, spec, &issuers, &rules) };

    let opaque = enforcement::opaque_ports(findings, spec, &exposed);
    let is_actuator_closed = !allows_all(spec);
    if is_actuator_closed {
        let operation = Operation { not_ports: opaque.clone(), ..apart_from_actuator("/actuator*", rules.listed()) };
        guards.push(deny(facts, CLOSED_PATHS, vec![operation]).in_phase(Phase::Relax));
    }
    let sees_requests = exposure::has_sidecar(facts, spec) && exposed.len() > opaque.len();
    if sees_requests && (is_actuator_closed || !issuers.is_empty()) {
        guards.extend(refuse_disguises(facts, &Spellings { rules: &rules, is_actuator_closed }, &opaque));
    }
    guards
}

fn require_tokens(facts: &Facts, spec: &ApplicationSpec, issuers: &[Issuer], rules: &PathRules) -> Vec<Planned> {
    let jwt_rules = issuers.iter().map(Issuer::jwt_rule).collect();
    let authentication = RequestAuthenticationSpec { selector: Selector::of_app(facts.name), jwt_rules };
    let with_token = issuers.iter().enumerate().map(|(index, issuer)| token_rule(issuer, &rules.admitting(index)));
    let mut policies = vec![
        Object::new(policy_metadata(facts, TOKEN_ISSUERS), authentication).into(),
        policy(facts, WITH_TOKEN, Action::Allow, with_token.collect()),
    ];

    // Once one ALLOW policy exists, whatever needs no token must be allowed too: open paths, and callers in the mesh.
    let (open, principals) = (rules.open(), access::principals(facts, spec.access_policy.as_ref()));
    let mut without_token = Vec::new();
    if !open.is_empty() {
        without_token.push(from_gateways(operations(&open)));
    }
    if !principals.is_empty() {
        without_token.push(AuthorizationRule::from_source(Source { principals, ..Source::default() }));
    }
    if !without_token.is_empty() {
        policies.push(policy(facts, WITHOUT_TOKEN, Action::Allow, without_token));
    }
    policies
}

fn token_rule(issuer: &Issuer, admitted: &[PathSet]) -> AuthorizationRule {
    let when = vec![
        RuleCondition { key: "request.auth.claims[iss]", values: vec![issuer.name.clone()] },
        RuleCondition { key: "request.auth.claims[aud]", values: issuer.audiences.clone() },
    ];
    AuthorizationRule { when, ..from_gateways(operations(admitted)) }
}

fn refuse_disguises(facts: &Facts, spellings: &Spellings, opaque_ports: &[String]) -> Vec<Planned> {
    let operation = |(paths, not_paths)| Operation { paths, not_paths, not_ports: opaque_ports.to_vec() };
    let mut children =
        vec![deny(facts, DISGUISED_PATHS, spellings.common_forms().into_iter().map(operation).collect())];
    if facts.uses_envoy_filters() {
        let workload_selector = Some(PodSelector { labels: labels::of_app(facts.name) });
        let spec = EnvoyFilterSpec { workload_selector, config_patches: vec![spellings.filter_patch()] };
        children.push(Object::new(policy_metadata(facts, DISGUISED_PATHS), spec).into());
    }
    children
}

/// The gateways are refused, and the last good policies go on checking callers in the mesh.
fn refuse_all_paths(facts: &Facts, rules: &PathRules) -> Vec<Planned> {
    let last_good = [
        (&REQUEST_AUTHENTICATION, TOKEN_ISSUERS),
        (&AUTHORIZATION_POLICY, WITH_TOKEN),
        (&AUTHORIZATION_POLICY, WITHOUT_TOKEN),
        (&AUTHORIZATION_POLICY, DISGUISED_PATHS),
        (&ENVOY_FILTER, DISGUISED_PATHS),
    ];
    let live = last_good.into_iter().filter_map(|(kind, suffix)| facts.live(kind, &policy_name(facts, suffix)));
    let refusal = deny(facts, CLOSED_PATHS, vec![apart_from_actuator("*", &rules.allow_list)]);
    [refusal].into_iter().chain(live.map(|record| Planned::held(record.id.clone()))).collect()
}

/// A spec opens a path under `/actuator` by naming it.
fn actuator_exceptions<'p, 'a>(listed: impl IntoIterator<Item = &'p Pattern<'a>>) -> Vec<&'p Pattern<'a>> {
    distinct(listed.into_iter().filter(|pattern| pattern.text.starts_with(ACTUATOR)))
}

/// Requests for `paths`, apart from those under `/actuator` that are listed.
fn apart_from_actuator<'p, 'a: 'p>(paths: &str, listed: impl IntoIterator<Item = &'p Pattern<'a>>) -> Operation {
    let not_paths = objects::strings(actuator_exceptions(listed).iter().map(|pattern| pattern.text));
    Operation { paths: vec![paths.into()], not_paths, not_ports: Vec::new() }
}

fn operations(sets: &[PathSet]) -> Vec<Operation> {
    let operation = |set: &PathSet| Operation {
        paths: objects::strings(set.paths.iter().copied()),
        not_paths: objects::strings(set.not_paths.iter().copied()),
        not_ports: Vec::new(),
    };
    sets.iter().map(operation).collect()
}

fn from_gateways(operations: Vec<Operation>) -> AuthorizationRule {
    let to = operations.into_iter().map(|operation| RuleTo { operation }).collect();
    let gateways = Source { namespaces: vec![gateway_namespace().into()], ..Source::default() };
    AuthorizationRule { to, ..AuthorizationRule::from_source(gateways) }
}

fn policy_name(facts: &Facts, suffix: &str) -> String {
    format!("{}-{suffix}", facts.name)
}

fn policy_metadata(facts: &Facts, suffix: &str) -> ObjectMeta {
    metadata(facts.namespace, &policy_name(facts, suffix))
}

fn policy(facts: &Facts, suffix: &str, action: Action, rules: Vec<AuthorizationRule>) -> Planned {
    let spec = AuthorizationPolicySpec { selector: Selector::of_app(facts.name), action, rules };
    Object::new(policy_metadata(facts, suffix), spec).into()
}

fn deny(facts: &Facts, suffix: &str, operations: Vec<Operation>) -> Planned {
    policy(facts, suffix, Action::Deny, vec![from_gateways(operations)])
}
