//! The token policies that the operator writes, held against the manual's path rules.

use std::collections::HashMap;

use regex::Regex;
use serde_json::{Value, json};
use skiperator_traffic::evaluator::{Request, Token, admits};

use crate::common::*;

/// The first two are fields of the spec, and the others are issuers in `oidc`.
const PROVIDERS: [&str; 4] = ["idporten", "maskinporten", "staff", "partners"];
const TOKENS: [Option<usize>; 5] = [None, Some(0), Some(1), Some(2), Some(3)];
/// Any two of these are disjoint, or one contains the other.
const NESTED: [&str; 11] =
    ["*", "/*", "/a*", "/a/*", "/a/b/*", "/a/b/{*}", "/a/b/c", "/a", "/b/{**}", "/b/{*}/c", "/b/a/c"];
const CROSSING: [&str; 4] = ["*c", "/{*}/b", "/{**}/c", "/{*}/b/{**}"];
const PATHS: [&str; 14] =
    ["/", "/a", "/ab", "/a/", "/a/b", "/a/c", "/a/b/c", "/a/b/d", "/a/b/c/c", "/b", "/b/b", "/b/a/c", "/b/b/c", "/c"];

#[derive(Debug, Default)]
struct Lists {
    paths: Vec<&'static str>,
    ignored: Vec<&'static str>,
}

#[derive(Debug, Default)]
struct Model {
    allow_list: Vec<&'static str>,
    providers: Vec<Lists>,
}

struct Matcher(HashMap<&'static str, Regex>);

impl Matcher {
    fn new() -> Self {
        let regex = |pattern: &str| {
            let source = pattern.replace("{**}", "*").replace("{*}", "[^/]+").replace('*', ".*");
            Regex::new(&format!("^{source}$")).unwrap()
        };
        Self(NESTED.into_iter().chain(CROSSING).map(|pattern| (pattern, regex(pattern))).collect())
    }

    /// How specific the best pattern for the path is, if there is one.
    fn rank(&self, patterns: &[&str], path: &str) -> Option<(bool, usize)> {
        let matching = patterns.iter().filter(|pattern| self.0[**pattern].is_match(path));
        let fixed = |pattern: &str| pattern.trim_start_matches('/').replace(['{', '*', '}'], "").len();
        matching.map(|pattern| (!pattern.contains('*'), fixed(pattern))).max()
    }
}

impl Model {
    fn random(rng: &mut fastrand::Rng, patterns: &[&'static str]) -> Self {
        let providers = [1, 2, 2, 2, 3, 4][rng.usize(..6)];
        let mut list = |most: usize| {
            let count = rng.usize(..=most);
            rng.choose_multiple(patterns.iter().copied(), count)
        };
        let allow_list = list(1).into_iter().filter(|pattern| pattern.len() > 2).collect();
        Self { allow_list, providers: (0..providers).map(|_| Lists { paths: list(3), ignored: list(2) }).collect() }
    }

    /// `token` is the position of its provider.
    fn admits(&self, matcher: &Matcher, path: &str, token: Option<usize>) -> bool {
        let ignores = |lists: &Lists| matcher.rank(&lists.ignored, path).is_some();
        let protection = |lists: &Lists| match &lists.paths[..] {
            _ if ignores(lists) => None,
            [] => Some((false, 0)),
            paths => matcher.rank(paths, path),
        };
        match self.providers.iter().filter_map(protection).max() {
            _ if matcher.rank(&self.allow_list, path).is_some() => true,
            None => self.providers.iter().any(ignores),
            best => token.and_then(|token| self.providers.get(token)).and_then(protection) == best,
        }
    }

    fn manifest(&self, name: &str) -> String {
        let providers = PROVIDERS.iter().zip(&self.providers).take(2).map(|(provider, lists)| {
            let checks =
                json!({"enabled": true, "secretName": "keys", "paths": lists.paths, "ignorePaths": lists.ignored});
            format!("{provider}: {{enabled: false, requestAuthentication: {checks}}}, ")
        });
        let open = json!({"allowList": self.allow_list});
        let issuers = PROVIDERS.iter().zip(&self.providers).skip(2).map(|(provider, lists)| {
            let issuer = format!("https://{provider}.example");
            json!({"issuer": issuer, "audiences": [provider], "paths": lists.paths, "ignorePaths": lists.ignored})
        });
        let issuers: Value = issuers.collect();
        app(name, &format!("{}oidc: {issuers}, authorizationSettings: {open}", providers.collect::<String>()))
    }
}

fn keys() -> String {
    let of = |provider: &str| {
        let (key, url) = (provider.to_uppercase(), format!("'https://{provider}.example'"));
        format!("{key}_ISSUER: {url}, {key}_JWKS_URI: {url}, {key}_CLIENT_ID: {provider}")
    };
    secret("keys", &["idporten", "maskinporten"].map(of).join(", "))
}

/// The AuthorizationPolicies of each model.
fn policies(models: &[Model]) -> Vec<Vec<Value>> {
    let manifests: String = models.iter().enumerate().map(|(at, model)| model.manifest(&format!("a{at}"))).collect();
    let mut policies = vec![Vec::new(); models.len()];
    for child in render(&(manifests + &keys())).into_values().filter(|child| child["kind"] == "AuthorizationPolicy") {
        let at: usize = child["spec"]["selector"]["matchLabels"]["app"].as_str().unwrap()[1..].parse().unwrap();
        policies[at].push(child);
    }
    policies
}

fn is_served(policies: &[Value], path: &str, token: Option<usize>) -> bool {
    let token = token.map(|at| PROVIDERS[at]);
    let token =
        token.map(|provider| Token { issuer: format!("https://{provider}.example"), audience: provider.into() });
    let principal = "cluster.local/ns/istio-gateways/sa/gateway".into();
    admits(policies, &Request { path: path.into(), port: 8080, principal, token })
}

/// Calls `judge` with what the policies and the model say of each request.
fn compare(seed: u64, patterns: &[&'static str], judge: fn(bool, bool) -> bool) {
    let (mut rng, matcher) = (fastrand::Rng::with_seed(seed), Matcher::new());
    let models: Vec<_> = (0..450).map(|_| Model::random(&mut rng, patterns)).collect();
    for (model, policies) in models.iter().zip(policies(&models)) {
        for (path, token) in PATHS.into_iter().flat_map(|path| TOKENS.map(|token| (path, token))) {
            let (served, expected) = (is_served(&policies, path, token), model.admits(&matcher, path, token));
            assert!(judge(served, expected), "{path} with the token {token:?} is served: {served}, under {model:?}");
        }
    }
}

#[test]
fn with_nested_patterns_the_policies_say_exactly_what_the_rules_say() {
    compare(1, &NESTED, |served, expected| served == expected);
}

#[test]
fn with_crossing_patterns_the_policies_never_admit_more_than_the_rules() {
    compare(2, &[&NESTED[..], &CROSSING].concat(), |served, expected| expected || !served);
}

#[test]
fn one_provider_cannot_open_or_shadow_the_other_s_paths() {
    let lists =
        |paths: &[&'static str], ignored: &[&'static str]| Lists { paths: paths.into(), ignored: ignored.into() };
    let models =
        [vec![lists(&[], &["/api/*"]), lists(&["/api/v1/*"], &[])], vec![lists(&["/*"], &[]), lists(&["/api/*"], &[])]];
    let policies = policies(&models.map(|providers| Model { providers, ..Model::default() }));
    let verdicts = |at: usize, path| [None, Some(0), Some(1)].map(|token| is_served(&policies[at], path, token));
    assert_eq!(verdicts(0, "/api/v1/a"), [false, false, true]);
    assert_eq!(verdicts(0, "/api/v2"), [true; 3]);
    assert_eq!(verdicts(1, "/api/a"), [false, false, true]);
    assert_eq!(verdicts(1, "/a"), [false, true, false]);
}

#[test]
fn a_pattern_that_istio_would_refuse_is_named_and_closes_every_path() {
    let model = Model {
        providers: vec![Lists { ignored: vec!["/ok", "/users/{id}"], ..Lists::default() }],
        ..Model::default()
    };
    check(&(model.manifest("a") + &keys())).expect(1, &["spec.idporten.requestAuthentication.ignorePaths[1]", "{*}"]);
    let policies = policies(&[model]).remove(0);
    assert!(!json!(policies).to_string().contains("{id}"));
    assert!(["/", "/ok", "/users/1"].iter().all(|path| !is_served(&policies, path, Some(0))));

    let manifest = app("a", "authorizationSettings: {allowList: ['/actuator/{x}', '/{y}']}");
    check(&manifest).expect(1, &["Errors: 1. Warnings: 1"]);
    assert!(!json!(render(&manifest)).to_string().contains("{x}"));
}

#[test]
fn what_cannot_work_as_written_is_warned_of() {
    let providers = vec![Lists { ignored: vec!["/public/*", "api"], ..Lists::default() }, Lists::default()];
    let manifest = Model { providers, ..Model::default() }.manifest("a") + &keys();
    check(&manifest).expect(0, &["ignorePaths[0]: /public/* still needs a token", "does not start with /"]);
    let cookie =
        "idporten: {enabled: false, requestAuthentication: {enabled: true, secretName: keys, forwardJwt: false}}";
    check(&(app("a", cookie) + &keys())).expect(0, &["forwardJwt", "cannot remove a cookie"]);
}

#[test]
fn a_token_counts_only_in_the_stated_place() {
    let children = render(&(app("a", NEEDS_TOKEN) + &keys()));
    let rule = &children["RequestAuthentication/a-jwt-authn"]["spec"]["jwtRules"][0];
    assert_eq!(rule["fromHeaders"], json!([{"name": "Authorization", "prefix": "Bearer "}]));
}
