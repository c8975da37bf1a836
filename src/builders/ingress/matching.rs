//! How the providers differ in matching a Routing's prefixes.
//!
//! Legacy takes the first prefix that the path's text starts with. Standard takes the longest one that the path
//! starts with by whole segments, and ignores a prefix's final slash.

use skiperator_actors::Resource;
use skiperator_crds::{RoutingProvider, Status};

use super::{Site, Target};
use crate::{
    cluster::kinds::*,
    compat::status_schema,
    facts::Facts,
    plan::{Reason, findings::Findings},
};

const REASON: Reason = Reason::MatchingChanged;
/// The most that HTTPRoute allows.
const MAX_PREFIX: usize = 1024;

/// During a move, and after it until the next edit.
pub(super) fn warn_of_changes(facts: &Facts, findings: &mut Findings, site: &Site) {
    let left = if site.provider == RoutingProvider::Legacy { &HTTP_ROUTE } else { &VIRTUAL_SERVICE };
    if site.targets.iter().all(|target| target.prefix.is_none()) {
        return;
    }
    if !facts.children().iter().any(|child| child.id.kind == left) && !has_warned(facts.resource) {
        return;
    }
    for (index, target) in site.targets.iter().enumerate() {
        if let Some(difference) = target.prefix.and_then(|prefix| difference(prefix, &site.targets[..index])) {
            findings.warn(REASON, format!("{}.pathPrefix", target.field), difference);
        }
    }
}

fn difference(prefix: &str, earlier: &[Target]) -> Option<String> {
    let mut earlier = earlier.iter().filter_map(|target| target.prefix);
    if let Some(first) = earlier.find(|first| prefix.starts_with(first) && *first != prefix) {
        return Some(format!("{prefix} gets its requests under Standard only; under Legacy, {first} comes first"));
    }
    match prefix.strip_suffix('/') {
        Some("") => None,
        Some(bare) => Some(format!("{prefix} matches {bare} under Standard only")),
        None => Some(format!("{prefix} matches paths such as {prefix}x and {prefix}.json under Legacy only")),
    }
}

/// Why Gateway API would refuse the prefix, and the whole HTTPRoute with it.
pub(super) fn standard_flaw(prefix: &str) -> Option<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-/._~!$&'()*+,;=:@%".contains(c);
    let is_escape = |rest: &str| {
        let digits = rest.get(..2).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        digits.is_some_and(|digits| !digits.eq_ignore_ascii_case("2f"))
    };
    if prefix.len() > MAX_PREFIX {
        Some(format!("has {} bytes, and Gateway API allows {MAX_PREFIX}", prefix.len()))
    } else if let Some(character) = prefix.chars().find(|c| !is_allowed(*c)) {
        Some(format!("has {character:?}, which Gateway API refuses; percent-encode it"))
    } else if !prefix.split('%').skip(1).all(is_escape) {
        Some("has a % that is not an escape, or is that of a slash, which Gateway API refuses".into())
    } else {
        let is_odd = prefix.contains("//") || prefix.split('/').any(|segment| [".", ".."].contains(&segment));
        is_odd.then(|| "has an empty, . or .. segment, which Gateway API refuses".into())
    }
}

/// Whether the status has the warning for the present spec.
fn has_warned(resource: &Resource) -> bool {
    let Some(mut status) = resource.status::<Status>() else { return false };
    let seen = status.condition("Ready").and_then(|ready| ready.observed_generation);
    seen == Some(resource.generation) && status_schema::warnings(&mut status).iter().any(|it| it.reason == REASON)
}
