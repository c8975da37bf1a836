//! A plan in the making, and what it finds out on the way.

mod builder;
pub mod findings;
pub mod labelling;

pub use builder::PlanBuilder;
