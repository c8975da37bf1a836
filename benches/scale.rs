//! Whether time and memory per resource stay flat, at sizes past what one API server on this machine holds.
//!
//! `cargo bench --bench scale [-- SIZE...]` runs the real actor tree against a client that only records, each size in
//! a process of its own.

mod fleet;

use std::{
    convert::Infallible,
    env,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use axum::body::Body;
use http::{Method, Request, Response};
use serde_json::{Value, json};
use skiperator::{cluster::ownership::CONVENTIONS, kinds::Planner, operator, settings::Settings};
use skiperator_actors::{Api, Metrics, Options, Store};
use skiperator_testkit::Process;

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ONE_SIZE: &str = "SKIPERATOR_BENCH_SIZE";
const PAGE: usize = 500;

/// Stands in for the API server. It stores nothing, so all memory is the operator's.
struct Recorder {
    size: usize,
    version: AtomicUsize,
    creates: AtomicUsize,
    statuses: AtomicUsize,
}

fn stored(mut object: Value, version: usize) -> Value {
    let metadata = &mut object["metadata"];
    metadata["uid"] = format!("{:0>36}", metadata["name"].as_str().unwrap_or_default()).into();
    (metadata["resourceVersion"], metadata["generation"]) = (version.to_string().into(), 1.into());
    object
}

fn application(index: usize) -> Value {
    fleet::application(index, &fleet::home(index), "registry.example")
}

impl Recorder {
    fn list(&self, plural: &str, query: &str) -> Value {
        let (count, item): (usize, fn(usize) -> Value) = match plural {
            "applications" => (self.size, application),
            "namespaces" => (self.size.div_ceil(fleet::PER_NAMESPACE), |at| {
                fleet::namespace(&fleet::home(at * fleet::PER_NAMESPACE))
            }),
            _ => (0, application),
        };
        let start = query.split('&').find_map(|pair| pair.strip_prefix("continue=")?.parse().ok()).unwrap_or(0);
        let end = count.min(start + PAGE);
        let metadata =
            json!({"resourceVersion": "1", "continue": if end < count { end.to_string() } else { String::new() }});
        json!({"metadata": metadata, "items": (start..end).map(|index| stored(item(index), 1)).collect::<Value>()})
    }

    async fn answer(&self, request: Request<kube::client::Body>) -> Body {
        let (head, body) = request.into_parts();
        let (last, query) =
            (head.uri.path().rsplit('/').next().unwrap_or_default(), head.uri.query().unwrap_or_default());
        let (body, version) = (body.collect_bytes().await.unwrap(), self.version.fetch_add(1, Relaxed));
        tokio::task::yield_now().await;
        let answer = match head.method {
            Method::GET if query.contains("watch=") => {
                return Body::from_stream(futures::stream::pending::<Result<String, Infallible>>());
            }
            Method::GET => self.list(last, query),
            Method::POST => {
                self.creates.fetch_add(1, Relaxed);
                stored(serde_json::from_slice(&body).unwrap(), version)
            }
            _ if last == "status" => {
                self.statuses.fetch_add(1, Relaxed);
                stored(json!({}), version)
            }
            _ => {
                let mut object = application(last.trim_start_matches("app-").parse().unwrap());
                json_patch::merge(&mut object, &serde_json::from_slice(&body).unwrap());
                stored(object, version)
            }
        };
        answer.to_string().into()
    }
}

#[tokio::main]
async fn converge(size: usize) {
    let (before, _) = Process::memory_of(std::process::id());
    let recorder = Arc::new(Recorder { size, version: 2.into(), creates: 0.into(), statuses: 0.into() });
    let server = recorder.clone();
    let service = tower::service_fn(move |request| {
        let server = server.clone();
        async move { Ok::<_, Infallible>(Response::new(server.answer(request).await)) }
    });
    let (metrics, mut settings) = (Arc::new(Metrics::default()), Settings::from_flags(&[]).unwrap());
    settings.config.enable_locally_built_images = true;
    let api = Api::new(kube::Client::new(service, "default"), "skiperator", Duration::from_secs(600), metrics.clone());
    let planner = Planner::new(settings, Arc::new(Store::new(&CONVENTIONS)), None);
    let options = Options { concurrency: 16, watch_silence: Duration::from_secs(3600), election: None };

    let started = Instant::now();
    operator::assemble(api, &planner, metrics, options).await.unwrap().start().await.unwrap();
    while recorder.statuses.load(Relaxed) < size {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let (seconds, (_, peak)) = (started.elapsed().as_secs_f64(), Process::memory_of(std::process::id()));
    let (children, each) = (recorder.creates.load(Relaxed), |total: f64| total / size as f64);
    print!(
        "| {size} | {children} | {seconds:.1} s | {:.2} ms | {peak:.0} MiB | {:.1} kB ",
        each(seconds * 1e3),
        each((peak - before) * 1048.576)
    );
}

fn main() {
    if let Ok(size) = env::var(ONE_SIZE) {
        return converge(size.parse().unwrap());
    }
    let sizes: Vec<usize> = env::args().filter_map(|argument| argument.parse().ok()).collect();
    println!("| Applications | Children | Time | Each | Peak memory | Each |\n|---|---|---|---|---|---|");
    for size in if sizes.is_empty() { vec![10_000, 100_000] } else { sizes } {
        assert!(Command::new(env::current_exe().unwrap()).env(ONE_SIZE, size.to_string()).status().unwrap().success());
        println!("|");
    }
}
