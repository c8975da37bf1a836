//! Kinds of objects, and how each is watched and written.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::model::meta::Meta;

/// The order of writes. Pruning goes in reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Protects the workload from requests. A failure here holds back new exposure and all relaxing.
    Guard,
    /// Relaxes a guard, which is safe only once the other guards stand.
    Relax,
    /// Policies, identities and anything else that the workload needs.
    Support,
    Workload,
    /// Lets traffic in.
    Exposure,
}

/// Which objects of a kind are watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchScope {
    /// Those that carry the operator's label.
    Managed,
    All,
    /// The metadata of all.
    Metadata,
    Namespace(&'static str),
    /// One object, by namespace and name.
    Named(&'static str, &'static str),
    /// Those that carry the operator's label, in the namespaces where a plan asks for them.
    OnDemand,
    /// Not a kind of the API server: its actors exist for objects that several resources share.
    Virtual,
}

/// Picks something out of an object's metadata and its other top-level fields.
type Extract<T> = Option<fn(&Meta, &Value) -> T>;

/// A kind, and what the operator keeps of its objects. Declare each as a `static`: its address is its identity, so
/// one API kind can be watched in two ways.
#[derive(Debug)]
pub struct ApiKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub scope: WatchScope,
    /// Objects are kept whole, as `Resource`s, and not as records.
    pub whole: bool,
    /// When children of this kind are written, unless a plan says otherwise.
    pub phase: Phase,
    /// Running pods may depend on one, so it is not pruned while the workload cannot be updated.
    pub mounted: bool,
    /// JSON pointers to content that others write. It is neither compared nor overwritten.
    pub foreign: &'static [&'static str],
    /// The few fields that planning needs.
    pub summary: Extract<Value>,
    /// An object's index keys, under which `View::find` finds it.
    pub terms: Extract<Vec<String>>,
    /// Keep the last state of a deleted child, for `View::departed`.
    pub remember: bool,
}

impl ApiKind {
    /// A child kind of which only the content hash is kept.
    pub const fn new(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self {
            api_version,
            kind,
            plural,
            scope: WatchScope::Managed,
            phase: Phase::Support,
            mounted: false,
            whole: false,
            foreign: &[],
            summary: None,
            terms: None,
            remember: false,
        }
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &'static str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// The name by which kubectl and RBAC messages know the kind, such as `gateways.networking.istio.io`.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.plural, self.group()).trim_end_matches('.').to_owned()
    }

    /// The path of the collection in a namespace, or in the whole cluster if `namespace` is empty.
    pub fn path(&self, namespace: &str) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        match namespace {
            "" => format!("/{root}/{}/{}", self.api_version, self.plural),
            _ => format!("/{root}/{}/namespaces/{}/{}", self.api_version, escape(namespace), self.plural),
        }
    }
}

impl PartialEq for ApiKind {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for ApiKind {}

impl Hash for ApiKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// Makes text safe as one path segment or query value.
pub(crate) fn escape(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}
