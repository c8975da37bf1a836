//! Why Kubernetes 1.34 or Istio would refuse a child, in terms of the spec that it was made from.
//!
//! The operator needs none of it, since the API server answers for itself. The rules are those for the fields that a
//! spec can reach, and `tests/suite/differential` holds them to a real server's verdicts.

pub mod access_rules;
mod autoscaler;
mod claim;
mod container;
pub mod duration;
mod environment;
mod keys;
mod mesh;
mod metadata;
mod network;
mod node;
mod origin;
mod pod;
mod resources;
mod schedule;
mod workload;

use serde_json::Value;
use skiperator_actors::{ApiKind, Child};

pub use self::keys::KeysOf;
use self::node::Node;
use crate::{
    cluster::kinds::*,
    plan::{Reason, findings::Finding},
};

/// What would be refused in the child, or in the pods and claims that are made from it. `spec` is its owner's.
pub fn refusals(child: &Child, spec: &Value) -> Vec<Finding> {
    findings(child, spec, Reason::ProcessorFailure, |object| validate(child.id.kind, object))
}

/// The keys that the child's pods need, and that a known Secret or ConfigMap lacks.
pub fn missing_keys(child: &Child, spec: &Value, keys_of: KeysOf) -> Vec<Finding> {
    findings(child, spec, Reason::LikelyMistake, |object| keys::check(&workload::pod_template(object), keys_of))
}

fn findings(child: &Child, spec: &Value, reason: Reason, check: impl Fn(&Node)) -> Vec<Finding> {
    let Some(body) = &child.body else { return Vec::new() };
    let finding = |fault: node::Fault| Finding {
        reason,
        field: origin::field(child.id.kind, body, spec, &fault.path),
        message: fault.message,
    };
    node::faults_in(body, check).into_iter().map(finding).collect()
}

fn validate(kind: &ApiKind, object: &Node) {
    metadata::object(&object.get("metadata"));
    let spec = object.get("spec");
    match kind {
        _ if kind == &DEPLOYMENT => workload::deployment(&spec),
        _ if kind == &STATEFUL_SET => workload::stateful_set(&spec),
        _ if kind == &JOB => workload::job(&spec),
        _ if kind == &CRON_JOB => workload::cron_job(&spec),
        _ if kind == &AUTOSCALER => autoscaler::validate(&spec),
        _ if kind == &SERVICE => network::service(object),
        _ if kind == &NETWORK_POLICY => network::policy(&spec),
        _ if kind == &VIRTUAL_SERVICE => mesh::virtual_service(&spec),
        _ if kind == &HTTP_ROUTE => mesh::http_route(&spec),
        _ if kind == &REQUEST_AUTHENTICATION => mesh::request_authentication(&spec),
        _ if kind == &SERVICE_MONITOR => mesh::scrape_endpoints(&spec.get("endpoints")),
        _ if kind == &POD_MONITOR => mesh::scrape_endpoints(&spec.get("podMetricsEndpoints")),
        // The builders of the other kinds leave out, and report, whatever would be refused.
        _ => {}
    }
}
