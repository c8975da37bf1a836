//! The writes of one pass: apply, prune and cleanup.

pub(crate) mod amend;
pub(crate) mod applied;
pub(crate) mod apply;
pub(crate) mod child_write;
pub(crate) mod cleanup;
pub(crate) mod disown;
pub(crate) mod prune;
pub(crate) mod repair_backoff;
pub(crate) mod slow_writes;
pub(crate) mod target;
pub(crate) mod writer;
