//! How a one-off job's run ended, kept where a backup keeps it.
//!
//! Velero restores a resource with its annotations, under a new UID and without its status, and skips a Job that has
//! completed. That would leave a SKIPJob which looks as if it had never run. So the ending is copied to an annotation,
//! along with the UID of the SKIPJob that ran. A manifest has no such annotation, and runs when it is applied afresh.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skiperator_actors::Resource;
use skiperator_crds::Status;

use crate::{cluster::summaries::Job, objects};

const ANNOTATION: &str = "skiperator.kartverket.no/last-run";
/// Even with every byte escaped, the annotation stays short enough for the runtime to keep.
const MAX_CAUSE_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result")]
pub(super) enum Ending {
    Finished,
    Failed {
        cause: String,
    },
    /// It ran and expired while nobody watched.
    Expired,
}

impl Ending {
    pub fn of(job: &Job) -> Option<Self> {
        match &job.failure {
            Some(cause) => Some(Self::Failed { cause: cause.clone() }),
            None => job.ended.map(|_| Self::Finished),
        }
    }

    /// Unset unless the conditions tell of a result.
    pub fn in_status(status: &Status) -> Option<Self> {
        match status.condition("Failed").filter(|_| status.holds("Failed")) {
            Some(failed) => {
                Some(Self::Failed { cause: failed.message.split_once(": ").map_or("", |(_, cause)| cause).into() })
            }
            None => status.holds("Finished").then_some(Self::Finished),
        }
    }
}

/// The value of the annotation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LastRun {
    #[serde(flatten)]
    pub ending: Ending,
    /// That of the SKIPJob.
    uid: String,
}

impl LastRun {
    pub fn new(resource: &Resource, mut ending: Ending) -> Self {
        if let Ending::Failed { cause } = &mut ending {
            cause.truncate(cause.floor_char_boundary(MAX_CAUSE_BYTES));
        }
        Self { ending, uid: resource.uid.to_string() }
    }

    pub fn of(resource: &Resource) -> Option<Self> {
        serde_json::from_str(resource.annotation(ANNOTATION)?).ok()
    }

    /// Whether it was another SKIPJob that ran, of which this one is a copy.
    pub fn is_restored(&self, resource: &Resource) -> bool {
        *self.uid != *resource.uid
    }
}

/// Adds to the resource's merge patch whatever it takes for the annotation to say `run`.
pub(super) fn annotate(patch: &mut Option<Value>, resource: &Resource, run: Option<LastRun>) {
    if run != LastRun::of(resource) {
        let text = run.map(|run| objects::to_json(run).to_string());
        patch.get_or_insert_default()["metadata"]["annotations"][ANNOTATION] = text.into();
    }
}
