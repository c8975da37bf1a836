//! All tests of the built binary, linked as one.

mod common;
mod crowding;
mod restore;

mod boundary;
mod check;
mod child_kinds;
mod commands;
mod conflicts;
mod digests;
mod docs;
mod drain;
mod external;
mod fail_closed;
mod faults;
mod gateway_api;
mod golden;
mod hostnames;
mod identity;
mod jobs;
mod layers;
mod lifecycle;
mod model;
mod observability;
mod paths;
mod planning;
mod process;
mod released;
mod revocation;
mod rollout;
mod routes;
mod spellings;
mod strict;
mod supervision;
mod takeover;
mod why;
