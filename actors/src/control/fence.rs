//! Whether this process may write at all.

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Leadership {
    #[default]
    Standby,
    /// Holds the Lease, which nobody else can take before this time.
    Until(Instant),
    /// There is no election.
    Alone,
}

#[derive(Default)]
pub(crate) struct WriteFence(Mutex<Leadership>);

impl WriteFence {
    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            Leadership::Standby => false,
            Leadership::Until(deadline) => Instant::now() < deadline,
            Leadership::Alone => true,
        }
    }

    /// True if this opened the gate.
    pub fn set(&self, leadership: Leadership) -> bool {
        let was_open = self.is_open();
        *self.0.lock() = leadership;
        !was_open && self.is_open()
    }

    /// Completes when the gate is closed. It follows renewals, so a request can run for as long as we lead.
    pub async fn closed(&self) {
        loop {
            let leadership = *self.0.lock();
            match leadership {
                Leadership::Until(deadline) if Instant::now() < deadline => tokio::time::sleep_until(deadline).await,
                Leadership::Alone => std::future::pending().await,
                _ => return,
            }
        }
    }
}
