//! Other spellings of a closed path are refused. The traffic suite sends the same to a real sidecar.

use std::collections::HashMap;

use regex::Regex;
use serde_json::{Value, json};
use skiperator_testkit::items;
use skiperator_traffic::evaluator::{Request, admits};

use crate::common::*;

/// An Application's policies and its EnvoyFilter.
struct Sidecar {
    policies: Vec<Value>,
    permissions: Value,
    regexes: HashMap<String, Regex>,
}

impl Sidecar {
    fn of(manifests: &str) -> Self {
        let children = render_with(&["--envoy-filters=always"], manifests);
        let filter = &children["EnvoyFilter/a-disguised-paths"]["spec"]["configPatches"][0]["patch"]["value"];
        let permissions = filter["typed_config"]["rules"]["policies"]["disguised-paths"]["permissions"].clone();
        let policies = children.into_values().filter(|child| child["kind"] == "AuthorizationPolicy").collect();
        Self { policies, permissions, regexes: HashMap::new() }
    }

    fn holds(&mut self, permission: &Value, path: &str) -> bool {
        if let Some(source) = permission["url_path"]["path"]["safe_regex"]["regex"].as_str() {
            let regex = self.regexes.entry(source.into());
            return regex.or_insert_with(|| Regex::new(&format!("^(?:{source})$")).unwrap()).is_match(path);
        }
        match permission.get("not_rule") {
            Some(negated) => !self.holds(negated, path),
            None => permission["and_rules"]["rules"].as_array().unwrap().iter().all(|rule| self.holds(rule, path)),
        }
    }

    fn policies_admit(&self, path: &str) -> bool {
        let principal = "cluster.local/ns/istio-gateways/sa/gateway".into();
        admits(&self.policies, &Request { path: path.into(), port: 8080, principal, token: None })
    }

    fn serves(&mut self, path: &str) -> bool {
        let permissions = self.permissions.clone();
        self.policies_admit(path) && !items(&permissions).any(|permission| self.holds(permission, path))
    }
}

/// The path that the most lenient servlet container takes a request to be for.
fn resolved(path: &str) -> String {
    let bare: Vec<_> = path.split('/').map(|segment| segment.split(';').next().unwrap()).collect();
    let decoded = bare.join("/").replace("%2F", "/").replace("%5c", "/").replace("%2e", ".").replace("%61", "a");
    let mut segments = Vec::new();
    for segment in decoded.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let is_folder = decoded.ends_with('/') && !segments.is_empty();
    format!("/{}{}", segments.join("/"), if is_folder { "/" } else { "" })
}

#[test]
fn no_spelling_of_a_closed_path_is_served() {
    let open = "ingresses: [a.example.com], authorizationSettings: {allowList: [/actuator/health]}";
    let checks = "{enabled: true, secretName: keys, ignorePaths: [/open/*, '*.js', '/users/{*}/photo']}";
    let tokens = format!("{open}, maskinporten: {{enabled: false, requestAuthentication: {checks}}}");
    let pieces = [
        "/",
        "/",
        "/",
        "/actuator",
        "/%61ctuator",
        "/health",
        "/open",
        "/users",
        "/photo",
        "/x",
        ";",
        ";a",
        "/..",
        "/.",
        "/%2e%2e",
        "%2F",
        "%5c",
        ".js",
        "actuator",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for fields in [open, &tokens] {
        let (mut sidecar, mut served) = (Sidecar::of(&(app("a", fields) + &secret("keys", MASKINPORTEN_KEYS))), 0);
        for _ in 0..6000 {
            let path: String = (0..rng.usize(1..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            // An escaped slash inside {*} is an ordinary id, and containers refuse to split there.
            let is_id = path.starts_with("/users/") && path.ends_with("/photo") && path.contains('%');
            if path.starts_with('/') && !is_id && sidecar.serves(&path) {
                served += 1;
                assert!(sidecar.policies_admit(&resolved(&path)), "{path} is {}", resolved(&path));
            }
        }
        assert!(served > 50, "only {served} were served");
    }
}

#[test]
fn the_common_forms_need_no_envoy_filter_and_ordinary_paths_pass() {
    let routes = "hostname: r.example, routes: [{pathPrefix: /api, targetApp: a, rewriteUri: true}]";
    let mut sidecar =
        Sidecar::of(&(app("a", "authorizationSettings: {allowList: [/actuator/health]}") + &routing("r", routes)));
    for path in ["//actuator/env", "///actuator", "/;a/actuator", "/x/..;/actuator", "/%2Factuator", "/actuator;a"] {
        assert!(!sidecar.policies_admit(path), "{path}");
    }
    for path in ["/", "//x", "/a;b", "/;jsessionid=1", "/a%2Fb", "/.well-known/x", "/a..b", "//actuator/health"] {
        assert!(sidecar.serves(path), "{path}");
    }
}

#[test]
fn only_an_exposed_application_with_something_closed_gets_the_further_objects() {
    for fields in ["", "ingresses: [a.example.com], authorizationSettings: {allowAll: true}"] {
        let children = render_with(&["--envoy-filters=always"], &app("a", fields));
        assert!(!children.keys().any(|key| key.ends_with("disguised-paths")), "{fields}");
    }
}

#[test]
fn a_tcp_port_is_left_out_of_the_rules_about_paths() {
    let manifest = |more: &str| app("a", &format!("appProtocol: tcp, ingresses: [a.example.com], {more}"));
    let deny = render(&manifest("")).remove("AuthorizationPolicy/a-default-deny").unwrap();
    assert_eq!(deny["spec"]["rules"][0]["to"][0]["operation"]["notPorts"], json!(["8080"]));
    check(&manifest("")).expect(0, &["/actuator paths are served there"]);
    check(&(manifest(NEEDS_TOKEN) + &secret("keys", MASKINPORTEN_KEYS))).expect(1, &["tokens cannot be checked"]);
}
