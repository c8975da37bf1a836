//! What clients do to the operator's own ports: huge reviews, and connections that stall.

use std::{io::Write, net::TcpStream, thread, time::Duration};

use bytes::Bytes;
use reqwest::blocking::Client;
use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Operator};

const DEFAULTING: &str = "/mutate-skiperator-kartverket-no-v1beta1-skipjob";
/// Jobs of 1 MiB in one conversion. An unoptimised build cannot convert the most within the server's deadline.
const CONVERTED: usize = if cfg!(debug_assertions) { 4 } else { 63 };
const STALLED_PER_PORT: usize = 200;
/// Between rounds. The clients run on the operator's cores, and would otherwise be most of the load.
const PAUSE: Duration = Duration::from_secs(10);

pub fn abuse(cluster: &Cluster, operator: &Operator, goes_on: &(impl Fn() -> bool + Sync)) {
    let admission = Bytes::from(json!({"request": {"uid": "1", "object": job(2_400_000)}}).to_string());
    let objects = vec![job(1 << 20).to_string(); CONVERTED].join(",");
    let head = r#""uid":"1","desiredAPIVersion":"skiperator.kartverket.no/v1alpha1""#;
    let conversion = Bytes::from(format!(r#"{{"request":{{{head},"objects":[{objects}]}}}}"#));
    drop(objects);
    let mut stalled = Vec::new();
    while goes_on() {
        // The last round's are closed here, unless the operator has dropped them already.
        stalled.splice(.., operator.ports().into_iter().chain([cluster.webhook_port]).flat_map(stall));
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert!(review(cluster, DEFAULTING, &admission).unwrap().contains(r#""allowed":true"#)));
            }
            assert!(review(cluster, "/convert", &conversion).unwrap().contains(r#""status":"Success""#));
        });
        (0..10).take_while(|_| goes_on()).for_each(|_| thread::sleep(PAUSE / 10));
    }
}

/// Whether the webhooks are being served.
pub fn answers(cluster: &Cluster) -> bool {
    review(cluster, DEFAULTING, &json!({"request": {"uid": "1", "object": job(0)}}).to_string().into()).is_ok()
}

/// Of about that many bytes, in the small values that cost most to parse.
fn job(bytes: usize) -> Value {
    let variable = json!({"name": "A"});
    let env = vec![variable.clone(); bytes / (variable.to_string().len() + 1)];
    json!({
        "apiVersion": "skiperator.kartverket.no/v1beta1",
        "kind": "SKIPJob",
        "metadata": {"name": "a", "namespace": "x"},
        "spec": {"image": "a", "env": env},
    })
}

fn review(cluster: &Cluster, path: &str, body: &Bytes) -> reqwest::Result<String> {
    let root = reqwest::Certificate::from_pem(&std::fs::read(cluster.folder().join("tls.crt")).unwrap())?;
    let client = Client::builder().no_proxy().tls_certs_only([root]).timeout(Duration::from_secs(300)).build()?;
    let request = client.post(format!("https://127.0.0.1:{}{path}", cluster.webhook_port));
    request.header("content-type", "application/json").body(body.clone()).send()?.error_for_status()?.text()
}

/// Half say nothing, and half stop in the middle of a request or a handshake.
fn stall(port: u16) -> Vec<TcpStream> {
    let connect = |index: usize| {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let _ = stream.write_all([&b""[..], b"GET"][index % 2]);
        stream
    };
    (0..STALLED_PER_PORT).map(connect).collect()
}
