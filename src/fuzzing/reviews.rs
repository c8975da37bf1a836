//! The webhooks keep objects as text. Their answers must be those that a tree of the whole body would give.

use base64::prelude::*;
use bytes::Bytes;
use serde_json::Value;
use skiperator_crds::convert_skipjob;

use crate::operator::webhooks::{conversion, defaulting};

/// Past this, a body may meet a limit of the webhooks that a tree does not have.
const MAX_COMPARED: usize = 1024;

pub fn not_text(body: &[u8]) {
    assert!(conversion::review(&Bytes::copy_from_slice(body)).is_err() && defaulting::review(body).is_err());
}

/// The request and the response as trees, if there is a response and trees can hold them.
fn trees<E>(body: &str, reply: Result<Vec<u8>, E>, is_review: fn(&Value) -> bool) -> Option<(Value, Value)> {
    if let Ok(reply) = &reply {
        assert!(
            [body.as_bytes(), reply].iter().all(|text| serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok())
        );
    }
    // serde_json reads a key of this name as an order to parse its value.
    if body.len() > MAX_COMPARED || body.contains("$serde_json") {
        return None;
    }
    let request = serde_json::from_str::<Value>(body).ok()?["request"].clone();
    assert_eq!(reply.is_ok(), request["uid"].is_string() && is_review(&request));
    let response = serde_json::from_slice::<Value>(&reply.ok()?).ok()?["response"].clone();
    assert_eq!(response["uid"], request["uid"]);
    Some((request, response))
}

pub fn conversions(body: &str) {
    let reply = conversion::review(&Bytes::copy_from_slice(body.as_bytes()));
    let is_review = |request: &Value| request["desiredAPIVersion"].is_string() && request["objects"].is_array();
    let Some((request, response)) = trees(body, reply, is_review) else { return };
    let version = request["desiredAPIVersion"].as_str().unwrap_or_default();
    let jobs = request["objects"].as_array().into_iter().flatten();
    let expected: Result<Value, _> = jobs.map(|job| convert_skipjob(job.clone(), version)).collect();
    match (response["result"]["message"].as_str(), expected) {
        (None, expected) => assert_eq!(Ok(&response["convertedObjects"]), expected.as_ref()),
        (Some(cause), expected) => assert!(expected.is_err() || cause.contains("field"), "{cause}"),
    }
}

pub fn admissions(body: &str) {
    let Some((request, response)) = trees(body, defaulting::review(body.as_bytes()), |_| true) else { return };
    let mut job = request["object"].clone();
    if let Some(patch) = response["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).expect("base64")).expect("a patch");
        json_patch::patch(&mut job, &patch).expect("the patch applies");
    }
    assert_eq!(job, defaulting::with_defaults(&request["object"]));
}
