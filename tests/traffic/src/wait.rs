//! Waiting for conditions.

use std::{
    sync::OnceLock,
    thread::sleep,
    time::{Duration, Instant},
};

/// Each look starts a process, and the cluster may share its cores with us.
const PAUSE: Duration = Duration::from_millis(500);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) static PATIENCE: OnceLock<Duration> = OnceLock::new();

/// How long an edit may take to reach the proxies.
pub fn patience() -> Duration {
    PATIENCE.get().copied().unwrap_or(DEFAULT_PATIENCE)
}

/// Looks until `look` succeeds. Its error says what it saw instead.
#[track_caller]
pub fn until<T>(what: &str, look: impl FnMut() -> Result<T, String>) -> T {
    within(patience(), what, look)
}

/// For what takes longer than an edit: pods that start or stop, and moves between the providers.
#[track_caller]
pub fn long<T>(what: &str, look: impl FnMut() -> Result<T, String>) -> T {
    within(patience() + Duration::from_secs(150), what, look)
}

#[track_caller]
fn within<T>(limit: Duration, what: &str, mut look: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match look() {
            Ok(value) => return value,
            Err(seen) if start.elapsed() > limit => panic!("waited {} s for {what}, but:\n{seen}", limit.as_secs()),
            Err(_) => sleep(PAUSE.max(start.elapsed() / 10).min(4 * PAUSE)),
        }
    }
}

/// A condition, in the form that [`until`] takes.
pub fn require(holds: bool, seen: impl ToString) -> Result<(), String> {
    if holds { Ok(()) } else { Err(seen.to_string()) }
}
