//! Since when each status has had other counts of pods than its workload. No plan reads it.
//!
//! It is kept in memory, since storing it would take the write that it is there to save. A new leader starts over.

use dashmap::DashMap;
use jiff::Timestamp;
use skiperator_actors::Id;

#[derive(Default)]
pub struct StaleCounts(DashMap<Id, Timestamp>);

impl StaleCounts {
    /// `now`, unless they were stale already.
    pub fn since(&self, id: &Id, now: Timestamp) -> Timestamp {
        *self.0.entry(id.clone()).or_insert(now)
    }

    pub fn forget(&self, id: &Id) {
        self.0.remove(id);
    }
}
