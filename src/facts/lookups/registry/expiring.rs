//! A bounded map whose entries expire.

use std::{collections::HashMap, hash::Hash, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// Tenants choose the keys, so their number needs a bound. An entry that is lost costs only a few requests.
const MAX_ENTRIES: usize = 256;

pub struct ExpiringMap<K, V> {
    entries: Mutex<HashMap<K, (V, Instant)>>,
}

impl<K: Clone + Eq + Hash, V: Clone> ExpiringMap<K, V> {
    pub fn new() -> Self {
        Self { entries: Mutex::default() }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.lock().get(key).filter(|(_, expiry)| *expiry > Instant::now()).map(|(value, _)| value.clone())
    }

    pub fn insert(&self, key: K, value: V, lifetime: Duration) {
        let (mut entries, now) = (self.entries.lock(), Instant::now());
        entries.retain(|_, (_, expiry)| *expiry > now);
        if entries.len() >= MAX_ENTRIES
            && let Some(soonest) = entries.iter().min_by_key(|(_, (_, expiry))| *expiry).map(|(key, _)| key.clone())
        {
            entries.remove(&soonest);
        }
        entries.insert(key, (value, now + lifetime));
    }

    pub fn remove(&self, key: &K) {
        self.entries.lock().remove(key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn entries_leave_when_they_expire_or_room_is_needed() {
        let map = ExpiringMap::new();
        for key in 0..=MAX_ENTRIES {
            map.insert(key, (), Duration::from_secs(1 + key as u64));
        }
        assert_eq!([map.get(&0), map.get(&1)], [None, Some(())]);
        tokio::time::advance(Duration::from_secs(2)).await;
        assert_eq!([map.get(&1), map.get(&2)], [None, Some(())]);
    }
}
