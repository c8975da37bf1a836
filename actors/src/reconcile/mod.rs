//! The writes of one pass: apply, prune and cleanup.

pub(crate) mod apply;
pub(crate) mod cleanup;
pub(crate) mod repair_backoff;
