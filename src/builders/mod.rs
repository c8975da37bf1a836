//! The builders that kinds share. Each returns children in the form in which the API server stores them.
//!
//! One that reads the cluster takes `Facts`, and one that has something to report takes `Findings`.

pub mod access;
pub mod authorization;
pub mod defaults;
pub mod exposure;
pub mod identity;
pub mod ingress;
pub mod last_pass;
pub mod likely_mistakes;
pub mod limits;
pub mod observability;
pub mod pod;
pub mod ports;
