//! A limit on work in flight, shared between namespaces so that none can keep the others out.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

/// A namespace gets another turn only while this many are free for each that it holds. One alone so gets a quarter
/// of them, each further one gets less, and the last few go only to those that hold none.
const FREE_PER_HELD: usize = 3;

/// How many requests each namespace has for one lookup.
pub type AskerCounts = BTreeMap<String, usize>;
/// They change while the lookup waits.
pub type Askers = watch::Receiver<AskerCounts>;

/// For a lookup that nobody else will join.
pub fn only(namespace: &str) -> Askers {
    watch::channel(AskerCounts::from([(namespace.to_owned(), 1)])).1
}

#[derive(Default)]
struct Share {
    held: usize,
    /// By ticket number, so the oldest is first.
    waiting: BTreeMap<u64, Arc<Notify>>,
    /// When it last got a turn, as a value of [`State::clock`].
    served: u64,
}

struct State {
    free: usize,
    /// Counts tickets and grants.
    clock: u64,
    /// Only of the namespaces that hold a turn or wait for one.
    shares: HashMap<String, Share>,
}

impl State {
    /// Serves whoever holds least, and among those whoever was served longest ago.
    fn grant(&mut self) {
        loop {
            let waiting = self.shares.values_mut().filter(|share| !share.waiting.is_empty());
            let next = waiting.min_by_key(|share| (share.held, share.served, share.waiting.keys().next().copied()));
            let Some(share) = next.filter(|share| self.free > share.held * FREE_PER_HELD) else { return };
            let Some((_, granted)) = share.waiting.pop_first() else { return };
            self.free -= 1;
            self.clock += 1;
            share.held += 1;
            share.served = self.clock;
            granted.notify_one();
        }
    }
}

pub struct Turns(Mutex<State>);

/// A place in a namespace's queue, and then the turn itself. Dropping it gives up either.
pub struct Turn<'a> {
    turns: &'a Turns,
    namespace: String,
    ticket: u64,
}

impl Turns {
    pub fn new(limit: usize) -> Self {
        Self(Mutex::new(State { free: limit, clock: 0, shares: HashMap::new() }))
    }

    /// Waits in the queue of every namespace that asks. Otherwise one could delay another's lookup by asking for the
    /// same thing first, behind a backlog of its own. It is ready at the first poll if a turn is to be had.
    pub async fn take(&self, askers: &Askers) -> Turn<'_> {
        let (mut askers, granted) = (askers.clone(), Arc::new(Notify::new()));
        let mut places: BTreeMap<String, Turn> = BTreeMap::new();
        loop {
            let namespaces = askers.borrow_and_update().clone();
            places.retain(|namespace, _| namespaces.contains_key(namespace));
            for namespace in namespaces.into_keys() {
                let place = places.remove(&namespace).unwrap_or_else(|| self.enqueue(&namespace, &granted));
                if place.is_granted() {
                    return place;
                }
                places.insert(namespace, place);
            }
            tokio::select! {
                () = granted.notified() => {}
                Ok(()) = askers.changed() => {}
            }
        }
    }

    fn enqueue(&self, namespace: &str, granted: &Arc<Notify>) -> Turn<'_> {
        let mut state = self.0.lock();
        state.clock += 1;
        let ticket = state.clock;
        state.shares.entry(namespace.into()).or_default().waiting.insert(ticket, granted.clone());
        state.grant();
        Turn { turns: self, namespace: namespace.into(), ticket }
    }
}

impl Turn<'_> {
    fn is_granted(&self) -> bool {
        !self.turns.0.lock().shares[&self.namespace].waiting.contains_key(&self.ticket)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let state = &mut *self.turns.0.lock();
        let Some(share) = state.shares.get_mut(&self.namespace) else { return };
        let was_held = share.waiting.remove(&self.ticket).is_none();
        share.held -= usize::from(was_held);
        if share.held == 0 && share.waiting.is_empty() {
            state.shares.remove(&self.namespace);
        }
        if was_held {
            state.free += 1;
            state.grant();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::{FutureExt, poll};

    use super::*;

    fn take_all<'a>(turns: &'a Turns, namespace: &str) -> Vec<Turn<'a>> {
        std::iter::from_fn(|| turns.take(&only(namespace)).now_or_never()).collect()
    }

    #[tokio::test]
    async fn each_greedy_namespace_leaves_turns_for_the_next_and_the_limit_holds() {
        let turns = Turns::new(20);
        let held: Vec<_> = (0..10).map(|namespace| take_all(&turns, &namespace.to_string())).collect();
        assert_eq!(held.iter().map(Vec::len).collect::<Vec<_>>(), [5, 4, 3, 2, 2, 1, 1, 1, 1, 0]);
        drop(held);
        let state = turns.0.lock();
        assert_eq!((state.free, state.shares.len()), (20, 0));
    }

    #[tokio::test]
    async fn a_newcomer_goes_ahead_of_a_backlog() {
        let (turns, busy, quiet) = (Turns::new(1), only("busy"), only("quiet"));
        let held = turns.take(&busy).await;
        let (mut backlog, mut newcomer) = (pin!(turns.take(&busy)), pin!(turns.take(&quiet)));
        assert!(poll!(&mut backlog).is_pending() && poll!(&mut newcomer).is_pending());
        drop(held);
        assert!(poll!(&mut backlog).is_pending());
        assert!(poll!(&mut newcomer).is_ready());
        assert!(poll!(&mut backlog).is_ready());
    }

    #[tokio::test]
    async fn a_shared_lookup_takes_the_turn_of_whichever_namespace_has_one() {
        let turns = Turns::new(20);
        let _held = take_all(&turns, "busy");
        let (counts, askers) = watch::channel(AskerCounts::from([("busy".into(), 1)]));
        let mut shared = pin!(turns.take(&askers));
        assert!(poll!(&mut shared).is_pending());
        counts.send_modify(|counts| counts.extend([("quiet".into(), 1)]));
        assert_eq!(shared.now_or_never().unwrap().namespace, "quiet");
    }
}
