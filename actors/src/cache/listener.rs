//! Subscriptions without an actor.

use std::sync::Arc;

use crate::{
    cache::{mailbox::Mailbox, store::Store, subscriptions::Subscriber, view::View},
    model::id::Id,
};

/// Stands in for a resource's actor where there is none, to tell whether that actor would be woken.
pub struct Listener {
    store: Arc<Store>,
    subscriber: Subscriber,
}

impl Listener {
    pub fn new(store: Arc<Store>, resource: Id) -> Self {
        Self { subscriber: Subscriber::new(store.topics.clone(), Mailbox::new(resource)), store }
    }

    pub fn view(&self) -> View<'_> {
        View::new(&self.store, &self.subscriber)
    }

    /// Whether anything that was read through the view has changed since.
    pub fn is_woken(&self) -> bool {
        self.subscriber.mailbox.peek().is_some()
    }
}
