//! An actor runtime for Kubernetes operators.
//!
//! Watchers keep a [`Store`] of resources and of small records of other objects. Each resource has an actor, under a
//! supervisor for its [`Kind`]. When woken, the actor asks the kind for a [`Plan`], writes the children that differ
//! from their records, and hands a [`Report`] to the status aggregator. Whatever the plan read through its [`View`]
//! wakes the actor again when it changes.

mod aggregator;
mod api;
mod apply;
mod backoff;
mod change;
mod content;
mod demand;
mod engine;
mod farewell;
mod fights;
mod gate;
mod id;
mod instance;
mod lease;
mod mailbox;
mod metrics;
mod object;
mod plan;
mod scheduler;
mod store;
mod subscriptions;
mod supervisor;
mod view;
mod watch;

pub use api::{Api, ApiError};
pub use backoff::backoff;
pub use content::{digest, merge, strip_empty};
pub use engine::{Engine, Options};
pub use id::{ApiKind, Id, Scope};
pub use lease::Election;
pub use metrics::Metrics;
pub use object::{Labels, Meta, OwnerReference, Record, Resource};
pub use plan::{Child, ChildError, Event, Kind, Outcome, Pass, Phase, Plan, Report};
pub use store::{Conventions, Store};
pub use subscriptions::Listener;
pub use view::View;
