//! Cleaning up after a resource that is being deleted, or is gone.
//!
//! Kubernetes collects the children in the owner's namespace. Those elsewhere can have no owner reference, so they
//! are ours to delete, unless the resource was deleted with `--cascade=orphan`.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::{
    cache::store::Store,
    client::error::ApiError,
    model::{id::Id, json::to_json, record::Record, resource::Resource},
    reconcile::{slow_writes::SlowWrites, writer::Writer},
};

/// The children that are ours to delete: none if the garbage collector has taken the owner reference off a local one.
pub(crate) fn remaining_children(store: &Store, owner: &Id) -> Vec<Arc<Record>> {
    let mut children = store.children(owner);
    children.retain(|child| child.is_prunable());
    let is_orphaned = |child: &Arc<Record>| child.id.namespace() == owner.tenant() && child.controller.is_none();
    if children.iter().any(is_orphaned) { Vec::new() } else { children }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cleanup {
    Done,
    /// Nothing was written, because nothing was ours to do.
    Skipped,
}

/// Deletes the remote children of a resource that is being deleted, and then removes our finalizers.
pub(crate) async fn finalize(
    writer: &Arc<Writer>,
    slow: &mut SlowWrites,
    resource: &Arc<Resource>,
    finalizers: &[&str],
) -> Result<Cleanup, ApiError> {
    let others: Vec<_> =
        resource.finalizers.iter().filter(|name| !finalizers.contains(&name.as_str())).cloned().collect();
    if others.len() == resource.finalizers.len() {
        return Ok(Cleanup::Skipped);
    }
    if !resource.orphaning {
        for child in remaining_children(&writer.store, &resource.id) {
            if child.id.namespace() != resource.namespace() {
                slow.delete(writer, &child).await.into_result()?;
            }
        }
    }
    // The finalizers go last: if a delete fails or the process dies, the resource is still there to try again for.
    let metadata = to_json(ObjectMeta { finalizers: Some(others), ..ObjectMeta::default() });
    match slow.patch(writer, resource, Value::from_iter([("metadata", metadata)])).await.into_result() {
        Err(error) if error.code() != 404 => Err(error),
        _ => Ok(Cleanup::Done),
    }
}

/// Deletes what a deleted resource left behind, once the API server confirms that it is gone.
pub(crate) async fn delete_remaining_children(
    writer: &Arc<Writer>,
    slow: &mut SlowWrites,
    owner: &Id,
) -> Result<Cleanup, ApiError> {
    // The store alone is no proof: the owner's watch can lag behind those of its children, or be blind.
    if writer.store.unavailable.contains_key(owner.kind) || writer.api.get(owner).await?.is_some() {
        return Ok(Cleanup::Skipped);
    }
    for child in remaining_children(&writer.store, owner) {
        slow.delete(writer, &child).await.into_result()?;
    }
    Ok(Cleanup::Done)
}
