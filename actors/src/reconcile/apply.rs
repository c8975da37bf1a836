//! The write path: making a resource's children what its plan says.

use std::time::Duration;

use serde_json::Value;

use crate::{
    cache::{notify::Source, view::View},
    client::{error::ApiError, metrics::Metrics},
    model::{
        child::Child, content::hash, id::Id, kind::Phase, merge::merge, record::Record, resource::Resource,
        wanted::Wanted,
    },
    plan::{ChildError, ChildOutcome, Plan},
    reconcile::{applied::Applied, prune::prune, repair_backoff::RepairBackoff, writer::Writer},
};

/// A controller that writes a child's status can win the race between our read and our write a few times in a row.
const CONFLICT_RETRIES: usize = 4;
/// The least wait before another look at a name whose holder no watch of ours sees.
const TAKEN_RECHECK: Duration = Duration::from_secs(1);

/// What an actor remembers of its writes between passes.
pub(crate) struct WriteHistory {
    /// A hash of the last plan that was carried out in full. A write for the same plan is a repair.
    completed_plan: Option<u64>,
    /// Names held by objects that no watch of ours sees. They are read before another create is tried.
    taken: Vec<Id>,
    pub repairs: RepairBackoff,
}

impl WriteHistory {
    pub fn new(repairs: RepairBackoff) -> Self {
        Self { completed_plan: None, taken: Vec::new(), repairs }
    }
}

/// Why a child differs from the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// The plan is new, or has not been carried out in full.
    Change,
    /// The same plan was carried out before, so someone else has changed the child.
    Repair,
}

/// How the write of a child begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FirstRequest {
    Create,
    /// Something is believed to have the name.
    Read,
}

/// A child that the plan gives a body.
struct Target<'a> {
    child: &'a Child,
    body: &'a Value,
    wanted: Wanted,
}

impl<'a> Target<'a> {
    fn of(child: &'a Child) -> Option<Self> {
        let body = child.body.as_ref()?;
        Some(Self { child, body, wanted: Wanted::new(child.id.kind, body) })
    }
}

pub(crate) struct Applier<'a> {
    pub writer: &'a Writer,
    pub metrics: &'a Metrics,
    pub owner: &'a Resource,
    pub view: &'a View<'a>,
    pub history: &'a mut WriteHistory,
    pub applied: Applied,
}

impl Applier<'_> {
    /// Fails only when no further request should be made now.
    pub async fn run<F: Sync>(mut self, plan: &Plan<F>) -> Result<Applied, ApiError> {
        let mut ordered: Vec<_> = plan.children.iter().map(|child| (child, Target::of(child))).collect();
        // By phase, so that nothing is exposed before it is protected, and no pod starts before what it needs exists.
        ordered.sort_by_key(|(child, _)| child.phase);
        let plan_hash = hash_plan(&ordered);
        let purpose = if self.history.completed_plan == Some(plan_hash) { Purpose::Repair } else { Purpose::Change };
        // Cleared until the end, so that what is left over from a pass that is cut short does not count as repairs.
        self.history.completed_plan = None;
        self.history.repairs.expire();
        self.history.taken.retain(|id| plan.children.iter().any(|child| child.id == *id));

        let mut unfinished = Vec::new();
        for (child, target) in &ordered {
            let result = match target {
                Some(target) => self.converge(target, &unfinished, purpose).await,
                None => Ok(ChildOutcome::Held),
            };
            let outcome = match result {
                Ok(outcome) => outcome,
                Err(error) => self.applied.tolerate(&child.id, error)?,
            };
            let is_unfinished = match outcome {
                ChildOutcome::Failed(_) | ChildOutcome::Waiting(_) => true,
                // Its pods may still need what the plan no longer names.
                ChildOutcome::Held => child.phase == Phase::Workload,
                ChildOutcome::Synced | ChildOutcome::Ignored => false,
            };
            if is_unfinished {
                unfinished.push(*child);
            }
            self.applied.outcomes.push((child.id.clone(), outcome));
        }
        // Last, so that there is no moment at which neither a child nor its replacement exists.
        if plan.prune {
            prune(self.writer, &self.owner.id, &plan.children, &unfinished, &mut self.applied).await?;
        }
        if unfinished.is_empty() || purpose == Purpose::Repair {
            self.history.completed_plan = Some(plan_hash);
        }
        Ok(self.applied)
    }

    /// Compares a child with its record, and writes it if it differs and nothing stands in the way.
    async fn converge(
        &mut self,
        target: &Target<'_>,
        unfinished: &[&Child],
        purpose: Purpose,
    ) -> Result<ChildOutcome, ApiError> {
        let (child, id) = (target.child, &target.child.id);
        if let Some(reason) = self.view.unavailable(id.kind) {
            return Ok(ChildOutcome::Failed(ChildError::Unavailable(reason)));
        }
        let mut record = self.writer.store.record(id);
        if record.as_ref().is_some_and(|record| !self.owns(record)) {
            // Subscribe, to be woken when the name is free, and read again, in case it has just become so.
            record = self.view.record(id);
        }
        if let Some(record) = &record {
            if let Some(outcome) = self.obstacle(record) {
                return Ok(outcome);
            }
            if child.disposable && record.controlled_by_other_than(self.owner) {
                self.writer.delete(&self.owner.id, record).await?;
                return Ok(ChildOutcome::Waiting("is being replaced"));
            }
            if target.wanted.is_met_by(record) {
                if !record.proven_ours {
                    self.writer.store.adopt(record);
                }
                return Ok(ChildOutcome::Synced);
            }
        }
        let lets_more_in = child.phase == Phase::Exposure || (child.phase == Phase::Relax && record.is_some());
        let lacks_guard = unfinished.iter().any(|other| other.phase <= Phase::Relax && other.phase < child.phase);
        if lets_more_in && lacks_guard {
            return Ok(ChildOutcome::Waiting(
                "is held back until the authentication and authorization policies are written",
            ));
        }
        if purpose == Purpose::Repair && self.history.repairs.must_wait(id) {
            return Ok(ChildOutcome::Synced);
        }
        let may_exist = record.is_some() || self.history.taken.contains(id);
        let outcome = self.write(target, if may_exist { FirstRequest::Read } else { FirstRequest::Create }).await?;
        if purpose == Purpose::Repair && matches!(outcome, ChildOutcome::Synced) {
            self.history.repairs.repaired(id);
            self.metrics.repairs.get_or_create(&[("kind", id.kind.kind)]).inc();
        }
        Ok(outcome)
    }

    fn owns(&self, record: &Record) -> bool {
        record.owner.as_ref() == Some(&self.owner.id) || record.controller == Some(hash(&*self.owner.uid))
    }

    /// Why an existing object cannot be written, if it cannot.
    fn obstacle(&self, record: &Record) -> Option<ChildOutcome> {
        if record.ignored && (self.owns(record) || record.owner.is_none()) {
            Some(ChildOutcome::Ignored)
        } else if !self.owns(record) {
            let holder =
                record.owner.as_ref().map_or("something that the operator does not manage".into(), Id::to_string);
            Some(ChildOutcome::Failed(ChildError::Taken(holder)))
        } else if record.too_intricate {
            Some(ChildOutcome::Failed(ChildError::Unavailable("it is too large to be read; delete it".into())))
        } else {
            record.terminating.then_some(ChildOutcome::Waiting("is being deleted, and will be made again"))
        }
    }

    /// Creates or updates a child, and reads it again after each race that is lost.
    async fn write(&mut self, target: &Target<'_>, mut first: FirstRequest) -> Result<ChildOutcome, ApiError> {
        let (writer, id, owner) = (self.writer, &target.child.id, &self.owner.id);
        // Begun before any request, because the watch can echo a write before its reply arrives.
        let _in_progress = writer.store.begin_write(id);
        self.history.taken.retain(|taken| taken != id);
        let mut retries = 0;
        let stored = loop {
            let live = match first {
                FirstRequest::Create => None,
                FirstRequest::Read => writer.api.get(id).await?,
            };
            let sent = match live {
                None => writer.create(owner, id, target.body).await,
                Some(live) => {
                    // The store can lag, so ownership is judged again, on the very version that the update names.
                    let record = writer.store.parse_record(id.kind, &live).map_err(ApiError::transport)?;
                    if let Some(outcome) = self.obstacle(&record) {
                        self.recheck_if_unwatched(id);
                        return Ok(outcome);
                    }
                    if target.wanted.is_met_by(&record) {
                        break live;
                    }
                    let live: Value = serde_json::from_str(&live).map_err(ApiError::transport)?;
                    let merged = merge(target.child, target.body, &live, writer.store.conventions.manager);
                    writer.update(owner, id, &merged).await
                }
            };
            let error = match sent {
                Ok(reply) => {
                    self.applied.wrote = true;
                    break reply;
                }
                Err(error) => error,
            };
            // Someone created, changed or deleted it between our look and our write.
            let lost_race = error.code() == 409 || (first == FirstRequest::Read && error.code() == 404);
            if !lost_race || retries == CONFLICT_RETRIES {
                return Err(error);
            }
            retries += 1;
            first = FirstRequest::Read;
        };
        // Both before the deferred events are let in, or someone's later edit could be accepted as a webhook's.
        writer.store.ingest(id.kind, &stored, Source::Reply(owner)).map_err(ApiError::transport)?;
        // Our child may have been deleted, and another actor's made, ahead of our reply. No event would tell us.
        if writer.store.record(id).is_some_and(|record| record.owner.is_some() && !self.owns(&record)) {
            self.applied.retry_after(Duration::ZERO);
            return Ok(ChildOutcome::Waiting("was replaced while it was being written"));
        }
        writer.store.accept_mutation(id, &target.wanted);
        Ok(ChildOutcome::Synced)
    }

    /// No event will say that the name is free if no watch sees its holder.
    fn recheck_if_unwatched(&mut self, id: &Id) {
        // This subscribes, because `converge` has not if the record was missing or ours when it looked.
        if self.view.record(id).is_none() {
            self.history.taken.push(id.clone());
            self.applied.retry_after(TAKEN_RECHECK);
        }
    }
}

fn hash_plan(children: &[(&Child, Option<Target>)]) -> u64 {
    children.iter().fold(1, |state, (child, target)| {
        hash((state, &child.id, target.as_ref().map(|target| target.wanted.fingerprint())))
    })
}
