//! What a status does not tell of pods: why a job's pod does not start, and how far a rollout is right now.

use skiperator_actors::{Api, Id};
use skiperator_crds::{RolloutPhase, Status};

use crate::cluster::{
    kinds::{DEPLOYMENT, POD, STATEFUL_SET},
    summaries::{Trouble, pod},
};

/// The cause, and whether waiting is unlikely to cure it. A user who may not list pods is told nothing.
pub async fn obstacle(api: &Api, namespace: &str, selector: &str) -> Option<(String, bool)> {
    let mut troubles = Vec::new();
    let each = |text: &str| troubles.extend(serde_json::from_str(text).ok().as_ref().and_then(pod::trouble));
    api.list(&POD, selector, namespace, each).await.ok()?;
    // Crashes count towards the Job's backoff limit, so the Job itself ends those.
    troubles.retain(|(Trouble(reason, _), _)| reason != pod::CRASH_LOOP);
    let (Trouble(reason, message), lasting) = troubles.into_iter().max_by_key(|(_, lasting)| *lasting)?;
    Some((format!("{reason}: {message}"), lasting))
}

/// While a rollout goes on, the counts in a status can be half a minute old. They stay if the workload cannot be read,
/// or if its own are about an earlier spec.
pub async fn refresh_counts(api: &Api, application: &Id, status: &mut Status) {
    let Some(rollout) = status.rollout.as_mut().filter(|it| it.phase == RolloutPhase::Progressing) else { return };
    let kind = if status.application_kind.as_deref() == Some(STATEFUL_SET.kind) { &STATEFUL_SET } else { &DEPLOYMENT };
    let Ok(Some(workload)) = api.get_json(&kind.id(application.namespace(), application.name())).await else { return };
    if workload["status"]["observedGeneration"] == workload["metadata"]["generation"] {
        let count = |part: &str, field: &str| workload[part][field].as_i64().unwrap_or(0);
        rollout.desired = count("spec", "replicas");
        rollout.updated = count("status", "updatedReplicas");
        rollout.ready = count("status", "readyReplicas");
    }
}
