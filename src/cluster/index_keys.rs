//! The terms under which plans find objects that they do not know by name.

use serde::Deserialize;
use serde_json::Value;
use skiperator_actors::Meta;

use super::{
    labels::{APP, APP_NAME, JOB_NAME, MANAGED_BY, MANAGER},
    ownership::service_names,
    release::TRACK,
    summaries::{
        egress, items, pod,
        restart::STAGE,
        routing::{self, Server},
    },
};
use crate::{settings::gateway_namespace, syntax::names};

/// All PlatformPolicies.
pub const PLATFORM_POLICIES: &str = "platform-policies";

/// The workloads whose turn in a paced change is not over.
pub const IN_TURN: &str = "in-turn";

/// Namespaces that have a label.
pub fn labelled(key: &str, value: &str) -> String {
    format!("label:{key}={value}")
}

/// Gateways and ListenerSets that serve a host.
pub fn serving(host: &str) -> String {
    format!("host:{host}")
}

/// Gateways and ListenerSets that present the certificate in a Secret.
pub fn presenting(namespace: &str, secret: &str) -> String {
    format!("tls:{namespace}/{secret}")
}

/// Routings that want to share the host with this hash, and HTTPRoutes that are attached to its listener.
pub fn sharing(hash: &str) -> String {
    format!("shared:{hash}")
}

/// Routings that have a route to an Application.
pub fn routing_to(namespace: &str, application: &str) -> String {
    format!("routed:{namespace}/{application}")
}

/// The ServiceEntries in a namespace for an external host, in lower case.
pub fn reaching(namespace: &str, host: &str) -> String {
    format!("egress:{namespace}/{host}")
}

/// Those of [`reaching`] that have an address, or any but the default port.
pub fn reaching_unusually(namespace: &str, host: &str) -> String {
    format!("unusual-egress:{namespace}/{host}")
}

/// The ServiceEntries of a namespace that have this TCP port for a rule of their own, and no address.
pub fn taking_port(namespace: &str, port: i64) -> String {
    format!("egress-port:{namespace}/{port}")
}

/// The VirtualServices and HTTPRoutes that give a canary's Service a share of the requests.
pub fn splitting(namespace: &str, service: &str) -> String {
    format!("split:{namespace}/{service}")
}

/// The pods of an Application's workload, of its canary or of its `before` Job, by the name of that.
pub fn pods(namespace: &str, application: &str) -> String {
    format!("pod:{namespace}/{application}")
}

/// Those of [`pods`] that something may be wrong with.
pub fn suspect_pods(namespace: &str, application: &str) -> String {
    format!("suspect-pod:{namespace}/{application}")
}

/// The Services that select pods by this `app` label, but for those that have an Application's usual names.
pub fn selecting(namespace: &str, app: &str) -> String {
    format!("selecting:{namespace}/{app}")
}

/// The Sidecars of a namespace that select pods, and are not ours.
pub fn teams_sidecars(namespace: &str) -> String {
    format!("sidecar:{namespace}")
}

/// The pods of a SKIPJob.
pub fn job_pods(namespace: &str, job: &str) -> String {
    format!("job-pod:{namespace}/{job}")
}

pub(super) fn of_namespace(meta: &Meta, _: &Value) -> Vec<String> {
    meta.labels.iter().map(|(key, value)| labelled(key, value)).collect()
}

pub(super) fn of_routing(meta: &Meta, object: &Value) -> Vec<String> {
    let host = object["spec"]["hostname"].as_str().filter(|_| object["spec"]["ownership"] == "Shared");
    let targets = items(&object["spec"]["routes"]).map(|route| &route["targetApp"]);
    let mut terms = distinct(targets, |target| routing_to(&meta.namespace, target));
    terms.extend(host.map(|host| sharing(&names::hash(&host.to_lowercase()))));
    terms
}

pub(super) fn of_gateway(meta: &Meta, object: &Value) -> Vec<String> {
    of_server(gateway_namespace(), &routing::gateway_server(meta, object))
}

pub(super) fn of_listener_set(meta: &Meta, object: &Value) -> Vec<String> {
    of_server(&meta.namespace, &routing::listener_set_server(meta, object))
}

fn of_server(secret_namespace: &str, server: &Server) -> Vec<String> {
    vec![serving(&server.host), presenting(secret_namespace, &server.secret)]
}

pub(super) fn of_virtual_service(meta: &Meta, object: &Value) -> Vec<String> {
    let canaries = items(&object["spec"]["http"]).map(|rule| &rule["route"][1]["destination"]["host"]);
    distinct(canaries, |service| splitting(&meta.namespace, service))
}

pub(super) fn of_http_route(meta: &Meta, object: &Value) -> Vec<String> {
    let parents = items(&object["spec"]["parentRefs"]).filter(|parent| parent["namespace"] == gateway_namespace());
    let mut hashes = parents.filter_map(|parent| parent["name"].as_str()?.strip_prefix("shared-listener-"));
    let canaries = items(&object["spec"]["rules"]).map(|rule| &rule["backendRefs"][1]["name"]);
    let mut terms = distinct(canaries, |service| splitting(&meta.namespace, service));
    terms.extend(hashes.next().map(sharing));
    terms
}

pub(super) fn of_service_entry(meta: &Meta, object: &Value) -> Vec<String> {
    let (host, entry) = (egress::rule_host(meta, object), &object["spec"]);
    let ports: Vec<_> = items(&entry["ports"]).filter_map(|port| egress::EntryPort::deserialize(port).ok()).collect();
    let is_usual = entry["addresses"][0].is_null() && egress::EntryPort::are_default(&ports);
    let unusual = (!is_usual).then(|| reaching_unusually(&meta.namespace, &host));
    let is_taken = |port: &&egress::EntryPort| {
        entry["addresses"][0].is_null() && port.is_plain_tcp() && !port.name.starts_with(egress::BORROWED_PORT)
    };
    let taken = ports.iter().filter(is_taken).map(|port| taking_port(&meta.namespace, port.number));
    [reaching(&meta.namespace, &host)].into_iter().chain(unusual).chain(taken).collect()
}

pub(super) fn of_platform_policy(_: &Meta, _: &Value) -> Vec<String> {
    vec![PLATFORM_POLICIES.into()]
}

pub(super) fn of_service(meta: &Meta, object: &Value) -> Vec<String> {
    let app = object["spec"]["selector"]["app"].as_str().filter(|app| !service_names(app).contains(&meta.name));
    app.map(|app| selecting(&meta.namespace, app)).into_iter().collect()
}

pub(super) fn of_sidecar(meta: &Meta, object: &Value) -> Vec<String> {
    let is_ours = meta.labels.get(MANAGED_BY).is_some_and(|manager| manager == MANAGER);
    let selects = object["spec"]["workloadSelector"].is_object();
    (selects && !is_ours).then(|| teams_sidecars(&meta.namespace)).into_iter().collect()
}

pub(super) fn of_workload(meta: &Meta, _: &Value) -> Vec<String> {
    meta.labels.contains_key(STAGE).then(|| IN_TURN.into()).into_iter().collect()
}

pub(super) fn of_pod(meta: &Meta, object: &Value) -> Vec<String> {
    let application = meta.labels.get(if meta.labels.contains_key(TRACK) { APP } else { APP_NAME });
    let keys = [
        application.map(|name| pods(&meta.namespace, name)),
        application.filter(|_| pod::is_suspect(meta, object)).map(|name| suspect_pods(&meta.namespace, name)),
        meta.labels.get(JOB_NAME).map(|job| job_pods(&meta.namespace, job)),
    ];
    keys.into_iter().flatten().collect()
}

fn distinct<'a>(texts: impl Iterator<Item = &'a Value>, term: impl Fn(&str) -> String) -> Vec<String> {
    let mut terms: Vec<_> = texts.filter_map(Value::as_str).map(term).collect();
    terms.sort();
    terms.dedup();
    terms
}
