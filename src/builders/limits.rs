//! The sizes past which a resource is refused. `docs/operating.md` states them.

use skiperator_crds::AccessPolicy;

use crate::plan::findings::Findings;

pub const HOSTS: usize = 100;
pub const ROUTES: usize = 200;
/// Inbound rules, and outbound rules.
pub const RULES: usize = 1000;
pub const OPEN_PATHS: usize = 1000;
pub const EXTERNAL_RULES: usize = 250;

pub fn check(findings: &mut Findings, field: &str, count: usize, limit: usize) {
    if count > limit {
        findings.refuse(field, format!("has {count} entries, and the limit is {limit}; split the resource"));
    }
}

pub fn check_access(findings: &mut Findings, policy: Option<&AccessPolicy>) {
    if let Some(inbound) = policy.and_then(|policy| policy.inbound.as_ref()) {
        check(findings, "spec.accessPolicy.inbound.rules", inbound.rules.len(), RULES);
    }
    if let Some(outbound) = policy.and_then(|policy| policy.outbound.as_ref()) {
        check(findings, "spec.accessPolicy.outbound.rules", outbound.rules.len(), RULES);
        check(findings, "spec.accessPolicy.outbound.external", outbound.external.len(), EXTERNAL_RULES);
    }
}

/// Refuses a name that some child, or a label, could not carry.
pub fn check_name(findings: &mut Findings, name: &str, limit: usize, why: &str) {
    if name.len() > limit {
        findings.refuse("metadata.name", format!("has {} characters, but {why} allows {limit}", name.len()));
    }
}
