//! A cluster, or a namespace, that comes back from a backup.

use serde_json::json;
use skiperator_testkit::{Cluster, Fault, Options, Proxy, Revision, until};

use crate::common::*;

fn with_variable(value: &str) -> String {
    app("a", &format!("env: [{{name: STATE, value: {value}}}]"))
}

fn deploy(cluster: &Cluster, value: &str) {
    cluster.apply("x", &with_variable(value));
    cluster.wait_ready("x/applications/a");
    assert_contains(&cluster.get("x/deployments/a")["spec"], value);
}

/// Makes states that a restore will lose, with versions further ahead than a restarted API server gets by itself.
fn go_on_past_the_backup(cluster: &Cluster) {
    for count in 0..100 {
        cluster.patch("namespaces/default", json!({"metadata": {"annotations": {"count": count.to_string()}}}));
    }
    cluster.apply("x", &app("newcomer", ""));
    cluster.wait_ready("x/applications/newcomer");
    deploy(cluster, "lost");
}

#[test]
fn after_etcd_is_restored_nothing_lost_is_written_and_edits_are_followed() {
    let cluster = bare_cluster();
    let proxy = Proxy::start(&cluster);
    let operator = launch(&cluster).through(&proxy).start();
    cluster.namespace("x");
    deploy(&cluster, "saved");
    operator.wait_idle();
    cluster.back_up();

    // An operator that is frozen throughout does not see that the API server was away.
    for (revision, is_frozen) in [(Revision::AsSaved, false), (Revision::AsSaved, true), (Revision::Bumped, false)] {
        go_on_past_the_backup(&cluster);
        operator.wait_idle();
        // The children are listed first, which makes the restored ones look like drift.
        proxy.inject(|_, path| if path.contains("/applications?") { Fault::Refuse(429) } else { Fault::None });
        let mark = cluster.mark();
        if is_frozen {
            operator.process.signal("STOP");
        }
        cluster.restore(revision);
        operator.process.signal("CONT");
        let has_listed = |plural: &str| {
            let list = format!("/{plural}?limit=250");
            cluster.requests_since(mark).iter().any(|request| request.uri.contains(&list))
        };
        until("the children to be listed", || has_listed("deployments") && has_listed("services"));
        operator.wait_idle();
        proxy.heal();
        until("the Applications to be listed", || has_listed("applications"));
        until("the newcomer to be forgotten", || operator.metric("skiperator_actors", "Application") == 1.0);
        operator.wait_idle();

        let writes = cluster.requests_since(mark).into_iter().filter(|request| request.is_write());
        assert_eq!(writes.map(|request| request.uri).collect::<Vec<_>>(), [""; 0], "{revision:?}");
        // This has the generation that the lost edit had.
        deploy(&cluster, "edited");
    }
}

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
