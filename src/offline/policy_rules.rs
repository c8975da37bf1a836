//! The rules of the NetworkPolicies on some pods, in one direction, found by the workload that they name.

use std::collections::HashMap;

use serde_json::Value;
use skiperator_actors::Resource;

use crate::cluster::summaries::items;

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

#[derive(Default)]
pub struct PolicyRules {
    rules: Vec<Value>,
    /// By `app` label, and by namespace where the peer names one. A target of a thousand callers has as many peers.
    peers: HashMap<(String, Option<String>), Vec<Peer>>,
}

struct Peer {
    /// Its position in `rules`.
    rule: usize,
    namespace_labels: Vec<(String, String)>,
}

impl PolicyRules {
    /// `peers` is the field that lists them.
    pub fn add(&mut self, rule: Value, peers: &str) {
        for peer in items(&rule[peers]) {
            let Some(app) = peer["podSelector"]["matchLabels"]["app"].as_str() else { continue };
            let labels = &peer["namespaceSelector"]["matchLabels"];
            let pairs = labels.as_object().into_iter().flatten();
            let namespace_labels =
                pairs.map(|(key, it)| (key.clone(), it.as_str().unwrap_or_default().into())).collect();
            let key = (app.into(), labels[NAMESPACE_NAME].as_str().map(Into::into));
            self.peers.entry(key).or_default().push(Peer { rule: self.rules.len(), namespace_labels });
        }
        self.rules.push(rule);
    }

    pub fn all(&self) -> &[Value] {
        &self.rules
    }

    /// The rules with a peer that selects the pods of `app`.
    pub fn selecting(&self, namespace: &Resource, app: &str) -> Vec<&Value> {
        let keys = [Some(namespace.name().to_owned()), None].map(|name| (app.to_owned(), name));
        let candidates = keys.iter().filter_map(|key| self.peers.get(key)).flatten();
        let selects =
            |peer: &&Peer| peer.namespace_labels.iter().all(|(key, it)| namespace.label(key) == Some(it.as_str()));
        candidates.filter(selects).map(|peer| &self.rules[peer.rule]).collect()
    }
}
