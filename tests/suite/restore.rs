//! A cluster, or a namespace, that comes back from a backup.

use serde_json::json;
use skiperator_testkit::{Cluster, Options};

use crate::common::*;

#[test]
fn children_that_are_restored_into_another_namespace_are_adopted() {
    let manifests =
        app("web", "") + &routing("r", "hostname: saved.example, routes: [{pathPrefix: /, targetApp: web}]");
    let cluster = &Cluster::start(Options::default());
    let _operator = launch(cluster).start();
    cluster.namespace("saved");
    cluster.apply("saved", &manifests);
    cluster.wait_ready("saved/applications/web");
    cluster.wait_ready("saved/routings/r");
    let children = [
        "serviceaccounts/web",
        "services/web",
        "deployments/web",
        "virtualservices/r-routing-ingress",
        "networkpolicies/default-deny",
    ];
    // Velero keeps these fields of the metadata, and has a Service's address allocated anew.
    let back_up = |name: &str| {
        let mut object = cluster.wait(&format!("saved/{name}"), |_| true);
        let old = object["metadata"].take();
        let kept = ["name", "labels", "annotations", "finalizers"];
        object["metadata"] = kept.into_iter().map(|field| (field, old[field].clone())).collect();
        object["metadata"]["namespace"] = "restored".into();
        for pointer in ["/status", "/spec/clusterIP", "/spec/clusterIPs"] {
            object.pointer_mut(pointer).map(serde_json::Value::take);
        }
        object
    };
    let (saved_children, saved_resources) = (children.map(back_up), ["applications/web", "routings/r"].map(back_up));
    cluster.delete("saved/routings/r");
    cluster.wait_gone("saved/virtualservices/r-routing-ingress");

    // Paused, so that the namespace's own children are restored before we make them.
    let pause = |value| json!({"metadata": {"annotations": {"skiperator.kartverket.no/paused": value}}});
    let mut restored = yaml(&namespace("restored", "istio.io/rev: default"));
    restored["metadata"]["annotations"] = pause("true")["metadata"]["annotations"].take();
    cluster.create(&restored);
    let uids = saved_children.map(|child| cluster.create(&child)["metadata"]["uid"].take());
    cluster.patch("namespaces/restored", pause("false"));
    saved_resources.iter().for_each(|resource| drop(cluster.create(resource)));

    cluster.wait_ready("restored/applications/web");
    cluster.wait_ready("restored/routings/r");
    let expected = namespace("restored", "istio.io/rev: default") + &manifests;
    wait_as_rendered(cluster, &["restored"], &["-n", "restored"], &expected);
    assert_eq!(children.map(|name| cluster.get(&format!("restored/{name}"))["metadata"]["uid"].take()), uids);
}
