//! Texts of Skiperator 2.18 that users' tests and alerts match.

use skiperator_actors::Event;

use crate::plan::Reason;

/// The dash is part of it.
pub const BAD_EXTERNAL_RULES: &str =
    "External rules are invalid – hostname may be empty or duplicate, or the hostname may not be a valid DNS name";

/// The summary when children could not be written. `Ready` names them.
pub fn failed_children(kind: &str, count: usize) -> String {
    format!("failed to process {} resources, see subresource status: found {count} errors", kind.to_lowercase())
}

/// For an outbound rule whose target has no Service in the first of its namespaces, or that has no namespace.
pub fn unresolved_rule_event(app: &str, namespace: Option<&String>) -> Event {
    let cause = match namespace {
        None => format!("expected namespace, but found none for application {app}"),
        Some(namespace) => format!("no ports found for application {app} in namespace {namespace}"),
    };
    Reason::InvalidAccessPolicy.warning_event(format!("failed to set ports for outbound rules: {cause}"))
}
