//! Requests to the API server, their errors, and watch events.

pub(crate) mod api;
pub(crate) mod backoff;
pub(crate) mod error;
mod list_page;
pub(crate) mod metrics;
pub(crate) mod query;
pub(crate) mod watch_event;
