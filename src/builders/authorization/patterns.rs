//! Reading the path lists of a spec, and reporting what is wrong with them.

use skiperator_crds::ApplicationSpec;

use super::{
    ACTUATOR,
    paths::{PathRules, Pattern, Protection},
};
use crate::{
    builders::{identity::token_check::TokenCheck, limits},
    plan::{Reason, findings::Findings},
};

const ALLOW_LIST: &str = "spec.authorizationSettings.allowList";

fn allow_list(spec: &ApplicationSpec) -> &[String] {
    spec.authorization_settings.as_ref().map_or(&[], |settings| &settings.allow_list)
}

fn path_bytes(spec: &ApplicationSpec) -> usize {
    let by_providers = TokenCheck::all(spec).into_iter().flat_map(|it| it.paths.iter().chain(it.ignore_paths));
    allow_list(spec).iter().chain(by_providers).map(String::len).sum()
}

/// The lists of two providers are too short to reach the limit by themselves.
pub fn check_size(findings: &mut Findings, spec: &ApplicationSpec) {
    let (bytes, limit) = (path_bytes(spec), limits::PATH_BYTES);
    if bytes > limit {
        let field = if allow_list(spec).is_empty() { "spec.oidc" } else { ALLOW_LIST };
        findings.refuse(field, format!("has {bytes} bytes with the providers' paths, and the limit is {limit}"));
    }
}

/// The rules without their bad patterns, and whether that is all of them that token checks need.
pub(super) fn read<'a>(findings: &mut Findings, spec: &'a ApplicationSpec) -> (PathRules<'a>, bool) {
    let providers = TokenCheck::all(spec);
    let mut reader = Reader { findings, checks_tokens: !providers.is_empty(), is_complete: true };
    // Only a refused spec gets here with so much. A part of its lists could open what the whole would not.
    if path_bytes(spec) > limits::PATH_BYTES * limits::REACH
        || allow_list(spec).len() > limits::OPEN_PATHS * limits::REACH
    {
        return (PathRules::default(), providers.is_empty());
    }
    let allow_list = reader.list(ALLOW_LIST, allow_list(spec));
    let protections = providers.iter().map(|provider| Protection {
        paths: reader.list(&format!("{}.paths", provider.field), provider.paths),
        ignored: reader.list(&format!("{}.ignorePaths", provider.field), provider.ignore_paths),
    });
    let rules = PathRules { allow_list, providers: protections.collect() };
    let is_complete = reader.is_complete;

    for (index, provider) in providers.iter().enumerate().filter(|_| is_complete) {
        for position in rules.ignored_in_vain(index) {
            let message = format!(
                "{} still needs a token, since another provider protects it; to open it, move it to allowList",
                provider.ignore_paths[position]
            );
            findings.warn(Reason::PathStillProtected, format!("{}.ignorePaths[{position}]", provider.field), message);
        }
    }
    (rules, is_complete)
}

struct Reader<'f> {
    findings: &'f mut Findings,
    checks_tokens: bool,
    is_complete: bool,
}

impl Reader<'_> {
    fn list<'a>(&mut self, field: &str, texts: &'a [String]) -> Vec<Pattern<'a>> {
        texts.iter().enumerate().filter_map(|(index, text)| self.pattern(format!("{field}[{index}]"), text)).collect()
    }

    fn pattern<'a>(&mut self, field: String, text: &'a str) -> Option<Pattern<'a>> {
        match Pattern::parse(text) {
            Ok(pattern) => {
                if let Some(message) = pattern.surprise() {
                    self.findings.warn(Reason::MistypedPath, field, message);
                }
                return Some(pattern);
            }
            Err(cause) if self.checks_tokens => {
                self.is_complete = false;
                self.findings.fail(
                    Reason::InvalidPath,
                    field,
                    format!("{cause}; until then, ingress requests are refused"),
                );
            }
            Err(cause) if text.starts_with(ACTUATOR) => self.findings.fail(Reason::InvalidPath, field, cause),
            // Without token checks, the path is open whether or not it is listed.
            Err(cause) => self.findings.warn(Reason::MistypedPath, field, cause),
        }
        None
    }
}
