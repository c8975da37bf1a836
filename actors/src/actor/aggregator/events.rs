//! Writing Kubernetes Events.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    client::api::Api,
    control::fence::WriteFence,
    model::{id::Id, kind::ApiKind},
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
    let second = now.strftime("%FT%TZ").to_string();
    let name = &id.name()[..id.name().floor_char_boundary(MAX_NAME)];
    json!({
        "metadata": {"name": format!("{}.{:x}", name.trim_end_matches(['-', '.']), now.as_nanosecond())},
        "involvedObject": {
            "apiVersion": id.kind.api_version, "kind": id.kind.kind, "namespace": id.namespace(), "name": id.name(), "uid": uid,
        },
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "message": event.message[..event.message.floor_char_boundary(MAX_MESSAGE)],
        "source": {"component": format!("{}-controller", id.kind.kind.to_lowercase())},
        "firstTimestamp": second,
        "lastTimestamp": second,
        "count": 1,
    })
}
