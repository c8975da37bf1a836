//! Other spellings of a closed path.
//!
//! Istio matches a path much as it was sent. A servlet container first drops each segment's `;parameters`, decodes,
//! merges slashes and resolves dots, so `//actuator`, `/;a/actuator` and `/x/..;/actuator` all reach `/actuator`.
//! An AuthorizationPolicy has no regular expressions, and can refuse only the common forms. An EnvoyFilter refuses all.

use serde_json::{Value, json};

use super::{
    ACTUATOR, actuator_exceptions,
    paths::{Form, Part, PathRules, Pattern},
};
use crate::{
    objects::istio_networking::{ConfigPatch, PatchMatch, PatchOperation},
    settings::gateway_namespace,
};

const SLASH: &str = r"(?:/|%2[fF]|%5[cC]|\\)";
const PARAMETERS: &str = "(?:;[^/]*)?";
/// How deep into a path the AuthorizationPolicy looks for `..;`.
const DEPTH: usize = 8;

/// What a disguise could get around.
pub(super) struct Spellings<'r, 'a> {
    pub rules: &'r PathRules<'a>,
    pub is_actuator_closed: bool,
}

impl<'r, 'a> Spellings<'r, 'a> {
    /// With several providers, a path that is disguised from one of them would fall to another.
    fn contested(&self) -> impl Iterator<Item = &'r Pattern<'a>> {
        let providers = if self.rules.providers.len() > 1 { &self.rules.providers[..] } else { &[] };
        providers.iter().flat_map(|provider| &provider.paths)
    }

    /// The operations of a DENY policy: paths, and exceptions to them.
    pub fn common_forms(&self) -> Vec<(Vec<String>, Vec<String>)> {
        let mut dots = vec!["/.;*".to_owned(), "/..;*".to_owned()];
        dots.extend((1..=DEPTH).map(|depth| format!("{}/..;/{{**}}", "/{*}".repeat(depth))));
        let mut operations = vec![(dots, Vec::new())];

        // A rewrite puts two slashes before ordinary paths too, so only those before a closed path are refused.
        let doubled = |pattern: &Pattern| {
            let is_plain = matches!(pattern.form, Form::Exact | Form::Prefix) && pattern.text.starts_with('/');
            (is_plain && pattern.specificity() > Pattern::all().specificity()).then(|| format!("/{}", pattern.text))
        };
        let contested: Vec<_> = self.contested().filter_map(doubled).collect();
        if self.is_actuator_closed || !contested.is_empty() {
            let starts = ["///*", "//;*", "//.;*", "//%2F*", "//%2f*", "/%2F*", "/%2f*", "/%5C*", "/%5c*"];
            operations.push((starts.map(String::from).into_iter().chain(contested).collect(), Vec::new()));
            // `/;jsessionid=1` is the root, as a container without cookies writes it.
            operations.push((vec!["/;*".into()], vec!["/{*}".into()]));
        }
        if self.is_actuator_closed {
            let exceptions = actuator_exceptions(self.rules.listed()).into_iter().filter_map(doubled);
            operations.push((vec![format!("/{ACTUATOR}*")], exceptions.collect()));
        }
        operations
    }

    /// The patch of an EnvoyFilter that refuses every form.
    pub fn filter_patch(&self) -> ConfigPatch {
        let permissions: Vec<_> = self.disguises().iter().map(Disguise::permission).collect();
        // Over HBONE the peer's identity is in the filter state, and not on the connection.
        let gateways = json!({"contains": format!("/ns/{}/", gateway_namespace())});
        let principals = json!([
            {"authenticated": {"principal_name": gateways}},
            {"filter_state": {"key": "io.istio.peer_principal", "string_match": gateways}},
        ]);
        let policies = json!({"disguised-paths": {"permissions": permissions, "principals": principals}});
        let filter = json!({
            "name": "skiperator.disguised_paths",
            "typed_config": {
                "@type": "type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC",
                "rules": {"action": "DENY", "policies": policies},
            },
        });
        ConfigPatch {
            apply_to: "HTTP_FILTER",
            r#match: PatchMatch { context: "SIDECAR_INBOUND", route_configuration: None },
            patch: PatchOperation { operation: "INSERT_FIRST", value: filter },
        }
    }

    fn disguises(&self) -> Vec<Disguise> {
        // Istio has resolved the honest dot segments by now.
        let dots = format!(r".*{SLASH}(?:\.|%2[eE]){{1,2}}{PARAMETERS}(?:{SLASH}.*)?");
        let mut disguises = vec![Disguise { matches: vec![dots], unless: Vec::new() }];
        let hidden =
            |pattern: &Pattern| Disguise { matches: vec![as_resolved(pattern)], unless: vec![as_sent(pattern)] };
        disguises.extend(self.contested().map(hidden));
        if self.is_actuator_closed {
            let mut actuator = hidden(&Pattern::prefix(ACTUATOR));
            actuator.unless.extend(actuator_exceptions(self.rules.listed()).into_iter().map(as_resolved));
            disguises.push(actuator);
        }
        // These match as sent only thanks to text that a container throws away: `/admin;.js`, `/users/;/photo`.
        let has_effect = |pattern: &&Pattern| !self.rules.providers.is_empty() || pattern.text.starts_with(ACTUATOR);
        for pattern in self.rules.listed().filter(has_effect) {
            let filler = match pattern.form {
                Form::Suffix if !pattern.text.starts_with("*/") => {
                    format!(".*;[^/]*{}", regex::escape(&pattern.text[1..]))
                }
                Form::Template => ".*/;.*".to_owned(),
                _ => continue,
            };
            disguises.push(Disguise { matches: vec![as_sent(pattern), filler], unless: Vec::new() });
        }
        disguises
    }
}

/// Paths that match all of one list of regular expressions, and none of the other.
struct Disguise {
    matches: Vec<String>,
    unless: Vec<String>,
}

impl Disguise {
    fn permission(&self) -> Value {
        let path = |regex: &String| json!({"url_path": {"path": {"safe_regex": {"regex": regex}}}});
        let unless = self.unless.iter().map(|regex| json!({"not_rule": path(regex)}));
        json!({"and_rules": {"rules": self.matches.iter().map(path).chain(unless).collect::<Value>()}})
    }
}

fn expression(pattern: &Pattern, character: impl Fn(char) -> String) -> String {
    let part = |part: &Part| match part {
        Part::Char(it) => character(*it),
        Part::Segment => "[^/]+".into(),
        Part::Anything => ".*".into(),
    };
    pattern.parts.iter().map(part).collect()
}

/// The paths that Istio takes to match the pattern.
fn as_sent(pattern: &Pattern) -> String {
    expression(pattern, |character| regex::escape(&character.to_string()))
}

/// The paths that match it once a container has resolved them, leaving dot segments aside.
fn as_resolved(pattern: &Pattern) -> String {
    let spellings = |character: char| {
        let text = character.to_string();
        let escaped: String = text.bytes().map(|byte| format!("%{byte:02x}")).collect();
        match character {
            '/' => format!("(?:{PARAMETERS}{SLASH})+"),
            _ => format!("(?:{}|(?i:{escaped}))", regex::escape(&text)),
        }
    };
    expression(pattern, spellings) + PARAMETERS
}
