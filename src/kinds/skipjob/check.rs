//! All that would refuse a SKIPJob's spec, and the defaults that it lacks.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use skiperator_crds::{JobLimits, SkipJobSpec};

use super::{app_name, pod_check};
use crate::{
    builders::{defaults, identity::gcp, likely_mistakes, limits, pod::container_parts, ports},
    cluster::labels::FINALIZER,
    compat::job,
    objects,
    plan::{
        PlanBuilder,
        labelling::{self, Labelling},
    },
    syntax::names::given,
};

/// A week.
pub(super) const DEFAULT_TTL: i32 = 604_800;
pub(super) const DEFAULT_BACKOFF_LIMIT: i32 = 6;

/// A spec that has been checked, with what follows from it.
pub(super) struct CheckedJob<'a> {
    pub spec: &'a SkipJobSpec,
    /// See [`app_name`].
    pub app: String,
    pub team: Option<String>,
    pub labelling: Labelling,
}

/// The plan gets the labels, and the patch with the defaults.
pub(super) fn check<'a>(plan: &mut PlanBuilder, spec: &'a SkipJobSpec) -> CheckedJob<'a> {
    let (facts, findings) = (plan.facts, &mut plan.findings);
    let (container, settings, app) = (&spec.container, &spec.settings, app_name(facts.name));
    match settings.cron {
        Some(_) => limits::check_name(findings, facts.name, 52, "a CronJob"),
        None => limits::check_name(findings, facts.name, 55, "the label of its pods"),
    }
    if facts.name.contains('.') {
        findings.refuse("metadata.name", "cannot have a dot, since it names a container");
    }
    let team = defaults::team(facts.namespace_object(), &settings.team);
    let own = labelling::own_pod_labels(&app, &container.image, team.as_deref());
    let labelling =
        labelling::with_users_labels(findings, &facts.resource.id, &settings.labels, &BTreeMap::new(), &own);
    plan.labels = labelling.clone();
    let missing_team = team.clone().filter(|_| given(&settings.team).is_none());
    let missing = MissingFields { team: missing_team, ..missing_fields(&objects::to_json(settings)) };
    plan.patch =
        defaults::patch(facts.resource, &labelling, missing, job::can_have_finalizer(spec).then_some(FINALIZER));

    limits::access::check(facts, findings, container.access_policy.as_ref());
    ports::warn_of_service_fields(findings, "spec", &container.additional_ports);
    gcp::check(findings, container.gcp.as_ref());
    container_parts!(facts.name, container).check(findings, "spec");
    likely_mistakes::in_job(findings, spec);
    pod_check::check(facts, findings, &app, container);
    CheckedJob { spec, app, team, labelling }
}

/// The fields to add to the spec. Those that it has are unset.
#[derive(Serialize)]
pub struct MissingFields {
    job: JobLimits,
    cron: Option<MissingCronFields>,
    team: Option<String>,
}

#[derive(Serialize)]
struct MissingCronFields {
    suspend: Option<bool>,
}

/// It takes JSON, since the webhook is given specs that have yet to be validated.
pub fn missing_fields(spec: &Value) -> MissingFields {
    let lacks = |pointer: &str| spec.pointer(pointer).is_none();
    MissingFields {
        job: JobLimits {
            ttl_seconds_after_finished: lacks("/job/ttlSecondsAfterFinished").then_some(DEFAULT_TTL),
            backoff_limit: lacks("/job/backoffLimit").then_some(DEFAULT_BACKOFF_LIMIT),
            suspend: lacks("/job/suspend").then_some(false),
            ..JobLimits::default()
        },
        cron: spec.get("cron").map(|_| MissingCronFields { suspend: lacks("/cron/suspend").then_some(false) }),
        team: None,
    }
}
