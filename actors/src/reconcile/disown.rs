//! Giving up the ownership of a resource's defaults, so that a server-side apply can set them without force.
//!
//! The API server gives a changed field to whoever changed it, whatever that request says of `managedFields`. So this
//! takes a request of its own, after the one that added the defaults.

use serde_json::Value;

use crate::{client::error::ApiError, model::id::Id, reconcile::writer::Writer};

/// A merge patch that drops the entries of `manager`, apart from the one for the status. They are read for it, since
/// keeping them would double the size of every resource.
pub(crate) async fn patch(writer: &Writer, id: &Id, manager: &str) -> Result<Value, ApiError> {
    let live = writer.api.get_json(id).await?.unwrap_or_default();
    let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
    let kept = entries.filter(|entry| entry["manager"] != manager || entry["subresource"].is_string());
    let mut patch = Value::Null;
    patch["metadata"]["managedFields"] = kept.cloned().collect();
    Ok(patch)
}
