//! Why a job's pod does not start. Its Job tells nothing of that, and would wait for ever.

use skiperator_actors::Api;

use crate::cluster::{
    kinds::POD,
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
