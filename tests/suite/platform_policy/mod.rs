//! PlatformPolicies: from files, in a cluster, and where they cannot be seen.

mod cluster;
mod files;
mod sight;
mod workloads;

use serde_json::{Value, json};

use crate::common::yaml;

/// `spec` is the inside of a YAML flow map.
fn policy(name: &str, spec: &str) -> String {
    let (api_version, spec) = ("skiperator.kartverket.no/v1alpha1", yaml(&format!("{{{spec}}}")));
    let object = json!({"apiVersion": api_version, "kind": "PlatformPolicy", "metadata": {"name": name}, "spec": spec});
    format!("---\n{object}\n")
}

/// A policy for one namespace, and named after it, so that other tests can share the cluster.
fn policy_for(namespace: &str, spec: &str) -> String {
    policy(
        namespace,
        &format!("namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}}, {spec}"),
    )
}

fn external(rules: &str) -> String {
    format!("accessPolicy: {{outbound: {{external: [{rules}]}}}}")
}

fn requests(workload: &Value, container: usize) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][container]["resources"]["requests"]
}

fn stateful() -> &'static str {
    "stateful: {enabled: true, volumeClaimTemplates: [{name: d, mountPath: /d, \
     spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}"
}
