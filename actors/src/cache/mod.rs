//! What is known of the cluster, and who is woken when it changes.

pub(crate) mod mailbox;
pub(crate) mod store;
pub(crate) mod subscriptions;
pub(crate) mod view;
