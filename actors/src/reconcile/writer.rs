//! The writes that an actor makes: each passes the fence, and has a span of its own.

use std::{pin::pin, sync::Arc};

use serde_json::Value;
use tokio::time::timeout;
use tracing::Instrument;

use crate::{
    cache::{notify::Source, store::Store},
    client::{api::Api, error::ApiError},
    control::{fence::WriteFence, slow_lane::SlowLane},
    model::{id::Id, record::Record, resource::Resource},
    plan::Amendment,
};

/// `owner` is always the resource on whose behalf the write is made.
pub(crate) struct Writer {
    pub api: Api,
    pub store: Arc<Store>,
    pub fence: Arc<WriteFence>,
    pub slow_lane: Arc<SlowLane>,
}

impl Writer {
    /// Gives the object as it was stored.
    pub async fn create(&self, owner: &Id, child: &Id, body: &Value) -> Result<String, ApiError> {
        self.send(owner, "create", child, self.api.create(child.kind, child.namespace(), body)).await
    }

    /// Gives the object as it was stored. The body's resourceVersion is the precondition.
    pub async fn update(&self, owner: &Id, child: &Id, body: &Value) -> Result<String, ApiError> {
        self.send(owner, "update", child, self.api.replace(child, body)).await
    }

    /// Deletes a child, if it still is as its record says.
    pub async fn delete(&self, owner: &Id, child: &Record) -> Result<(), ApiError> {
        match self.send(owner, "delete", &child.id, self.api.delete(child)).await {
            Err(error) if error.code() != 404 => return Err(error),
            _ => self.store.mark_terminating(child),
        }
        Ok(())
    }

    /// Sends a merge patch for a resource, if it still is as it was planned.
    pub async fn patch(&self, resource: &Resource, mut patch: Value) -> Result<(), ApiError> {
        let id = &resource.id;
        // Without the version, a default would overwrite a value that the user has set since the plan, and a list of
        // finalizers would drop one that was just added.
        patch["metadata"]["resourceVersion"] = resource.version.to_string().into();
        // Begun before the request, because the watch can echo it before the reply arrives.
        let in_progress = self.store.begin_write(id);
        let mut request = pin!(self.send(id, "patch", id, self.api.merge_patch(id, &patch)));
        let Ok(reply) = timeout(self.slow_lane.patience(), &mut request).await else {
            // The user's edits must not wait behind it.
            drop(in_progress);
            return self.store.ingest_late_reply(resource, &request.await?).map_err(ApiError::transport);
        };
        self.store.ingest(id.kind, &reply?, Source::Reply(id)).map_err(ApiError::transport)?;
        Ok(())
    }

    /// Sends a merge patch for an object that is no child, if it still has the version that the plan saw.
    pub async fn amend(&self, owner: &Id, amendment: Amendment) -> Result<(), ApiError> {
        let Amendment { id, version, mut patch } = amendment;
        patch["metadata"]["resourceVersion"] = version.to_string().into();
        self.send(owner, "patch", &id, self.api.merge_patch(&id, &patch)).await.map(drop)
    }

    /// Reads a resource that was kept without its bulk.
    pub async fn read_again(&self, id: &Id) -> Result<(), ApiError> {
        // As for a write: the reply must not bring back a resource whose deletion has overtaken it.
        let _in_progress = self.store.begin_write(id);
        match self.api.get(id).await? {
            Some(json) => self.store.ingest_again(id, &json).map_err(ApiError::transport),
            None => Ok(()),
        }
    }

    async fn send<T>(
        &self,
        owner: &Id,
        verb: &str,
        object: &Id,
        request: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let name = [verb, object.kind.kind].join(" ");
        let span = tracing::info_span!("write", otel.name = name, namespace = object.namespace(), name = object.name());
        self.fence.send(owner, request).instrument(span).await
    }
}
