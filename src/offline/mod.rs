//! Planning without the actors: from manifests, from a snapshot of a cluster, or from both.

pub mod dependents;
pub mod input;
pub mod lines;
pub mod manifest;
pub mod network;
pub mod network_part;
pub mod parallel;
pub mod platform_policies;
mod policy_rules;
pub mod rejections;
pub mod rounds;
pub mod schema;
pub mod simulation;
pub mod snapshot;
pub mod steps;
mod writes;
