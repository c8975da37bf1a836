//! Deleting the children that a plan no longer names, but only once whatever replaces them exists.

use std::{cmp::Reverse, collections::HashSet, sync::Arc, time::Duration};

use crate::{
    cache::store::Store,
    client::error::ApiError,
    model::{
        child::Child,
        id::Id,
        kind::{ApiKind, Phase},
        record::Record,
    },
    reconcile::{
        applied::Applied,
        slow_writes::{Attempt, SlowWrites},
        writer::Writer,
    },
};

/// `unfinished` are the planned children that this pass could not bring to what the plan says.
pub(super) async fn prune(
    writer: &Arc<Writer>,
    slow: &mut SlowWrites,
    owner: &Id,
    planned: &HashSet<&Id>,
    unfinished: &[&Child],
    applied: &mut Applied,
) -> Result<(), ApiError> {
    let mut is_still_exposed = false;
    for record in unplanned_children(&writer.store, owner, planned) {
        let phase = record.id.kind.phase;
        let awaits_replacement = unfinished.iter().any(|child| must_outlast(record.id.kind, child));
        // Traffic would get in unchecked if a guard went while the route to it stays.
        let guards_exposure = is_still_exposed && phase <= Phase::Relax;
        if awaits_replacement || guards_exposure {
            continue;
        }
        match slow.delete(writer, &record).await {
            // It has changed since its record was made, and may no longer be ours.
            Attempt::Ended(Err(error)) if error.code() == 409 => applied.retry_after(Duration::ZERO),
            attempt => match applied.take_in(&record.id, attempt)? {
                Ok(_) => continue,
                Err(outcome) => applied.outcomes.push((record.id.clone(), outcome)),
            },
        }
        is_still_exposed |= phase == Phase::Exposure;
    }
    Ok(())
}

/// In the reverse order of writes, so that exposure goes before what protects it.
fn unplanned_children(store: &Store, owner: &Id, planned: &HashSet<&Id>) -> Vec<Arc<Record>> {
    let mut unplanned = store.children(owner);
    unplanned.retain(|record| !planned.contains(&record.id) && record.is_prunable());
    // A plan may have left it out only because its kind cannot be seen.
    unplanned.retain(|record| !store.unavailable.contains_key(record.id.kind));
    unplanned.sort_by_key(|record| Reverse(record.id.kind.phase));
    unplanned
}

/// Whether an old child of this kind must stay until `unfinished` has been written.
fn must_outlast(kind: &ApiKind, unfinished: &Child) -> bool {
    match kind.phase {
        Phase::Guard | Phase::Relax => unfinished.phase <= Phase::Relax,
        Phase::Support => unfinished.id.kind == kind || (unfinished.phase == Phase::Workload && kind.mounted),
        Phase::Workload | Phase::Exposure => unfinished.phase == kind.phase,
    }
}
