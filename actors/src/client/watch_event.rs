//! One event of a watch. Most are echoes of our own writes, so only its head is read until more is needed.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::{id::Id, kind::ApiKind};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

pub(crate) struct WatchEvent {
    pub event_type: EventType,
    pub id: Id,
    pub version: u64,
    line: String,
}

#[derive(Deserialize)]
struct Event<T> {
    #[serde(rename = "type")]
    event_type: EventType,
    object: T,
}

/// The metadata that tells which state of which object this is.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    name: String,
    namespace: String,
    resource_version: String,
}

impl WatchEvent {
    pub fn read(kind: &'static ApiKind, line: String) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Object {
            #[serde(default)]
            metadata: Head,
        }
        let Event { event_type, object: Object { metadata } } = serde_json::from_str(&line)?;
        let (id, version) =
            (kind.id(&metadata.namespace, &metadata.name), metadata.resource_version.parse().unwrap_or(0));
        Ok(Self { event_type, id, version, line })
    }

    /// An object of a list, as if a watch had brought it.
    pub fn listed(id: Id, version: u64, json: &str) -> Self {
        Self { event_type: EventType::Added, id, version, line: format!(r#"{{"type":"ADDED","object":{json}}}"#) }
    }

    pub fn object(&self) -> serde_json::Result<&str> {
        serde_json::from_str::<Event<&RawValue>>(&self.line).map(|event| event.object.get())
    }
}
