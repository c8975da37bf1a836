//! The API server's verdicts, by dry runs.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use reqwest::Method;
use serde_json::{Value, json};
use skiperator_testkit::{Cluster, items, path_of};

pub struct Server {
    cluster: &'static Cluster,
    /// By an object's text. Most children are the same for most specs.
    verdicts: Mutex<HashMap<String, Option<String>>>,
    pub requests: AtomicUsize,
}

impl Server {
    pub fn new(cluster: &'static Cluster) -> Self {
        Self { cluster, verdicts: Mutex::default(), requests: AtomicUsize::new(0) }
    }

    /// Why the server refuses the object, or else a pod or a claim that its controller would make.
    pub fn refusal(&self, object: &Value) -> Option<String> {
        self.dry_run(object).or_else(|| made_from(object).iter().find_map(|made| self.dry_run(made)))
    }

    fn dry_run(&self, object: &Value) -> Option<String> {
        let text = object.to_string();
        if let Some(known) = self.verdicts.lock().unwrap().get(&text) {
            return known.clone();
        }
        self.requests.fetch_add(1, Ordering::Relaxed);
        let path = format!("{}?dryRun=All&fieldValidation=Strict", path_of(object).0);
        let request = self.cluster.request(Method::POST, &path).header("content-type", "application/json");
        let verdict = self.cluster.send(request.body(text.clone())).err().map(|failure| {
            assert!([400, 403, 422].contains(&failure.code), "no verdict on {text}: {failure:?}");
            let status: Value = serde_json::from_str(&failure.message).unwrap();
            status["message"].as_str().unwrap().to_owned()
        });
        self.verdicts.lock().unwrap().insert(text, verdict.clone());
        verdict
    }
}

/// Some rules hold only for these, and not for their templates.
fn made_from(workload: &Value) -> Vec<Value> {
    let spec = workload["spec"].pointer("/jobTemplate/spec").unwrap_or(&workload["spec"]);
    let Some(mut pod) = spec.get("template").cloned() else { return Vec::new() };
    let mut made: Vec<_> = items(&spec["volumeClaimTemplates"]).cloned().collect();
    let mut volumes: Vec<_> = items(&pod["spec"]["volumes"]).cloned().collect();
    for claim in &mut made {
        let name = claim["metadata"]["name"].take();
        let claim_name = format!("{}-pod-0", name.as_str().unwrap());
        volumes.retain(|volume| volume["name"] != name);
        volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": claim_name}}));
        (claim["kind"], claim["metadata"]["name"]) = ("PersistentVolumeClaim".into(), claim_name.into());
    }
    pod["spec"]["volumes"] = volumes.into();
    // Its own account is a dry run too, and so does not exist.
    for field in ["serviceAccount", "serviceAccountName"] {
        pod["spec"][field] = "default".into();
    }
    (pod["kind"], pod["metadata"]["name"]) = ("Pod".into(), "pod-0".into());
    made.push(pod);
    for object in &mut made {
        (object["apiVersion"], object["metadata"]["namespace"]) =
            ("v1".into(), workload["metadata"]["namespace"].clone());
    }
    made
}
