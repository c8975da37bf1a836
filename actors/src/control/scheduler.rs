//! One limit on work in flight, shared fairly between tenants.
//!
//! The holder of a slot makes one request at a time, so the limit on slots is the limit on requests.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::cache::wake::Urgency;

/// Every this many grants, the least urgent waiters go first, so that a stream of edits cannot starve them.
const REVERSE_ORDER_EVERY: u64 = 8;

#[derive(Default)]
struct Tenant {
    running: usize,
    waiting: [VecDeque<oneshot::Sender<Slot>>; 3],
}

#[derive(Default)]
struct State {
    running: usize,
    grants: u64,
    tenants: HashMap<Arc<str>, Tenant>,
    /// Per urgency, the tenants that have waiters, in the order of their turns.
    turns: [VecDeque<Arc<str>>; 3],
}

pub(crate) struct Scheduler {
    limit: usize,
    state: Mutex<State>,
}

pub(crate) struct Slot {
    /// `None` once the slot has been given back.
    scheduler: Option<Arc<Scheduler>>,
    tenant: Arc<str>,
}

impl Scheduler {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit: limit.max(1), state: Mutex::default() })
    }

    /// Waits for a slot. Dropping the future gives up the place in the queue.
    pub async fn acquire(self: &Arc<Self>, tenant: &str, urgency: Urgency) -> Slot {
        let (sender, receiver) = oneshot::channel();
        {
            let (state, tenant) = (&mut *self.state.lock(), Arc::<str>::from(tenant));
            let waiting = &mut state.tenants.entry(tenant.clone()).or_default().waiting[urgency as usize];
            if waiting.is_empty() {
                state.turns[urgency as usize].push_back(tenant);
            }
            waiting.push_back(sender);
            self.grant(state);
        }
        receiver.await.expect("the scheduler outlives its waiters")
    }

    /// A slot, if the tenant need not wait for one.
    pub fn try_acquire(self: &Arc<Self>, tenant: &str) -> Option<Slot> {
        let state = &mut *self.state.lock();
        if state.running == self.limit || state.tenants.get(tenant).is_some_and(|it| it.running == self.share()) {
            return None;
        }
        let tenant = Arc::<str>::from(tenant);
        state.tenants.entry(tenant.clone()).or_default().running += 1;
        state.running += 1;
        Some(Slot { scheduler: Some(self.clone()), tenant })
    }

    /// No tenant gets more than half, so one whose requests hang leaves room for the others.
    fn share(&self) -> usize {
        self.limit.div_ceil(2)
    }

    pub fn running(&self) -> usize {
        self.state.lock().running
    }

    fn grant(self: &Arc<Self>, state: &mut State) {
        while state.running < self.limit {
            let Some((tenant, waiter)) = self.pop_waiter(state) else { return };
            state.running += 1;
            state.grants += 1;
            if let Err(mut unwanted) = waiter.send(Slot { scheduler: Some(self.clone()), tenant }) {
                // The waiter has given up. Dropping an armed slot here would take the lock that we hold.
                unwanted.scheduler = None;
                state.release(&unwanted.tenant);
            }
        }
    }

    /// Takes the next waiter off its queue, and counts it as running for its tenant.
    fn pop_waiter(&self, state: &mut State) -> Option<(Arc<str>, oneshot::Sender<Slot>)> {
        let share = self.share();
        let mut order = [Urgency::Status, Urgency::Fresh, Urgency::Background];
        if state.grants % REVERSE_ORDER_EVERY == REVERSE_ORDER_EVERY - 1 {
            order.reverse();
        }
        order.into_iter().find_map(|urgency| {
            let urgency = urgency as usize;
            let turns = &mut state.turns[urgency];
            let place = turns.iter().position(|name| state.tenants[name].running < share)?;
            let name = turns.remove(place)?;
            let tenant = state.tenants.get_mut(&name)?;
            let waiter = tenant.waiting[urgency].pop_front()?;
            tenant.running += 1;
            if !tenant.waiting[urgency].is_empty() {
                turns.push_back(name.clone());
            }
            Some((name, waiter))
        })
    }
}

impl State {
    fn release(&mut self, name: &str) {
        self.running -= 1;
        if let Some(tenant) = self.tenants.get_mut(name) {
            tenant.running -= 1;
            if tenant.running == 0 && tenant.waiting.iter().all(VecDeque::is_empty) {
                self.tenants.remove(name);
            }
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(scheduler) = self.scheduler.take() {
            let state = &mut *scheduler.state.lock();
            state.release(&self.tenant);
            scheduler.grant(state);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt, stream::FuturesUnordered};

    use super::*;

    /// The order in which the waiters are served by a scheduler with one slot.
    async fn order(waiters: &[(&'static str, Urgency)]) -> Vec<&'static str> {
        let scheduler = &Scheduler::new(1);
        let busy = scheduler.acquire("other", Urgency::Fresh).await;
        let wait = |&(tenant, urgency)| async move { (tenant, scheduler.acquire(tenant, urgency).await) };
        let mut waiting: FuturesUnordered<_> = waiters.iter().map(wait).collect();
        assert!(waiting.next().now_or_never().is_none());
        drop(busy);
        waiting.map(|(tenant, _slot)| tenant).collect().await
    }

    #[tokio::test]
    async fn tenants_take_turns() {
        let waiters = ["a", "a", "a", "b", "b"].map(|tenant| (tenant, Urgency::Fresh));
        assert_eq!(order(&waiters).await, ["a", "b", "a", "b", "a"]);
    }

    #[tokio::test]
    async fn edits_go_before_the_sweep_without_starving_it() {
        let waiters = [vec![("sweep", Urgency::Background)], vec![("edit", Urgency::Fresh); 20]].concat();
        let place = order(&waiters).await.iter().position(|tenant| *tenant == "sweep").unwrap();
        assert!((1..REVERSE_ORDER_EVERY as usize).contains(&place), "{place}");
    }

    #[tokio::test]
    async fn a_tenant_whose_requests_hang_leaves_room() {
        let scheduler = Scheduler::new(4);
        let _hung = [scheduler.acquire("a", Urgency::Fresh).await, scheduler.acquire("a", Urgency::Fresh).await];
        assert!(scheduler.acquire("a", Urgency::Fresh).now_or_never().is_none());
        assert!(scheduler.acquire("b", Urgency::Background).now_or_never().is_some());
    }
}
