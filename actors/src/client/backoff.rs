//! Delays between retries.

use std::time::Duration;

/// The delay after `failures` failures in a row: it doubles from 200 ms up to `limit`, less up to a quarter of jitter.
pub fn backoff(failures: u32, limit: Duration) -> Duration {
    let doubled = Duration::from_millis(100).saturating_mul(2u32.saturating_pow(failures.max(1)));
    doubled.min(limit).mul_f64(1.0 - fastrand::f64() / 4.0)
}
