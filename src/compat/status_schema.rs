//! Fitting a status to the installed CRD, which may be that of an earlier release or of Skiperator 2.18.

use serde_json::Value;
use skiperator_crds::{Status, StatusEntry, Warning};

use crate::{cluster::summaries::items, objects, plan::SyncState};

const PREFIX: &str = "Warning[";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StatusSchema {
    #[default]
    Ours,
    /// Our first: the API server drops `observedGeneration`, and the fields that are there for columns.
    WithoutGeneration,
    /// The API server drops the fields that we added.
    V2_18,
}

impl StatusSchema {
    pub fn of_definition(crd: &Value) -> Self {
        let has = |field: &str| {
            let pointer = format!("/schema/openAPIV3Schema/properties/status/properties/{field}");
            items(&crd["spec"]["versions"]).all(|version| version.pointer(&pointer).is_some())
        };
        match (has("warnings"), has("observedGeneration")) {
            (false, _) => Self::V2_18,
            (true, false) => Self::WithoutGeneration,
            (true, true) => Self::Ours,
        }
    }

    /// Leaves out what would be dropped, since the stored status would otherwise never be the one that is wanted.
    pub fn trim(self, status: &mut Status) {
        if self != Self::Ours {
            (status.observed_generation, status.url, status.cause) = (None, None, None);
            status.rollout.iter_mut().for_each(|rollout| rollout.pods = None);
        }
        if self == Self::V2_18 {
            (status.rollout, status.trace_id) = (None, None);
        }
    }

    /// Under the peer's schema, warnings go among the subresources, where any key is allowed.
    pub fn fold(self, mut status: Status) -> Value {
        if self == Self::V2_18 {
            for (index, Warning { reason, message }) in std::mem::take(&mut status.warnings).into_iter().enumerate() {
                let entry =
                    StatusEntry { timestamp: status.summary.timestamp.clone(), ..SyncState::Synced.entry(message) };
                status.subresources.insert(format!("{PREFIX}{index:02} {reason}]"), entry);
            }
        }
        objects::to_json(status)
    }
}

/// Undoes [`StatusSchema::fold`].
pub fn unfold(status: &mut Status) {
    for (key, entry) in status.subresources.extract_if(.., |key, _| key.starts_with(PREFIX)) {
        let reason = key.trim_end_matches(']').rsplit(' ').next().unwrap_or_default().to_owned();
        status.warnings.push(Warning { reason, message: entry.message });
    }
}

/// Takes the warnings out of a stored status, under either schema.
pub fn warnings(status: &mut Status) -> Vec<Warning> {
    unfold(status);
    std::mem::take(&mut status.warnings)
}
