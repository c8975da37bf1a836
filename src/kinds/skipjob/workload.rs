//! The Job or the CronJob.

use serde_json::{Value, json};
use skiperator_crds::{Cron, SkipJobSpec};

use super::{DEFAULT_BACKOFF_LIMIT, DEFAULT_TTL, app_name, runs};
use crate::{
    builders::{
        defaults,
        identity::gcp,
        observability,
        pod::{self, Compat, Frame, Pod},
    },
    cluster::kinds::{CRON_JOB, JOB},
    container_parts,
    plan::PlanBuilder,
};

pub(super) fn workload(draft: &mut PlanBuilder, spec: &SkipJobSpec, team: Option<&str>) {
    let labels = pod::own_labels(&app_name(draft.facts.name), &spec.container.image, team, Compat::Current);
    let build = |draft: &PlanBuilder, compat| template(draft, spec, team, compat);
    let Some(cron) = &spec.settings.cron else {
        let id = JOB.id(draft.facts.namespace, draft.facts.name);
        let suspended = match runs::next_step(draft, &id) {
            runs::Step::Leave => return draft.hold(id),
            runs::Step::Suspend => true,
            runs::Step::Release => false,
        };
        let job = job_spec(spec, build(draft, Compat::Current), suspended);
        draft.add_at(id, json!({"metadata": {"labels": labels}, "spec": job})).disposable = true;
        return;
    };
    let id = CRON_JOB.id(draft.facts.namespace, draft.facts.name);
    let live = draft.facts.live(&CRON_JOB, draft.facts.name).map(|record| record.summary());
    let template = pod::choose_template(draft, &id, live, build);
    draft.add_at(id, json!({"metadata": {"labels": labels}, "spec": cron_spec(spec, cron, template)}));
}

fn job_spec(spec: &SkipJobSpec, template: Value, suspended: bool) -> Value {
    let limits = spec.settings.job.clone().unwrap_or_default();
    json!({
        "parallelism": 1,
        "completions": 1,
        "completionMode": "NonIndexed",
        "activeDeadlineSeconds": limits.active_deadline_seconds,
        "backoffLimit": limits.backoff_limit.unwrap_or(DEFAULT_BACKOFF_LIMIT),
        "ttlSecondsAfterFinished": limits.ttl_seconds_after_finished.unwrap_or(DEFAULT_TTL),
        "suspend": suspended || limits.suspend == Some(true),
        "template": template,
    })
}

fn cron_spec(spec: &SkipJobSpec, cron: &Cron, template: Value) -> Value {
    let labels = template["metadata"]["labels"].clone();
    json!({
        "schedule": cron.schedule,
        "timeZone": cron.time_zone,
        "startingDeadlineSeconds": cron.starting_deadline_seconds,
        "concurrencyPolicy": cron.allow_concurrency,
        "suspend": cron.suspend == Some(true),
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
        "jobTemplate": {"metadata": {"labels": labels}, "spec": job_spec(spec, template, false)},
    })
}

/// A Job that runs the SKIPJob once more, now. It goes with the SKIPJob, but is not its child to prune or repair.
pub fn manual_run(draft: &mut PlanBuilder) -> Option<Value> {
    let spec = draft.findings.read_spec::<SkipJobSpec>(draft.facts.resource)?;
    let team = defaults::team(draft, &spec.settings.team);
    super::check(draft, &spec, team.as_deref());
    let template = template(draft, &spec, team.as_deref(), Compat::Current);
    let owner = draft.facts.resource;
    let mut job = json!({
        "apiVersion": JOB.api_version,
        "kind": JOB.kind,
        "metadata": {
            "generateName": format!("{}-run-", &draft.facts.name[..draft.facts.name.floor_char_boundary(52)]),
            "labels": template["metadata"]["labels"],
            "ownerReferences": [
                {"apiVersion": owner.id.kind.api_version, "kind": owner.id.kind.kind, "name": draft.facts.name, "uid": owner.uid},
            ],
        },
        "spec": job_spec(&spec, template, false),
    });
    job["spec"]["suspend"] = false.into();
    draft.findings.errors.is_empty().then_some(job)
}

/// Skiperator 2.18 spreads a job's pods by a label that they do not have. A run has one pod, so that alone is not
/// worth a template that differs from its; the selector is corrected along with anything else.
fn template(draft: &PlanBuilder, spec: &SkipJobSpec, team: Option<&str>, compat: Compat) -> Value {
    let peer = pod_template(draft, spec, team, Compat::V2_18, draft.facts.name);
    if compat == Compat::V2_18 || peer == pod_template(draft, spec, team, compat, draft.facts.name) {
        return peer;
    }
    pod_template(draft, spec, team, compat, &app_name(draft.facts.name))
}

fn pod_template(
    draft: &PlanBuilder,
    spec: &SkipJobSpec,
    team: Option<&str>,
    compat: Compat,
    spread_from: &str,
) -> Value {
    let (given, app) = (&spec.container, app_name(draft.facts.name));
    let mut pod = Pod::new(draft.labels.of_pod(pod::own_labels(&app, &given.image, team, compat), compat));
    let mut main = container_parts!(&app, given).build(&mut pod, "Always");
    if gcp::account(given.gcp.as_ref()).is_some() || (compat == Compat::V2_18 && given.gcp.is_some()) {
        gcp::mount_credentials(draft, &mut pod, &mut main);
    }
    if compat != Compat::V2_18 {
        let scraped = spec.settings.prometheus.as_ref().filter(|_| compat.has_sidecar(draft));
        main["ports"] = pod::ports(None, &given.additional_ports, scraped.is_some());
        if let Some(prometheus) = scraped {
            pod.annotations = observability::scrape_annotations(prometheus, None, &given.additional_ports);
            pod.annotations.insert("prometheus.io/scrape".into(), "true".into());
        }
        pod.annotations.extend(given.pod_settings.iter().flat_map(|settings| settings.annotations.clone()));
    }
    pod.containers.push(main);
    pod.containers.extend(gcp::cloud_sql(given.gcp.as_ref()).map(|proxy| gcp::proxy_container(draft, proxy)));
    let frame = Frame {
        service_account: &app,
        restart_policy: given.restart_policy.as_str(),
        priority: given.priority,
        settings: given.pod_settings.as_ref(),
        spread_from,
    };
    pod.template(draft, &frame)
}
