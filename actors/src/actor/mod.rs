//! The actors: one per resource, a supervisor per kind, and the status aggregator.

pub(crate) mod aggregator;
pub(crate) mod instance;
pub(crate) mod supervisor;
