//! Keeping slow digest lookups out of the way of quick ones.
//!
//! Nothing tells a lookup that will hang from one that will not, so each starts in the quick lane and has to leave it
//! soon. However many hang, and on whatever registries, that lane keeps moving.

use std::time::Duration;

use futures::FutureExt;
use tokio::time::timeout;

use super::turns::{Askers, Turns};

/// Three requests to a distant registry, each on a new connection, take half of this.
const QUICK_TIME: Duration = Duration::from_secs(3);
/// A registry can make a lookup hold about half a MiB, most of it the HTTP client's buffer. The two lanes together
/// so hold about 16 MiB at worst.
const QUICK_TURNS: usize = 20;
const SLOW_TURNS: usize = 12;

pub struct Lanes {
    quick: Turns,
    slow: Turns,
}

impl Lanes {
    pub fn new() -> Self {
        Self { quick: Turns::new(QUICK_TURNS), slow: Turns::new(SLOW_TURNS) }
    }

    /// An attempt that outstays the quick lane goes on in the slow one. If that has no room, it is dropped with its
    /// connection, and begun again when there is.
    pub async fn run<F: Future>(&self, askers: &Askers, attempt: impl Fn() -> F) -> F::Output {
        let quick_turn = self.quick.take(askers).await;
        // Boxed, so that a lookup which only waits has no room set aside for it.
        let mut first = Box::pin(attempt());
        if let Ok(output) = timeout(QUICK_TIME, &mut first).await {
            return output;
        }
        drop(quick_turn);
        if let Some(_slow_turn) = self.slow.take(askers).now_or_never() {
            return first.await;
        }
        drop(first);
        let _slow_turn = self.slow.take(askers).await;
        Box::pin(attempt()).await
    }
}

#[cfg(test)]
mod tests {
    use std::{future::pending, sync::Arc};

    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::{super::turns::only, *};

    /// Starts 32 hanging lookups in each namespace. Each attempt in flight holds a reference to the result.
    async fn hang(lanes: &Arc<Lanes>, namespaces: usize) -> Arc<()> {
        let in_flight = Arc::new(());
        for namespace in (0..namespaces).flat_map(|namespace| [namespace; 32]) {
            let (lanes, in_flight) = (lanes.clone(), Arc::downgrade(&in_flight));
            let attempt = move || {
                let held = in_flight.upgrade();
                pending::<()>().map(|()| drop(held))
            };
            tokio::spawn(async move { lanes.run(&only(&namespace.to_string()), attempt).await });
        }
        sleep(Duration::from_millis(1)).await;
        in_flight
    }

    async fn wait_for_a_turn(lanes: &Lanes, namespace: &str) -> Duration {
        let start = Instant::now();
        lanes.run(&only(namespace), || async { start.elapsed() }).await
    }

    #[tokio::test(start_paused = true)]
    async fn eight_hanging_namespaces_never_delay_another() {
        let lanes = Arc::new(Lanes::new());
        let _in_flight = hang(&lanes, 8).await;
        for _ in 0..100 {
            assert_eq!(wait_for_a_turn(&lanes, "quiet").await, Duration::ZERO);
            sleep(Duration::from_secs(1)).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn any_number_of_hanging_lookups_stay_within_the_limit_and_clear_the_quick_lane() {
        let lanes = Arc::new(Lanes::new());
        let in_flight = hang(&lanes, 30).await;
        for _ in 0..60 {
            // At first it is behind those of the 30 that have had no turn either, which takes two rounds.
            assert!(wait_for_a_turn(&lanes, "quiet").await <= 2 * QUICK_TIME);
            assert!(Arc::weak_count(&in_flight) > 900 && Arc::strong_count(&in_flight) <= 1 + QUICK_TURNS + SLOW_TURNS);
            sleep(Duration::from_secs(5)).await;
        }
        assert_eq!(wait_for_a_turn(&lanes, "0").await, Duration::ZERO, "not even behind its own namespace's");
    }

    #[tokio::test(start_paused = true)]
    async fn slow_lookups_all_end() {
        let (lanes, askers) = (Lanes::new(), only("a"));
        let lookup = |index| lanes.run(&askers, move || sleep(QUICK_TIME * 2).map(move |()| index));
        assert_eq!(join_all((0..40).map(lookup)).await, Vec::from_iter(0..40));
    }
}
