//! The operator's HTTP routes: probes, metrics and webhooks.

use std::fs;

use base64::prelude::*;
use serde_json::{Value, json};

use super::snapshot::{Facts, assert_kept};
use crate::common::SHARED;

const CONVERT: &str = "/convert";
const MUTATE: &str = "/mutate-skiperator-kartverket-no-v1beta1-skipjob";

/// The status code, and the body if it is JSON.
fn post_to_webhook(path: &str, review: &Value) -> (u16, Value) {
    let port = SHARED.cluster.webhook_port;
    let certificate = fs::read(SHARED.cluster.folder().join("tls.crt")).unwrap();
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only(reqwest::Certificate::from_pem_bundle(&certificate).unwrap())
        .build()
        .unwrap();
    let answer = client.post(format!("https://127.0.0.1:{port}{path}")).json(review).send().unwrap();
    (answer.status().as_u16(), answer.json().unwrap_or_default())
}

fn skipjob(version: &str, spec: Value) -> Value {
    let api_version = format!("skiperator.kartverket.no/{version}");
    json!({"apiVersion": api_version, "kind": "SKIPJob", "metadata": {"name": "a"}, "spec": spec})
}

fn add_conversions(facts: &mut Facts) {
    let old = skipjob("v1alpha1", json!({"container": {"image": "a"}, "team": "b"}));
    let new = skipjob("v1beta1", json!({"image": "a", "team": "b"}));
    for (job, version) in [(&old, "v1beta1"), (&new, "v1alpha1"), (&new, "unknown")] {
        let desired = format!("skiperator.kartverket.no/{version}");
        let request = json!({"uid": "1", "desiredAPIVersion": desired, "objects": [job]});
        let (code, mut body) = post_to_webhook(CONVERT, &json!({"request": request}));
        json_patch::merge(&mut body, &json!({"response": {"result": {"message": null}}}));
        facts.insert(format!("webhooks POST {CONVERT} to {version}"), json!({"code": code, "body": body}));
    }
}

fn add_defaulting(facts: &mut Facts) {
    let mut job = skipjob("v1beta1", json!({"image": "a", "cron": {"schedule": "@daily"}}));
    let (code, mut body) = post_to_webhook(MUTATE, &json!({"request": {"uid": "1", "object": job}}));
    // What the patch does is the promise, and not how it is spelt.
    if let Some(Value::String(patch)) = body["response"].as_object_mut().and_then(|response| response.remove("patch")) {
        let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        json_patch::patch(&mut job, &patch).unwrap();
    }
    facts.insert(format!("webhooks POST {MUTATE}"), json!({"code": code, "body": body}));
    facts.insert(format!("webhooks POST {MUTATE} patches to"), job);
}

#[test]
fn routes_are_kept() {
    let mut facts = Facts::new();
    for path in ["/healthz", "/readyz", "/readyz?exclude=skipjobs"] {
        facts.insert(format!("health GET {path}"), json!({"ok": SHARED.operator.probe(path)}));
    }
    let is_open_metrics = SHARED.operator.metrics().ends_with("# EOF\n");
    facts.insert("metrics GET /metrics".into(), json!({"openMetrics": is_open_metrics}));
    add_conversions(&mut facts);
    add_defaulting(&mut facts);
    for path in [CONVERT, MUTATE] {
        let (code, _) = post_to_webhook(path, &json!({}));
        facts.insert(format!("webhooks POST {path} without a request"), json!({"code": code}));
    }
    assert_kept("routes", &facts);
}
