//! One run of one test: its names, its checks, and the removal of what it made.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

use serde_json::{Value, json};

use crate::{GATEWAYS, Namespace, kubectl, mesh, wait};

/// On every namespace and cluster-wide object of ours, so that those of a killed run can be found.
const LABEL: &str = "skiperator-traffic";

thread_local! {
    /// Where this thread last panicked. The runner's hook sets it.
    pub(crate) static PANIC_SITE: RefCell<String> = const { RefCell::new(String::new()) };
}

pub struct Trial {
    /// Random, and part of every name that others could share.
    pub id: String,
    /// As `kubectl delete` takes them, such as `namespace/a`.
    made: RefCell<Vec<String>>,
    report: RefCell<String>,
    figures: RefCell<Vec<String>>,
    failed: Cell<bool>,
}

pub(crate) struct Outcome {
    pub passed: bool,
    pub report: String,
    /// Objects that may still be terminating.
    pub deleted: Vec<String>,
}

impl Trial {
    pub(crate) fn run(body: fn(&Trial)) -> Outcome {
        let (made, report, figures, failed) = Default::default();
        let trial = Self { id: random_name(), made, report, figures, failed };
        for (step, run) in [("outside the checks", body), ("cleaning up", Self::clean_up)] {
            if let Err(cause) = caught(|| run(&trial)) {
                trial.fail(step, &cause);
            }
        }
        Outcome { passed: !trial.failed.get(), report: trial.report.take(), deleted: trial.made.take() }
    }

    /// One promise. Checks share pods because those are slow to start, but each sets the spec that it needs, so the
    /// next one runs even if this one fails.
    pub fn check(&self, promise: &str, body: impl FnOnce()) {
        let start = Instant::now();
        let result = caught(body);
        let line = format!("{promise} ({} s)", start.elapsed().as_secs());
        match result {
            Ok(()) => self.say(&format!("  ok    {line}")),
            Err(cause) => self.fail(&line, &cause),
        }
        self.figures.take().iter().for_each(|figure| self.say(&format!("          figure: {figure}")));
    }

    /// A measurement, printed under the current check.
    pub fn figure(&self, text: &str) {
        self.figures.borrow_mut().push(text.into());
    }

    /// A namespace with sidecars.
    pub fn namespace(&self, name: &str) -> Namespace {
        self.namespace_with(name, json!({"istio.io/rev": mesh().revision}))
    }

    pub fn namespace_with(&self, name: &str, labels: Value) -> Namespace {
        let namespace = self.bare_namespace(name, labels);
        wait::until("the namespace's default-deny", || {
            let policy = kubectl::get(&namespace.name, "networkpolicy", "default-deny");
            wait::require(!policy.is_null(), "is the operator running?")
        });
        namespace
    }

    /// A namespace in which nothing is expected of the operator.
    pub fn bare_namespace(&self, name: &str, labels: Value) -> Namespace {
        let name = format!("traffic-{}-{name}", self.id);
        self.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}));
        Namespace { name }
    }

    /// Creates a cluster-wide object that lasts until the test ends.
    pub fn create(&self, mut object: Value) {
        object["metadata"]["labels"][LABEL] = "true".into();
        let kind = object["kind"].as_str().expect("an object has a kind");
        self.made.borrow_mut().push(format!("{kind}/{}", kubectl::name_of(&object)));
        kubectl::apply(&object);
    }

    /// A hostname for the external gateway.
    pub fn host(&self, name: &str) -> String {
        format!("{name}.{}.{}", self.id, mesh().domain)
    }

    /// A name of the echo server outside the cluster.
    pub fn outside_host(&self, name: &str) -> String {
        format!("{name}-{}.{}", self.id, mesh().outside_domain)
    }

    /// A name for a TLS Secret that is cleaned up in the gateways' namespace too.
    pub fn secret_name(&self, name: &str) -> String {
        format!("traffic-{}-{name}", self.id)
    }

    /// Has a TLS Secret issued, as a tenant who brings their own would.
    pub fn issue(&self, namespace: &str, secret: &str, hosts: &[&str]) {
        let issuer = json!({"kind": "ClusterIssuer", "name": mesh().cluster_issuer});
        kubectl::apply(&json!({
            "apiVersion": "cert-manager.io/v1",
            "kind": "Certificate",
            "metadata": {"namespace": namespace, "name": secret},
            "spec": {"secretName": secret, "dnsNames": hosts, "issuerRef": issuer},
        }));
        wait::until(&format!("the Secret {secret}"), || {
            wait::require(!kubectl::get(namespace, "secret", secret).is_null(), "it is not issued")
        });
    }

    fn clean_up(&self) {
        // Secrets outlive their Certificates, and a shared host's is not named after a namespace.
        let certificates = kubectl::list(GATEWAYS, "certificates.cert-manager.io");
        let ours = certificates.iter().filter(|certificate| certificate["spec"].to_string().contains(&self.id));
        let mut left: Vec<_> =
            ours.filter_map(|ours| Some(format!("secret/{}", ours["spec"]["secretName"].as_str()?))).collect();
        delete(&[], &self.made.borrow());
        let names = kubectl::run(&["get", "-n", GATEWAYS, "certificates.cert-manager.io,secrets", "-o", "name"]);
        left.splice(0..0, names.lines().filter(|name| name.contains(&self.id)).map(String::from));
        // The operator would put a Certificate back for as long as its resource exists.
        for namespace in self.made.borrow().iter().filter_map(|made| made.strip_prefix("Namespace/")) {
            let kinds = "applications.skiperator.kartverket.no,routings.skiperator.kartverket.no";
            kubectl::run(&["delete", "-n", namespace, kinds, "--all", "--timeout=120s"]);
        }
        delete(&["-n", GATEWAYS], &left);
    }

    fn fail(&self, step: &str, cause: &str) {
        self.failed.set(true);
        self.say(&format!("  FAIL  {step}"));
        cause.lines().for_each(|line| self.say(&format!("          {line}")));
    }

    fn say(&self, line: &str) {
        self.report.borrow_mut().extend([line, "\n"]);
    }
}

fn delete(options: &[&str], objects: &[String]) {
    if !objects.is_empty() {
        let objects: Vec<_> = objects.iter().map(String::as_str).collect();
        kubectl::run(&[&["delete", "--ignore-not-found", "--wait=false"], options, &objects].concat());
    }
}

pub(crate) fn caught<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| format!("{}{}", PANIC_SITE.take(), message(&*panic)))
}

pub(crate) fn message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    text.unwrap_or("a panic").into()
}

/// Starts with a digit, so that it is no part of a word in somebody else's name.
pub(crate) fn random_name() -> String {
    std::iter::once(fastrand::digit(10)).chain(std::iter::repeat_with(fastrand::lowercase).take(5)).collect()
}
