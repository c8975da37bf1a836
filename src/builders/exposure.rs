//! Whether a gateway may be pointed at an Application, by its own hosts or by a Routing.

use skiperator_actors::{Id, Resource};
use skiperator_crds::ApplicationSpec;

use super::{identity::token_check::TokenCheck, last_pass, ports};
use crate::{
    cluster::{
        index_keys,
        kinds::{DEPLOYMENT, POD, STATEFUL_SET},
        mesh::{Mesh, NoSidecar, PodMarks},
        summaries::{Pod, Workload},
    },
    facts::{Facts, failures::Guards},
    plan::{Reason, findings::Findings},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Served,
    New,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// See [`Guards::Unclosable`].
    Unguarded,
    /// Tokens are required, and nothing would check them.
    Unchecked(NoSidecar),
    /// New pods get a sidecar, but some that are running have none.
    OldPods,
    /// The pods are being listed.
    Unknown,
}

impl Obstacle {
    /// Completes a sentence about the Application.
    pub fn describe(self) -> String {
        match self {
            Self::Unguarded => "has an authorization policy that cannot be written".into(),
            Self::Unchecked(cause) => format!("cannot check tokens: {}", cure(cause)),
            Self::OldPods => "has pods without a sidecar, which cannot check tokens; restart them".into(),
            Self::Unknown => "has pods that have yet to be seen to have a sidecar".into(),
        }
    }
}

pub fn cure(cause: NoSidecar) -> String {
    match cause {
        NoSidecar::Namespace => {
            "tokens are checked only by a sidecar; label the namespace istio-injection=enabled, or istio.io/rev alone"
                .into()
        }
        NoSidecar::TurnedOffBy(key) => format!("{key} keeps requests from passing through the sidecar; remove it"),
    }
}

pub fn has_sidecar(facts: &Facts, spec: &ApplicationSpec) -> bool {
    PodMarks::of_application(spec).mesh(facts.namespace_object()) == Mesh::Sidecar
}

/// Why no sidecar would see the requests to a port of the Service.
pub fn missing_sidecar(facts: &Facts, spec: &ApplicationSpec, port: i64) -> Option<NoSidecar> {
    let port = ports::behind(spec, port).unwrap_or(port);
    PodMarks::of_application(spec).interception(facts.namespace_object(), port).err()
}

fn workload(facts: &Facts, application: &Id, spec: &ApplicationSpec) -> Workload {
    let kind =
        if spec.stateful.as_ref().is_some_and(|stateful| stateful.enabled) { &STATEFUL_SET } else { &DEPLOYMENT };
    let record = facts.view.record(&kind.id(application.namespace(), application.name()));
    record.map(|record| record.summary()).unwrap_or_default()
}

fn checks_tokens(spec: &ApplicationSpec) -> bool {
    !TokenCheck::all(spec).is_empty()
}

/// Whether the namespace has stopped injecting the sidecars that checked the Application's tokens. Its pod template is
/// the only record of that, and so is left as it is.
pub fn has_lost_sidecars(facts: &Facts, application: &Id, spec: &ApplicationSpec) -> bool {
    checks_tokens(spec)
        && PodMarks::of_application(spec).injection(facts.namespace_object()) == Err(NoSidecar::Namespace)
        && workload(facts, application, spec).meshed
}

/// What keeps a route from leading to a port of the Application's Service. The facts may be a Routing's.
pub fn obstacle(
    facts: &Facts,
    findings: &mut Findings,
    application: &Resource,
    spec: &ApplicationSpec,
    port: i64,
    route: Route,
) -> Option<Obstacle> {
    let guards = last_pass::failures(facts, application).guards;
    if guards == Guards::Unclosable && has_sidecar(facts, spec) {
        return Some(Obstacle::Unguarded);
    }
    if !checks_tokens(spec) {
        return None;
    }
    match (missing_sidecar(facts, spec, port), route) {
        // Nothing ever checked these requests, and the status has said so all along.
        (Some(NoSidecar::Namespace), Route::Served) if !has_lost_sidecars(facts, &application.id, spec) => None,
        (Some(cause), _) => Some(Obstacle::Unchecked(cause)),
        (None, Route::Served) => None,
        (None, Route::New) => old_pods(facts, findings, &application.id, spec),
    }
}

/// A gateway falls back to plain text for a pod without a sidecar.
fn old_pods(facts: &Facts, findings: &mut Findings, application: &Id, spec: &ApplicationSpec) -> Option<Obstacle> {
    let [expected, ..] = workload(facts, application, spec).pods;
    if expected == 0 || facts.view.unavailable(&POD).is_some() {
        return None;
    }
    findings.watch = Some(&POD);
    let pods = facts.view.find_records(&index_keys::pods(application.namespace(), application.name()));
    if pods.iter().any(|pod| !pod.terminating && pod.summary::<Pod>().unproxied) {
        return Some(Obstacle::OldPods);
    }
    ((pods.len() as i64) < expected).then_some(Obstacle::Unknown)
}

/// Reports a route or a host that is left out.
pub fn report(findings: &mut Findings, obstacle: Obstacle, field: &str, application: &str) {
    let message = format!("is not served, since {application} {}", obstacle.describe());
    match obstacle {
        Obstacle::Unknown => findings.pending = Some(format!("{field}: {message}")),
        _ => findings.fail(Reason::PolicyNotEnforced, field, message),
    }
}
