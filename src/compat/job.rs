//! What Skiperator 2.18 makes of a SKIPJob, and what it needs of one after a hand-back.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use skiperator_crds::{GcpAuth, IntOrString, Quantity, SkipJobSpec, Status};

use super::template::Compat;
use crate::syntax::quantity;

/// A job's pod template. `build` takes the `app` label of the pods to spread away from.
///
/// 2.18 spreads a job's pods by the job's name, which is not their label. A run has one pod, so that alone is not
/// worth a template that differs from its; the selector is corrected along with anything else.
pub fn template(
    compat: Compat,
    spec: &SkipJobSpec,
    job: &str,
    app: &str,
    build: impl Fn(Compat, &SkipJobSpec, &str) -> PodTemplateSpec,
) -> PodTemplateSpec {
    let old = build(Compat::V2_18, &as_read_by_2_18(spec), job);
    if compat == Compat::V2_18 || old == build(compat, spec, job) { old } else { build(compat, spec, app) }
}

fn as_read_by_2_18(spec: &SkipJobSpec) -> SkipJobSpec {
    let mut spec = spec.clone();
    spec.settings.prometheus = None;
    spec.container.additional_ports.clear();
    if let Some(settings) = &mut spec.container.pod_settings {
        settings.annotations.clear();
    }
    // It mounts the credentials whether or not there is an account. The template does not show which one.
    if let Some(gcp) = &mut spec.container.gcp {
        gcp.auth = Some(GcpAuth { service_account: "any".into() });
    }
    spec
}

/// 2.18 respells quantities whenever it writes, which a one-off job refuses. After a hand-back it could never take the
/// finalizer off such a job. No child needs the finalizer, since all are in the job's namespace.
pub fn can_have_finalizer(spec: &SkipJobSpec) -> bool {
    let resources = spec.container.resources.iter();
    let mut quantities = resources.flat_map(|all| all.limits.values().chain(all.requests.values()));
    let is_canonical = |given: &Quantity| given.0 == IntOrString::String(quantity::canonical(given));
    spec.settings.cron.is_some() || quantities.all(is_canonical)
}

/// The `app` labels that a job has a PodMonitor for. The first selects no pod, but 2.18 makes it, and users' tests
/// expect it.
pub fn monitored_apps<'a>(job: &'a str, app: &'a str) -> [&'a str; 2] {
    [job, app]
}

/// 2.18 leaves no note of a one-off job's run, but its conditions show one.
pub fn shows_a_run(status: &Status) -> bool {
    ["Finished", "Failed", "Running"].iter().any(|condition| status.holds(condition))
}
