//! Passes with large plans take turns, off the threads that serve everyone else.
//!
//! A plan is made without a pause, and is held in memory until its last write. A tenant with many large resources would
//! otherwise stall the watches and the Lease, and hold as many large plans as it has slots.

use std::{future::poll_fn, pin::pin};

use serde_json::Value;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::block_in_place,
};

use crate::model::{child::Child, resource::Resource};

/// Two, so that no tenant has them all.
pub(crate) const LARGE_PLANS_AT_ONCE: usize = 2;
/// Bytes. Ten times an ordinary spec, and small enough that what it makes is planned in a moment.
const LARGE_SPEC: usize = 8 << 10;
/// Values in the children, or facts read. An ordinary plan has some hundreds; this many take about 1 MiB.
const LARGE_PLAN: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PlanSize {
    Ordinary,
    Large,
}

impl PlanSize {
    pub fn of(children: &[Child], facts_read: usize) -> Self {
        let values: usize = children.iter().filter_map(|child| child.body.as_ref()).map(count_values).sum();
        if values + facts_read > LARGE_PLAN { Self::Large } else { Self::Ordinary }
    }

    /// What the next plan may be, where `self` is the size of the last.
    pub fn expected(self, resource: &Resource) -> Self {
        if resource.spec_len() > LARGE_SPEC { Self::Large } else { self }
    }
}

/// A long text counts as the values that would take its room.
fn count_values(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(count_values).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(count_values).sum::<usize>(),
        Value::String(text) => 1 + text.len() / 100,
        _ => 1,
    }
}

/// Hands this thread's other tasks to another whenever `work` runs, if the runtime has more than one.
pub(super) async fn on_a_thread_of_its_own<T>(work: impl Future<Output = T>) -> T {
    if Handle::current().runtime_flavor() != RuntimeFlavor::MultiThread {
        return work.await;
    }
    let mut work = pin!(work);
    poll_fn(|context| block_in_place(|| work.as_mut().poll(context))).await
}
