//! What an import has to say about its input.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum NoteKind {
    /// The API server would refuse the resource that was made.
    Invalid,
    /// Nothing in the result stands for it.
    LeftOut,
    /// It was carried over, but behaves differently.
    Changed,
    /// A guess, or something that could not be found out.
    Review,
    /// An object that the result does not replace.
    Keep,
}

impl NoteKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::LeftOut => "left out",
            Self::Changed => "changed",
            Self::Review => "review",
            Self::Keep => "keep",
        }
    }
}

/// It names fields, and quotes nothing of the input but names, hosts and ports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Note {
    pub kind: NoteKind,
    pub message: String,
    /// Unset for an object that was read from a cluster.
    #[serde(flatten)]
    pub place: Option<Place>,
    pub object: String,
    /// Empty for the whole object.
    pub field: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u64,
}
