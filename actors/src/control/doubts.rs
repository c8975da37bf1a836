//! When the store may hold what the cluster no longer does, so that no pass may act on it.
//!
//! A cluster that is restored from a backup loses its newest states, and the store must lose them too before anything
//! is written. Otherwise the first child to be listed again looks like drift, and gets the lost spec written over it.

use std::collections::HashMap;

use tokio::sync::watch;

use crate::model::kind::{ApiKind, WatchScope};

/// How many restores this process has noticed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sight {
    listed_in: Epoch,
    /// Its watch has ended, and whether the cluster is still the same is not known yet.
    interrupted: bool,
}

#[derive(Default)]
struct State {
    epoch: Epoch,
    /// The kinds that are watched all the time, once they have been listed.
    kinds: HashMap<&'static ApiKind, Sight>,
}

#[derive(Default)]
pub(crate) struct Doubts(watch::Sender<State>);

impl Doubts {
    pub fn epoch(&self) -> Epoch {
        self.0.borrow().epoch
    }

    /// Begins a new epoch, unless another watcher has noticed the same restore first.
    pub fn note_restore(&self, noticed_in: Epoch, kind: &ApiKind) {
        self.0.send_if_modified(|state| {
            let is_news = state.epoch == noticed_in;
            if is_news {
                tracing::warn!(
                    kind = kind.kind,
                    "versions have gone back, as after a restore; listing all kinds again"
                );
                state.epoch.0 += 1;
            }
            is_news
        });
    }

    pub async fn wait_for_end_of(&self, epoch: Epoch) {
        self.wait_for(|state| state.epoch != epoch).await;
    }

    pub fn set_current(&self, kind: &'static ApiKind, listed_in: Epoch) {
        let sight = Sight { listed_in, interrupted: false };
        if kind.scope != WatchScope::OnDemand {
            self.0.send_if_modified(|state| state.kinds.insert(kind, sight) != Some(sight));
        }
    }

    pub fn set_interrupted(&self, kind: &'static ApiKind) {
        // Nobody waits for this.
        self.0.send_if_modified(|state| {
            state.kinds.entry(kind).and_modify(|sight| sight.interrupted = true);
            false
        });
    }

    /// Whether a pass may begin for a resource of the kind `own`, whose plans read `uses`.
    pub fn allow_pass(&self, own: &'static ApiKind, uses: &[&'static ApiKind]) -> bool {
        self.0.borrow().allows_pass(own, uses)
    }

    pub async fn wait_until_pass_is_allowed(&self, own: &'static ApiKind, uses: &[&'static ApiKind]) {
        self.wait_for(|state| state.allows_pass(own, uses)).await;
    }

    async fn wait_for(&self, condition: impl FnMut(&State) -> bool) {
        // This fails only without a sender, which `self` holds.
        let _ = self.0.subscribe().wait_for(condition).await;
    }
}

impl State {
    /// Until a restore has been noticed, only the kinds that hold the specs count. A child's watch that is down must
    /// not hold up edits, and with the specs right, a pass writes nothing wrong.
    fn allows_pass(&self, own: &'static ApiKind, uses: &[&'static ApiKind]) -> bool {
        uses.iter().chain([&own]).all(|kind| {
            let holds_specs = *kind == own || (own.scope == WatchScope::Virtual && kind.whole);
            self.kinds
                .get(kind)
                .is_none_or(|sight| sight.listed_in == self.epoch && !(holds_specs && sight.interrupted))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static OWN: ApiKind = ApiKind { whole: true, ..ApiKind::new("v1", "Own", "owns") };
    static CHILD: ApiKind = ApiKind::new("v1", "Child", "children");
    static UNUSED: ApiKind = ApiKind::new("v1", "Unused", "unuseds");

    #[test]
    fn a_pass_waits_for_its_own_kind_and_after_a_restore_for_all_that_it_uses() {
        let doubts = Doubts::default();
        let (first, is_allowed) = (doubts.epoch(), || doubts.allow_pass(&OWN, &[&CHILD]));
        [&OWN, &CHILD, &UNUSED].into_iter().for_each(|kind| doubts.set_current(kind, first));
        doubts.set_interrupted(&CHILD);
        assert!(is_allowed());
        doubts.set_interrupted(&OWN);
        assert!(!is_allowed());

        doubts.note_restore(first, &OWN);
        let second = doubts.epoch();
        doubts.note_restore(first, &CHILD);
        assert_eq!(doubts.epoch(), second);
        doubts.set_current(&OWN, second);
        doubts.set_current(&CHILD, first);
        assert!(!is_allowed());
        doubts.set_current(&CHILD, second);
        assert!(is_allowed());
    }
}
