//! What is known of the cluster, and who is woken when it changes.

pub(crate) mod bulk;
pub(crate) mod ingest;
pub(crate) mod listener;
pub(crate) mod mailbox;
pub(crate) mod notify;
pub(crate) mod own_writes;
pub(crate) mod relist;
pub(crate) mod router;
mod sharing;
pub(crate) mod store;
pub(crate) mod subscriptions;
pub(crate) mod view;
pub(crate) mod wake;
