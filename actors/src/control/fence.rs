//! Whether this process may write: it must lead, and the resource's namespace must not be paused.

use std::sync::Arc;

use opentelemetry::trace::Status;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{cache::store::Store, client::error::ApiError, model::id::Id};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Leadership {
    #[default]
    Standby,
    /// Holds the Lease, which nobody else can take before this time.
    Until(Instant),
    /// There is no election.
    Alone,
}

pub(crate) struct WriteFence {
    store: Arc<Store>,
    leadership: Mutex<Leadership>,
    /// Cancelled when shutdown begins: passes under way finish, and no other starts.
    pub draining: CancellationToken,
}

impl WriteFence {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, leadership: Mutex::default(), draining: CancellationToken::new() }
    }

    pub fn is_leader(&self) -> bool {
        match *self.leadership.lock() {
            Leadership::Standby => false,
            Leadership::Until(deadline) => Instant::now() < deadline,
            Leadership::Alone => true,
        }
    }

    /// Wakes every actor if this makes us the leader, since a standby's actors drop their wake-ups.
    pub fn set_leadership(&self, leadership: Leadership) {
        let was_leader = self.is_leader();
        // Set before waking: an actor that ran in between would still be fenced off, and drop this wake-up too.
        *self.leadership.lock() = leadership;
        if !was_leader && self.is_leader() {
            self.store.wake_for_takeover();
        }
    }

    pub fn may_write(&self, resource: &Id) -> bool {
        self.is_leader() && !self.store.is_cluster_paused() && !self.store.paused.contains(resource.tenant())
    }

    pub fn may_begin_pass(&self, resource: &Id) -> bool {
        !self.draining.is_cancelled() && self.may_write(resource)
    }

    /// Makes a request on behalf of a resource, unless writes are paused; it is abandoned if leadership runs out.
    pub async fn send<T>(
        &self,
        resource: &Id,
        request: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        if !self.may_write(resource) {
            return Err(ApiError::Closed);
        }
        let result = tokio::select! {
            // The Lease is checked first: a process that was frozen past its deadline must not go on with a request
            // while the next leader writes.
            biased;
            () = self.leadership_lost() => Err(ApiError::Closed),
            result = Box::pin(request) => result,
        };
        if let Err(error) = &result {
            Span::current().set_status(Status::error(error.to_string()));
        }
        result
    }

    /// Follows renewals, so that a request can run for as long as we lead.
    async fn leadership_lost(&self) {
        loop {
            let leadership = *self.leadership.lock();
            match leadership {
                Leadership::Until(deadline) if Instant::now() < deadline => sleep_until(deadline).await,
                Leadership::Alone => std::future::pending().await,
                Leadership::Until(_) | Leadership::Standby => return,
            }
        }
    }
}
