//! A stand-in for the scheduler and the kubelet, for a cluster without nodes. It runs nothing.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{Client, Failure, items, path_of};

/// How long a pod takes to get ready. It varies, so that rollouts do not move in step.
const START_MILLIS: Range<u64> = 1000..2000;
/// Requests in flight for each of the three steps.
const THREADS: usize = 4;

/// Binds each new pod, makes it Ready a moment later, and lets it go once it is deleted, for as long as the API server
/// runs.
pub struct Kubelet {
    started: Arc<AtomicUsize>,
}

impl Kubelet {
    /// `pods` is `pods`, or `NAMESPACE/pods`. Call it before there are any.
    pub fn start(client: &Client, pods: &str) -> Self {
        let (changes, started) = (client.watch(pods), Arc::<AtomicUsize>::default());
        let count = started.clone();
        let run_and_count = move |client: &Client, pod: &Value| {
            run(client, pod).inspect(|()| {
                count.fetch_add(1, Relaxed);
            })
        };
        let [to_bind, to_run, to_remove] = [step(client, bind), step(client, run_and_count), step(client, remove)];
        thread::spawn(move || {
            for pod in changes {
                let (queue, millis) = match pod["metadata"]["deletionGracePeriodSeconds"].as_i64() {
                    Some(0) => continue,
                    Some(_) => (&to_remove, 0),
                    None if pod["spec"]["nodeName"].is_null() => (&to_bind, 0),
                    None if pod["status"]["phase"] == "Pending" => (&to_run, fastrand::u64(START_MILLIS)),
                    None => continue,
                };
                queue.send((Instant::now() + Duration::from_millis(millis), pod)).expect("the step's threads");
            }
        });
        Self { started }
    }

    /// How many pods it has made Ready.
    pub fn started(&self) -> usize {
        self.started.load(Relaxed)
    }
}

/// A queue of pods, each with the time from which `act` is due.
fn step(
    client: &Client,
    act: impl Fn(&Client, &Value) -> Result<(), Failure> + Clone + Send + 'static,
) -> Sender<(Instant, Value)> {
    let (sender, queue) = mpsc::channel::<(Instant, Value)>();
    let queue = Arc::new(Mutex::new(queue));
    for _ in 0..THREADS {
        let (client, queue, act) = (client.clone(), queue.clone(), act.clone());
        thread::spawn(move || {
            for (due, pod) in std::iter::from_fn(|| queue.lock().recv().ok()) {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                // The pod may be gone or on its way out, or at the end of a run the API server.
                if let Err(failure) = act(&client, &pod) {
                    assert!(matches!(failure.code, 0 | 404 | 409), "cannot move {} on: {failure:?}", path_of(&pod).1);
                }
            }
        });
    }
    sender
}

fn bind(client: &Client, pod: &Value) -> Result<(), Failure> {
    // The pod gets its Binding's annotations. This one is otherwise left by the injector of sidecars.
    let metadata = json!({"name": pod["metadata"]["name"], "annotations": {"sidecar.istio.io/status": "{}"}});
    let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": "node"}});
    client.send(client.request(Method::POST, &format!("{}/binding", path_of(pod).1)).json(&binding)).map(drop)
}

fn run(client: &Client, pod: &Value) -> Result<(), Failure> {
    let running = |it: &Value| json!({"name": it["name"], "ready": true, "started": true, "state": {"running": {}}});
    let containers: Vec<_> = items(&pod["spec"]["containers"]).map(running).collect();
    let conditions = ["PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"]
        .map(|kind| json!({"type": kind, "status": "True"}));
    let status = json!({"phase": "Running", "conditions": conditions, "containerStatuses": containers});
    client.try_patch(&format!("{}/status", path_of(pod).1), &json!({"status": status})).map(drop)
}

fn remove(client: &Client, pod: &Value) -> Result<(), Failure> {
    // A StatefulSet gives the next pod the same name.
    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
    client.send(client.request(Method::DELETE, &path_of(pod).1).json(&options)).map(drop)
}
