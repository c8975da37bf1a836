//! The actors: one per resource, a supervisor per kind, and the status aggregator.

pub(crate) mod aggregator;
pub(crate) mod context;
pub(crate) mod instance;
pub(crate) mod large_plans;
pub(crate) mod pass;
pub(crate) mod recorder;
pub(crate) mod supervisor;
