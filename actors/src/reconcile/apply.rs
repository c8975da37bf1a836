//! The write path: making a resource's children what its plan says.

use std::{sync::Arc, time::Duration};

use crate::{
    cache::view::View,
    client::{error::ApiError, metrics::Metrics},
    model::{child::Child, content::hash, id::Id, kind::Phase, record::Record, resource::Resource, wanted::Wanted},
    plan::{ChildError, ChildOutcome},
    reconcile::{
        applied::Applied,
        child_write::{ChildWrite, FirstRequest, Written, obstacle, owns},
        prune::prune,
        repair_backoff::RepairBackoff,
        slow_writes::SlowWrites,
        target::Target,
        writer::Writer,
    },
};

/// The least wait before another look at a name whose holder no watch of ours sees.
const TAKEN_RECHECK: Duration = Duration::from_secs(1);

/// What an actor remembers of its writes between passes.
pub(crate) struct WriteHistory {
    /// A hash of the last plan that was carried out in full. A write for the same plan is a repair.
    completed_plan: Option<u64>,
    /// Names held by objects that no watch of ours sees. They are read before another create is tried.
    taken: Vec<Id>,
    pub repairs: RepairBackoff,
    pub slow: SlowWrites,
}

impl WriteHistory {
    pub fn new(repairs: RepairBackoff, slow: SlowWrites) -> Self {
        Self { completed_plan: None, taken: Vec::new(), repairs, slow }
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

pub(crate) struct Applier<'a> {
    pub writer: &'a Arc<Writer>,
    pub metrics: &'a Metrics,
    pub owner: &'a Arc<Resource>,
    pub view: &'a View<'a>,
    /// The owner's children from just before the plan was made.
    pub planned_from: &'a [Arc<Record>],
    pub history: &'a mut WriteHistory,
    pub applied: Applied,
}

impl Applier<'_> {
    /// Fails only when no further request should be made now.
    pub async fn run(mut self, mut ordered: Vec<Target>, should_prune: bool) -> Result<Applied, ApiError> {
        // By phase, so that nothing is exposed before it is protected, and no pod starts before what it needs exists.
        ordered.sort_by_key(|target| target.child.phase);
        let plan_hash = hash_plan(&ordered);
        let purpose = if self.history.completed_plan == Some(plan_hash) { Purpose::Repair } else { Purpose::Change };
        // Cleared until the end, so that what is left over from a pass that is cut short does not count as repairs.
        self.history.completed_plan = None;
        self.history.repairs.expire();
        self.history.taken.retain(|id| ordered.iter().any(|target| target.child.id == *id));

        let mut unfinished = Vec::new();
        for target @ Target { child, wanted, .. } in &ordered {
            let outcome = match wanted {
                Some(wanted) => self.converge(target, wanted, &unfinished, purpose).await?,
                None => ChildOutcome::Held,
            };
            let is_unfinished = match outcome {
                ChildOutcome::Failed(_) | ChildOutcome::Waiting(_) => true,
                // Its pods may still need what the plan no longer names.
                ChildOutcome::Held => child.phase == Phase::Workload,
                ChildOutcome::Synced | ChildOutcome::Ignored => false,
            };
            if is_unfinished {
                unfinished.push(&**child);
            }
            self.applied.outcomes.push((child.id.clone(), outcome));
        }
        // Last, so that there is no moment at which neither a child nor its replacement exists.
        if should_prune {
            let planned = ordered.iter().map(|target| &target.child.id).collect();
            let slow = &mut self.history.slow;
            prune(self.writer, slow, &self.owner.id, &planned, &unfinished, &mut self.applied).await?;
        }
        if unfinished.is_empty() || purpose == Purpose::Repair {
            self.history.completed_plan = Some(plan_hash);
        }
        Ok(self.applied)
    }

    /// Compares a child with its record, and writes it if it differs and nothing stands in the way.
    async fn converge(
        &mut self,
        target: &Target,
        wanted: &Arc<Wanted>,
        unfinished: &[&Child],
        purpose: Purpose,
    ) -> Result<ChildOutcome, ApiError> {
        let (child, id) = (&target.child, &target.child.id);
        if let Some(reason) = self.view.unavailable(id.kind) {
            return Ok(ChildOutcome::Failed(ChildError::Unavailable(reason)));
        }
        let mut record = self.writer.store.record(id);
        if record.as_ref().is_some_and(|record| !owns(self.owner, record)) {
            // Subscribe, to be woken when the name is free, and read again, in case it has just become so.
            record = self.view.record(id);
        }
        if let Some(record) = &record {
            if let Some(outcome) = obstacle(self.owner, record) {
                return Ok(outcome);
            }
            if child.disposable && record.controlled_by_other_than(self.owner) {
                let attempt = self.history.slow.delete(self.writer, record).await;
                let failure = self.applied.take_in(id, attempt)?.err();
                return Ok(failure.unwrap_or(ChildOutcome::Waiting("is being replaced")));
            }
            if wanted.is_met_by(record) {
                if !record.proven_ours {
                    self.writer.store.adopt(record);
                }
                return Ok(ChildOutcome::Synced);
            }
            // A workload is planned from its own record, and keeps some of what others write. Undoing what came while
            // the children before it were written would restart its pods for nothing.
            let has_changed = |seen: &Arc<Record>| seen.id == *id && seen.content != record.content;
            if child.phase == Phase::Workload && self.planned_from.iter().any(has_changed) {
                self.applied.retry_after(Duration::ZERO);
                return Ok(ChildOutcome::Waiting("has just been changed, and is planned again"));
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
        let first = if may_exist { FirstRequest::Read } else { FirstRequest::Create };
        let outcome = self.write(target, wanted, first).await?;
        if purpose == Purpose::Repair && matches!(outcome, ChildOutcome::Synced) {
            self.history.repairs.repaired(id);
            self.metrics.repairs.get_or_create(&[("kind", id.kind.kind)]).inc();
        }
        Ok(outcome)
    }

    async fn write(
        &mut self,
        target: &Target,
        wanted: &Arc<Wanted>,
        first: FirstRequest,
    ) -> Result<ChildOutcome, ApiError> {
        let (writer, owner, child) = (self.writer.clone(), self.owner.clone(), &target.child);
        self.history.taken.retain(|taken| *taken != child.id);
        let write = ChildWrite { writer, owner, child: target.child_with_body(), wanted: wanted.clone(), first };
        let attempt = self.history.slow.write(write).await;
        Ok(match self.applied.take_in(&child.id, attempt)? {
            Ok(Written::Stored | Written::Unneeded) => ChildOutcome::Synced,
            Ok(Written::Obstructed(outcome)) => {
                self.recheck_unless_watched(&child.id);
                outcome
            }
            Ok(Written::Replaced) => {
                self.applied.retry_after(Duration::ZERO);
                ChildOutcome::Waiting("was replaced while it was being written")
            }
            Err(outcome) => outcome,
        })
    }

    /// No event will say that an obstacle is gone if the store does not show it. Either no watch sees the name's
    /// holder, or the write was slow and its finding is out of date.
    fn recheck_unless_watched(&mut self, id: &Id) {
        // This subscribes, because `converge` has not if the record was missing or ours when it looked.
        let record = self.view.record(id);
        if record.is_none() {
            self.history.taken.push(id.clone());
        }
        if record.is_none_or(|record| obstacle(self.owner, &record).is_none()) {
            self.applied.retry_after(TAKEN_RECHECK);
        }
    }
}

fn hash_plan(children: &[Target]) -> u64 {
    children.iter().fold(1, |state, Target { child, wanted, .. }| {
        hash((state, &child.id, wanted.as_ref().map(|wanted| wanted.fingerprint())))
    })
}
