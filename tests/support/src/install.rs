//! What an empty cluster needs before the operator starts.

use std::{env, fs, path::Path};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::{Client, documents, items};

/// A folder of published CRDs to install in place of the permissive ones.
const PUBLISHED: &str = "SKIPERATOR_TEST_CRDS";

/// Group, and its kinds.
const THIRD_PARTY: [(&str, &[&str]); 7] = [
    ("networking.istio.io", &["ServiceEntry", "Sidecar", "Gateway", "VirtualService"]),
    ("security.istio.io", &["PeerAuthentication", "RequestAuthentication", "AuthorizationPolicy"]),
    ("telemetry.istio.io", &["Telemetry"]),
    ("cert-manager.io", &["Certificate"]),
    ("monitoring.coreos.com", &["ServiceMonitor", "PodMonitor"]),
    ("nais.io", &["IDPortenClient", "MaskinportenClient"]),
    ("gateway.networking.k8s.io", &["Gateway", "ListenerSet", "HTTPRoute", "ReferenceGrant"]),
];

fn permissive(group: &str, kind: &str) -> Value {
    let (path, _) = crate::path_of(&json!({"apiVersion": "", "kind": kind}));
    let plural = path.rsplit('/').next().unwrap_or_default();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
        },
    })
}

/// Its published schema leaves a patch's value unchecked, and that is nearly all of what we write.
fn envoy_filters() -> Value {
    let mut crd = permissive("networking.istio.io", "EnvoyFilter");
    crd["spec"]["versions"][0]["name"] = "v1alpha3".into();
    crd
}

/// The definitions of the other projects' kinds.
pub fn third_party() -> &'static [Value] {
    static ALL: std::sync::LazyLock<Vec<Value>> = std::sync::LazyLock::new(|| {
        let ours = THIRD_PARTY.iter().flat_map(|(group, kinds)| kinds.iter().map(|kind| permissive(group, kind)));
        let Some(folder) = env::var_os(PUBLISHED) else { return ours.chain([envoy_filters()]).collect() };
        let files = fs::read_dir(&folder).unwrap_or_else(|error| panic!("cannot read {PUBLISHED}: {error}"));
        let published: Vec<_> = files
            .flat_map(|file| documents(&fs::read_to_string(file.expect("a file").path()).expect("text")))
            .collect();
        let find = |ours: Value| {
            let found = published.iter().find(|crd| crd["metadata"]["name"] == ours["metadata"]["name"]);
            found.unwrap_or_else(|| panic!("{PUBLISHED} lacks {}", ours["metadata"]["name"])).clone()
        };
        ours.map(find).chain([envoy_filters()]).collect()
    });
    &ALL
}

pub fn definitions(client: &Client, crds: &[Value]) {
    crds.iter().for_each(|crd| drop(client.create(crd)));
    for crd in crds {
        let established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
        client.wait(&crate::path_of(crd).1, |crd| items(&crd["status"]["conditions"]).any(established));
    }
}

/// Our own, with conversion sent to a port on loopback.
pub fn own_definitions(webhook_port: u16, certificate: &str) -> Vec<Value> {
    let mut crds = skiperator_crds::all_definitions().cloned().collect::<Vec<_>>();
    for config in crds.iter_mut().filter_map(|crd| crd.pointer_mut("/spec/conversion/webhook/clientConfig")) {
        *config = json!({"url": format!("https://127.0.0.1:{webhook_port}/convert"), "caBundle": BASE64_STANDARD.encode(certificate)});
    }
    crds
}

/// Namespaces, PriorityClasses, and the Helm chart's permissions for `user`.
pub fn platform(client: &Client, user: &str) {
    for name in ["skiperator-system", "istio-gateways"] {
        client.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }
    for (value, name) in (1..).zip(["skip-low", "skip-medium", "skip-high"]) {
        client.create(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value}));
    }
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/chart/rules");
    let rules = |name: &str| documents(&fs::read_to_string(files.join(name)).expect("the chart's rules")).remove(0);
    let roles = [
        ("ClusterRole", "cluster.yaml", None),
        ("ClusterRole", "certificate.yaml", None),
        ("Role", "lease.yaml", Some("skiperator-system")),
    ];
    for (kind, file, namespace) in roles {
        let (group, metadata) = ("rbac.authorization.k8s.io", json!({"name": file, "namespace": namespace}));
        client.create(
            &json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata, "rules": rules(file)}),
        );
        client.create(&json!({
            "apiVersion": format!("{group}/v1"),
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": group, "kind": kind, "name": file},
            "subjects": [{"apiGroup": group, "kind": "User", "name": user}],
        }));
    }
}
