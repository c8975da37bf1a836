//! `--digest-pinning`.

use super::*;

const UNPINNED_IMAGES: &str = "skiperator.kartverket.no/unpinned-images";
const BEST_EFFORT: &str = "--digest-pinning=best-effort";
const OFF: &str = "--digest-pinning=off";

#[test]
fn best_effort_runs_what_it_cannot_resolve_and_never_pins_it_unasked() {
    let scene = Scene::new();
    scene.registry.set_down(true);
    scene.registry.trust(scene.cluster.folder());
    let typed = format!("image: {}\n", scene.typed("a/app:1"));
    online(&scene.cluster, &["diff", BEST_EFFORT], "").expect(1, &[&typed, "answered 503", "Images not resolved: 0"]);
    let operator = scene.start(&[BEST_EFFORT]);
    let warnings = scene.cluster.wait_ready(APPLICATION)["status"]["warnings"].take();
    assert_eq!(warnings[0]["reason"], "ImageNotPinned");
    assert_contains(&warnings, "answered 503");
    assert_eq!(scene.image(), scene.typed("a/app:1"));
    let template = scene.template();

    scene.registry.set_down(false);
    scene.edit("replicas: 2");
    online(&scene.cluster, &["diff", BEST_EFFORT], "").expect(0, &["Objects changed: 0", "runs without a digest"]);
    drop(operator);
    let lookups = scene.registry.lookups();
    let operator = scene.start(&[BEST_EFFORT]);
    assert_eq!(scene.edit("replicas: 3")["status"]["warnings"], warnings);
    assert_eq!((&scene.template(), scene.registry.lookups()), (&template, lookups));

    scene.cluster.patch(DEPLOYMENT, json!({"metadata": {"annotations": {UNPINNED_IMAGES: null}}}));
    scene.cluster.wait(DEPLOYMENT, |deployment| deployment["metadata"]["annotations"][UNPINNED_IMAGES].is_string());
    assert_eq!(scene.template(), template);

    assert!(!warns(&scene.edit_image("a/app:2"), "ImageNotPinned"));
    assert!(scene.cluster.get(DEPLOYMENT)["metadata"]["annotations"][UNPINNED_IMAGES].is_null());
    drop(operator);
    scene.registry.set_down(true);
    let _operator = scene.start(&[BEST_EFFORT]);
    scene.edit("command: [new]");
    assert_eq!(scene.image(), scene.registry.pinned("a/app:2"));
}

#[test]
fn a_change_of_mode_takes_effect_when_the_images_text_changes() {
    let scene = Scene::new();
    let operator = scene.start(&[]);
    scene.cluster.wait_ready(APPLICATION);
    drop(operator);

    let operator = scene.start(&[OFF]);
    scene.edit("replicas: 2");
    assert_eq!(scene.image(), scene.registry.pinned("a/app:1"));
    assert!(!warns(&scene.edit_image("a/app:2"), "ImageNotPinned"));
    assert_eq!(scene.image(), scene.typed("a/app:2"));
    drop(operator);

    online(&scene.cluster, &["diff"], "").expect(0, &["Objects changed: 0"]);
    let _operator = scene.start(&[]);
    assert!(warns(&scene.edit("replicas: 3"), "ImageNotPinned"));
    assert_eq!((scene.image(), scene.registry.lookups()), (json!(scene.typed("a/app:2")), 1));
    scene.edit_image("a/app:3");
    assert_eq!(scene.image(), scene.registry.pinned("a/app:3"));
}

#[test]
fn each_container_follows_the_mode_of_its_own_image() {
    let scene = Scene::empty();
    let rules = format!("--digest-pinning={}=off,{}=best-effort", scene.typed("slow"), scene.typed("private/open"));
    let _operator = scene.start(&[&rules]);
    let [main, unasked, refused] = ["app:1", "slow/app:1", "private/open/app:1"].map(|image| scene.typed(image));
    let extras = format!("[{{name: unasked, image: '{unasked}'}}, {{name: refused, image: '{refused}'}}]");
    scene.cluster.apply("x", &app("a", &format!("image: '{main}', extraContainers: {extras}")));
    let warnings = scene.cluster.wait_ready(APPLICATION)["status"]["warnings"].take();
    assert_eq!(warnings.as_array().unwrap().len(), 1);
    assert_contains(&warnings, "spec.extraContainers[1].image");
    let images = [0, 1, 2].map(|index| scene.template()["spec"]["containers"][index]["image"].take());
    assert_eq!(images, [scene.registry.pinned("app:1"), unasked, refused]);

    scene.cluster.patch(APPLICATION, spec(&format!("image: '{}'", scene.typed("private/opened:1"))));
    scene.cluster.wait_reason(APPLICATION, "ContainerImageNotFound");
}

#[test]
fn the_commands_make_what_the_operator_makes_with_pinning_off() {
    let scene = Scene::empty();
    let _operator = scene.start(&[OFF]);
    let manifest = app("x/a", &format!("image: '{}'", scene.typed("app:1")));
    scene.cluster.apply("x", &manifest);
    scene.cluster.wait_ready(APPLICATION);
    let mut live = scene.cluster.get(DEPLOYMENT);
    live["kind"] = "Deployment".into();
    assert_eq!(content(&live), content(&render_with(&[OFF], &manifest)["Deployment/a"]));
    for mode in [OFF, BEST_EFFORT] {
        offline(&["check", "--strict", mode], &manifest).expect(0, &[]);
    }
    assert_eq!(scene.registry.lookups(), 0);
}
