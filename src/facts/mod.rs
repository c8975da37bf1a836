//! What a plan reads besides its own resource.

pub mod claims;
pub mod failures;
pub mod lookups;
