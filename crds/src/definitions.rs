//! The CustomResourceDefinitions, generated from the types.

use std::sync::LazyLock;

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::{Application, PlatformPolicy, Routing, SkipJob, Status, v1alpha1};

/// The definitions of Application, Routing and SKIPJob, in that order.
pub fn definitions() -> &'static [Value; 3] {
    static DEFINITIONS: LazyLock<[Value; 3]> = LazyLock::new(|| [application(), routing(), skipjob()]);
    &DEFINITIONS
}

/// Those of [`definitions`], and then the kinds that tenants do not write: today, PlatformPolicy.
pub fn all_definitions() -> impl Iterator<Item = &'static Value> {
    static PLATFORM_POLICY: LazyLock<Value> = LazyLock::new(platform_policy);
    definitions().iter().chain([&*PLATFORM_POLICY])
}

/// Each of [`all_definitions`] as a file name and its YAML.
pub fn manifests() -> Vec<(String, String)> {
    let manifest = |crd: &Value| {
        let plural = crd["spec"]["names"]["plural"].as_str().unwrap_or_default();
        (format!("{plural}.yaml"), serde_saphyr::to_string(crd).expect("JSON can be written as YAML"))
    };
    all_definitions().map(manifest).collect()
}

fn application() -> Value {
    let mut crd = generate::<Application>(&[
        access_policies(),
        column("Routing", ".spec.routingProvider"),
        column("WorkloadType", ".status.applicationKind"),
        column("Rollout", ".status.rollout.phase"),
        column("Pods", ".status.rollout.pods"),
        url(),
        cause(),
    ]);
    // Skiperator 2.18 stores an Application without a spec, so one may exist.
    if let Some(root) = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].as_object_mut() {
        root.remove("required");
    }
    crd
}

fn routing() -> Value {
    generate::<Routing>(&[column("Routing", ".spec.routingProvider"), url(), cause()])
}

fn skipjob() -> Value {
    let mut crd = generate::<SkipJob>(&[access_policies(), cause()]);
    let mut old = generate::<v1alpha1::SkipJob>(&[])["spec"]["versions"][0].take();
    old["storage"] = false.into();
    old["additionalPrinterColumns"] = json!([
        column("Status", ".status.summary.status"),
        column("AccessPolicies", ".status.accessPolicies"),
        cause()
    ]);
    crd["spec"]["versions"] = json!([old, crd["spec"]["versions"][0]]);
    let service = json!({"name": "skipjob-conversion-webhook", "namespace": "skiperator-system", "path": "/convert"});
    crd["spec"]["conversion"] = json!({
        "strategy": "Webhook",
        "webhook": {"clientConfig": {"service": service}, "conversionReviewVersions": ["v1"]},
    });
    crd
}

fn platform_policy() -> Value {
    let mut crd = generate::<PlatformPolicy>(&[]);
    // It has no status, and so nothing to show as Ready.
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = json!([column("Action", ".spec.action"), age]);
    crd
}

fn column(name: &str, path: &str) -> Value {
    json!({"name": name, "type": "string", "jsonPath": path})
}

fn url() -> Value {
    column("URL", ".status.url")
}

/// It has spaces, and so goes last.
fn cause() -> Value {
    column("Cause", ".status.cause")
}

fn access_policies() -> Value {
    let mut column = column("AccessPolicies", ".status.accessPolicies");
    column["priority"] = 1.into();
    column
}

fn generate<K: CustomResourceExt>(columns: &[Value]) -> Value {
    let mut crd = json!(K::crd());
    // Deleting a definition deletes every tenant's resources, so neither Helm nor Argo CD may do it.
    crd["metadata"]["annotations"] =
        json!({"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"});
    if let Some(names) = crd["spec"]["names"].as_object_mut() {
        names.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
    }
    let is_application = crd["spec"]["names"]["kind"] == "Application";
    let is_job = crd["spec"]["names"]["kind"] == "SKIPJob";
    let version = &mut crd["spec"]["versions"][0];
    let ready = |name, field| column(name, &format!(r#".status.conditions[?(@.type=="Ready")].{field}"#));
    version["additionalPrinterColumns"] =
        [&[ready("Ready", "status"), ready("Status", "reason")], columns].concat().into();
    let schema = &mut version["schema"]["openAPIV3Schema"];
    tidy(schema);
    if let Some(status) = schema.pointer_mut("/properties/status/properties").and_then(Value::as_object_mut) {
        status.retain(|field, _| is_application || !["applicationKind", "rollout"].contains(&field.as_str()));
        status.retain(|field, _| !is_job || field != "url");
    }
    // Without a status, kstatus takes a new resource for healthy.
    if let Some(status) = schema.pointer_mut("/properties/status") {
        status["default"] = json!(Status::unseen());
    }
    crd
}

/// Drops `nullable`, so that the API server treats `null` as unset, and joins the lines of doc comments.
fn tidy(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("nullable");
    schema.remove("title");
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("enum", Value::Array(values)) => values.retain(|value| !value.is_null()),
            ("minimum" | "maximum", bound) => *bound = json!(bound.as_f64().map(|bound| bound as i64)),
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            _ => {}
        }
    }
}
