//! The harness of the traffic suite, which knows the operator only by what a cluster does.

pub mod evaluator;
