//! Whether Gateway API serves a resource's hosts.

use skiperator_actors::{Id, View};

use crate::cluster::{kinds::ANY_SECRET, summaries::routing::Readiness};

/// Where Standard routing stands.
#[derive(Debug, Default)]
pub struct Progress {
    /// The objects that must exist and work, in the order in which they are reported.
    pub checks: Vec<Id>,
    /// A cause that no object's status shows.
    pub blocked: Option<String>,
    /// Legacy objects still serve.
    pub fallback: bool,
    pub shared: bool,
    /// A path that another Routing serves too.
    pub overlap: Option<String>,
}

impl Progress {
    /// The first thing that is not ready.
    pub fn unready(&self, view: &View) -> Option<String> {
        self.blocked.clone().or_else(|| self.checks.iter().find_map(|id| unready(view, id)))
    }
}

pub fn unready(view: &View, id: &Id) -> Option<String> {
    let cause = match view.record(id) {
        None => view.unavailable(id.kind).map_or("does not exist".into(), |reason| format!("is unavailable: {reason}")),
        Some(record) if record.terminating => "is being deleted".into(),
        Some(_) if id.kind == &ANY_SECRET => return None,
        Some(record) => record.summary::<Readiness>().unready?,
    };
    Some(format!("{id} {cause}"))
}
