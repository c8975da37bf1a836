//! Fails if anything that was released goes missing or changes meaning. Additions pass.
//!
//! Each folder in `tests/released/` is the snapshot of one release, and the current tree must honour them all.
//! To add one, check out the release and run
//!
//! ```sh
//! RECORD_RELEASE=NAME cargo test --workspace --test suite -- released
//! ```
//!
//! A snapshot is never edited afterwards, and neither are the cases and inputs that it was recorded with: add others.
//! The `rust_*` modules are a program written against the libraries, which must keep compiling as it is.

mod chart;
mod commands;
mod crds;
mod flags;
mod json_shape;
mod metrics;
mod routes;
mod rust_actors;
mod rust_checks;
mod rust_crds;
mod schema;
mod snapshot;
