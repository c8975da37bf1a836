//! The `Application` kind.

mod drain;
mod images;
mod refused_edit;
mod replicas;
mod report;
mod rollout;
mod scaling;
mod service;
mod stateful_set;
mod template;
mod workload;

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Pass, Report, Resource};
use skiperator_crds::{AppProtocol, ApplicationSpec, Stateful, Status, StrategyType};

use self::replicas::Replicas;
use super::KindPlanner;
use crate::{
    builders::{
        access, authorization, defaults,
        exposure::{self, Route},
        identity::{digdirator, gcp},
        ingress::{self, Host, Served, Site, Target},
        limits, observability,
        pod::container_parts,
        ports::ingress_port,
    },
    cluster::{
        kinds::*,
        labels::FINALIZER,
        mesh::{Mesh, PodMarks},
    },
    compat::status_schema::StatusSchema,
    facts::Facts,
    objects::{Object, istio_telemetry::TelemetrySpec, metadata, prometheus::ServiceMonitorSpec},
    plan::{
        PlanBuilder, Planned,
        findings::Findings,
        labelling::{self, Labelling},
    },
    settings::GatewaySide,
    syntax::names,
};

pub struct Application;

/// A spec that has been checked, with what follows from it.
struct App<'a> {
    spec: &'a ApplicationSpec,
    hosts: Vec<Host>,
    labelling: Labelling,
    team: Option<String>,
    replicas: Replicas,
    stateful: Option<&'a Stateful>,
}

impl KindPlanner for Application {
    const API: &'static ApiKind = &APPLICATION;
    const FINALIZERS: &'static [&'static str] = &[FINALIZER];
    const USES: &'static [&'static ApiKind] = &[
        &NAMESPACE,
        &ROUTING,
        &DEPLOYMENT,
        &STATEFUL_SET,
        &SERVICE,
        &SERVICE_ACCOUNT,
        &CONFIG_MAP,
        &AUTOSCALER,
        &DISRUPTION_BUDGET,
        &NETWORK_POLICY,
        &PEER_AUTHENTICATION,
        &REQUEST_AUTHENTICATION,
        &AUTHORIZATION_POLICY,
        &ENVOY_FILTER,
        &SERVICE_ENTRY,
        &SIDECAR,
        &GATEWAY,
        &VIRTUAL_SERVICE,
        &TELEMETRY,
        &CERTIFICATE,
        &SERVICE_MONITOR,
        &IDPORTEN_CLIENT,
        &MASKINPORTEN_CLIENT,
        &LISTENER_SET,
        &HTTP_ROUTE,
        &SECRET,
        &ANY_SECRET,
        &EXCLUSIONS,
        &PARENT_GATEWAY,
    ];

    fn plan(draft: &mut PlanBuilder) {
        let Some(spec) = draft.findings.read_spec::<ApplicationSpec>(draft.facts.resource) else { return };
        if let Some(app) = check(draft, &spec) {
            if draft.patch.is_some() && draft.facts.view.patches_first() {
                return draft.findings.wait();
            }
            children(draft, &app);
        }
        refused_edit::revoke(draft, &spec);
    }

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
        report::report(resource, findings, pass, schema)
    }
}

fn children(draft: &mut PlanBuilder, app: &App) {
    let spec = app.spec;
    let facts = draft.facts;
    draft.add(gcp::service_account(facts.namespace, facts.name, spec.gcp.as_ref()));
    draft.add(gcp::credentials(&facts.resource.id, &facts.settings.config, spec.gcp.as_ref()));
    let client = digdirator::idporten_client(facts, &mut draft.findings, spec.idporten.as_ref(), &app.hosts);
    draft.add(client);
    draft.add(digdirator::maskinporten_client(&facts.resource.id, spec.maskinporten.as_ref()));
    draft.add(authorization::mutual_tls(&facts.resource.id));
    let policies = authorization::policies(facts, &mut draft.findings, spec);
    draft.add(policies);
    let hosts = hosts_to_serve(draft, app);
    let gateways: Vec<_> =
        GatewaySide::BOTH.into_iter().filter(|side| hosts.iter().any(|host| host.side == *side)).collect();
    let network = network(facts, &mut draft.findings, spec, ingress_port(spec), &gateways);
    draft.add(network);
    draft.add(service::headless_service(&facts.resource.id, app, facts.mesh));
    draft.add(service::service(&facts.resource.id, spec, facts.mesh));
    draft.add(telemetry(facts, app));
    let monitor = monitor(facts, &mut draft.findings, spec);
    draft.add(monitor);
    draft.add(scaling::disruption_budget(&facts.resource.id, app));
    let workload = workload::workload(facts, &mut draft.findings, app);
    draft.add(workload);
    draft.add(scaling::autoscaler(&facts.resource.id, app.replicas));
    routes(draft, spec, hosts);
    labelling::check_kinds(&mut draft.findings, &app.labelling, &draft.children);
}

/// Finds all that would refuse the spec, and adds the defaults that it lacks.
fn check<'a>(draft: &mut PlanBuilder, spec: &'a ApplicationSpec) -> Option<App<'a>> {
    let stateful = spec.stateful.as_ref().filter(|stateful| stateful.enabled);
    match stateful {
        Some(_) => {
            limits::check_name(&mut draft.findings, draft.facts.name, 54, "the Service of a stateful Application")
        }
        None => limits::check_name(&mut draft.findings, draft.facts.name, 63, "a label"),
    }
    if draft.facts.name.contains('.') {
        draft.findings.refuse("metadata.name", "cannot have a dot, since it names a container and a Service");
    }
    let team = defaults::team(draft.facts.namespace_object(), &spec.team);
    let own = labelling::own_pod_labels(draft.facts.name, &spec.image, team.as_deref());
    draft.labels = labelling::with_users_labels(
        &mut draft.findings,
        &draft.facts.resource.id,
        &spec.labels,
        &spec.resource_labels,
        &own,
    );
    draft.patch = defaults::patch(
        draft.facts.resource,
        &draft.labels,
        missing_fields(spec, stateful, team.as_deref()),
        Some(FINALIZER),
    );

    limits::check(&mut draft.findings, "spec.ingresses", spec.ingresses.len(), limits::HOSTS);
    limits::check_access(&mut draft.findings, spec.access_policy.as_ref());
    let open_paths = spec.authorization_settings.as_ref().map_or(0, |settings| settings.allow_list.len());
    limits::check(&mut draft.findings, "spec.authorizationSettings.allowList", open_paths, limits::OPEN_PATHS);
    let hosts = ingress::ingresses(
        &mut draft.findings,
        &draft.facts.settings.internal_domains,
        &spec.ingresses[..spec.ingresses.len().min(limits::HOSTS)],
    );
    ingress::check_mesh(draft.facts, &mut draft.findings, spec.routing_provider);
    gcp::check(&mut draft.findings, spec.gcp.as_ref());
    container_parts!(draft.facts.name, spec).check(&mut draft.findings, "spec");
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        let field = format!("spec.extraContainers[{index}]");
        container_parts!(&extra.name, extra).check(&mut draft.findings, &field);
        if extra.name == draft.facts.name {
            draft.findings.refuse(format!("{field}.name"), "is the name of the main container; choose another");
        }
    }
    let replicas = replicas::read(&mut draft.findings, spec.replicas.as_ref(), stateful.is_some());
    check_workload_kind(draft, spec, stateful);
    Some(App { spec, hosts, labelling: draft.labels.clone(), team, replicas: replicas?, stateful })
        .filter(|_| !draft.findings.is_halted())
}

fn check_workload_kind(draft: &mut PlanBuilder, spec: &ApplicationSpec, stateful: Option<&Stateful>) {
    let wanted = if stateful.is_some() { STATEFUL_SET.kind } else { DEPLOYMENT.kind };
    let running = draft.facts.resource.status::<Status>().and_then(|status| status.application_kind);
    if let Some(running) = running.filter(|running| !running.is_empty() && running != wanted) {
        let message = format!("cannot change a {running} into a {wanted}; delete the Application first");
        draft.findings.refuse("spec.stateful.enabled", message);
    }
    let Some(stateful) = stateful else { return };
    if stateful.volume_claim_templates.is_empty() {
        draft.findings.refuse("spec.stateful.volumeClaimTemplates", "a stateful Application requires at least one");
    }
    if spec.strategy.as_ref().is_some_and(|strategy| strategy.kind == StrategyType::Recreate) {
        draft.findings.refuse("spec.strategy.type", "Recreate is not supported for a stateful Application; remove it");
    }
}

fn missing_fields(spec: &ApplicationSpec, stateful: Option<&Stateful>, team: Option<&str>) -> Value {
    let range = json!({"min": 2, "max": 5, "targetCpuUtilization": 80, "targetMemoryUtilization": 80});
    let stateful_fields = stateful.map(|given| {
        json!({
            "podManagementPolicy": given.pod_management_policy.is_none().then_some("OrderedReady"),
            "pvcRetentionWhenDeleted": given.pvc_retention_when_deleted.is_none().then_some("Retain"),
            "pvcRetentionWhenScaled": given.pvc_retention_when_scaled.is_none().then_some("Retain"),
        })
    });
    json!({
        "replicas": spec.replicas.is_none().then(|| if stateful.is_some() { json!(1) } else { range }),
        "strategy": spec.strategy.is_none().then(|| json!({"type": "RollingUpdate"})),
        "team": team.filter(|_| names::given(&spec.team).is_none()),
        "stateful": stateful_fields,
    })
}

/// The hosts that may lead to the pods. The others are reported.
fn hosts_to_serve(draft: &mut PlanBuilder, app: &App) -> Vec<Host> {
    let (served, mut hosts) = (Served::of(draft.facts), app.hosts.clone());
    hosts.retain(|host| {
        let route = if served.has_host(host) { Route::Served } else { Route::New };
        let Some(obstacle) =
            exposure::obstacle(draft.facts, &mut draft.findings, draft.facts.resource, app.spec, app.spec.port, route)
        else {
            return true;
        };
        exposure::report(&mut draft.findings, obstacle, &host.field, "the Application");
        draft.add(ingress::withhold(draft.facts, host));
        false
    });
    hosts
}

fn network(
    facts: &Facts,
    findings: &mut Findings,
    spec: &ApplicationSpec,
    port: i64,
    gateways: &[GatewaySide],
) -> Vec<Planned> {
    let endpoint = access::Endpoint {
        app: facts.name,
        policy: spec.access_policy.as_ref(),
        mesh: PodMarks::of_application(spec).mesh(facts.namespace_object()),
        port: Some(port),
        udp: spec.app_protocol == AppProtocol::Udp,
        gateways,
        entry_prefix: facts.name,
        cloud_sql: gcp::cloud_sql(spec.gcp.as_ref()).map(|proxy| (proxy, gcp::proxy_host(facts.name, &spec.image))),
    };
    access::build(facts, findings, &endpoint)
}

fn telemetry(facts: &Facts, app: &App) -> Object<TelemetrySpec> {
    let metadata = metadata(facts.namespace, &format!("{}-application", facts.name));
    observability::telemetry(metadata, &app.labelling.identity, &app.spec.istio_settings.telemetry)
}

fn monitor(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec) -> Option<Object<ServiceMonitorSpec>> {
    let is_known = |name: &str| name == "main" || spec.additional_ports.iter().any(|port| port.name == name);
    observability::warn_if_unscraped(findings, facts.mesh, spec.prometheus.as_ref(), is_known);
    // Without Prometheus's kinds, only those who asked for metrics need to hear of it.
    let is_wanted = spec.prometheus.is_some() || facts.view.unavailable(&SERVICE_MONITOR).is_none();
    (facts.mesh == Mesh::Sidecar && is_wanted)
        .then(|| observability::service_monitor(facts.namespace, facts.name, spec.prometheus.as_ref()))
}

fn routes(draft: &mut PlanBuilder, spec: &ApplicationSpec, hosts: Vec<Host>) {
    let (service, field) = (draft.facts.name, "spec.port".into());
    let site = Site {
        hosts,
        targets: vec![Target {
            name: "default-app-route",
            prefix: None,
            service,
            port: spec.port,
            rewrite: false,
            field,
        }],
        provider: spec.routing_provider,
        redirect: spec.redirect_to_https,
        shared: false,
        retries: spec.istio_settings.retries.as_ref(),
    };
    let children = ingress::build(draft.facts, &mut draft.findings, &site);
    draft.add(children);
}
