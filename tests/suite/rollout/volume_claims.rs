//! The claims of a stateful Application, with the test in the part of the storage controllers.

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Options, items, until};

use crate::common::*;

const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";

fn stateful(class: &str, size: &str) -> String {
    let claim = format!(
        "accessModes: [ReadWriteOnce], storageClassName: {class}, resources: {{requests: {{storage: {size}}}}}"
    );
    format!("stateful: {{enabled: true, volumeClaimTemplates: [{{name: data, mountPath: /d, spec: {{{claim}}}}}]}}")
}

fn storage_class(cluster: &Cluster, name: &str, can_grow: bool) {
    cluster.create(&json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
        "provisioner": "test.example", "allowVolumeExpansion": can_grow,
    }));
}

fn claim(namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}")
}

fn bind(cluster: &Cluster, claim: &str, capacity: &str) {
    cluster.wait(claim, |_| true);
    cluster.patch(&format!("{claim}/status"), json!({"status": {"phase": "Bound", "capacity": {"storage": capacity}}}));
}

fn requested(claim: &Value) -> &Value {
    &claim["spec"]["resources"]["requests"]["storage"]
}

fn says(application: &Value, text: &str) -> bool {
    application["status"]["warnings"].to_string().contains(text)
}

/// The cure that the warning about the templates names. Gives the Application once that warning has gone.
fn make_anew(cluster: &Cluster, namespace: &str) -> Value {
    let application = format!("{namespace}/applications/a");
    cluster.wait(&application, |app| says(app, "--cascade=orphan"));
    cluster.delete_as(&format!("{namespace}/statefulsets/a"), "Orphan");
    cluster.wait(&application, |app| !says(app, "--cascade=orphan"))
}

#[test]
fn only_the_statefulsets_own_claims_are_grown_and_none_is_shrunk() {
    storage_class(&SHARED.cluster, "growing", true);
    let cluster = given("grown", &app("a", &stateful("growing", "1Gi")));
    let (application, own) = ("grown/applications/a", claim("grown", "data-a-0"));
    bind(cluster, &own, "1Gi");
    let others = [("data-a-1", "b", "1Gi"), ("data-a-copy", "a", "1Gi"), ("data-a-2", "a", "9Gi")];
    for (name, app, size) in others {
        let mut spec = cluster.get(&own)["spec"].take();
        spec["resources"]["requests"]["storage"] = size.into();
        let metadata = json!({"name": name, "namespace": "grown", "labels": {"app": app}});
        cluster
            .create(&json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}));
        bind(cluster, &claim("grown", name), size);
    }

    cluster.patch(application, spec(&stateful("growing", "5Gi")));
    cluster.wait(&own, |claim| requested(claim) == "5Gi");
    assert!(says(&make_anew(cluster, "grown"), "the claim data-a-0 still has 1Gi"));
    bind(cluster, &own, "5Gi");
    cluster.wait(application, |app| !warns(app, "SettingNotApplied"));

    cluster.patch(application, spec(&stateful("growing", "1Gi")));
    cluster.wait_ready(application);
    assert_eq!(requested(&cluster.get(&own)), "5Gi");
    for (name, _, size) in others {
        assert_eq!(requested(&cluster.get(&claim("grown", name))), size, "{name}");
    }
}

#[test]
fn a_claim_that_cannot_grow_is_warned_of_until_its_class_allows_it() {
    storage_class(&SHARED.cluster, "rigid", false);
    let cluster = given("rigid", &app("a", &stateful("rigid", "1Gi")));
    let (application, own) = ("rigid/applications/a", claim("rigid", "data-a-0"));
    bind(cluster, &own, "1Gi");
    let (mark, began) = (cluster.mark(), std::time::Instant::now());
    cluster.patch(application, spec(&stateful("rigid", "5Gi")));
    cluster.wait(application, |app| says(app, "must support resize"));
    assert!(says(&make_anew(cluster, "rigid"), "the claim data-a-0 still has 1Gi"));
    cluster.wait_ready(application);
    // Several passes have run by now. One try may have been for a version from before the claim was bound, and the
    // count starts over if a pass found no StatefulSet.
    let tries = cluster.requests_since(mark).iter().filter(|request| request.uri.starts_with(&own)).count();
    assert!(tries as u64 <= 3 + began.elapsed().as_secs() / 5, "{tries} tries");

    cluster.patch(&format!("{CLASSES}/rigid"), json!({"allowVolumeExpansion": true}));
    cluster.wait(&own, |claim| requested(claim) == "5Gi");
}

#[test]
fn without_the_right_to_see_claims_the_warning_stays() {
    let cluster = Cluster::start(Options::default());
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster.yaml";
    let rules = cluster.get(role)["rules"].take();
    let rules: Vec<_> = items(&rules).filter(|rule| rule["resources"][0] != "persistentvolumeclaims").collect();
    cluster.patch(role, json!({"rules": rules}));
    let operator = launch(&cluster).start();
    until("the kind to be given up", || operator.metric("skiperator_kind_unavailable", "persistentvolumeclaims") > 0.0);
    cluster.namespace("blind");
    cluster.apply("blind", &app("a", &stateful("any", "1Gi")));
    assert!(!warns(&cluster.wait_ready("blind/applications/a"), "SettingNotApplied"));

    cluster.patch("blind/applications/a", spec(&stateful("any", "5Gi")));
    make_anew(&cluster, "blind");
    operator.wait_idle();
    assert!(says(&cluster.wait_ready("blind/applications/a"), "the claims may be smaller than 5Gi"));
}

#[test]
fn a_block_claim_is_a_device_and_an_edit_of_the_mode_leaves_the_pods_as_they_are() {
    let claims = |modes: [&str; 2]| {
        let size = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
        let raw = format!("{{name: raw, mountPath: /dev/raw, subPath: s, spec: {{{size}, volumeMode: {}}}}}", modes[0]);
        let data = format!("{{name: data, mountPath: /d, spec: {{{size}, volumeMode: {}}}}}", modes[1]);
        format!("stateful: {{enabled: true, volumeClaimTemplates: [{raw}, {data}]}}")
    };
    let cluster = given("block", &app("a", &claims(["Block", "Filesystem"])));
    assert!(says(&cluster.wait_ready("block/applications/a"), "[0].subPath: has no effect"));
    let container = || cluster.get("block/statefulsets/a")["spec"]["template"]["spec"]["containers"][0].take();
    let before = container();
    assert_eq!(before["volumeDevices"], json!([{"name": "raw", "devicePath": "/dev/raw"}]));
    assert_eq!(items(&before["volumeMounts"]).map(|mount| &mount["name"]).collect::<Vec<_>>(), ["tmp", "data"]);

    cluster.patch("block/applications/a", spec(&claims(["Filesystem", "Block"])));
    assert!(says(&cluster.wait_ready("block/applications/a"), "cannot be changed in a StatefulSet"));
    assert_eq!(container(), before);
}
