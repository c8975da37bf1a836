//! Cleaning up after a resource that is being deleted, or is gone.
//!
//! Kubernetes collects the children in the owner's namespace. Those elsewhere can have no owner reference, so they
//! are ours to delete, unless the resource was deleted with `--cascade=orphan`.

use std::sync::Arc;

use serde_json::json;

use crate::{
    client::error::ApiError,
    engine::Engine,
    model::{id::Id, record::Record, resource::Resource},
};

/// The children that are ours to delete: none if the garbage collector has taken the owner reference off a local one.
pub(crate) fn remaining_children(engine: &Engine, owner: &Id) -> Vec<Arc<Record>> {
    let mut children = engine.store.children(owner);
    children.retain(|child| child.is_prunable());
    if children.iter().any(|child| child.id.namespace() == owner.tenant() && child.controller.is_none()) {
        children.clear();
    }
    children
}

/// Deletes the remote children of a resource that is being deleted, and then removes our finalizers.
pub(crate) async fn finalize(engine: &Engine, resource: &Resource, finalizers: &[&str]) -> Result<bool, ApiError> {
    let others: Vec<_> = resource.finalizers.iter().filter(|name| !finalizers.contains(&name.as_str())).collect();
    if others.len() == resource.finalizers.len() {
        return Ok(false);
    }
    if !resource.orphaning {
        for child in
            remaining_children(engine, &resource.id).iter().filter(|child| child.id.namespace() != resource.namespace())
        {
            engine.delete(&resource.id, child).await?;
        }
    }
    match engine.patch(resource, json!({"metadata": {"finalizers": others}})).await {
        Err(error) if error.code() != 404 => Err(error),
        _ => Ok(true),
    }
}

/// Deletes what a vanished resource left behind, once the API server confirms that it is gone.
pub(crate) async fn delete_remaining_children(engine: &Engine, owner: &Id) -> Result<bool, ApiError> {
    if engine.store.unavailable.contains_key(owner.kind) || engine.api.get(owner).await?.is_some() {
        return Ok(false);
    }
    for child in remaining_children(engine, owner) {
        engine.delete(owner, &child).await?;
    }
    Ok(true)
}
