//! What stays in a namespace that is no longer managed. Nothing is deleted then, since that would open it.
//!
//! The event, `doctor` and `cleanup` all ask here, so they name the same objects.

use std::sync::Arc;

use skiperator_actors::{Id, Record, View};

use super::isolation::SIDECAR_NAME;
use crate::{
    builders::access::DEFAULT_DENY,
    cluster::kinds::*,
    facts::Facts,
    plan::{Reason, findings::Findings},
    settings::Settings,
};

/// The namespace's own children. The policy comes last, so that a removal that stops halfway leaves it closed.
pub fn find(settings: &Settings, view: &View, namespace: &str) -> Vec<Arc<Record>> {
    let mut planned = vec![NETWORK_POLICY.id(namespace, DEFAULT_DENY), SIDECAR.id(namespace, SIDECAR_NAME)];
    planned.extend(settings.workloads.pull_secret().map(|name| SECRET.id(namespace, name)));
    let mut left = view.children(&NAMESPACE.id("", namespace));
    left.retain(|child| child.is_prunable() || is_adopted(child, &planned));
    left.sort_by_key(|child| (child.id.kind == &NETWORK_POLICY, child.id.clone()));
    left
}

/// One that a backup tool restored has our labels but not our field manager. The operator takes it as its own when a
/// plan names it, which only that process would remember.
fn is_adopted(child: &Record, planned: &[Id]) -> bool {
    planned.contains(&child.id) && !(child.ignored || child.terminating || child.indirect)
}

/// Such as `Sidecar sidecar, NetworkPolicy default-deny`.
pub fn names(left: &[Arc<Record>]) -> String {
    left.iter().map(|child| format!("{} {}", child.id.kind.kind, child.id.name())).collect::<Vec<_>>().join(", ")
}

pub(super) fn report(facts: &Facts, findings: &mut Findings) {
    let left = find(facts.settings, facts.view, facts.name);
    if !left.is_empty() {
        let (names, namespace) = (names(&left), facts.name);
        let message =
            format!("is no longer managed, but still has the {names}; `skiperator cleanup {namespace}` removes that");
        findings.warn(Reason::Leftovers, "metadata.name", message);
    }
}
