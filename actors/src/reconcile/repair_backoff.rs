//! Backing off when something else keeps changing a child.

use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;
use tokio::time::Instant;

use crate::model::id::Id;

/// Repairs in a row that are made at once. A person who edits a child by hand stays below it.
const IMMEDIATE_REPAIRS: u32 = 5;
/// A child that stays as it is for this long after a repair is no longer contested.
const QUIET_PERIOD: Duration = Duration::from_secs(15);
const MAX_DELAY: Duration = Duration::from_secs(60);

struct RepairHistory {
    child: Id,
    repairs: u32,
    last: Instant,
}

impl RepairHistory {
    fn is_contested(&self) -> bool {
        self.repairs > IMMEDIATE_REPAIRS
    }

    fn next_repair(&self) -> Instant {
        let delay = self.repairs.checked_sub(IMMEDIATE_REPAIRS + 1).map(|over| Duration::from_secs(1 << over.min(6)));
        self.last + delay.unwrap_or_default().min(MAX_DELAY)
    }
}

/// One actor's recent repairs.
pub(crate) struct RepairBackoff {
    children: Vec<RepairHistory>,
    gauge: Gauge,
}

impl RepairBackoff {
    pub fn new(gauge: Gauge) -> Self {
        Self { children: Vec::new(), gauge }
    }

    /// Whether a repair of the child must wait.
    pub fn must_wait(&self, child: &Id) -> bool {
        self.children.iter().any(|history| history.child == *child && Instant::now() < history.next_repair())
    }

    pub fn repaired(&mut self, child: &Id) {
        let last = Instant::now();
        let Some(history) = self.children.iter_mut().find(|history| history.child == *child) else {
            self.children.push(RepairHistory { child: child.clone(), repairs: 1, last });
            return;
        };
        history.repairs += 1;
        history.last = last;
        if history.repairs == IMMEDIATE_REPAIRS + 1 {
            tracing::warn!(%child, "something else keeps changing this child; backing off");
            self.gauge.inc();
        }
    }

    /// Forgets the children that have been left alone.
    pub fn expire(&mut self) {
        let is_quiet = |history: &mut RepairHistory| Instant::now() >= history.next_repair() + QUIET_PERIOD;
        for history in self.children.extract_if(.., is_quiet) {
            if history.is_contested() {
                self.gauge.dec();
            }
        }
        self.children.shrink_to_fit();
    }

    pub fn contested(&self) -> Vec<Id> {
        self.children.iter().filter(|history| history.is_contested()).map(|history| history.child.clone()).collect()
    }

    /// When to look again: for a repair that had to wait, or to declare a child no longer contested.
    pub fn next_check(&self) -> Option<Instant> {
        let next = |history: &RepairHistory| {
            history.next_repair() + if Instant::now() < history.next_repair() { Duration::ZERO } else { QUIET_PERIOD }
        };
        self.children.iter().filter(|history| history.is_contested()).map(next).min()
    }
}

impl Drop for RepairBackoff {
    fn drop(&mut self) {
        self.gauge.dec_by(self.contested().len() as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kind::ApiKind;

    #[tokio::test(start_paused = true)]
    async fn repairs_slow_down_and_a_quiet_period_ends_the_contest() {
        static KIND: ApiKind = ApiKind::new("v1", "Thing", "things");
        let (gauge, child) = (Gauge::default(), KIND.id("n", "a"));
        let mut repairs = RepairBackoff::new(gauge.clone());
        for _ in 0..=IMMEDIATE_REPAIRS {
            assert!(!repairs.must_wait(&child));
            repairs.repaired(&child);
        }
        assert!(repairs.must_wait(&child) && gauge.get() == 1);
        while let Some(next) = repairs.next_check() {
            tokio::time::sleep_until(next).await;
            assert!(!repairs.must_wait(&child));
            repairs.expire();
        }
        assert_eq!((gauge.get(), repairs.contested()), (0, vec![]));
    }
}
