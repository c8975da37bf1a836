//! The `SKIPJob` kind.

mod report;
mod runs;
mod workload;

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Pass, Report, Resource};
use skiperator_crds::{JobContainer, Quantity, SkipJobSpec};

pub use self::workload::manual_run;
use super::KindPlanner;
use crate::{
    builders::{
        access, defaults,
        identity::gcp,
        limits, observability,
        pod::{self, Compat},
    },
    cluster::{kinds::*, labels::FINALIZER, mesh::PodMarks},
    compat::status_schema::StatusSchema,
    container_parts,
    plan::{PlanBuilder, Revocation, findings::Findings, labelling},
    syntax::{names, quantity},
};

/// A week.
const DEFAULT_TTL: i32 = 604_800;
const DEFAULT_BACKOFF_LIMIT: i32 = 6;

pub struct SkipJob;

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
        let team = defaults::team(draft, &settings.team);
        check(draft, &spec, team.as_deref());
        if let Some(mut revocation) = Revocation::begin(draft) {
            revocation.narrow_network(draft, |wanted| network(wanted, &spec));
            draft.revocation = revocation;
        }
        if draft.findings.is_halted() {
            return;
        }
        gcp::identity(draft, &app, container.gcp.as_ref());
        network(draft, &spec);
        observability::telemetry(draft, &app, &settings.istio_settings.telemetry);
        monitors(draft, &app, &spec);
        workload::workload(draft, &spec, team.as_deref());
    }

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
        report::report(resource, findings, pass, schema)
    }
}

fn check(draft: &mut PlanBuilder, spec: &SkipJobSpec, team: Option<&str>) {
    let (container, settings) = (&spec.container, &spec.settings);
    match settings.cron {
        Some(_) => limits::check_name(draft, 52, "a CronJob"),
        None => limits::check_name(draft, 55, "the label of its pods"),
    }
    if draft.facts.name.contains('.') {
        draft.findings.refuse("metadata.name", "cannot have a dot, since it names a container");
    }
    let own = pod::own_labels(&app_name(draft.facts.name), &container.image, team, Compat::Current);
    labelling::adopt(draft, &settings.labels, &Default::default(), &own);
    let mut missing = missing_fields(&json!(settings));
    missing["team"] = team.filter(|_| names::given(&settings.team).is_none()).into();
    // Skiperator 2.18 respells quantities whenever it writes, which a one-off job refuses. After a hand-back it could
    // never take the finalizer off such a job. No child needs the finalizer, since all are in the job's namespace.
    let removable = settings.cron.is_some() || is_spelled_canonically(container);
    defaults::write_back(draft, missing, removable.then_some(FINALIZER));

    limits::check_access(draft, container.access_policy.as_ref());
    gcp::check(draft, container.gcp.as_ref());
    container_parts!(draft.facts.name, container).check(draft, "spec");
}

fn network(draft: &mut PlanBuilder, spec: &SkipJobSpec) {
    let container = &spec.container;
    let database = gcp::cloud_sql(container.gcp.as_ref());
    let endpoint = access::Endpoint {
        app: &app_name(draft.facts.name),
        policy: container.access_policy.as_ref(),
        mesh: PodMarks::of_job(spec).mesh(draft.facts.namespace_object()),
        port: None,
        udp: false,
        gateways: [false; 2],
        entry_prefix: &format!("skipjob-{}", draft.facts.name),
        cloud_sql: database.map(|proxy| (proxy, gcp::proxy_host(draft.facts.name, &container.image))),
    };
    access::build(draft, &endpoint);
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

fn is_spelled_canonically(container: &JobContainer) -> bool {
    let mut quantities = container.resources.iter().flat_map(|all| all.limits.values().chain(all.requests.values()));
    quantities.all(|given: &Quantity| json!(given) == quantity::canonical(given))
}

fn monitors(draft: &mut PlanBuilder, app: &str, spec: &SkipJobSpec) {
    let Some(prometheus) = &spec.settings.prometheus else { return };
    let is_known = |name: &str| spec.container.additional_ports.iter().any(|port| port.name == name);
    observability::warn_if_unscraped(draft, Some(prometheus), is_known);
    // The first selects no job pod, but it is what Skiperator 2.18 makes, and users' tests expect it.
    for selected in [draft.facts.name, app] {
        observability::monitor(draft, &POD_MONITOR, &format!("{selected}-monitor"), selected, Some(prometheus));
    }
}
