//! The write path: making a resource's children what its plan says.

use std::{collections::HashSet, time::Duration};

use serde_json::Value;

use crate::{
    cache::{notify::Source, view::View},
    client::error::ApiError,
    engine::Engine,
    model::{
        child::Child, content::hash, id::Id, kind::Phase, merge::merge, record::Record, resource::Resource,
        wanted::Wanted,
    },
    plan::{ChildError, Outcome},
    reconcile::repair_backoff::RepairBackoff,
};

/// A controller that writes a child's status can win the race between our read and our write a few times in a row.
const CONFLICT_ATTEMPTS: usize = 4;

/// What an actor remembers of its writes between passes.
pub(crate) struct WriteHistory {
    /// A hash of the last plan that was carried out in full. A write for the same plan is a repair.
    completed_plan: u64,
    /// Names held by objects that no watch of ours sees. They are read before another create is tried.
    taken: Vec<Id>,
    pub repairs: RepairBackoff,
}

impl WriteHistory {
    pub fn new(repairs: RepairBackoff) -> Self {
        Self { completed_plan: 0, taken: Vec::new(), repairs }
    }
}

#[derive(Default)]
pub(crate) struct Applied {
    pub outcomes: Vec<(Id, Outcome)>,
    pub wrote: bool,
    /// Set if something needs another try, to the least delay that the server asked for.
    pub retry: Option<Duration>,
}

pub(crate) struct Applier<'a> {
    pub engine: &'a Engine,
    pub owner: &'a Resource,
    pub view: &'a View<'a>,
    pub history: &'a mut WriteHistory,
    pub applied: Applied,
}

impl Applier<'_> {
    /// Fails only when no further request should be made now.
    pub async fn run(mut self, children: &[Child], prune: bool) -> Result<Applied, ApiError> {
        let wanted = |child: &Child| child.body.as_ref().map(|body| Wanted::new(child.id.kind, body));
        let mut ordered: Vec<_> = children.iter().map(|child| (child, wanted(child))).collect();
        ordered.sort_by_key(|(child, _)| child.phase);
        let plan = ordered
            .iter()
            .fold(1, |state, (child, wanted)| hash((state, &child.id, wanted.as_ref().map(Wanted::fingerprint))));
        let repairing = std::mem::take(&mut self.history.completed_plan) == plan;
        self.history.repairs.expire();
        self.history.taken.retain(|id| children.iter().any(|child| child.id == *id));

        let mut unfinished = Vec::new();
        for (child, wanted) in &ordered {
            let unguarded =
                unfinished.iter().any(|other: &&Child| other.phase <= Phase::Relax && other.phase < child.phase);
            let outcome = match child.body.as_ref().zip(wanted.as_ref()) {
                Some((body, wanted)) => self.converge(child, body, wanted, unguarded, repairing).await,
                None => Ok(Outcome::Held),
            };
            let outcome = outcome.or_else(|error| self.failed(&child.id, error))?;
            let missing_workload = matches!(outcome, Outcome::Held) && child.phase == Phase::Workload;
            if matches!(outcome, Outcome::Failed(_) | Outcome::Waiting(_)) || missing_workload {
                unfinished.push(*child);
            }
            self.applied.outcomes.push((child.id.clone(), outcome));
        }
        if prune {
            self.prune(children, &unfinished).await?;
        }
        if unfinished.is_empty() || repairing {
            self.history.completed_plan = plan;
        }
        Ok(self.applied)
    }

    fn failed(&mut self, child: &Id, error: ApiError) -> Result<Outcome, ApiError> {
        // The kind must hear of a guard that was not written, even if that is for a webhook that hangs.
        let is_cut_short = matches!(error, ApiError::Timeout) && child.kind.phase > Phase::Relax;
        if matches!(error, ApiError::Closed) || is_cut_short || error.code() == 429 {
            return Err(error);
        }
        tracing::warn!(%child, %error, "cannot write a child");
        self.applied.retry = self.applied.retry.max(Some(error.retry_after()));
        Ok(Outcome::Failed(error.into()))
    }

    async fn converge(
        &mut self,
        child: &Child,
        body: &Value,
        wanted: &Wanted,
        unguarded: bool,
        repairing: bool,
    ) -> Result<Outcome, ApiError> {
        let (engine, id) = (self.engine, &child.id);
        if let Some(reason) = self.view.unavailable(id.kind) {
            return Ok(Outcome::Failed(ChildError::Unavailable(reason)));
        }
        let mut record = engine.store.record(id);
        if record.as_ref().is_some_and(|record| !self.owns(record)) {
            // Read again with a subscription, to be woken when the name is free.
            record = self.view.record(id);
        }
        if let Some(record) = &record {
            match self.obstacle(record) {
                Some(outcome) => return Ok(outcome),
                None if child.disposable && record.controlled_by_other_than(self.owner) => {
                    engine.delete(&self.owner.id, record).await?;
                    return Ok(Outcome::Waiting("is being replaced"));
                }
                None if wanted.is_met_by(record) => return Ok(Outcome::Synced),
                None => {}
            }
        }
        if unguarded && (child.phase == Phase::Exposure || (child.phase == Phase::Relax && record.is_some())) {
            return Ok(Outcome::Waiting(
                "is held back until the authentication and authorization policies are written",
            ));
        }
        if repairing && self.history.repairs.must_wait(id) {
            return Ok(Outcome::Synced);
        }
        let outcome = self.write(child, body, wanted, record.is_some() || self.history.taken.contains(id)).await?;
        if repairing && matches!(outcome, Outcome::Synced) {
            self.history.repairs.repaired(id);
            engine.metrics.repairs.get_or_create(&[("kind", id.kind.kind)]).inc();
        }
        Ok(outcome)
    }

    fn owns(&self, record: &Record) -> bool {
        record.owner.as_ref() == Some(&self.owner.id) || record.controller == Some(hash(&*self.owner.uid))
    }

    /// Why an existing object cannot be written, if it cannot.
    fn obstacle(&self, record: &Record) -> Option<Outcome> {
        if record.ignored && (self.owns(record) || record.owner.is_none()) {
            Some(Outcome::Ignored)
        } else if !self.owns(record) {
            let holder =
                record.owner.as_ref().map_or("something that the operator does not manage".into(), Id::to_string);
            Some(Outcome::Failed(ChildError::Taken(holder)))
        } else {
            record.terminating.then_some(Outcome::Waiting("is being deleted, and will be made again"))
        }
    }

    async fn write(
        &mut self,
        child: &Child,
        body: &Value,
        wanted: &Wanted,
        mut exists: bool,
    ) -> Result<Outcome, ApiError> {
        let (engine, id, owner) = (self.engine, &child.id, &self.owner.id);
        let _deferred = engine.store.begin_write(id);
        self.history.taken.retain(|taken| taken != id);
        let mut attempts = 1..=CONFLICT_ATTEMPTS;
        let reply = loop {
            let sent = match if exists { engine.api.get(id).await? } else { None } {
                None => engine.write(owner, "create", id, engine.api.create(id.kind, id.namespace(), body)).await,
                Some(text) => {
                    let record = engine.store.parse_record(id.kind, &text).map_err(ApiError::transport)?;
                    if let Some(outcome) = self.obstacle(&record) {
                        if engine.store.record(id).is_none() {
                            self.history.taken.push(id.clone());
                            self.applied.retry = self.applied.retry.max(Some(Duration::from_secs(1)));
                        }
                        return Ok(outcome);
                    }
                    if wanted.is_met_by(&record) {
                        break text;
                    }
                    let live: Value = serde_json::from_str(&text).map_err(ApiError::transport)?;
                    let merged = merge(child, body, &live, engine.store.conventions.manager);
                    engine.write(owner, "update", id, engine.api.replace(id, &merged)).await
                }
            };
            match sent {
                Err(error) if (error.code() == 409 || (exists && error.code() == 404)) && attempts.next().is_some() => {
                    exists = true
                }
                sent => {
                    self.applied.wrote |= sent.is_ok();
                    break sent?;
                }
            }
        };
        engine.store.ingest(id.kind, &reply, Source::Reply(owner)).map_err(ApiError::transport)?;
        engine.store.accept_mutation(id, wanted);
        Ok(Outcome::Synced)
    }

    /// Deletes what the plan no longer names, but only once whatever replaces it exists.
    async fn prune(&mut self, children: &[Child], unfinished: &[&Child]) -> Result<(), ApiError> {
        let planned: HashSet<&Id> = children.iter().map(|child| &child.id).collect();
        let mut stale = self.engine.store.children(&self.owner.id);
        stale.retain(|record| !planned.contains(&record.id) && record.is_prunable());
        // A plan may have left it out only because its kind cannot be seen.
        stale.retain(|record| self.view.unavailable(record.id.kind).is_none());
        let phase = |record: &Record| record.id.kind.phase;
        stale.sort_by_key(|record| std::cmp::Reverse(phase(record)));
        let mut exposed = false;
        for record in stale {
            let needed = |other: &&Child| match phase(&record) {
                Phase::Guard | Phase::Relax => other.phase <= Phase::Relax,
                Phase::Support => {
                    other.id.kind == record.id.kind || (other.phase == Phase::Workload && record.id.kind.mounted)
                }
                phase => other.phase == phase,
            };
            if unfinished.iter().any(needed) || (exposed && phase(&record) <= Phase::Relax) {
                continue;
            }
            match self.engine.delete(&self.owner.id, &record).await {
                Ok(()) => self.applied.wrote = true,
                // It has changed since its record was made.
                Err(error) if error.code() == 409 => {
                    exposed |= phase(&record) == Phase::Exposure;
                    self.applied.retry = self.applied.retry.max(Some(Duration::ZERO));
                }
                Err(error) => {
                    exposed |= phase(&record) == Phase::Exposure;
                    let outcome = self.failed(&record.id, error)?;
                    self.applied.outcomes.push((record.id.clone(), outcome));
                }
            }
        }
        Ok(())
    }
}
