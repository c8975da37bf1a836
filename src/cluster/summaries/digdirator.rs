//! What is kept of Digdirator's clients.

use serde_json::Value;
use skiperator_actors::Meta;

/// Its `IntegrationType`, which cannot be changed.
pub fn idporten_client(_: &Meta, object: &Value) -> Value {
    object["spec"]["integrationType"].clone()
}
