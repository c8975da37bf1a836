//! Why an actor is woken, and how soon it should run.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    /// A status patch, which finishes work that is otherwise done.
    Status,
    Fresh,
    /// The start-up sweep and retries.
    Background,
}

/// Why an actor was woken. When wake-ups merge, the greatest cause is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WakeCause {
    Retry,
    /// A child's status changed, or an object that is watched on demand.
    Progress,
    /// The first list, a takeover of leadership, or the end of a pause.
    Sweep,
    Restart,
    /// Something that the last plan read changed.
    Fact,
    /// Someone else changed a child or the status.
    Drift,
    Edit,
}

impl WakeCause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Retry => "retry",
            Self::Progress => "progress",
            Self::Sweep => "sweep",
            Self::Restart => "restart",
            Self::Fact => "fact",
            Self::Drift => "drift",
            Self::Edit => "edit",
        }
    }

    pub fn urgency(self) -> Urgency {
        if self >= Self::Fact { Urgency::Fresh } else { Urgency::Background }
    }
}
