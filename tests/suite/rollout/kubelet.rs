//! What a kubelet would do to a pod, and what a user would then see.

use reqwest::Method;
use serde_json::{Value, json};
use skiperator_testkit::{Cluster, eventually, items};

use crate::common::*;

pub const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub struct Pod<'a> {
    cluster: &'a Cluster,
    pub object: Value,
    path: String,
}

impl<'a> Pod<'a> {
    /// Waits for the namespace to have one pod.
    pub fn only(cluster: &'a Cluster, namespace: &str) -> Self {
        let mut pods = cluster.wait(&format!("{namespace}/pods"), |list| items(&list["items"]).count() == 1);
        let object = pods["items"][0].take();
        let path = format!("{namespace}/pods/{}", object["metadata"]["name"].as_str().unwrap());
        Self { cluster, object, path }
    }

    pub fn bind(&self, node: &str) {
        let name = &self.object["metadata"]["name"];
        let binding =
            json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": node}});
        self.cluster
            .send(self.cluster.request(Method::POST, &format!("{}/binding", self.path)).json(&binding))
            .unwrap();
    }

    /// `fields` is the inside of the container's status, as a YAML flow map.
    pub fn set_container(&self, fields: &str) {
        let mut container = yaml(&format!("{{{fields}}}"));
        container["name"] = self.object["spec"]["containers"][0]["name"].clone();
        let ready = json!({"type": "Ready", "status": if container["ready"] == true { "True" } else { "False" }});
        let status = json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]});
        self.cluster.patch(&format!("{}/status", self.path), json!({"status": status}));
    }

    pub fn set_ready(&self) {
        self.set_container("ready: true, state: {running: {}}");
    }

    pub fn tell(&self, reason: &str, message: &str) {
        let metadata = &self.object["metadata"];
        let container = self.object["spec"]["containers"][0]["name"].as_str().unwrap();
        self.cluster.create(&json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": metadata["namespace"], "generateName": "kubelet-"},
            "involvedObject": {
                "kind": "Pod",
                "namespace": metadata["namespace"],
                "name": metadata["name"],
                "uid": metadata["uid"],
                "fieldPath": format!("spec.containers{{{container}}}"),
            },
            "reason": reason,
            "message": message,
            "firstTimestamp": LONG_AGO,
            "lastTimestamp": LONG_AGO,
        }));
    }
}

/// Waits until `status.cause` has the text, and gives the status.
#[track_caller]
pub fn wait_cause(cluster: &Cluster, resource: &str, text: &str) -> Value {
    let has_it = |resource: &Value| resource["status"]["cause"].as_str().is_some_and(|cause| cause.contains(text));
    cluster.wait(resource, has_it)["status"].take()
}

#[track_caller]
pub fn wait_phase(cluster: &Cluster, application: &str, phase: &str) -> Value {
    let has_it = |app: &Value| {
        let rollout = &app["status"]["rollout"];
        rollout["phase"] == phase && rollout["observedGeneration"] == app["metadata"]["generation"]
    };
    cluster.wait(application, has_it)["status"].take()
}

/// A resource's row as `kubectl get` gets it, by the names of the columns.
pub fn row(cluster: &Cluster, resource: &str) -> Value {
    let request =
        cluster.request(Method::GET, resource).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io");
    let table: Value = serde_json::from_str(&cluster.send(request).unwrap()).unwrap();
    let names = items(&table["columnDefinitions"]).map(|column| column["name"].as_str().unwrap());
    names.zip(items(&table["rows"][0]["cells"]).cloned()).collect()
}

/// The messages of the namespace's events with a reason, once there are at least `count`.
#[track_caller]
pub fn wait_events(cluster: &Cluster, namespace: &str, reason: &str, count: usize) -> Vec<Value> {
    eventually(|| {
        let events = cluster.list(&format!("{namespace}/events?fieldSelector=reason%3D{reason}"));
        let messages: Vec<_> = events.into_iter().map(|mut event| event["message"].take()).collect();
        if messages.len() >= count { Ok(messages) } else { Err(format!("the {reason} events are {messages:?}")) }
    })
}
