//! The writes of a plan that is carried out in memory.

use jiff::Timestamp;
use serde_json::Value;
use skiperator_actors::{Child, Id, Store, View};

use crate::syntax::to_json;

/// A child as the API server would return it.
pub struct Write {
    pub id: Id,
    pub json: String,
}

impl Write {
    /// Takes the bodies out of the children that are not as planned.
    pub fn take_due(store: &Store, children: &mut [Child]) -> Vec<Self> {
        let view = View::detached(store, Timestamp::now());
        let due = |child: &mut Child| {
            let live = store.record(&child.id);
            if live.as_ref().is_some_and(|live| live.ignored || view.is_current(child)) {
                return None;
            }
            let mut stored = child.body.take()?;
            stored["metadata"]["creationTimestamp"] = to_json(live.map(|live| live.created));
            // A Job is shown as it is once released.
            stored["status"] = Value::from_iter([("startTime", "")]);
            Some(Self { id: child.id.clone(), json: encode(&stored) })
        };
        children.iter_mut().filter_map(due).collect()
    }
}

/// Faster than `to_string`, which goes through a formatter.
pub fn encode(object: &Value) -> String {
    serde_json::to_string(object).expect("a JSON value can be written")
}
