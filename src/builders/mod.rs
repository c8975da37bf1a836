//! The builders that kinds share. Each adds children to a [`PlanBuilder`], in the form in which the API server stores them.

pub mod access;
pub mod authorization;
pub mod defaults;
pub mod exposure;
pub mod identity;
pub mod ingress;
pub mod last_pass;
pub mod limits;
pub mod observability;
pub mod pod;
pub mod ports;
