//! What all supervisors and instance actors share.

use std::sync::Arc;

use crate::{
    actor::aggregator::handle::AggregatorHandle,
    cache::store::Store,
    client::metrics::Metrics,
    control::{fence::WriteFence, on_demand::OnDemandWatches, scheduler::Scheduler, watchers::Watchers},
    reconcile::writer::Writer,
};

pub(crate) struct ActorContext {
    pub store: Arc<Store>,
    pub metrics: Arc<Metrics>,
    pub scheduler: Arc<Scheduler>,
    /// Taken before a slot, so that those who wait for one of these hold nothing.
    pub large_plans: Arc<Scheduler>,
    pub fence: Arc<WriteFence>,
    pub watchers: Watchers,
    pub on_demand: Arc<OnDemandWatches>,
    pub writer: Arc<Writer>,
    pub aggregator: AggregatorHandle,
}
