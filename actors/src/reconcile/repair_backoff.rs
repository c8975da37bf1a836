//! Backing off when something else keeps changing a child.

use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;
use tokio::time::Instant;

use crate::model::id::Id;

/// Repairs in a row that are made at once. A person who edits a child by hand stays below it.
const PATIENCE: u32 = 5;
/// A child that stays as it is for this long after a repair is no longer contested.
const TRUCE: Duration = Duration::from_secs(15);
const MAX_DELAY: Duration = Duration::from_secs(60);

struct Fight {
    child: Id,
    repairs: u32,
    last: Instant,
}

impl Fight {
    fn is_open(&self) -> bool {
        self.repairs > PATIENCE
    }

    fn next_repair(&self) -> Instant {
        let delay = self.repairs.checked_sub(PATIENCE + 1).map(|over| Duration::from_secs(1 << over.min(6)));
        self.last + delay.unwrap_or_default().min(MAX_DELAY)
    }
}

/// One actor's recent repairs.
pub(crate) struct Fights {
    fights: Vec<Fight>,
    gauge: Gauge,
}

impl Fights {
    pub fn new(gauge: Gauge) -> Self {
        Self { fights: Vec::new(), gauge }
    }

    /// Whether a repair of the child must wait.
    pub fn must_wait(&self, child: &Id) -> bool {
        self.fights.iter().any(|fight| fight.child == *child && Instant::now() < fight.next_repair())
    }

    pub fn repaired(&mut self, child: &Id) {
        let last = Instant::now();
        let Some(fight) = self.fights.iter_mut().find(|fight| fight.child == *child) else {
            return self.fights.push(Fight { child: child.clone(), repairs: 1, last });
        };
        (fight.repairs, fight.last) = (fight.repairs + 1, last);
        if fight.repairs == PATIENCE + 1 {
            tracing::warn!(%child, "something else keeps changing this child; backing off");
            self.gauge.inc();
        }
    }

    /// Forgets the fights that have gone quiet.
    pub fn expire(&mut self) {
        let over = self.fights.extract_if(.., |fight| Instant::now() >= fight.next_repair() + TRUCE);
        self.gauge.dec_by(over.filter(Fight::is_open).count() as i64);
        self.fights.shrink_to_fit();
    }

    pub fn contested(&self) -> Vec<Id> {
        self.fights.iter().filter(|fight| fight.is_open()).map(|fight| fight.child.clone()).collect()
    }

    /// When to look again: for a repair that had to wait, or to declare the fight over.
    pub fn next_look(&self) -> Option<Instant> {
        let next = |fight: &Fight| {
            fight.next_repair() + if Instant::now() < fight.next_repair() { Duration::ZERO } else { TRUCE }
        };
        self.fights.iter().filter(|fight| fight.is_open()).map(next).min()
    }
}

impl Drop for Fights {
    fn drop(&mut self) {
        self.gauge.dec_by(self.contested().len() as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kind::ApiKind;

    #[tokio::test(start_paused = true)]
    async fn repairs_slow_down_and_a_truce_ends_the_fight() {
        static KIND: ApiKind = ApiKind::new("v1", "Thing", "things");
        let (gauge, child) = (Gauge::default(), KIND.id("n", "a"));
        let mut fights = Fights::new(gauge.clone());
        for _ in 0..=PATIENCE {
            assert!(!fights.must_wait(&child));
            fights.repaired(&child);
        }
        assert!(fights.must_wait(&child) && gauge.get() == 1);
        while let Some(next) = fights.next_look() {
            tokio::time::sleep_until(next).await;
            assert!(!fights.must_wait(&child));
            fights.expire();
        }
        assert_eq!((gauge.get(), fights.contested()), (0, vec![]));
    }
}
