//! Warnings of what a cluster accepts, but nobody can have meant. None of them changes a child.

mod amounts;
mod ports;
mod replicas;
mod routes;

use skiperator_crds::{AdditionalPort, ApplicationSpec, InitContainer, Probe, Resources, SkipJobSpec};

pub use self::routes::in_routing;
use crate::plan::{Reason, findings::Findings};

/// What the warnings need of any kind of container.
struct Container<'a> {
    /// Its path in the spec.
    field: String,
    resources: Option<&'a Resources>,
    /// The port named `main`.
    main_port: Option<i64>,
    other_ports: &'a [AdditionalPort],
    probes: [(&'static str, &'a Option<Probe>); 3],
}

macro_rules! container {
    ($field:expr, $main_port:expr, $spec:expr) => {
        Container {
            field: $field,
            resources: $spec.resources.as_ref(),
            main_port: $main_port,
            other_ports: &$spec.additional_ports,
            probes: [("liveness", &$spec.liveness), ("readiness", &$spec.readiness), ("startup", &$spec.startup)],
        }
    };
}

fn warn(findings: &mut Findings, field: impl Into<String>, message: impl Into<String>) {
    findings.warn(Reason::LikelyMistake, field, message);
}

pub fn in_application(findings: &mut Findings, spec: &ApplicationSpec) {
    let mut containers = vec![container!("spec".into(), Some(spec.port).filter(|port| *port != 0), spec)];
    let extras = spec.extra_containers.iter().enumerate();
    containers.extend(extras.map(|(index, extra)| container!(format!("spec.extraContainers[{index}]"), None, extra)));
    in_pod(findings, &containers, &spec.init_containers);
    ports::of_metrics(findings, &containers, spec.prometheus.as_ref());
    match spec.stateful.as_ref().filter(|stateful| stateful.enabled) {
        Some(stateful) => {
            for (index, claim) in stateful.volume_claim_templates.iter().enumerate() {
                let field = format!("spec.stateful.volumeClaimTemplates[{index}].spec");
                amounts::check(findings, &field, claim.spec.resources.as_ref());
            }
        }
        None => spec.replicas.iter().for_each(|range| replicas::check(findings, range, &containers)),
    }
}

pub fn in_job(findings: &mut Findings, spec: &SkipJobSpec) {
    let containers = [container!("spec".into(), None, spec.container)];
    in_pod(findings, &containers, &spec.container.init_containers);
    ports::of_metrics(findings, &containers, spec.settings.prometheus.as_ref());
}

fn in_pod(findings: &mut Findings, containers: &[Container], init_containers: &[InitContainer]) {
    for container in containers {
        amounts::check(findings, &container.field, container.resources);
        ports::of_probes(findings, containers, container);
    }
    for (index, container) in init_containers.iter().enumerate() {
        amounts::check(findings, &format!("spec.initContainers[{index}]"), container.resources.as_ref());
    }
}
