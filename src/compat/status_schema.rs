//! Fitting a status to the installed CRD, which may be that of Skiperator 2.18.

use serde_json::Value;
use skiperator_crds::{Status, StatusEntry, Warning};

use crate::{cluster::summaries::items, objects, plan::SyncState};

const PREFIX: &str = "Warning[";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StatusSchema {
    #[default]
    Ours,
    /// The API server drops the fields that we added.
    V2_18,
}

impl StatusSchema {
    pub fn of_definition(crd: &Value) -> Self {
        let mut versions = items(&crd["spec"]["versions"]);
        let has_ours = |version: &Value| {
            version.pointer("/schema/openAPIV3Schema/properties/status/properties/warnings").is_some()
        };
        if versions.all(has_ours) { Self::Ours } else { Self::V2_18 }
    }

    pub fn trim(self, status: &mut Status) {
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
