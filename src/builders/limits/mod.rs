//! The sizes past which a resource is refused. `docs/operating.md` states them.
//!
//! Each list has a limit, and so has each product that would make a plan much larger than its spec.

pub mod access;
mod lists;
mod reading;

pub use self::reading::{read_spec, spec_for_access};
use crate::plan::findings::Findings;

/// A refused spec still takes access away, and for that it is read up to this many times each limit. So one entry too
/// many cuts nobody off, and the work stays bounded. What lies beyond counts as removed.
pub const REACH: usize = 2;

pub const HOSTS: usize = 100;
pub const ROUTES: usize = 200;
/// Inbound rules, and outbound rules.
pub const RULES: usize = 1000;
pub const EXTERNAL_RULES: usize = 250;
/// Of one container, rule or ServiceEntry.
pub const PORTS: usize = 100;
/// In one `namespacesByLabel`.
pub const SELECTOR_LABELS: usize = 20;
pub const OPEN_PATHS: usize = 1000;
/// Of `allowList` and the providers' lists together. A character becomes up to 40 in a regular expression.
pub const PATH_BYTES: usize = 64 * 1024;
/// It is repeated for each host.
pub const REDIRECT_PATH_BYTES: usize = 2048;

pub fn check_bytes(findings: &mut Findings, field: &str, bytes: usize, limit: usize) {
    if bytes > limit {
        findings.refuse(field, format!("has {bytes} bytes, and the limit is {limit}"));
    }
}

/// Refuses a name that some child, or a label, could not carry.
pub fn check_name(findings: &mut Findings, name: &str, limit: usize, why: &str) {
    if name.len() > limit {
        findings.refuse("metadata.name", format!("has {} characters, but {why} allows {limit}", name.len()));
    }
}
