//! All tests of the built binary, linked as one.

mod common;

mod boundary;
mod check;
mod commands;
mod conflicts;
mod digests;
mod docs;
mod faults;
mod gateway_api;
mod golden;
mod identity;
mod jobs;
mod lifecycle;
mod model;
mod observability;
mod paths;
mod planning;
mod process;
mod rollout;
mod spellings;
mod supervision;
mod takeover;
mod why;
