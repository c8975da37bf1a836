//! Kinds and names of objects.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{Meta, Phase};

/// Which objects of a kind are watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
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
    pub scope: Scope,
    /// Objects are kept whole, as [`Resource`](crate::Resource)s, and not as records.
    pub whole: bool,
    /// When children of this kind are written, unless a plan says otherwise.
    pub phase: Phase,
    /// Running pods may depend on one, so it is not pruned while the workload cannot be updated.
    pub mounted: bool,
    /// JSON pointers to content that others write. It is neither compared nor overwritten.
    pub foreign: &'static [&'static str],
    /// The few fields that planning needs.
    pub summary: Extract<Value>,
    /// Terms under which [`View::find`](crate::View::find) finds an object.
    pub terms: Extract<Vec<String>>,
    /// Keep the last state of a deleted child, for [`View::departed`](crate::View::departed).
    pub remember: bool,
}

impl ApiKind {
    /// A child kind of which only the content hash is kept.
    pub const fn new(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self {
            api_version,
            kind,
            plural,
            scope: Scope::Managed,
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

    pub fn id(&'static self, namespace: &str, name: &str) -> Id {
        Id { kind: self, key: [namespace, name].join("/").into() }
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

/// One object. The namespace of a cluster-scoped object is empty.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Id {
    pub kind: &'static ApiKind,
    key: Arc<str>,
}

impl Id {
    pub fn namespace(&self) -> &str {
        self.key.split_once('/').map_or("", |(namespace, _)| namespace)
    }

    pub fn name(&self) -> &str {
        self.key.split_once('/').map_or("", |(_, name)| name)
    }

    /// The namespace that pays for this object's requests, and whose pause applies to it.
    pub fn tenant(&self) -> &str {
        if self.namespace().is_empty() { self.name() } else { self.namespace() }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.kind.path(self.namespace()), escape(self.name()))
    }
}

impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        let order = |id: &Self| (id.kind.kind, id.kind.api_version, std::ptr::from_ref(id.kind));
        self.key.cmp(&other.key).then_with(|| order(self).cmp(&order(other)))
    }
}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind.kind, self.key.trim_start_matches('/'))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_path_segment() {
        static SECRET: ApiKind = ApiKind::new("v1", "Secret", "secrets");
        assert_eq!(SECRET.id("a", "../b/c?x=1").path(), "/api/v1/namespaces/a/secrets/..%2Fb%2Fc%3Fx%3D1");
    }
}
