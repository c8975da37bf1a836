//! A tenant's namespace.

use serde_json::{Value, json};

use crate::{Client, Resource, Trial, Want, kubectl, mesh, resource::overlay, settle, trial::random_name};

/// A busy mesh loses a few DNS packets in a hundred, with or without the operator. glibc's two tries of 5 s would turn
/// that into failed requests. A name that does not exist still fails at once.
const RESOLVER_OPTIONS: &str = "timeout:1 attempts:5";

/// Made by a [`Trial`], which also deletes it.
pub struct Namespace {
    pub name: String,
}

impl Namespace {
    /// Applies an object here. `body` has everything but its type and name.
    pub fn apply(&self, api_version: &str, kind: &str, name: &str, body: Value) {
        kubectl::apply(&self.object(api_version, kind, name, body));
    }

    pub fn object(&self, api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
        body["metadata"]["name"] = name.into();
        body["metadata"]["namespace"] = self.name.as_str().into();
        overlay(json!({"apiVersion": api_version, "kind": kind}), body)
    }

    pub fn delete(&self, kind: &str, name: &str) {
        kubectl::run(&["delete", "-n", &self.name, kind, name, "--ignore-not-found", "--timeout=120s"]);
    }

    /// Takes `key=value`, or `key-` to remove one.
    pub fn label(&self, label: &str) {
        kubectl::run(&["label", "namespace", &self.name, label, "--overwrite"]);
    }

    /// An Application with one small echo pod. It exists once it is applied.
    pub fn app(&self, name: &str, spec: Value) -> Resource {
        let echo = json!({
            "image": mesh().image,
            "port": 8080,
            "replicas": 1,
            "resources": {"requests": {"cpu": "1m", "memory": "16Mi"}},
            "env": [{"name": "RES_OPTIONS", "value": RESOLVER_OPTIONS}],
        });
        Resource::new(&self.name, "Application", name, overlay(echo, spec))
    }

    /// Creates an Application, and does not wait for it.
    pub fn start(&self, name: &str, spec: Value) -> Resource {
        let app = self.app(name, spec);
        app.apply(json!({}));
        app
    }

    /// Starts an echo server as a plain Deployment and Service. The client calls `origin` from its pod.
    pub fn start_plain(&self, name: &str, origin: &str) -> Client {
        let labels = json!({"app": name});
        let pod = json!({"terminationGracePeriodSeconds": 1, "containers": [{"name": name, "image": mesh().image}]});
        let template = json!({"metadata": {"labels": labels}, "spec": pod});
        let deployment = json!({"spec": {"selector": {"matchLabels": labels}, "template": template}});
        self.apply("apps/v1", "Deployment", name, deployment);
        self.apply("v1", "Service", name, json!({"spec": {"selector": labels, "ports": [{"port": 8080}]}}));
        kubectl::run(&["rollout", "status", "-n", &self.name, "--timeout=120s", &format!("deployment/{name}")]);
        Client::in_pod(&self.name, name, origin)
    }

    /// Creates a Routing, and does not wait for it.
    pub fn route(&self, name: &str, provider: &str, host: &str, routes: Value) -> Resource {
        let spec = json!({"hostname": host, "routingProvider": provider, "routes": routes});
        let routing = Resource::new(&self.name, "Routing", name, spec);
        routing.apply(json!({}));
        routing
    }

    /// Creates a Routing that leads all of a new host to an Application.
    pub fn expose(&self, trial: &Trial, provider: &str, app: &str) -> Client {
        let name = format!("to-{}", random_name());
        let host = trial.host(&name);
        self.route(&name, provider, &host, json!([{"pathPrefix": "/", "targetApp": app}]));
        Client::ingress(&host)
    }

    /// Has a new host served by an open Application. That shows that the gateway still takes updates, and that it has
    /// what was written before.
    #[track_caller]
    pub fn await_gateway(&self, trial: &Trial, app: &str) {
        settle([self.expose(trial, "Legacy", app).wants("/", Want::ServedBy(app))]);
    }
}
