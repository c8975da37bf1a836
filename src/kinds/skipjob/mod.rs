//! The `SKIPJob` kind.

mod report;
mod runs;
mod workload;

use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Pass, Report, Resource};
use skiperator_crds::SkipJobSpec;

use self::workload::{DEFAULT_BACKOFF_LIMIT, DEFAULT_TTL};
use super::KindPlanner;
use crate::{
    builders::{access, defaults, identity::gcp, limits, observability, pod::container_parts},
    cluster::{kinds::*, labels::FINALIZER, mesh::PodMarks},
    compat::{job, status_schema::StatusSchema},
    facts::Facts,
    objects::{Object, metadata, prometheus::PodMonitorSpec},
    plan::{
        PlanBuilder, Planned, Revocation,
        findings::{Finding, Findings},
        labelling::{self, Labelling},
    },
    syntax::names,
};

pub struct SkipJob;

/// A spec that has been checked, with what follows from it.
struct CheckedJob<'a> {
    spec: &'a SkipJobSpec,
    /// See [`app_name`].
    app: String,
    team: Option<String>,
    labelling: Labelling,
}

/// The Job for `skiperator run`, or what is wrong with the spec.
pub fn manual_run(facts: &Facts) -> Result<Job, Vec<Finding>> {
    let mut draft = PlanBuilder::new(facts);
    let Some(spec) = draft.findings.read_spec::<SkipJobSpec>(facts.resource) else { return Err(draft.findings.errors) };
    let job = check(&mut draft, &spec);
    if draft.findings.errors.is_empty() { Ok(workload::extra_run(facts, &job)) } else { Err(draft.findings.errors) }
}

/// What access rules and selectors call a job's pods.
pub fn app_name(job: &str) -> String {
    format!("{job}-skipjob")
}

impl KindPlanner for SkipJob {
    const API: &'static ApiKind = &SKIPJOB;
    const FINALIZERS: &'static [&'static str] = &[FINALIZER];
    const USES: &'static [&'static ApiKind] = &[
        &NAMESPACE,
        &APPLICATION,
        &JOB,
        &CRON_JOB,
        &SERVICE,
        &SERVICE_ACCOUNT,
        &CONFIG_MAP,
        &NETWORK_POLICY,
        &AUTHORIZATION_POLICY,
        &SERVICE_ENTRY,
        &SIDECAR,
        &TELEMETRY,
        &POD_MONITOR,
        &EXCLUSIONS,
    ];

    fn plan(draft: &mut PlanBuilder) {
        let Some(spec) = draft.findings.read_spec::<SkipJobSpec>(draft.facts.resource) else { return };
        let (container, settings, app) = (&spec.container, &spec.settings, app_name(draft.facts.name));
        let (facts, job) = (draft.facts, check(draft, &spec));
        if let Some(mut revocation) = Revocation::begin(draft) {
            revocation.narrow_network(draft, |findings| network(facts, findings, &spec));
            draft.revocation = revocation;
        }
        if draft.findings.is_halted() {
            return;
        }
        draft.add(gcp::service_account(facts.namespace, &app, container.gcp.as_ref()));
        draft.add(gcp::credentials(&facts.resource.id, &facts.settings.config, container.gcp.as_ref()));
        let network = network(facts, &mut draft.findings, &spec);
        draft.add(network);
        draft.add(observability::telemetry(
            metadata(facts.namespace, &app),
            &job.labelling.identity,
            &settings.istio_settings.telemetry,
        ));
        let monitors = monitors(facts, &mut draft.findings, &job);
        draft.add(monitors);
        let workload = workload::workload(facts, &mut draft.findings, &job);
        draft.add(workload);
    }

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
        report::report(resource, findings, pass, schema)
    }
}

fn check<'a>(draft: &mut PlanBuilder, spec: &'a SkipJobSpec) -> CheckedJob<'a> {
    let owned_team = defaults::team(draft.facts.namespace_object(), &spec.settings.team);
    let team = owned_team.as_deref();
    let (container, settings) = (&spec.container, &spec.settings);
    match settings.cron {
        Some(_) => limits::check_name(&mut draft.findings, draft.facts.name, 52, "a CronJob"),
        None => limits::check_name(&mut draft.findings, draft.facts.name, 55, "the label of its pods"),
    }
    if draft.facts.name.contains('.') {
        draft.findings.refuse("metadata.name", "cannot have a dot, since it names a container");
    }
    let own = labelling::own_pod_labels(&app_name(draft.facts.name), &container.image, team);
    draft.labels = labelling::with_users_labels(
        &mut draft.findings,
        &draft.facts.resource.id,
        &settings.labels,
        &Default::default(),
        &own,
    );
    let mut missing = missing_fields(&json!(settings));
    missing["team"] = team.filter(|_| names::given(&settings.team).is_none()).into();
    draft.patch = defaults::patch(
        draft.facts.resource,
        &draft.labels,
        missing,
        job::can_have_finalizer(spec).then_some(FINALIZER),
    );

    limits::check_access(&mut draft.findings, container.access_policy.as_ref());
    gcp::check(&mut draft.findings, container.gcp.as_ref());
    container_parts!(draft.facts.name, container).check(&mut draft.findings, "spec");
    CheckedJob { spec, app: app_name(draft.facts.name), team: owned_team, labelling: draft.labels.clone() }
}

fn network(facts: &Facts, findings: &mut Findings, spec: &SkipJobSpec) -> Vec<Planned> {
    let container = &spec.container;
    let database = gcp::cloud_sql(container.gcp.as_ref());
    let endpoint = access::Endpoint {
        app: &app_name(facts.name),
        policy: container.access_policy.as_ref(),
        mesh: PodMarks::of_job(spec).mesh(facts.namespace_object()),
        port: None,
        udp: false,
        gateways: &[],
        entry_prefix: &format!("skipjob-{}", facts.name),
        cloud_sql: database.map(|proxy| (proxy, gcp::proxy_host(facts.name, &container.image))),
    };
    access::build(facts, findings, &endpoint)
}

/// The defaults that a spec lacks; the rest is null.
pub fn missing_fields(spec: &Value) -> Value {
    let unless_set = |pointer: &str, default: Value| spec.pointer(pointer).is_none().then_some(default);
    json!({
        "job": {
            "ttlSecondsAfterFinished": unless_set("/job/ttlSecondsAfterFinished", DEFAULT_TTL.into()),
            "backoffLimit": unless_set("/job/backoffLimit", DEFAULT_BACKOFF_LIMIT.into()),
            "suspend": unless_set("/job/suspend", false.into()),
        },
        "cron": spec.get("cron").map(|_| json!({"suspend": unless_set("/cron/suspend", false.into())})),
    })
}

fn monitors(facts: &Facts, findings: &mut Findings, job: &CheckedJob) -> Vec<Object<PodMonitorSpec>> {
    let Some(prometheus) = &job.spec.settings.prometheus else { return Vec::new() };
    let is_known = |name: &str| job.spec.container.additional_ports.iter().any(|port| port.name == name);
    observability::warn_if_unscraped(findings, facts.mesh, Some(prometheus), is_known);
    let apps = job::monitored_apps(facts.name, &job.app);
    apps.into_iter().map(|app| observability::pod_monitor(facts.namespace, app, prometheus)).collect()
}
