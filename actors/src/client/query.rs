//! Which objects a list or a watch asks for.

use crate::model::kind::{ApiKind, WatchScope, escape};

/// How new a list must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// It has every write that ended before it began. That can cost the API server a read and a decoding of each
    /// object from etcd, which is most of the list's time.
    Latest,
    /// As new as the API server's watch cache, and so as new as a watch would be. It comes in one page.
    Cached,
}

/// A list or watch: a kind, narrowed by its scope.
pub(crate) struct Query {
    pub kind: &'static ApiKind,
    pub namespace: String,
    pub filter: String,
}

impl Query {
    /// An empty `namespace` leaves it to the kind's scope.
    pub fn new(kind: &'static ApiKind, selector: &str, namespace: &str) -> Self {
        let (namespace, filter) = match kind.scope {
            WatchScope::Managed | WatchScope::OnDemand => (namespace, format!("&labelSelector={}", escape(selector))),
            WatchScope::Namespace(namespace) => (namespace, String::new()),
            WatchScope::Named(namespace, name) => return Self::named(kind, namespace, name),
            WatchScope::All | WatchScope::Metadata | WatchScope::Virtual => (namespace, String::new()),
        };
        Self { kind, namespace: namespace.into(), filter }
    }

    pub fn named(kind: &'static ApiKind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), filter: format!("&fieldSelector=metadata.name%3D{}", escape(name)) }
    }
}
