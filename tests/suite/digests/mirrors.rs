//! An admission policy that points images at a mirror.

use axum::{Json, Router, routing::post};
use base64::prelude::*;
use skiperator_testkit::{Certificate, Fault, Proxy, serve_tls};

use super::*;

const PINNED_IMAGES: &str = "skiperator.kartverket.no/pinned-images";
const MIRROR: &str = "mirror.example/";

/// Keeps only the last element of the name, so that `a/app:1` and `b/app:1` look the same.
fn mirrored(image: &str) -> String {
    format!("{MIRROR}{}", image.rsplit('/').next().unwrap())
}

impl Scene {
    /// Returns once the API server calls it.
    fn install_policy(&self) {
        let mutate = async |Json(review): Json<Value>| {
            let path = "/spec/template/spec/containers/0/image";
            let image = mirrored(review["request"]["object"].pointer(path).unwrap().as_str().unwrap());
            let patch = BASE64_STANDARD.encode(json!([{"op": "replace", "path": path, "value": image}]).to_string());
            let response =
                json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
            Json(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
        };
        let identity = Certificate::generate();
        let url = format!("https://{}/", serve_tls(Router::new().route("/", post(mutate)), &identity));
        self.cluster.create(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "mirror"},
            "webhooks": [{
                "name": "mirror.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
                "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(&identity.certificate)},
                "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["deployments"]}],
            }],
        }));
        let probe = yaml(
            "{apiVersion: apps/v1, kind: Deployment, metadata: {generateName: probe-, namespace: x}, spec: {selector: \
            {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}",
        );
        until("the policy to take effect", || self.cluster.create(&probe).to_string().contains(MIRROR));
    }

    fn wait_annotated(&self) {
        self.cluster.wait(DEPLOYMENT, |deployment| deployment["metadata"]["annotations"][PINNED_IMAGES].is_string());
    }

    #[track_caller]
    fn assert_runs_present_digest_of(&self, image: &str) {
        assert_eq!(image_of(&self.cluster, DEPLOYMENT), mirrored(&self.registry.pinned(image)));
    }
}

#[test]
fn a_rewritten_image_keeps_its_digest_until_its_text_changes() {
    let scene = Scene::new();
    scene.install_policy();
    let operator = scene.start(&[]);
    scene.wait_annotated();
    scene.assert_runs_present_digest_of("a/app:1");
    let template = scene.template();

    scene.registry.move_tags();
    drop(operator);
    scene.cluster.patch(APPLICATION, spec("replicas: 2"));
    let _operator = scene.start(&[]);
    scene.cluster.wait_ready(APPLICATION);
    scene.edit("replicas: 3");
    assert_eq!((scene.template(), scene.registry.lookups()), (template, 1));

    scene.edit_image("b/app:1");
    scene.assert_runs_present_digest_of("b/app:1");
}

/// Leaves a rewritten workload as earlier releases do: without the annotation, and without the pause before a stop.
fn left_by_an_earlier_release(before_it_stops: impl FnOnce(&Scene)) -> Scene {
    let scene = Scene::new();
    let operator = scene.start(&["--drain-seconds=0"]);
    scene.cluster.wait_ready(APPLICATION);
    before_it_stops(&scene);
    drop(operator);
    scene.install_policy();
    scene.cluster.patch(DEPLOYMENT, json!({}));
    scene.assert_runs_present_digest_of("a/app:1");
    assert!(scene.cluster.get(DEPLOYMENT)["metadata"]["annotations"][PINNED_IMAGES].is_null());
    scene.registry.move_tags();
    scene
}

#[test]
fn a_takeover_of_a_rewritten_workload_replaces_no_pod_even_if_its_first_write_fails() {
    let scene = left_by_an_earlier_release(|_| {});
    let template = scene.template();
    let proxy = Proxy::start(&scene.cluster);
    proxy.inject(
        |method, path| if method == "PUT" && path.contains("/deployments/") { Fault::Refuse(403) } else { Fault::None },
    );
    let roots = scene.registry.trust(scene.cluster.folder());
    let _operator = launch(&scene.cluster).env("SSL_CERT_FILE", roots).through(&proxy).start();
    scene.cluster.wait_reason(APPLICATION, "ProcessorFailure");
    proxy.heal();
    scene.wait_annotated();
    scene.edit("replicas: 2");
    assert_eq!((scene.template(), scene.registry.lookups()), (template, 1));
}

#[test]
fn a_takeover_does_not_give_the_old_digest_to_an_edit_that_was_never_applied() {
    let scene = left_by_an_earlier_release(|scene| {
        scene.registry.set_down(true);
        scene.cluster.patch(APPLICATION, spec(&format!("image: '{}/b/app:1'", scene.registry.host)));
        scene.cluster.wait_reason(APPLICATION, "ContainerImageNotFound");
    });
    scene.registry.set_down(false);
    let _operator = scene.start(&[]);
    scene.cluster.wait_ready(APPLICATION);
    scene.assert_runs_present_digest_of("b/app:1");
}

#[test]
fn only_a_policy_brings_the_annotation_and_one_that_comes_late_moves_no_digest() {
    let scene = Scene::new();
    let _operator = scene.start(&[]);
    scene.cluster.wait_ready(APPLICATION);
    scene.edit_image("b/app:1");
    let pinned = scene.registry.pinned("b/app:1");
    let by_hand = json!([{"name": "a", "image": scene.registry.pinned("fork/app:1")}]);
    scene.cluster.patch(DEPLOYMENT, json!({"spec": {"template": {"spec": {"containers": by_hand}}}}));
    until("the edit to be undone", || image_of(&scene.cluster, DEPLOYMENT) == pinned);
    assert!(scene.cluster.get(DEPLOYMENT)["metadata"]["annotations"][PINNED_IMAGES].is_null());

    scene.registry.move_tags();
    scene.install_policy();
    scene.edit("replicas: 2");
    scene.wait_annotated();
    assert_eq!(image_of(&scene.cluster, DEPLOYMENT), mirrored(&pinned));
}

#[test]
fn a_rewritten_image_that_was_left_as_typed_stays_so() {
    let scene = Scene::new();
    scene.install_policy();
    scene.registry.set_down(true);
    let operator = scene.start(&["--digest-pinning=best-effort"]);
    scene.cluster.wait_ready(APPLICATION);
    assert_eq!(scene.image(), mirrored("app:1"));
    let template = scene.template();

    drop(operator);
    scene.registry.set_down(false);
    let _operator = scene.start(&["--digest-pinning=best-effort"]);
    scene.edit("replicas: 2");
    assert_eq!(scene.template(), template);
    scene.edit_image("b/app:1");
    scene.assert_runs_present_digest_of("b/app:1");
}

#[test]
fn best_effort_does_not_pin_a_rewritten_image_that_it_finds_running() {
    let scene = Scene::new();
    scene.install_policy();
    let operator = scene.start(&[&format!("--unpinned-image={}", scene.typed("a/app:1"))]);
    scene.cluster.wait_ready(APPLICATION);
    let template = scene.template();

    drop(operator);
    let _operator = scene.start(&["--digest-pinning=best-effort"]);
    scene.cluster.wait(APPLICATION, |application| warns(application, "ImageNotPinned"));
    scene.edit("replicas: 2");
    assert_eq!((scene.template(), scene.registry.lookups()), (template, 0));
}
