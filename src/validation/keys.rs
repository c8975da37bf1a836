//! Keys that a pod reads from a Secret or a ConfigMap. The API server takes any, and the pod then never starts.

use skiperator_actors::ApiKind;

use super::{node::Node, pod};
use crate::cluster::kinds::{ANY_SECRET, CONFIG_MAP};

/// The keys of the Secret or ConfigMap of a name, if it is known.
pub type KeysOf<'a> = &'a dyn Fn(&'static ApiKind, &str) -> Option<Vec<String>>;

/// Keys that one message lists.
const MAX_LISTED: usize = 10;

pub fn check(template: &Node, keys_of: KeysOf) {
    let require = |kind: &'static ApiKind, name: &str, key: Node| {
        let Some(keys) = keys_of(kind, name).filter(|keys| !keys.iter().any(|known| known == key.text())) else {
            return;
        };
        let (kind, listed) = (kind.kind, &keys[..keys.len().min(MAX_LISTED)]);
        key.refuse(format!("the {kind} {name} has no key {:?}, so no pod starts; it has {listed:?}", key.text()));
    };
    let pod = template.get("spec");
    for variable in pod::containers(&pod).iter().flat_map(|container| container.list("env")) {
        for (kind, source) in [(&ANY_SECRET, "secretKeyRef"), (&CONFIG_MAP, "configMapKeyRef")] {
            if let Some(it) = variable.get("valueFrom").optional(source).filter(|it| it.value["optional"] != true) {
                require(kind, it.get("name").text(), it.get("key"));
            }
        }
    }
    for volume in pod.list("volumes") {
        for (kind, source, name) in [(&ANY_SECRET, "secret", "secretName"), (&CONFIG_MAP, "configMap", "name")] {
            let source = volume.get(source);
            source.list("items").iter().for_each(|item| require(kind, source.get(name).text(), item.get("key")));
        }
    }
}
