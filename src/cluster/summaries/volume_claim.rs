//! What is kept of a PersistentVolumeClaim: its size, and the workload that it is labelled for.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skiperator_actors::Meta;

use super::text;
use crate::syntax::to_json;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct VolumeClaim {
    pub requested: String,
    /// Unset until it is bound. It lags behind the request while the volume grows.
    pub capacity: Option<String>,
}

pub fn summary(_: &Meta, object: &Value) -> Value {
    to_json(VolumeClaim {
        requested: text(&object["spec"]["resources"]["requests"]["storage"]),
        capacity: object["status"]["capacity"]["storage"].as_str().map(Into::into),
    })
}

/// The index key of the claims with an `app` label. A StatefulSet gives its claims the labels that it selects by.
pub fn labelled_for(namespace: &str, app: &str) -> String {
    format!("volume:{namespace}/{app}")
}

pub fn index_keys(meta: &Meta, _: &Value) -> Vec<String> {
    Vec::from_iter(meta.labels.get("app").map(|app| labelled_for(&meta.namespace, app)))
}
