//! The floor: what the operator wrote, written again to a new cluster by a client with no logic and no watches.

use std::{collections::BTreeMap, thread, time::Instant};

use reqwest::Method;
use serde_json::{Value, json};
use skiperator::{cluster::kinds::APPLICATION, kinds};
use skiperator_actors::{ApiKind, WatchScope};
use skiperator_testkit::{Client, Cluster, Registry, items, path_of};

use crate::{Arguments, report::Figures, stage};

const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const MANAGED: &str = "?labelSelector=app.kubernetes.io/managed-by%3Dskiperator";
const QUERY: &str = "?fieldManager=floor&fieldValidation=Ignore";
/// Stands for the owner's UID, which is another in the new cluster.
const UID: &str = "00000000-owner";

/// The writes for one Application or namespace, as text.
#[derive(Default)]
pub struct Unit {
    /// The Application's path, the patch with its finalizer and defaults, and its status.
    resource: Option<(String, String, String)>,
    /// A collection, and the object to create in it.
    pub children: Vec<(String, String)>,
}

fn each_of(cluster: &Cluster, kind: &ApiKind, query: &str, mut each: impl FnMut(Value)) {
    pages(cluster, &(kind.path("") + query), JSON, |page| {
        for mut object in items(&serde_json::from_str::<Value>(page).unwrap()["items"]).cloned() {
            (object["apiVersion"], object["kind"]) = (kind.api_version.into(), kind.kind.into());
            each(object);
        }
    });
}

pub fn record(cluster: &Cluster) -> Vec<Unit> {
    let mut units = BTreeMap::<String, Unit>::new();
    each_of(cluster, &APPLICATION, "", |app| {
        let (metadata, spec) = (&app["metadata"], &app["spec"]);
        let patch = json!({
            "metadata": {"finalizers": metadata["finalizers"], "labels": metadata["labels"]},
            "spec": {"replicas": spec["replicas"], "strategy": spec["strategy"]},
        });
        let status = json!([{"op": "add", "path": "/status", "value": app["status"]}]);
        units.entry(metadata["name"].to_string()).or_default().resource =
            Some((path_of(&app).1, patch.to_string(), status.to_string()));
    });
    for kind in kinds::child_kinds() {
        each_of(cluster, kind, MANAGED, |mut child| {
            let mut old = child["metadata"].take();
            old.pointer_mut("/ownerReferences/0/uid").into_iter().for_each(|uid| *uid = UID.into());
            child["metadata"] = ["name", "namespace", "labels", "annotations", "ownerReferences"]
                .into_iter()
                .map(|key| (key, old[key].clone()))
                .collect();
            for pointer in
                ["/status", "/spec/clusterIP", "/spec/clusterIPs", "/spec/ipFamilies", "/spec/ipFamilyPolicy"]
            {
                child.pointer_mut(pointer).map(Value::take);
            }
            skiperator_actors::strip_empty(&mut child);
            let unit = units.entry(old["labels"]["app.kubernetes.io/name"].to_string()).or_default();
            unit.children.push((path_of(&child).0 + QUERY, child.to_string()));
        });
    }
    units.into_values().collect()
}

pub fn measure(arguments: &Arguments, registry: &Registry, units: &[Unit], figures: &mut Figures) {
    let cluster = stage::start(arguments.size, arguments.command.is_some(), registry);
    let client = cluster.as_operator();
    let send = |method, path: &str, content_type: &str, accept: &str, body: String| {
        client
            .send(client.request(method, path).header("content-type", content_type).header("accept", accept).body(body))
            .unwrap()
    };
    eprintln!("The floor");
    // The same observer as the operator had.
    let (changes, size, started) = (cluster.watch("applications"), arguments.size, Instant::now());
    let server_cpu = cluster.api_server().cpu();
    let observer = thread::spawn(move || stage::until_ready(changes, size, started));
    stage::in_parallel(units, |unit| {
        let patched = unit.resource.as_ref().map(|(path, patch, _)| {
            let answer =
                send(Method::PATCH, &format!("{path}{QUERY}"), "application/merge-patch+json", METADATA, patch.clone());
            serde_json::from_str::<Value>(&answer).unwrap()
        });
        let uid = patched.as_ref().and_then(|object| object["metadata"]["uid"].as_str()).unwrap_or_default();
        unit.children
            .iter()
            .for_each(|(path, body)| drop(send(Method::POST, path, JSON, JSON, body.replace(UID, uid))));
        if let Some((path, _, status)) = &unit.resource {
            send(
                Method::PATCH,
                &format!("{path}/status{QUERY}"),
                "application/json-patch+json",
                METADATA,
                status.clone(),
            );
        }
    });
    figures.cold_start.bare = started.elapsed().as_secs_f64();
    observer.join().unwrap();
    figures.api_server_cpu.bare = cluster.api_server().cpu() - server_cpu;
}

/// Seconds that a bare client needs for the lists of a restart, all kinds at once.
pub fn list_everything(cluster: &Cluster) -> f64 {
    let (client, started) = (&cluster.as_operator(), Instant::now());
    thread::scope(|scope| {
        for kind in kinds::watched() {
            let (path, accept) = match kind.scope {
                WatchScope::Managed => (kind.path("") + MANAGED, JSON),
                WatchScope::Metadata => (kind.path(""), METADATA_LIST),
                WatchScope::Namespace(namespace) | WatchScope::Named(namespace, _) => (kind.path(namespace), JSON),
                _ => (kind.path(""), JSON),
            };
            scope.spawn(move || pages(client, &path, accept, |_| {}));
        }
    });
    started.elapsed().as_secs_f64()
}

/// Every object of a collection, page by page. `path` may have a query.
fn pages(client: &Client, path: &str, accept: &str, mut each: impl FnMut(&str)) {
    #[derive(serde::Deserialize)]
    struct Page {
        metadata: Value,
    }
    let (separator, mut token) = (if path.contains('?') { '&' } else { '?' }, String::new());
    loop {
        let request = client.request(Method::GET, &format!("{path}{separator}limit=500&continue={token}"));
        let text = client.send(request.header("accept", accept)).unwrap();
        each(&text);
        match serde_json::from_str::<Page>(&text).unwrap().metadata["continue"].as_str() {
            Some(next) if !next.is_empty() => token = next.into(),
            _ => return,
        }
    }
}
