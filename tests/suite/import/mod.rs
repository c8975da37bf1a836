//! `skiperator import`.

mod access;
mod cluster;
mod input;
mod notes;

use serde_json::Value;
use skiperator_testkit::{documents, items};

use crate::common::*;

const LIBRARY: &str = "tests/suite/import/library.yaml";

/// `name` may be `namespace/name`. `container` and `pod` are the insides of YAML flow maps.
fn deployment(name: &str, container: &str, pod: &str) -> String {
    let (metadata, name) = metadata(name);
    let container = format!("{{name: {name}, image: '{IMAGE}', {container}}}");
    let template = format!("{{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{container}], {pod}}}}}");
    let spec = format!("{{selector: {{matchLabels: {{app: {name}}}}}, template: {template}}}");
    format!("---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {metadata}, spec: {spec}}}\n")
}

fn service(name: &str, app: &str, spec: &str) -> String {
    let (metadata, _) = metadata(name);
    format!(
        "---\n{{apiVersion: v1, kind: Service, metadata: {metadata}, spec: {{selector: {{app: {app}}}, {spec}}}}}\n"
    )
}

/// A Deployment with a Service on port 80.
fn server(name: &str) -> String {
    deployment(name, "", "") + &service(name, metadata(name).1, "ports: [{name: http, port: 80}]")
}

fn metadata(name: &str) -> (String, &str) {
    match name.split_once('/') {
        Some((namespace, name)) => (format!("{{name: {name}, namespace: {namespace}}}"), name),
        None => (format!("{{name: {name}}}"), name),
    }
}

struct Imported(Value);

fn import(manifests: &str) -> Imported {
    Imported(offline(&["import", "-o", "json"], manifests).json())
}

impl Imported {
    #[track_caller]
    fn spec(&self, name: &str) -> &Value {
        &items(&self.0["resources"]).find(|it| it["metadata"]["name"] == name).expect(name)["spec"]
    }

    /// As `object: field`, in order.
    fn noted(&self, kind: &str) -> Vec<String> {
        let notes = items(&self.0["notes"]).filter(|note| note["kind"] == kind);
        let place = |note: &Value| format!("{}: {}", note["object"].as_str().unwrap(), note["field"].as_str().unwrap());
        let mut places: Vec<_> = notes.map(place).collect();
        places.sort();
        places
    }

    #[track_caller]
    fn assert_says(&self, kind: &str, field: &str, text: &str) {
        let is_it = |note: &Value| {
            note["kind"] == kind
                && note["field"].as_str().unwrap().ends_with(field)
                && note["message"].as_str().unwrap().contains(text)
        };
        assert!(items(&self.0["notes"]).any(is_it), "no {kind} on {field} with {text:?} in {:#}", self.0["notes"]);
    }
}

#[test]
fn the_library_is_carried_over_whole() {
    let output = offline(&["import", "--strict", LIBRARY], "").expect(0, &["Resources: 7. Left out: 0."]);
    insta::with_settings!({ prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("library", format!("{}\n{}", output.out, output.err));
    });
    let as_json = offline(&["import", "-o", "json", LIBRARY], "").json();
    assert_eq!(Value::from(documents(&output.out)), as_json["resources"]);
}

#[test]
fn the_result_fits_the_schema_or_the_command_says_where_it_does_not() {
    let short_name = deployment("a", "", "initContainers: [{name: x, image: x, restartPolicy: Always}]");
    offline(&["import"], short_name)
        .expect(1, &["invalid: the Application a needs an edit: spec.extraContainers[0].name"]);
    offline(&["import"], deployment("a.b", "", "")).expect(1, &["invalid: the resource's name must be a DNS label"]);
}

#[test]
fn the_main_containers_user_becomes_the_pods() {
    let imported = import(&deployment(
        "a",
        "securityContext: {runAsUser: 5}",
        "securityContext: {runAsUser: 6, runAsGroup: 7}, initContainers: [{name: first, image: x}]",
    ));
    assert_eq!(imported.spec("a")["securityContext"], yaml("{runAsUser: 5, runAsGroup: 7}"));
    assert_eq!(imported.spec("a")["initContainers"][0]["securityContext"], yaml("runAsUser: 6"));
    assert_eq!(imported.noted("leftOut"), [""; 0]);
}

#[test]
fn volumes_stay_as_shared_or_as_separate_as_they_were() {
    let imported = import(&deployment(
        "a",
        "volumeMounts: [{name: tmp, mountPath: /work}, {name: shared, mountPath: /tmp}]",
        "volumes: [{name: tmp, emptyDir: {}}, {name: shared, emptyDir: {}}], \
         initContainers: [{name: first, image: x, volumeMounts: [{name: shared, mountPath: /out}]}]",
    ));
    assert_eq!(imported.spec("a")["filesFrom"][0], yaml("{emptyDir: tmp-files, mountPath: /work}"));
    assert_eq!(imported.spec("a")["initContainers"][0]["filesFrom"][0], yaml("{emptyDir: tmp, mountPath: /out}"));
}

#[test]
fn an_old_autoscaler_aims_at_cpu_alone() {
    let autoscaler = "---\n{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h}, \
                      spec: {scaleTargetRef: {kind: Deployment, name: a}, maxReplicas: 4}}";
    let imported = import(&(server("a") + autoscaler));
    assert_eq!(imported.spec("a")["replicas"], yaml("{min: 1, max: 4, targetCpuUtilization: 80}"));
}
