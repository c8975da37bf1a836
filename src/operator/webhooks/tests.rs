use base64::prelude::*;
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};
use skiperator_crds::convert_skipjob;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream},
    time::{Instant, sleep},
};
use tower::ServiceExt;

use super::*;

const CONVERT: &str = "/convert";
const MUTATE: &str = "/mutate-skiperator-kartverket-no-v1beta1-skipjob";
const ALPHA: &str = "skiperator.kartverket.no/v1alpha1";
const BETA: &str = "skiperator.kartverket.no/v1beta1";
const MIB: usize = 1 << 20;

async fn ask(path: &str, body: impl Into<Body>) -> (u16, Bytes) {
    let request = Request::post(path).header(CONTENT_TYPE, JSON).extension(Arc::new(Connection::default()));
    let response = routes().oneshot(request.body(body.into()).unwrap()).await.unwrap();
    (response.status().as_u16(), axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap())
}

fn conversion_of(objects: &str) -> String {
    format!(r#"{{"request":{{"objects":[{objects}],"uid":"1","desiredAPIVersion":"{ALPHA}"}}}}"#)
}

fn defaulted(mut job: Value) -> Value {
    let reply = defaulting::review(json!({"request": {"uid": "1", "object": job}}).to_string().as_bytes()).unwrap();
    let reply: Value = serde_json::from_slice(&reply).unwrap();
    let patch = BASE64_STANDARD.decode(reply["response"]["patch"].as_str().unwrap()).unwrap();
    json_patch::patch(&mut job, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
    job
}

#[test]
fn defaults_leave_explicit_zeros_and_spellings_alone() {
    let spec =
        json!({"job": {"backoffLimit": 0}, "cron": {"schedule": "@daily"}, "resources": {"limits": {"cpu": "0.5"}}});
    let job = defaulted(json!({"metadata": {"name": "a"}, "spec": spec}));
    assert_eq!(job["spec"]["job"], json!({"backoffLimit": 0, "suspend": false, "ttlSecondsAfterFinished": 604_800}));
    assert_eq!(job["spec"]["cron"], json!({"schedule": "@daily", "suspend": false}));
    assert_eq!(job["spec"]["resources"], spec["resources"]);
    assert_eq!(job["metadata"]["labels"]["skiperator.kartverket.no/skipjobName"], "a");
}

#[test]
fn labels_are_copied_up_to_a_limit_and_the_jobs_own_are_kept() {
    let labels = |prefix: &str, count: usize| (0..count).map(|n| (format!("{prefix}{n}"), "v")).collect::<Value>();
    for (count, copy) in [(defaulting::MAX_LABELS, json!("v")), (defaulting::MAX_LABELS + 1, Value::Null)] {
        let metadata = json!({"name": "a", "labels": labels("own", 1000)});
        let job = defaulted(json!({"metadata": metadata, "spec": {"labels": labels("spec", count)}}));
        assert_eq!(job["metadata"]["labels"]["spec0"], copy);
        assert_eq!(job["metadata"]["labels"]["own999"], "v");
        assert_eq!(job["metadata"]["labels"]["skiperator.kartverket.no/skipjobName"], "a");
    }
}

#[tokio::test]
async fn oversized_and_malformed_bodies_are_refused() {
    let nested = |depth| format!(r#"{{"request":{{"uid":"1","object":{}{}}}}}"#, "[".repeat(depth), "]".repeat(depth));
    let cases = [(" ".repeat(MAX_ADMISSION + 1), 413), ("{}".into(), 422), ("".into(), 400), (nested(10_000), 400)];
    for (body, status) in cases {
        assert_eq!(ask(MUTATE, body).await.0, status);
    }
    let endless = stream::repeat(Bytes::from(vec![b' '; MIB])).map(Ok::<_, std::io::Error>);
    assert_eq!(ask(MUTATE, Body::from_stream(endless)).await.0, 413);
}

/// No tree could hold these: the one is too deep for serde_json, and the other is past the range of a float.
#[tokio::test]
async fn what_is_not_touched_is_not_parsed() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let job = format!(r#"{{"apiVersion":"{BETA}","metadata":{{"deep":{deep}}},"spec":{{"env":[ 1e999 ]}}}}"#);
    let (_, reply) = ask(CONVERT, conversion_of(&job)).await;
    let expected = format!(r#""metadata":{{"deep":{deep}}},"spec":{{"container":{{"env":[ 1e999 ]}}}}"#);
    assert!(String::from_utf8_lossy(&reply).contains(&expected), "{reply:?}");
    let (_, reply) = ask(MUTATE, format!(r#"{{"request":{{"uid":"1","object":{job},"oldObject":{job}}}}}"#)).await;
    assert!(String::from_utf8_lossy(&reply).contains("JSONPatch"), "{reply:?}");
}

#[tokio::test]
async fn a_list_is_converted_in_batches_that_borrow_from_the_request() {
    let job = |n: usize| json!({"apiVersion": BETA, "metadata": {"name": n}, "spec": {"command": ["a".repeat(n)]}});
    let jobs: Vec<_> = (0..600).chain([100_000]).map(job).collect();
    let request = conversion_of(&jobs.iter().map(Value::to_string).collect::<Vec<_>>().join(" , "));
    let (body, share) = Budget::default().read(request.into(), MAX_CONVERSION, Arc::default()).await.unwrap();
    let reply = conversion::answer(body.clone(), share).await.unwrap();
    let parts: Vec<Bytes> = reply.into_data_stream().map(Result::unwrap).collect().await;

    let reply: Value = serde_json::from_slice(&parts.concat()).unwrap();
    let expected: Value = jobs.into_iter().map(|job| convert_skipjob(job, ALPHA).unwrap()).collect();
    assert_eq!(reply["response"]["convertedObjects"], expected);
    let copied = parts.iter().filter(|part| !body.as_ptr_range().contains(&part.as_ptr()));
    assert!(copied.map(Bytes::len).max().unwrap() < 32 << 10);
}

#[tokio::test]
async fn one_bad_object_fails_the_list_with_its_cause() {
    let good = json!({"apiVersion": BETA});
    let wide: Value = (0..100).map(|n| (n.to_string(), 0)).collect();
    let cases = [
        (json!({"apiVersion": "v1"}), "is not a version"),
        (json!(1), "is not a version"),
        (json!({"apiVersion": BETA, "spec": wide}), "more than 64 fields"),
    ];
    for (bad, cause) in cases {
        let reply: Value =
            serde_json::from_slice(&ask(CONVERT, conversion_of(&format!("{good},{bad}"))).await.1).unwrap();
        assert_eq!(reply["response"]["result"]["status"], "Failure");
        assert!(reply["response"]["result"]["message"].as_str().unwrap().contains(cause), "{reply}");
        assert_eq!(reply["response"]["convertedObjects"], json!([]));
    }
}

/// Announces a body of `length` bytes, and sends `start` of it.
async fn begin(server: &mut Server, length: usize, start: &[u8]) -> DuplexStream {
    let (mut client, stream) = tokio::io::duplex(64 << 10);
    server.admit(stream).await;
    let head =
        format!("POST {CONVERT} HTTP/1.1\r\nhost: a\r\ncontent-type: {JSON}\r\ncontent-length: {length}\r\n\r\n");
    client.write_all(head.as_bytes()).await.unwrap();
    client.write_all(start).await.unwrap();
    client
}

/// One SKIPJob, of about `size` bytes.
fn list_of(size: usize) -> String {
    conversion_of(&format!(r#"{{"apiVersion":"{BETA}","spec":{{"image":"{}"}}}}"#, "a".repeat(size)))
}

async fn seconds_until_answered(server: &mut Server, size: usize) -> u64 {
    let (start, body, mut status) = (Instant::now(), list_of(size), [0; 15]);
    begin(server, body.len(), body.as_bytes()).await.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200 OK");
    start.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn small_requests_pass_a_stalled_sender_and_a_large_one_waits_two_seconds() {
    let mut server = Server::new(routes(), None, CAPACITY);
    let mut stalled = begin(&mut server, MAX_CONVERSION, &vec![b' '; MAX_CONVERSION - MIB]).await;
    // While nobody waits, it may be slow.
    sleep(Duration::from_secs(10)).await;
    assert_eq!(seconds_until_answered(&mut server, 100).await, 0);
    assert_eq!(seconds_until_answered(&mut server, MIB / 2).await, 0);
    assert!(stalled.read(&mut [0]).now_or_never().is_none());

    assert!((1..=2).contains(&seconds_until_answered(&mut server, 2 * MIB).await));
    assert_eq!(stalled.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn announcing_a_large_body_holds_nothing() {
    let (mut server, mut stalled) = (Server::new(routes(), None, CAPACITY), Vec::new());
    for _ in 0..100 {
        stalled.push(begin(&mut server, MAX_CONVERSION, b"{").await);
    }
    sleep(Duration::from_millis(1)).await;
    assert_eq!(seconds_until_answered(&mut server, 2 * MIB).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_is_not_read_holds_the_budget_until_another_needs_it() {
    let (mut server, body, mut unread) = (Server::new(routes(), None, CAPACITY), list_of(MIB - 1000), Vec::new());
    for _ in 0..4 {
        unread.push(begin(&mut server, body.len(), body.as_bytes()).await);
    }
    sleep(Duration::from_secs(1)).await;
    assert!((1..=2).contains(&seconds_until_answered(&mut server, MIB / 2).await));
}

/// Bodies of unknown length each claim the limit. They arrive in turns, which would deadlock a plain semaphore.
#[tokio::test(start_paused = true)]
async fn large_requests_take_turns_within_the_budget() {
    let (budget, part) = (Budget::default(), Bytes::from(vec![b' '; MIB]));
    let read = async |_| {
        let parts = stream::repeat(part.clone()).take(40).then(async |part| {
            tokio::task::yield_now().await;
            Ok::<_, std::io::Error>(part)
        });
        let _held = budget.read(Body::from_stream(parts), MAX_CONVERSION, Arc::default()).await.unwrap();
        let start = Instant::now();
        sleep(Duration::from_secs(1)).await;
        start
    };
    let mut starts = futures::future::join_all((0..3).map(read)).await;
    starts.sort();
    assert!(starts.is_sorted_by(|earlier, later| *later - *earlier >= Duration::from_secs(1)));
}
