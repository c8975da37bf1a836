//! One cluster with no findings, which each test has to itself and leaves as it found it.

use std::{fs, path::PathBuf, sync::LazyLock};

use parking_lot::{Mutex, MutexGuard};
use reqwest::Method;
use serde_json::{Value, json};
use skiperator_testkit::{Cluster, documents, eventually, items, path_of, until};

use crate::common::*;

pub const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
pub const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
pub const SKIPJOB_CRD: &str = "customresourcedefinitions/skipjobs.skiperator.kartverket.no";
pub const OPERATOR: &str = "platform/deployments/skiperator-operator";
pub const ISSUER: &str = "/apis/cert-manager.io/v1/clusterissuers/acme";
const MESH_CONFIG: &str = "istio-system/configmaps/istio";

static HEALTHY: LazyLock<Mutex<Cluster>> = LazyLock::new(|| Mutex::new(healthy_cluster()));

fn healthy_cluster() -> Cluster {
    let cluster = bare_cluster();
    define(&cluster, "cert-manager.io", "ClusterIssuer", "clusterissuers", "Cluster");
    define(&cluster, "monitoring.coreos.com", "Prometheus", "prometheuses", "Namespaced");
    for binding in ["clusterrolebindings/cluster.yaml", "clusterrolebindings/certificate.yaml"] {
        cluster.delete(&format!("{RBAC}/{binding}"));
    }
    documents(include_str!("healthy.yaml")).iter().for_each(|object| create(&cluster, object));
    let mut role = cluster.get(&format!("{RBAC}/namespaces/skiperator-system/roles/lease.yaml"));
    role["metadata"] = json!({"name": "lease.yaml", "namespace": "platform"});
    cluster.create(&role);
    let client = json!({"url": null, "service": {"name": "skipjob-conversion-webhook", "namespace": "platform"}});
    cluster.patch(SKIPJOB_CRD, json!({"spec": {"conversion": {"webhook": {"clientConfig": client}}}}));

    let request = cluster.request(Method::POST, "skiperator-system/serviceaccounts/skiperator/token");
    let answer = cluster.send(request.json(&json!({"spec": {"expirationSeconds": 86400}}))).unwrap();
    let mut kubeconfig = yaml(&fs::read_to_string(cluster.kubeconfig()).unwrap());
    kubeconfig["users"][0]["user"]["token"] = yaml(&answer)["status"]["token"].take();
    fs::write(reader_kubeconfig(&cluster), kubeconfig.to_string()).unwrap();
    cluster
}

fn reader_kubeconfig(cluster: &Cluster) -> PathBuf {
    cluster.folder().join("reader.json")
}

fn define(cluster: &Cluster, group: &str, kind: &str, plural: &str, scope: &str) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    cluster.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]},
    }));
    until("the kind to be served", || !cluster.get(&format!("/apis/{group}/v1/{plural}")).is_null());
}

/// With its status, which the API server takes only in a request of its own.
fn create(cluster: &Cluster, object: &Value) {
    cluster.create(object);
    if let Some(status) = object.get("status") {
        cluster.patch(&format!("{}/status", path_of(object).1), json!({"status": status}));
    }
}

enum Undo {
    Delete(String),
    Create(Value),
    Replace(String, Value),
}

pub struct Scene {
    pub cluster: MutexGuard<'static, Cluster>,
    undo: Vec<Undo>,
    flags: Vec<&'static str>,
}

impl Scene {
    /// Waits for its turn, and until there are no findings: discovery and RBAC follow the last test's undoing late.
    pub fn healthy() -> Self {
        let scene = Self { cluster: HEALTHY.lock(), undo: Vec::new(), flags: Vec::new() };
        eventually(|| match scene.run(&["doctor"]) {
            Output { code: 0, out, .. } if out == "Errors: 0. Warnings: 0.\n" => Ok(()),
            Output { out, err, .. } => Err(out + &err),
        });
        scene
    }

    /// As the user who can only read.
    pub fn run(&self, arguments: &[&str]) -> Output {
        let kubeconfig = reader_kubeconfig(&self.cluster);
        online(&self.cluster, &[arguments, &self.flags, &["--kubeconfig", kubeconfig.to_str().unwrap()]].concat(), "")
    }

    pub fn flags(&mut self, flags: &[&'static str]) -> &mut Self {
        self.flags = flags.to_vec();
        self
    }

    pub fn create(&mut self, manifest: &str) -> &mut Self {
        let object = yaml(manifest);
        create(&self.cluster, &object);
        self.undo.push(Undo::Delete(path_of(&object).1));
        self
    }

    pub fn delete(&mut self, name: &str) -> &mut Self {
        let mut object = self.cluster.get(name);
        object["metadata"]["resourceVersion"].take();
        self.cluster.delete(name);
        self.undo.push(Undo::Create(object));
        self
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(&mut Value)) -> &mut Self {
        let before = self.cluster.get(name);
        let mut after = before.clone();
        change(&mut after);
        self.replace(name, after);
        self.undo.push(Undo::Replace(name.into(), before));
        self
    }

    /// A merge patch, in YAML.
    pub fn patch(&mut self, name: &str, patch: &str) -> &mut Self {
        self.edit(name, |object| json_patch::merge(object, &yaml(patch)))
    }

    pub fn label(&mut self, name: &str, labels: &str) -> &mut Self {
        self.patch(name, &format!("metadata: {{labels: {{{labels}}}}}"))
    }

    /// Lays YAML over the settings of Istio's default revision.
    pub fn mesh(&mut self, patch: &str) -> &mut Self {
        self.edit(MESH_CONFIG, |object| {
            let mut mesh = yaml(object["data"]["mesh"].as_str().unwrap());
            json_patch::merge(&mut mesh, &yaml(patch));
            object["data"]["mesh"] = mesh.to_string().into();
        })
    }

    /// Gives the operator one more variable.
    pub fn operator_variable(&mut self, variable: &str) -> &mut Self {
        self.edit(OPERATOR, |it| {
            it["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap().push(yaml(variable));
        })
    }

    fn replace(&self, name: &str, mut object: Value) {
        // The API server writes a CRD's status meanwhile, so the version can be stale at once.
        eventually(|| {
            object["metadata"]["resourceVersion"] = self.cluster.get(name)["metadata"]["resourceVersion"].take();
            match self.cluster.send(self.cluster.request(Method::PUT, name).json(&object)) {
                Err(failure) if failure.code == 409 && failure.message.contains("modified") => Err(failure.message),
                answer => Ok(answer),
            }
        })
        .expect(name);
    }

    pub fn findings(&self) -> Vec<Value> {
        let output = self.run(&["doctor", "-o", "json"]);
        let findings: Vec<_> = items(&output.json()).cloned().collect();
        assert_eq!(output.code, i32::from(findings.iter().any(|finding| finding["severity"] == "error")));
        findings
    }

    /// For a change that reaches discovery or RBAC a moment after it is stored.
    pub fn once_noticed(&mut self) -> &mut Self {
        until("a finding", || !self.findings().is_empty());
        self
    }

    /// There is one finding, and each text is in its message or its cure.
    #[track_caller]
    pub fn finds_only(&self, kind: &str, texts: &[&str]) {
        let findings = self.findings();
        assert!(findings.len() == 1 && findings[0]["kind"] == kind, "{findings:#?}");
        assert_ne!(findings[0]["cure"], "");
        texts.iter().for_each(|text| assert_contains(&findings[0], text));
    }

    #[track_caller]
    pub fn finds_nothing(&self) {
        assert_eq!(self.findings(), [Value::Null; 0]);
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        while let Some(undo) = self.undo.pop() {
            match undo {
                Undo::Delete(name) => self.cluster.delete(&name),
                Undo::Create(object) => create(&self.cluster, &object),
                Undo::Replace(name, mut object) => {
                    object["metadata"]["uid"].take();
                    self.replace(&name, object);
                }
            }
        }
    }
}

/// `container` is the inside of a YAML flow map.
pub fn pod(place: &str, labels: &str, container: &str) -> String {
    let (namespace, name) = place.split_once('/').unwrap();
    let metadata = format!("{{name: {name}, namespace: {namespace}, labels: {{{labels}}}}}");
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {metadata}, spec: {{containers: [{{image: image, {container}}}]}}}}"
    )
}

pub const ROUTER: &str = "name: istio-proxy, args: [proxy, router]";
