//! A seeded model of users and meddlers. Whatever they do, the cluster ends as planning the final specs says.

use std::collections::BTreeMap;

use serde_json::json;
use skiperator_testkit::{Cluster, Options};

use crate::common::*;

pub struct Model<'a> {
    cluster: &'a Cluster,
    namespace: String,
    pub random: fastrand::Rng,
    /// Manifests by `plural/name`.
    wanted: BTreeMap<String, String>,
}

impl<'a> Model<'a> {
    pub fn new(cluster: &'a Cluster, seed: u64) -> Self {
        let namespace = format!("model-{seed}");
        cluster.namespace(&namespace);
        Self { cluster, namespace, random: fastrand::Rng::with_seed(seed), wanted: BTreeMap::new() }
    }

    fn manifest(&mut self, plural: &str, name: &str) -> String {
        let (random, namespace) = (&mut self.random, &self.namespace);
        let (number, other) = (random.u8(..3), format!("a{}", random.u8(..4)));
        let outbound = format!(
            "accessPolicy: {{outbound: {{rules: [{{application: {other}}}], external: [{{host: e{number}.example}}]}}}}"
        );
        let options = match plural {
            "applications" => vec![
                format!("port: 808{number}"),
                format!("ingresses: [{name}-{number}.{namespace}.example]"),
                format!("env: [{{name: A, value: '{number}'}}]"),
                format!("labels: {{l{number}: x}}"),
                format!("gcp: {{auth: {{serviceAccount: s{number}@p}}}}"),
                outbound,
            ],
            "skipjobs" => vec![outbound, format!("command: ['{number}']")],
            _ => vec!["redirectToHTTPS: false".into()],
        };
        let chosen: String =
            options.into_iter().filter(|_| random.bool()).map(|option| format!(", {option}")).collect();
        match plural {
            "applications" => app(name, &format!("replicas: {number}{chosen}")),
            "skipjobs" => job(name, &format!("cron: {{schedule: '@yearly'}}{chosen}")),
            _ => routing(
                name,
                &format!(
                    "hostname: {name}.{namespace}.example, routes: [{{pathPrefix: /, targetApp: {other}}}]{chosen}"
                ),
            ),
        }
    }

    /// Creates, edits or deletes a resource, or damages a child.
    pub fn step(&mut self) {
        let (plural, count) =
            [("applications", 4), ("applications", 4), ("skipjobs", 2), ("routings", 2)][self.random.usize(..4)];
        let name = format!("{}{}", &plural[..1], self.random.u8(..count));
        let (key, namespace, cluster) = (format!("{plural}/{name}"), self.namespace.clone(), self.cluster);
        match self.random.u8(..10) {
            0 => {
                self.wanted.remove(&key);
                cluster.delete(&format!("{namespace}/{key}"));
            }
            1..=3 => {
                let child = ["services", "deployments", "networkpolicies", "serviceaccounts"][self.random.usize(..4)];
                let child = format!("{namespace}/{child}/a{}", self.random.u8(..4));
                let damage = match self.random.u8(..3) {
                    0 => return cluster.delete(&child),
                    1 => json!({"metadata": {"labels": {"app.kubernetes.io/name": "changed"}}}),
                    _ => spec("selector: {extra: x}, minReadySeconds: 5, policyTypes: [Ingress, Egress]"),
                };
                // The child need not exist.
                let _ = cluster.try_patch(&child, &damage);
            }
            // One that is still being deleted cannot be made again yet.
            _ if cluster.get(&format!("{namespace}/{key}"))["metadata"]["deletionTimestamp"].is_string() => {}
            _ => {
                let manifest = self.manifest(plural, &name);
                cluster.apply(&namespace, &manifest);
                self.wanted.insert(key, manifest);
            }
        }
    }

    pub fn steps(&mut self, count: usize) {
        (0..count).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn wait_converged(&self) {
        let manifests =
            namespace(&self.namespace, "istio.io/rev: default") + &self.wanted.values().cloned().collect::<String>();
        wait_as_rendered(self.cluster, &[&self.namespace], &["-n", &self.namespace], &manifests);
        for key in self.wanted.keys() {
            self.cluster.wait(&format!("{}/{key}", self.namespace), |resource| {
                let ready = &resource["status"]["conditions"][0];
                ready["observedGeneration"] == resource["metadata"]["generation"]
                    && ready["reason"] != "ProcessorFailure"
            });
        }
    }
}

#[test]
fn edits_deletions_and_drift_in_any_order_end_as_planned() {
    let cluster = Cluster::start(Options::default());
    let _operator = launch(&cluster).start();
    for seed in 0..4 {
        let mut model = Model::new(&cluster, seed);
        for _ in 0..2 {
            model.steps(60);
            model.wait_converged();
        }
    }
}
