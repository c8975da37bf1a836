//! Timing a tenant's edit beside a bare update of a Deployment.

use std::{
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use skiperator_testkit::Cluster;

use crate::fleet;

/// An operator that has not reacted by then never will.
const PATIENCE: Duration = Duration::from_secs(300);

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Every time runs from sending a request until a watch shows its effect.
pub struct Stopwatch<'a> {
    cluster: &'a Cluster,
    changes: Receiver<Value>,
    /// A Deployment that no operator manages.
    bare: Value,
    serial: usize,
    /// How long the API server took to answer each edit. No operator can shorten that part.
    pub edit_requests: Vec<f64>,
    /// A controller writes the status of the bare Deployment, so an update must not depend on its version.
    pub has_controller: bool,
}

impl<'a> Stopwatch<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let mut bare = cluster.get("team-0/deployments/app-0");
        bare["metadata"] = json!({"name": "bare", "namespace": "team-0"});
        let (bare, (sender, changes)) = (cluster.create(&bare), mpsc::channel());
        for collection in ["team-0/deployments", "team-0/services"] {
            let (mut watch, sender) = (cluster.watch(collection), sender.clone());
            thread::spawn(move || watch.try_for_each(|object| sender.send(object)));
        }
        Self { cluster, changes, bare, serial: 0, edit_requests: Vec::new(), has_controller: false }
    }

    /// Milliseconds; infinite if it never came.
    fn until(&self, started: Instant, mut arrived: impl FnMut(&Value) -> bool) -> f64 {
        let seen = std::iter::from_fn(|| self.changes.recv_timeout(PATIENCE).ok()).any(|object| arrived(&object));
        if seen { started.elapsed().as_secs_f64() * 1e3 } else { f64::INFINITY }
    }

    fn next(&mut self) -> (String, Value) {
        self.serial += 1;
        (
            format!("app-{}", self.serial % fleet::PER_NAMESPACE),
            json!([{"name": "EDIT", "value": self.serial.to_string()}]),
        )
    }

    fn until_deployed(&self, started: Instant, env: &Value) -> f64 {
        self.until(started, |object| object["spec"]["template"]["spec"]["containers"][0]["env"] == *env)
    }

    pub fn edit(&mut self) -> f64 {
        let ((name, env), started) = (self.next(), Instant::now());
        self.cluster.patch(&format!("team-0/applications/{name}"), json!({"spec": {"env": env}}));
        self.edit_requests.push(started.elapsed().as_secs_f64() * 1e3);
        self.until_deployed(started, &env)
    }

    fn bare_update(&mut self) -> f64 {
        let (_, env) = self.next();
        self.bare["spec"]["template"]["spec"]["containers"][0]["env"] = env.clone();
        self.bare["metadata"]["managedFields"].take();
        if self.has_controller {
            self.bare["metadata"]["resourceVersion"].take();
        }
        let started = Instant::now();
        let answer = self.cluster.send(self.cluster.request(Method::PUT, "team-0/deployments/bare").json(&self.bare));
        let elapsed = self.until_deployed(started, &env);
        self.bare = serde_json::from_str(&answer.unwrap()).unwrap();
        elapsed
    }

    pub fn repair(&mut self) -> f64 {
        let ((name, _), started, mut broken) = (self.next(), Instant::now(), false);
        self.cluster.patch(&format!("team-0/services/{name}"), json!({"spec": {"selector": {"app": "wrong"}}}));
        self.until(started, |service| {
            broken |= service["spec"]["selector"]["app"] == "wrong";
            broken && service["spec"]["selector"]["app"] == *name
        })
    }

    /// Changes the selector of the Service `bare`, which must exist.
    pub fn bare_service_update(&mut self) -> f64 {
        self.serial += 1;
        let (selector, started) = (json!({"app": format!("bare-{}", self.serial)}), Instant::now());
        self.cluster.patch("team-0/services/bare", json!({"spec": {"selector": selector}}));
        self.until(started, |service| service["spec"]["selector"] == selector)
    }

    /// Takes turns, so that both meet the same conditions.
    pub fn compare(&mut self, mut more: impl FnMut(usize) -> bool) -> Pair {
        let (mut edits, mut bare) = (Vec::new(), Vec::new());
        while edits.is_empty() || more(edits.len()) {
            edits.push(then_rest(self.edit()));
            bare.push(then_rest(self.bare_update()));
        }
        Pair { operator: median(edits), bare: median(bare) }
    }
}

/// The pause lets an edit's status write end before the next sample.
pub fn then_rest(sample: f64) -> f64 {
    thread::sleep(Duration::from_millis(100));
    sample
}

/// The operator's time, and a bare client's for the same.
#[derive(Default, Serialize)]
pub struct Pair {
    pub operator: f64,
    pub bare: f64,
}

impl Pair {
    pub fn describe(&self, unit: &str) -> String {
        format!("{:.1} {unit}, {:.2} times the bare {:.1} {unit}", self.operator, self.operator / self.bare, self.bare)
    }
}
