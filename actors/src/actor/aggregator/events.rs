//! Writing Kubernetes Events.

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1 as core,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use serde_json::Value;

use crate::{
    client::api::Api,
    control::fence::WriteFence,
    model::{id::Id, json::to_json, kind::ApiKind},
    plan::Event,
};

static EVENT: ApiKind = ApiKind::new("v1", "Event", "events");

/// Bytes of the resource's name that go into the event's, which leaves room for the suffix.
const MAX_NAME: usize = 200;
const MAX_MESSAGE: usize = 1024;

/// Events are a courtesy: one that cannot be written is not tried again.
pub(super) async fn write_event(api: &Api, fence: &WriteFence, id: &Id, uid: &str, event: &Event) {
    // Kubernetes keeps the events of cluster-scoped objects in `default`.
    let namespace = if id.namespace().is_empty() { "default" } else { id.namespace() };
    if let Err(error) = fence.send(id, api.create(&EVENT, namespace, &event_object(id, uid, event))).await {
        tracing::debug!(resource = %id, %error, "cannot write an event");
    }
}

fn event_object(id: &Id, uid: &str, event: &Event) -> Value {
    let now = Timestamp::now();
    let name = id.name()[..id.name().floor_char_boundary(MAX_NAME)].trim_end_matches(['-', '.']);
    to_json(core::Event {
        metadata: ObjectMeta { name: Some(format!("{name}.{:x}", now.as_nanosecond())), ..ObjectMeta::default() },
        involved_object: core::ObjectReference {
            api_version: Some(id.kind.api_version.into()),
            kind: Some(id.kind.kind.into()),
            namespace: Some(id.namespace().into()),
            name: Some(id.name().into()),
            uid: Some(uid.into()),
            ..Default::default()
        },
        type_: Some(if event.warning { "Warning" } else { "Normal" }.into()),
        reason: Some(event.reason.clone()),
        message: Some(event.message[..event.message.floor_char_boundary(MAX_MESSAGE)].into()),
        source: Some(core::EventSource {
            component: Some(format!("{}-controller", id.kind.kind.to_lowercase())),
            host: None,
        }),
        first_timestamp: Some(Time(now)),
        last_timestamp: Some(Time(now)),
        count: Some(1),
        ..Default::default()
    })
}
