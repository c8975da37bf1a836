//! What may run, and when: the scheduler, the Lease, the pause and the watchers.

pub(crate) mod definition;
pub(crate) mod doubts;
pub(crate) mod fence;
pub(crate) mod lease;
pub(crate) mod on_demand;
pub(crate) mod one_object;
pub(crate) mod scheduler;
pub(crate) mod slow_lane;
mod watch_progress;
pub(crate) mod watcher;
pub(crate) mod watchers;
