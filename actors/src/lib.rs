//! An actor runtime for Kubernetes operators.
//!
//! Watchers keep a [`Store`] of resources and of small records of other objects. Each resource has an actor, under a
//! supervisor for its [`Kind`]. When woken, the actor asks the kind for a [`Plan`], writes the children that differ
//! from their records, and hands a [`Report`] to the status aggregator. Whatever the plan read through its [`View`]
//! wakes the actor again when it changes.

mod actor;
mod cache;
mod client;
mod control;
mod engine;
mod model;
mod plan;
mod reconcile;

pub use cache::store::{Conventions, Store};
pub use cache::subscriptions::Listener;
pub use cache::view::View;
pub use client::api::{Api, ApiError};
pub use client::backoff::backoff;
pub use client::metrics::Metrics;
pub use control::lease::Election;
pub use engine::{Engine, Options};
pub use model::content::{digest, merge, strip_empty};
pub use model::id::{ApiKind, Id, Scope};
pub use model::object::{Labels, Meta, OwnerReference, Record, Resource};
pub use plan::{Child, ChildError, Event, Kind, Outcome, Pass, Phase, Plan, Report};
