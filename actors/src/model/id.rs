//! The name of an object.

use std::{cmp::Ordering, fmt};

use arcstr::ArcStr;

use crate::model::kind::{ApiKind, escape};

/// One object. The namespace of a cluster-scoped object is empty.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Id {
    pub kind: &'static ApiKind,
    /// One pointer wide, since the store holds each child's id and its owner's several times.
    key: ArcStr,
}

impl ApiKind {
    pub fn id(&'static self, namespace: &str, name: &str) -> Id {
        Id { kind: self, key: [namespace, name].join("/").into() }
    }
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

    /// Uses the other's memory, if it has the same namespace and name.
    pub(crate) fn share_key_with(&mut self, other: &Self) {
        if self.key == other.key {
            self.key = other.key.clone();
        }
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
