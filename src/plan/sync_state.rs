//! How a resource stands as a whole, or one of its children.

use skiperator_crds::StatusEntry;
use strum::{IntoStaticStr, VariantArray};

/// A variant's name is the stored text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
pub enum SyncState {
    Synced,
    Progressing,
    Error,
}

impl SyncState {
    /// Unset for any other text, as in a status that has yet to be written.
    pub fn of(entry: &StatusEntry) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|state| state.as_str() == entry.status)
    }

    pub fn is_state_of(self, entry: &StatusEntry) -> bool {
        Self::of(entry) == Some(self)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// An entry without a timestamp.
    pub fn entry(self, message: String) -> StatusEntry {
        StatusEntry { status: self.as_str().into(), message, timestamp: String::new() }
    }
}
