//! All that exists only because of Skiperator 2.18: to take over what it made, and to hand back to it.

pub mod deferral;
pub mod hand_back;
pub mod idporten;
pub mod injection;
pub mod job;
pub mod network_policy;
pub mod rewrite;
pub mod shared_routing;
pub mod status_schema;
pub mod template;
pub mod wording;
