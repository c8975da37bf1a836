//! The defaulting webhook. It works on an outline of the SKIPJob, which gives the same patch as the whole would.

use std::sync::Arc;

use axum::body::Body;
use base64::prelude::*;
use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Refusal, budget::Share, lacks, raw::Raw, request_of};
use crate::{
    builders::defaults::without_nulls,
    cluster::{kinds::SKIPJOB, labels::IGNORE, ownership::identity},
    kinds::skipjob,
    objects::to_json,
    syntax::names,
};

/// Each label becomes an operation of the patch. With more in `spec.labels`, none of them is copied.
pub const MAX_LABELS: usize = 256;

#[derive(Serialize)]
struct Admitted {
    uid: String,
    allowed: bool,
    #[serde(flatten)]
    patch: Option<EncodedPatch>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EncodedPatch {
    patch_type: &'static str,
    patch: String,
}

pub async fn answer(body: Bytes, share: Arc<Share>) -> Result<Body, Refusal> {
    let reply = share.work(move || review(&body)).await?;
    Ok(share.cover(reply).into())
}

pub fn review(body: &[u8]) -> Result<Vec<u8>, Refusal> {
    let [uid, job] = request_of(body)?.pick(["uid", "object"]);
    let uid = uid.and_then(Raw::short_string).ok_or_else(|| lacks("request.uid"))?;
    let job = outline(job.unwrap_or(Raw::NULL));
    let patch = json_patch::diff(&job, &with_defaults(&job));
    let patch = (!patch.is_empty())
        .then(|| EncodedPatch { patch_type: "JSONPatch", patch: BASE64_STANDARD.encode(to_json(patch).to_string()) });
    let response = Admitted { uid, allowed: true, patch };
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(review.to_string().into_bytes())
}

/// Labels that could not be stored are left out, so that the status can say what is wrong with them.
pub fn with_defaults(job: &Value) -> Value {
    let (mut job, spec, metadata) = (job.clone(), &job["spec"], &job["metadata"]);
    if !spec.is_object() || metadata["deletionTimestamp"].is_string() || metadata["labels"][IGNORE] == "true" {
        return job;
    }
    let mut labels: skiperator_actors::Labels = serde_json::from_value(spec["labels"].clone()).unwrap_or_default();
    labels.extend(identity(&SKIPJOB.id("", metadata["name"].as_str().unwrap_or_default())));
    labels.retain(|key, value| key != IGNORE && !value.is_empty() && names::is_label(key, value));
    let additions = without_nulls(json!({"metadata": {"labels": labels}, "spec": skipjob::missing_fields(spec)}));
    json_patch::merge(&mut job, &additions.unwrap_or(json!({})));
    job
}

/// All that [`with_defaults`] reads or changes.
fn outline(job: Raw) -> Value {
    let [metadata, spec] = job.pick(["metadata", "spec"]);
    let Some(spec) = spec.filter(|spec| spec.is_object()) else { return Value::Null };
    let [limits, cron, labels] = spec.pick(["job", "cron", "labels"]);
    let labels = labels.filter(|labels| labels.fields().nth(MAX_LABELS).is_none());
    let defaults = to_json(skipjob::missing_fields(&json!({"cron": {}})));
    let spec = present([
        ("job", limits.map(|limits| only(limits, |name| defaults["job"].get(name).is_some()))),
        ("cron", cron.map(|cron| only(cron, |name| defaults["cron"].get(name).is_some()))),
        ("labels", labels.map(|labels| only(labels, |_| true))),
    ]);
    let metadata = metadata.map(|metadata| metadata_outline(metadata, &spec["labels"]));
    present([("metadata", metadata), ("spec", Some(spec))])
}

fn metadata_outline(metadata: Raw, spec_labels: &Value) -> Value {
    if !metadata.is_object() {
        return stand_in(metadata);
    }
    let [name, deleted, labels] = metadata.pick(["name", "deletionTimestamp", "labels"]);
    let ours = identity(&SKIPJOB.id("", ""));
    let matters = |key: &str| key == IGNORE || ours.contains_key(key) || spec_labels.get(key).is_some();
    present([
        ("name", name.map(stand_in)),
        ("deletionTimestamp", deleted.map(stand_in)),
        ("labels", labels.map(|labels| only(labels, matters))),
    ])
}

fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// An object with only the fields that matter.
fn only(object: Raw, matters: impl Fn(&str) -> bool) -> Value {
    if !object.is_object() {
        return stand_in(object);
    }
    let mut kept = Map::new();
    for (key, value) in object.fields() {
        if let Some(key) = key.short_string().filter(|key| matters(key)) {
            kept.insert(key, stand_in(value));
        }
    }
    kept.into()
}

/// Of anything but a short string, all that matters is that it is there, and whether it is a string.
fn stand_in(value: Raw) -> Value {
    if value.is_string() { value.short_string().unwrap_or_default().into() } else { Value::Null }
}
