//! A Kubernetes operator for the `Application`, `SKIPJob` and `Routing` kinds.
//!
//! The product is the `skiperator` binary. This library exists for its tests and benchmarks, and none of it but
//! [`main`] is a stable interface; the API types are in `skiperator-crds`.

mod builders;
mod cli;
#[doc(hidden)]
pub mod cluster;
mod compat;
mod crypto;
mod doctor;
mod facts;
#[doc(hidden)]
pub mod fuzzing;
mod import;
#[doc(hidden)]
pub mod kinds;
mod objects;
#[doc(hidden)]
pub mod offline;
#[doc(hidden)]
pub mod operator;
mod plan;
mod platform_policy;
#[doc(hidden)]
pub mod settings;
mod status;
mod syntax;
mod validation;

pub use cli::main;
