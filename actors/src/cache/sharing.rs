//! The children of one resource mostly have the same name and labels. Their records keep one copy of each.

use crate::{cache::store::Store, model::record::Record};

/// The newest few. A resource can have thousands of children, and each would otherwise be compared with all.
const SIBLINGS_COMPARED: usize = 4;

impl Store {
    /// Changes nothing that can be seen. Call it without holding an entry of the records.
    pub(super) fn share_with_family(&self, record: &mut Record) {
        let Some(owner) = &mut record.owner else { return };
        let mut siblings = Vec::new();
        // In a restart the children can be listed before their owner.
        if let Some(family) = self.by_owner.get(owner) {
            owner.share_key_with(family.key());
            siblings.extend(family.iter().rev().take(SIBLINGS_COMPARED).cloned());
        }
        if let Some(resource) = self.resources.get(owner) {
            owner.share_key_with(&resource.id);
        }
        record.id.share_key_with(owner);
        let mut records = siblings.iter().filter_map(|id| self.record(id));
        if let Some(alike) = records.find(|sibling| sibling.marks == record.marks) {
            record.marks = alike.marks.clone();
        }
    }
}
