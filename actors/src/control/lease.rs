//! Leader election on a Lease, compatible with client-go's.
//!
//! Every change is a compare-and-swap on the resourceVersion. Expiry is measured on our own clock, from when we saw
//! the Lease change, so clock skew between machines does not matter.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    client::{api::Api, error::ApiError},
    control::fence::{Leadership, WriteFence},
    model::{id::Id, json::to_json, kind::ApiKind},
};

static LEASE: ApiKind = ApiKind::new("coordination.k8s.io/v1", "Lease", "leases");

#[derive(Clone, Debug)]
pub struct Election {
    pub namespace: String,
    pub name: String,
    /// Unique to this process.
    pub identity: String,
    /// How long others wait for a silent leader. It stops writing after two thirds of this.
    pub duration: Duration,
}

/// Who holds the Lease after an attempt to take or renew it.
enum Holder {
    Us,
    Other,
}

pub(crate) struct Candidate<'a> {
    api: &'a Api,
    fence: &'a WriteFence,
    election: &'a Election,
    id: Id,
    /// The Lease as last seen, and since when it has been so.
    seen: Option<(Value, Instant)>,
}

impl<'a> Candidate<'a> {
    pub fn new(api: &'a Api, fence: &'a WriteFence, election: &'a Election) -> Self {
        Self { api, fence, election, id: LEASE.id(&election.namespace, &election.name), seen: None }
    }

    /// Stands for election until `resign` is cancelled, and then hands the Lease back.
    pub async fn run(mut self, resign: &CancellationToken) {
        let (duration, mut leading) = (self.election.duration, false);
        while !resign.is_cancelled() {
            // Counted from before the request, while others count from after it, so a slow reply cannot make our term
            // overlap the next.
            let started = Instant::now();
            match timeout(duration / 4, self.try_to_hold()).await.unwrap_or(Err(ApiError::Timeout)) {
                Ok(Holder::Us) => self.fence.set_leadership(Leadership::Until(started + duration * 2 / 3)),
                Ok(Holder::Other) => self.fence.set_leadership(Leadership::Standby),
                // Another candidate wrote first. The next attempt reads who that was.
                Err(error) if error.code() == 409 => {}
                Err(error) => tracing::warn!(%error, "cannot read or renew the Lease"),
            }
            if leading != self.fence.is_leader() {
                leading = !leading;
                tracing::info!(identity = self.election.identity, leading, "leadership changed");
            }
            resign.run_until_cancelled(sleep(duration / if leading { 7 } else { 15 })).await;
        }
        // Writes stop before the release, because a standby may take over the moment after it.
        self.fence.set_leadership(Leadership::Standby);
        if let Ok(Err(error)) = timeout(duration / 4, self.release()).await {
            tracing::warn!(%error, "cannot release the Lease; it will expire");
        }
    }

    fn is_ours(&self, lease: &Value) -> bool {
        lease["spec"]["holderIdentity"] == self.election.identity.as_str()
    }

    async fn try_to_hold(&mut self) -> Result<Holder, ApiError> {
        // A leader renews without reading. If that fails, the next attempt reads.
        let held = self.seen.take_if(|(lease, _)| lease["spec"]["holderIdentity"] == self.election.identity.as_str());
        let current = match held {
            Some((lease, _)) => Some(lease),
            None => self.api.get_json(&self.id).await?,
        };
        if let Some(lease) = current.as_ref().filter(|lease| !self.is_ours(lease)) {
            self.observe(lease);
        }
        let reply = match current {
            Some(lease) if !self.is_ours(&lease) && !self.seen_lease_has_expired() => return Ok(Holder::Other),
            Some(lease) => self.api.replace(&self.id, &self.claim(lease)).await?,
            // The holder of a Lease that was deleted may still believe in it, until it would have expired.
            None if !self.seen_lease_has_expired() => return Ok(Holder::Other),
            None => {
                let metadata = ObjectMeta { name: Some(self.id.name().into()), ..ObjectMeta::default() };
                let lease = to_json(Lease { metadata, spec: None });
                self.api.create(&LEASE, self.id.namespace(), &self.claim(lease)).await?
            }
        };
        self.seen = Some((serde_json::from_str(&reply).map_err(ApiError::transport)?, Instant::now()));
        Ok(Holder::Us)
    }

    /// Restarts the wait for another's Lease if it has changed.
    fn observe(&mut self, lease: &Value) {
        if self.seen.as_ref().is_none_or(|(seen, _)| seen["spec"] != lease["spec"]) {
            self.seen = Some((lease.clone(), Instant::now()));
        }
    }

    fn seen_lease_has_expired(&self) -> bool {
        self.seen.as_ref().is_none_or(|(seen, since)| {
            let duration = Duration::from_secs(seen["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0));
            seen["spec"]["holderIdentity"].as_str().is_none_or(str::is_empty) || since.elapsed() > duration
        })
    }

    fn claim(&self, mut lease: Value) -> Value {
        let now = MicroTime(Timestamp::now());
        if !self.is_ours(&lease) {
            let transitions =
                lease["spec"]["leaseTransitions"].as_i64().and_then(|count| i32::try_from(count + 1).ok());
            lease["spec"] = to_json(LeaseSpec {
                holder_identity: Some(self.election.identity.clone()),
                acquire_time: Some(now.clone()),
                lease_transitions: Some(transitions.unwrap_or(0)),
                ..LeaseSpec::default()
            });
        }
        lease["spec"]["leaseDurationSeconds"] = self.election.duration.as_secs().into();
        lease["spec"]["renewTime"] = to_json(now);
        lease
    }

    async fn release(&self) -> Result<(), ApiError> {
        if let Some(mut lease) = self.api.get_json(&self.id).await?.filter(|lease| self.is_ours(lease)) {
            lease["spec"]["holderIdentity"] = "".into();
            lease["spec"]["leaseDurationSeconds"] = 1.into();
            self.api.replace(&self.id, &lease).await?;
        }
        Ok(())
    }
}
