//! The memory that the bodies of all requests may take together.
//!
//! A request pays for its bytes as they arrive, so one that announces much and sends little holds little. It waits
//! only for requests of its own class of size, and one that keeps them waiting by being slow is dropped.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{body::Body, http::StatusCode};
use bytes::Bytes;
use futures::StreamExt;
use hyper::body::Body as _;
use memmap2::MmapMut;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    time::sleep,
};
use tokio_util::task::AbortOnDropHandle;

use super::{MAX_CONVERSION, Refusal};
use crate::operator::server::Connection;

/// Each class's largest body, and what its bodies may take together: single SKIPJobs, ordinary lists, and the rest.
const CLASSES: [(usize, usize); 3] = [(32 << 10, 2 << 20), (1 << 20, 4 << 20), (MAX_CONVERSION, MAX_CONVERSION)];
/// The threads that one class may keep busy.
const WORKERS: usize = 2;
/// While others wait, a client that moves less than `PACE` bytes in a `TICK` is slow, which it may be `SLOW_TICKS`
/// times. That is 4 MiB/s, and 2 s in all.
const TICK: Duration = Duration::from_millis(250);
const PACE: u64 = 1 << 20;
const SLOW_TICKS: u32 = 8;

pub struct Budget([Arc<Class>; 3]);

struct Class {
    largest: usize,
    ledger: Mutex<Ledger>,
    freed: Notify,
    workers: Arc<Semaphore>,
}

#[derive(Default)]
struct Ledger {
    capacity: usize,
    accounts: HashMap<u64, Account>,
    next_id: u64,
}

struct Account {
    held: usize,
    /// The most that it may come to hold.
    claim: usize,
    is_waiting: bool,
}

impl Ledger {
    fn account(&mut self, id: u64) -> &mut Account {
        self.accounts.get_mut(&id).expect("an account lasts as long as its share")
    }

    fn try_take(&mut self, id: u64, bytes: usize) -> bool {
        self.account(id).held += bytes;
        let is_granted = self.all_can_finish();
        let account = self.account(id);
        account.is_waiting = !is_granted;
        if !is_granted {
            account.held -= bytes;
        }
        is_granted
    }

    /// The banker's algorithm. Without it, two requests could each hold half of the budget and wait for the rest.
    fn all_can_finish(&self) -> bool {
        let mut accounts: Vec<_> = self.accounts.values().filter(|account| account.held > 0).collect();
        let held: usize = accounts.iter().map(|account| account.held).sum();
        let Some(mut free) = self.capacity.checked_sub(held) else { return false };
        accounts.sort_unstable_by_key(|account| account.claim - account.held);
        for account in accounts {
            if account.claim - account.held > free {
                return false;
            }
            free += account.held;
        }
        true
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self(CLASSES.map(|(largest, capacity)| {
            let ledger = Mutex::new(Ledger { capacity, ..Ledger::default() });
            Arc::new(Class { largest, ledger, freed: Notify::new(), workers: Arc::new(Semaphore::new(WORKERS)) })
        }))
    }
}

impl Budget {
    /// Reads a body of at most `limit` bytes. The budget has them back once the share and the bytes are both dropped.
    pub async fn read(
        &self,
        body: Body,
        limit: usize,
        connection: Arc<Connection>,
    ) -> Result<(Bytes, Arc<Share>), Refusal> {
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", limit >> 20));
        let claim = match body.size_hint().exact() {
            Some(length) if length > limit as u64 => return Err(too_large()),
            Some(length) => length as usize,
            None => limit,
        };
        let class = self.0.iter().find(|class| claim <= class.largest).ok_or_else(too_large)?;
        let share = Share::open(class.clone(), claim, connection);
        // A page of a mapping takes memory only once it is written, and goes straight back to the system afterwards.
        // The allocator would keep a freed buffer for a while, beside the next one.
        let mut buffer =
            MmapMut::map_anon(claim).map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
        let (mut parts, mut length) = (body.into_data_stream(), 0);
        while let Some(part) = parts.next().await {
            let part = part.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
            let room = buffer.get_mut(length..length + part.len()).ok_or_else(too_large)?;
            share.take(part.len()).await;
            room.copy_from_slice(&part);
            length += part.len();
        }
        share.class.ledger.lock().account(share.id).claim = length;
        share.class.freed.notify_waiters();
        Ok((share.cover(buffer).slice(..length), share))
    }
}

/// One request's part of the budget.
pub struct Share {
    class: Arc<Class>,
    id: u64,
    connection: Arc<Connection>,
    _pacer: AbortOnDropHandle<()>,
}

impl Share {
    fn open(class: Arc<Class>, claim: usize, connection: Arc<Connection>) -> Arc<Self> {
        let id = {
            let mut ledger = class.ledger.lock();
            let id = ledger.next_id;
            ledger.next_id += 1;
            ledger.accounts.insert(id, Account { held: 0, claim, is_waiting: false });
            id
        };
        let pacer = tokio::spawn(close_if_slow(class.clone(), connection.clone()));
        Arc::new(Self { class, id, connection, _pacer: AbortOnDropHandle::new(pacer) })
    }

    async fn take(&self, bytes: usize) {
        loop {
            // Made before the attempt, since bytes can be freed from another thread just after it.
            let freed = self.class.freed.notified();
            if self.class.ledger.lock().try_take(self.id, bytes) {
                return;
            }
            self.connection.our_turn(freed).await;
        }
    }

    /// Keeps the share for as long as any part of `data` lives. So a client that does not read its reply still pays.
    pub fn cover(self: &Arc<Self>, data: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        struct Covered<T> {
            data: T,
            _share: Arc<Share>,
        }
        impl<T: AsRef<[u8]>> AsRef<[u8]> for Covered<T> {
            fn as_ref(&self) -> &[u8] {
                self.data.as_ref()
            }
        }
        Bytes::from_owner(Covered { data, _share: self.clone() })
    }

    /// Runs a job off the server's thread.
    pub async fn work<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let run = async {
            // The job holds the permit, since it goes on even if the client leaves.
            let permit = self.class.workers.clone().acquire_owned().await;
            let outcome = tokio::task::spawn_blocking(move || (job(), permit).0).await;
            outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
        };
        self.connection.our_turn(run).await
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.class.ledger.lock().accounts.remove(&self.id);
        self.class.freed.notify_waiters();
    }
}

/// Ticks are counted, and not time, so that a client is not blamed when it is this process that gets no CPU.
async fn close_if_slow(class: Arc<Class>, connection: Arc<Connection>) {
    let mut slow_ticks = 0;
    while slow_ticks < SLOW_TICKS {
        let before = connection.bytes_moved();
        sleep(TICK).await;
        let is_slow = !connection.waits_for_us() && connection.bytes_moved() - before < PACE;
        if is_slow && class.ledger.lock().accounts.values().any(|account| account.is_waiting) {
            slow_ticks += 1;
        }
    }
    connection.close();
}
