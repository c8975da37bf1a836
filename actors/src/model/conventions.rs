//! How an operator tells the runtime what is its own.

use crate::model::{id::Id, meta::Meta, parts::Parts, resource::Resource};

/// How an operator marks and recognises what is its own.
pub struct Conventions {
    /// The field manager of all writes.
    pub manager: &'static str,
    /// A label selector that all children match.
    pub selector: &'static str,
    /// An object on which this label is `"true"` is never written.
    pub ignore_label: &'static str,
    /// While this annotation is `"true"` on a Namespace, nothing is written for the resources in it.
    pub pause_annotation: &'static str,
    /// The operator's namespace. Pausing it pauses all.
    pub home: &'static str,
    /// The resource that an object belongs to.
    pub owner_of: fn(&Id, &Meta) -> Option<Id>,
    /// The virtual resource that a resource takes part in.
    pub shares: fn(&Resource) -> Option<Id>,
}

impl Conventions {
    pub(crate) fn parse_resource(&self, parts: &Parts) -> serde_json::Result<Resource> {
        Resource::parse(parts, self.manager, self.ignore_label, self.pause_annotation)
    }
}
