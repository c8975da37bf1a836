//! What a sidecar decides about an HTTP request, given its workload's AuthorizationPolicies.
//!
//! A field that is not modelled, or a path that istiod would refuse, is a panic: a guess would make the tests that
//! rely on this pass for the wrong reason. So nothing here stops at the first match.

use serde_json::Value;

/// A request as the sidecar sees it. The path is taken as it is, with no normalisation.
#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// The pod's port, not the Service's.
    pub port: u16,
    /// The caller, as `cluster.local/ns/NAMESPACE/sa/ACCOUNT`.
    pub principal: String,
    pub token: Option<Token>,
}

/// A token that a RequestAuthentication has verified. One that fails is refused before any policy is asked.
#[derive(Clone, Debug)]
pub struct Token {
    pub issuer: String,
    pub audience: String,
}

/// Whether the request gets through. Every policy is taken to select the workload.
pub fn admits(policies: &[Value], request: &Request) -> bool {
    let (mut denied, mut needs_allow, mut allowed) = (false, false, false);
    for policy in policies {
        assert!(policy["metadata"]["annotations"]["istio.io/dry-run"].is_null(), "dry runs are not modelled");
        let spec = &policy["spec"];
        expect_only(spec, &["action", "rules", "selector"]);
        let matched = any(list(&spec["rules"]), |rule| rule_matches(rule, request));
        match spec.get("action").map_or("ALLOW", text) {
            "DENY" => denied |= matched,
            "ALLOW" => {
                needs_allow = true;
                allowed |= matched;
            }
            other => panic!("the action {other} is not modelled"),
        }
    }
    !denied && (allowed || !needs_allow)
}

fn rule_matches(rule: &Value, request: &Request) -> bool {
    expect_only(rule, &["from", "to", "when"]);
    let from = unset_or_any(&rule["from"], |from| source_matches(only_field(from, "source"), request));
    let to = unset_or_any(&rule["to"], |to| operation_matches(only_field(to, "operation"), request));
    let unmet = any(list(&rule["when"]), |condition| !condition_holds(condition, request));
    from && to && !unmet
}

fn source_matches(source: &Value, request: &Request) -> bool {
    expect_only(source, &["namespaces", "notNamespaces", "principals", "notPrincipals"]);
    // Istio looks for the namespace anywhere in the identity, and lets a star stand anywhere in it.
    let in_namespace = |namespace: &str| glob_matches(&format!("*/ns/{namespace}/*"), &request.principal);
    selects(source, "namespaces", "notNamespaces", in_namespace)
        & selects(source, "principals", "notPrincipals", |pattern| string_matches(pattern, &request.principal))
}

fn operation_matches(operation: &Value, request: &Request) -> bool {
    expect_only(operation, &["paths", "notPaths", "ports", "notPorts"]);
    let is_port = |port: &str| port.parse::<u16>().expect("a port is a number") == request.port;
    selects(operation, "paths", "notPaths", |pattern| path_matches(pattern, &request.path))
        & selects(operation, "ports", "notPorts", is_port)
}

fn condition_holds(condition: &Value, request: &Request) -> bool {
    expect_only(condition, &["key", "values", "notValues"]);
    let token = request.token.as_ref();
    let claim = match text(&condition["key"]) {
        "request.auth.claims[iss]" => token.map(|token| &token.issuer),
        "request.auth.claims[aud]" => token.map(|token| &token.audience),
        other => panic!("the condition {other} is not modelled"),
    };
    selects(condition, "values", "notValues", |pattern| claim.is_some_and(|claim| string_matches(pattern, claim)))
}

/// A field and its negation: one of the first must match, if it has any, and none of the second.
fn selects(object: &Value, field: &str, negation: &str, matches: impl Fn(&str) -> bool) -> bool {
    let matches = |pattern: &Value| matches(text(pattern));
    unset_or_any(&object[field], matches) & !any(list(&object[negation]), matches)
}

fn path_matches(pattern: &str, path: &str) -> bool {
    let path = path.split(['?', '#']).next().unwrap_or_default();
    if !pattern.contains(['{', '}']) {
        return string_matches(pattern, path);
    }
    assert!(is_valid_template(pattern), "Istio refuses the path {pattern}");
    template_matches(pattern, path)
}

/// Only one star counts, and a leading one wins: `*a*` is the suffix `a*`.
fn string_matches(pattern: &str, value: &str) -> bool {
    if pattern == "*" {
        !value.is_empty()
    } else if let Some(suffix) = pattern.strip_prefix('*') {
        value.ends_with(suffix)
    } else if let Some(prefix) = pattern.strip_suffix('*') {
        value.starts_with(prefix)
    } else {
        value == pattern
    }
}

fn glob_matches(pattern: &str, value: &str) -> bool {
    let Some((literal, rest)) = pattern.split_once('*') else { return pattern == value };
    value.strip_prefix(literal).is_some_and(|value| tails(value, |_| true).any(|tail| glob_matches(rest, tail)))
}

/// Operators are whole segments, none follows `{**}`, and no segment but the last is empty.
fn is_valid_template(template: &str) -> bool {
    let Some(segments) = template.strip_prefix('/') else { return false };
    let is_literal = |segment: &str| !segment.is_empty() && segment.chars().all(|c| c != '*' && is_path_character(c));
    let mut segments = segments.strip_suffix('/').unwrap_or(segments).split('/');
    let mut before = segments.by_ref().take_while(|segment| *segment != "{**}");
    before.all(|segment| segment == "{*}" || is_literal(segment)) && segments.all(is_literal)
}

/// `{*}` is one segment that is not empty, and `{**}` any text. The slashes around them are literal.
fn template_matches(template: &str, path: &str) -> bool {
    let Some(start) = template.find('{') else { return template == path };
    let (literal, template) = template.split_at(start);
    let Some(path) = path.strip_prefix(literal) else { return false };
    match template.strip_prefix("{**}") {
        Some(rest) => tails(path, |c| c == '/' || is_path_character(c)).any(|tail| template_matches(rest, tail)),
        None => tails(path, is_path_character).skip(1).any(|tail| template_matches(&template["{*}".len()..], tail)),
    }
}

/// RFC 3986's `pchar`. Envoy's operators match nothing else, so a path with `[` or `|` matches no template there.
fn is_path_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~%!$&'()*+,;=:@".contains(c)
}

/// What is left of `value` after taking none, one or more leading characters of the given sort.
fn tails(value: &str, takes: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(value), move |rest| rest.strip_prefix(&takes))
}

fn any(items: &[Value], matches: impl Fn(&Value) -> bool) -> bool {
    items.iter().filter(|item| matches(item)).count() > 0
}

fn unset_or_any(items: &Value, matches: impl Fn(&Value) -> bool) -> bool {
    list(items).is_empty() || any(list(items), matches)
}

fn only_field<'a>(object: &'a Value, field: &str) -> &'a Value {
    expect_only(object, &[field]);
    let value = &object[field];
    assert!(value.as_object().is_some_and(|fields| !fields.is_empty()), "Istio refuses an empty {field}");
    value
}

fn expect_only(object: &Value, known: &[&str]) {
    let fields = object.as_object().unwrap_or_else(|| panic!("expected an object, not {object}"));
    for field in fields.keys() {
        assert!(known.contains(&field.as_str()), "the field {field} is not modelled, in {object}");
    }
}

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        other => panic!("expected a list, not {other}"),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, not {value}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn request(path: &str) -> Request {
        Request { path: path.into(), port: 8080, principal: "cluster.local/ns/team/sa/web".into(), token: None }
    }

    fn policy(action: &str, rule: Value) -> Value {
        json!({"spec": {"action": action, "rules": [rule]}})
    }

    #[test]
    fn a_denial_wins_and_an_allow_policy_closes_the_rest() {
        let on = |action, path| policy(action, json!({"to": [{"operation": {"paths": [path]}}]}));
        assert!(admits(&[], &request("/a")));
        assert!(admits(&[on("DENY", "/b")], &request("/a")));
        assert!(!admits(&[on("ALLOW", "/b")], &request("/a")));
        assert!(admits(&[on("ALLOW", "/b"), on("ALLOW", "/a")], &request("/a")));
        assert!(!admits(&[on("ALLOW", "/a"), on("DENY", "/a")], &request("/a")));
        assert!(!admits(&[json!({"spec": {}})], &request("/a")));
    }

    #[test]
    fn paths_match_as_in_envoy() {
        for (pattern, matching, others) in [
            ("/a", &["/a", "/a?b"][..], &["/a/", "/ab", "//a"][..]),
            ("/a*", &["/a", "/ab", "/a/b"], &["/b/a"]),
            ("*.js", &["/a/b.js"], &["/a.json"]),
            ("/a/*/b", &["/a/*/b"], &["/a/x/b"]),
            ("/a/{*}", &["/a/b", "/a/b;c=d"], &["/a/", "/a/b/", "/a/b/c", "/a/[b]"]),
            ("/a/{**}", &["/a/", "/a/b//c"], &["/a", "/a/b|c"]),
            ("/{*}/{**}/z", &["/a/b/c/z", "/a//z"], &["/a/z", "/a/b/z/"]),
        ] {
            assert!(matching.iter().all(|path| path_matches(pattern, path)), "{pattern}");
            assert!(!others.iter().any(|path| path_matches(pattern, path)), "{pattern}");
        }
    }

    #[test]
    fn templates_are_valid_as_in_istiod() {
        assert!(["/{*}", "/a/{*}/", "/{*}/{**}/a"].into_iter().all(is_valid_template));
        assert!(!["/{id}", "/{*}.js", "/{**}/{*}", "/{*}/*", "/a//{*}", "{*}"].into_iter().any(is_valid_template));
    }

    #[test]
    fn sources_and_ports_narrow_a_rule() {
        let allows = |rule| admits(&[policy("ALLOW", rule)], &request("/"));
        assert!(allows(json!({"from": [{"source": {"namespaces": ["te*"], "notPrincipals": ["*/sa/api"]}}]})));
        assert!(!allows(json!({"from": [{"source": {"namespaces": ["tea"]}}]})));
        assert!(!allows(json!({"to": [{"operation": {"notPorts": ["8080"]}}]})));
    }

    #[test]
    fn a_missing_claim_is_none_of_the_values() {
        let policies = [policy("DENY", json!({"when": [{"key": "request.auth.claims[iss]", "notValues": ["us"]}]}))];
        let token = Some(Token { issuer: "us".into(), audience: "web".into() });
        assert!(!admits(&policies, &request("/")));
        assert!(admits(&policies, &Request { token, ..request("/") }));
    }

    #[test]
    #[should_panic(expected = "methods is not modelled")]
    fn an_unknown_field_panics_even_behind_a_match() {
        let to = json!([{"operation": {"paths": ["*"]}}, {"operation": {"methods": ["GET"]}}]);
        admits(&[policy("ALLOW", json!({"to": to}))], &request("/"));
    }
}
