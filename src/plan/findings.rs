//! What a plan found out besides its children: the raw material of status, events and `skiperator check`.

use std::fmt;

use jiff::Timestamp;
use skiperator_actors::{Event, Id};

use super::Reason;
use crate::{
    builders::ingress::Progress,
    compat::status_schema::StatusSchema,
    facts::{claims::Claim, lookups::LookupRequest},
};

/// Something wrong, with the field that causes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// One word for programs.
    pub reason: Reason,
    /// A path such as `spec.ingresses[0]`.
    pub field: String,
    /// What is wrong, and the cure.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message)
    }
}

/// Access rules that were left out.
#[derive(Debug, Default)]
pub struct Rules {
    pub internal: Vec<Finding>,
    pub external: Vec<Finding>,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// There is nothing to tell yet, or no longer: a lookup is under way, or the namespace is being deleted.
    pub silent: bool,
    /// The plan has no children, and those that exist stay as they are.
    pub abandoned: bool,
    /// These keep the resource from being ready.
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// A part that has been left out for now, and is expected to follow by itself.
    pub pending: Option<String>,
    pub rules: Rules,
    /// Sent whenever the status changes.
    pub events: Vec<Event>,
    pub lookups: Vec<LookupRequest>,
    /// Secrets that do not exist, with the keys that were looked for.
    pub missing_secrets: Vec<(Id, Vec<String>)>,
    pub claims: Vec<Claim>,
    /// Set under Standard routing.
    pub routing: Option<Progress>,
    /// An Application's Deployment or StatefulSet, and how many of its pods an update leaves alone.
    pub workload: Option<(Id, i64)>,
    /// Objects of a shared hostname, which the status lists although they are not the resource's own.
    pub shared: Vec<Id>,
    /// Guards whose write can fail without leaving anything open to the gateways.
    pub harmless_failures: Vec<Id>,
    /// When the plan would come out differently without anything having changed.
    pub wake_at: Option<Timestamp>,
    pub schema: StatusSchema,
}
