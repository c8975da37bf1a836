//! A plan in the making, and what it finds out on the way.

mod builder;
pub mod findings;
pub mod labelling;
mod reason;

pub use builder::PlanBuilder;
pub use reason::Reason;
