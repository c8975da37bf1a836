//! Creating or updating one child. It owns all that it needs, so that it can outlast its pass.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    cache::notify::Source,
    client::error::ApiError,
    model::{
        child::Child, content::UidHash, id::Id, merge::merge, parts::Parts, record::Record, resource::Resource,
        wanted::Wanted,
    },
    plan::{ChildError, ChildOutcome},
    reconcile::writer::Writer,
};

/// A controller that writes a child's status can win the race between our read and our write a few times in a row.
const CONFLICT_RETRIES: usize = 4;

/// How the write of a child begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstRequest {
    Create,
    /// Something is believed to have the name.
    Read,
}

pub(crate) enum Written {
    Stored,
    /// The store was behind, and the child is as wanted.
    Unneeded,
    Obstructed(ChildOutcome),
    /// Our child was deleted, and another actor's made, ahead of our reply. No event would tell us.
    Replaced,
}

pub(crate) struct ChildWrite {
    pub(super) writer: Arc<Writer>,
    pub(super) owner: Arc<Resource>,
    pub(super) child: Arc<Child>,
    pub(super) wanted: Arc<Wanted>,
    pub(super) first: FirstRequest,
}

impl ChildWrite {
    /// Reads the child again after each race that is lost.
    pub(super) async fn run(self) -> Result<Written, ApiError> {
        let (writer, id, owner) = (&self.writer, &self.child.id, &self.owner.id);
        let Some(body) = &self.child.body else { return Ok(Written::Unneeded) };
        // Begun before any request, because the watch can echo a write before its reply arrives.
        let _in_progress = writer.store.begin_write(id);
        let (mut first, mut retries) = (self.first, 0);
        let (stored, written) = loop {
            let live = match first {
                FirstRequest::Create => None,
                FirstRequest::Read => writer.api.get(id).await?,
            };
            let sent = match live {
                None => writer.create(owner, id, body).await,
                Some(live) => {
                    // The store can lag, so ownership is judged again, on the very version that the update names.
                    let record = writer.store.parse_record(id.kind, &live).map_err(ApiError::transport)?;
                    if let Some(outcome) = obstacle(&self.owner, &record) {
                        return Ok(Written::Obstructed(outcome));
                    }
                    if self.wanted.is_met_by(&record) {
                        break (live, Written::Unneeded);
                    }
                    if self.wanted.adopts(&record) && !self.is_owner_alive().await? {
                        return Ok(Written::Obstructed(ChildOutcome::Waiting("was orphaned by its deleted owner")));
                    }
                    writer.update(owner, id, &self.merged(body, live)?).await
                }
            };
            let error = match sent {
                Ok(reply) => break (reply, Written::Stored),
                Err(error) => error,
            };
            // Someone created, changed or deleted it between our look and our write.
            let lost_race = error.code() == 409 || (first == FirstRequest::Read && error.code() == 404);
            if !lost_race || retries == CONFLICT_RETRIES {
                return Err(error);
            }
            (first, retries) = (FirstRequest::Read, retries + 1);
        };
        // Both before the deferred events are let in, or someone's later edit could be accepted as a webhook's.
        writer.store.ingest(id.kind, &stored, Source::Reply(owner)).map_err(ApiError::transport)?;
        if writer.store.record(id).is_some_and(|record| record.owner.is_some() && !owns(&self.owner, &record)) {
            return Ok(Written::Replaced);
        }
        if self.has_planned_values(body, &stored) {
            writer.store.accept_mutation(id, &self.wanted);
        }
        Ok(written)
    }

    /// The API server is asked, because the watch of a child can show it orphaned before that of its owner shows the
    /// deletion. With the reference put back, the garbage collector would delete what it was told to leave.
    async fn is_owner_alive(&self) -> Result<bool, ApiError> {
        let Some(json) = self.writer.api.get(&self.owner.id).await? else { return Ok(false) };
        let meta = Parts::split(self.owner.id.kind, &json).map_err(ApiError::transport)?.meta;
        Ok(meta.uid == *self.owner.uid && meta.deletion_timestamp.is_none())
    }

    /// A kept field that differs is someone's later edit. Accepted as a webhook's, it would pass for the planned
    /// value when a plan next insists on that.
    fn has_planned_values(&self, body: &Value, stored: &str) -> bool {
        self.child.keep.is_empty()
            || serde_json::from_str::<Value>(stored)
                .is_ok_and(|stored| self.child.keep.iter().all(|kept| stored.pointer(kept) == body.pointer(kept)))
    }

    /// The live object is let go here, and not held for as long as the update takes.
    fn merged(&self, body: &Value, live: String) -> Result<Value, ApiError> {
        let live: Value = serde_json::from_str(&live).map_err(ApiError::transport)?;
        Ok(merge(&self.child, body, &live, self.writer.store.conventions.manager))
    }
}

pub(super) fn owns(owner: &Resource, record: &Record) -> bool {
    record.owner.as_ref() == Some(&owner.id) || record.controller == Some(UidHash::of(&owner.uid))
}

/// Why an existing object cannot be written, if it cannot.
pub(super) fn obstacle(owner: &Resource, record: &Record) -> Option<ChildOutcome> {
    if record.ignored && (owns(owner, record) || record.owner.is_none()) {
        Some(ChildOutcome::Ignored)
    } else if !owns(owner, record) {
        let holder = record.owner.as_ref().map_or("something that the operator does not manage".into(), Id::to_string);
        Some(ChildOutcome::Failed(ChildError::Taken(holder)))
    } else if record.too_intricate {
        Some(ChildOutcome::Failed(ChildError::Unavailable("it is too large to be read; delete it".into())))
    } else {
        record.terminating.then_some(ChildOutcome::Waiting("is being deleted, and will be made again"))
    }
}
