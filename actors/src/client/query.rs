//! Which objects a list or a watch asks for.

use crate::model::kind::{ApiKind, WatchScope, escape};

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
