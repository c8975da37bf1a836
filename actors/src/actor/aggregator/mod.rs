//! The status aggregator: the only writer of status and events.
//!
//! Passes report through [`handle`]. The [`actor`] holds their reports in its [`queue`], where those on one resource
//! merge. It keeps at most one [`write`](mod@write) per resource in flight, and retries a failed one without holding
//! up any other.

mod actor;
mod events;
pub(crate) mod handle;
mod message;
mod queue;
pub(crate) mod write;
