//! The Applications that the benchmarks run on.

use serde_json::{Value, json};

pub const PER_NAMESPACE: usize = 20;

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"istio.io/rev": "default"}}})
}

pub fn home(index: usize) -> String {
    format!("team-{}", index / PER_NAMESPACE)
}

/// Half are minimal. Three in ten have an ingress and a rule in each direction, and two in ten an external host
/// and metrics as well. There are 50 images.
pub fn application(index: usize, namespace: &str, registry: &str) -> Value {
    let mut spec = json!({"image": format!("{registry}/app-{}:1.0", index % 50), "port": 8080});
    let neighbour = |step: usize| format!("app-{}", index / 10 * 10 + 5 + (index + step) % 5);
    if index % 10 >= 5 {
        spec["ingresses"] = json!([format!("app-{index}.{namespace}.example.com")]);
        spec["accessPolicy"] = json!({
            "inbound": {"rules": [{"application": neighbour(4)}]},
            "outbound": {"rules": [{"application": neighbour(1), "ports": [{"port": 8080, "protocol": "TCP"}]}]},
        });
    }
    if index % 10 >= 8 {
        spec["accessPolicy"]["outbound"]["external"] = json!([{"host": "api.example.org"}]);
        spec["prometheus"] = json!({"port": 8080, "path": "/metrics"});
    }
    let metadata = json!({"name": format!("app-{index}"), "namespace": namespace});
    json!({"apiVersion": "skiperator.kartverket.no/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
}
