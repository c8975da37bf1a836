//! The health of the workload, for `status.rollout`.

use skiperator_actors::{Id, Resource, View};
use skiperator_crds::{Rollout, RolloutPhase};

use crate::{
    cluster::{
        index_keys,
        summaries::{Pod, Trouble, Workload},
    },
    status,
};

/// `held_back` pods are left on the old template on purpose.
fn is_complete(workload: &Workload, held_back: i64) -> bool {
    let [all, updated, _, available] = workload.pods;
    workload.observed && all == workload.replicas && updated >= all - held_back && available >= all
}

/// Only pods can tell why a rollout that has begun does not end.
pub(super) fn needs_pods(workload: &Workload, held_back: i64) -> bool {
    workload.pods[0] > 0 && !is_complete(workload, held_back)
}

/// `obstacle` is what kept the workload from being written, if anything did.
pub(super) fn rollout(
    resource: &Resource,
    view: &View,
    workload: &Id,
    held_back: i64,
    obstacle: Option<Trouble>,
) -> Rollout {
    let live = view.child(&resource.id, workload).map(|record| record.summary::<Workload>()).unwrap_or_default();
    let (phase, cause) = if obstacle.is_some() {
        (RolloutPhase::Failed, obstacle)
    } else if is_complete(&live, held_back) {
        (RolloutPhase::Complete, None)
    } else if !live.observed {
        (RolloutPhase::Progressing, None)
    } else {
        match (pod_trouble(resource, view, &live), &live.failure) {
            (Some((cause, lasting)), failure) if lasting || failure.is_some() => (RolloutPhase::Failed, Some(cause)),
            (_, Some(failure)) => (RolloutPhase::Failed, Some(failure.clone())),
            (trouble, None) => (RolloutPhase::Progressing, trouble.map(|(cause, _)| cause)),
        }
    };
    let (reason, message) = cause.map(|Trouble(reason, message)| (reason, status::bounded(message))).unzip();
    let [_, updated, ready, _] = live.pods;
    Rollout { observed_generation: resource.generation, phase, desired: live.replicas, updated, ready, reason, message }
}

/// What ails the pods of the current template. Those of an older one may well be why it was replaced.
fn pod_trouble(resource: &Resource, view: &View, workload: &Workload) -> Option<(Trouble, bool)> {
    let mut records = view.find_records(&index_keys::pods(resource.namespace(), resource.name()));
    records.retain(|record| !record.terminating);
    let [all, updated, ..] = workload.pods;
    if updated == 0 || (records.len() as i64) < all {
        return None;
    }
    let newest = records.iter().max_by_key(|record| (record.created, record.version))?.summary::<Pod>().revision;
    let pods = records.iter().map(|record| record.summary::<Pod>()).filter(|pod| pod.revision == newest);
    pods.filter_map(|pod| pod.trouble).min_by_key(|(_, lasting)| !lasting)
}
