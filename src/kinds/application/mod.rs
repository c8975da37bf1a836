//! The `Application` kind.

mod autoscaling;
mod check;
mod content;
mod counts;
mod drain;
mod hosts;
mod images;
mod mirrors;
mod pod_check;
mod port_checks;
mod pull_secrets;
mod refused_edit;
mod release;
mod reloader;
mod replicas;
mod report;
mod rollout;
mod scaling;
mod service;
mod stateful_set;
mod strategy;
mod template;
mod volume_claims;
mod workload;

use skiperator_actors::{ApiKind, Id, Pass, Report, Resource};
use skiperator_crds::{AppProtocol, ApplicationSpec};

use self::{check::App, hosts::Hosts, release::Release};
pub(super) use self::{counts::defer_counts, mirrors::record_hidden_pins};
use super::{KindPlanner, planner::children};
use crate::{
    builders::{
        access, authorization,
        defaults::team,
        identity::{digdirator, gcp, service_account},
        limits, observability, ports,
    },
    cluster::{
        kinds::*,
        labels::FINALIZER,
        mesh::{Mesh, PodMarks},
    },
    compat::status_schema::StatusSchema,
    facts::Facts,
    objects::{
        Object,
        istio_telemetry::TelemetrySpec,
        metadata,
        prometheus::{PodMonitorSpec, ServiceMonitorSpec},
    },
    plan::{
        PlanBuilder, Planned,
        findings::Findings,
        labelling::{self, Labelling},
    },
    platform_policy::{Policies, defaults},
    settings::GatewaySide,
};

pub struct Application;

children! {
    reads [NAMESPACE, ROUTING, SECRET, ANY_SECRET, EXCLUSIONS, PARENT_GATEWAY, VOLUME_CLAIM, PLATFORM_POLICY,
        STEERING, CRON_JOB];
    fn build_children(facts: &Facts, findings: &mut Findings, id: &Id, app: &App, hosts: &Hosts, release: &Release) {
        [SERVICE_ACCOUNT] =>
            service_account::build(facts.namespace, facts.name, app.spec.service_account.as_ref(), app.spec.gcp.as_ref()),
        [CONFIG_MAP] => gcp::credentials(id, &facts.settings.config, app.spec.gcp.as_ref()),
        [IDPORTEN_CLIENT] => digdirator::idporten_client(facts, findings, app.spec.idporten.as_ref(), &app.hosts),
        [MASKINPORTEN_CLIENT] => digdirator::maskinporten_client(id, app.spec.maskinporten.as_ref()),
        [PEER_AUTHENTICATION] => authorization::mutual_tls(id),
        [REQUEST_AUTHENTICATION, AUTHORIZATION_POLICY, ENVOY_FILTER] =>
            authorization::policies(facts, findings, app.spec),
        [GATEWAY, LISTENER_SET, CERTIFICATE, ENVOY_FILTER, REFERENCE_GRANT] => hosts.withhold(facts, findings),
        [NETWORK_POLICY, SERVICE_ENTRY, AUTHORIZATION_POLICY, SIDECAR] =>
            network(facts, findings, app.spec, ports::ingress_port(app.spec), &hosts.gateways()),
        [SERVICE] => service::headless_service(id, app, facts.mesh, release.selector.clone()),
        [SERVICE] => service::service(id, app.spec, facts.mesh, release.selector.clone()),
        [TELEMETRY] => telemetry(facts, app),
        [SERVICE_MONITOR] => monitor(facts, findings, app.spec),
        [POD_MONITOR] => worker_monitor(facts, app.spec),
        [DISRUPTION_BUDGET] => scaling::disruption_budget(id, app, &release.unbudgeted_tracks()),
        [CONTROLLER_REVISION, CONFIG_MAP, JOB, DEPLOYMENT, SERVICE, TELEMETRY, VIRTUAL_SERVICE] =>
            release.children(facts, findings, app),
        [DEPLOYMENT, STATEFUL_SET] => release.workload(facts, findings, app),
        [AUTOSCALER] => scaling::autoscaler(id, app),
        [GATEWAY, VIRTUAL_SERVICE, LISTENER_SET, HTTP_ROUTE, CERTIFICATE, ENVOY_FILTER, REFERENCE_GRANT] =>
            hosts.serve(facts, findings, app.spec, release.canary_weight()),
    }
}

impl KindPlanner for Application {
    const API: &'static ApiKind = &APPLICATION;
    const FINALIZERS: &'static [&'static str] = &[FINALIZER];
    const USES: &'static [&'static ApiKind] = USES;

    fn plan(plan: &mut PlanBuilder) {
        let facts = plan.facts;
        let Some(mut spec) = limits::read_spec::<ApplicationSpec>(&mut plan.findings, facts.resource) else {
            return refused_edit::revoke_unread(plan);
        };
        let policies = Policies::of(facts);
        defaults::give_to_application(facts, &policies, &mut spec);
        if let Some(app) = check::check(plan, &spec, &policies) {
            if plan.patch.is_some() && facts.view.patches_first() {
                return plan.findings.wait();
            }
            let hosts = Hosts::of(facts, &mut plan.findings, &app);
            let release = Release::of(plan, &app);
            let children = build_children(facts, &mut plan.findings, &facts.resource.id, &app, &hosts, &release);
            plan.add(children);
            if let Some(stateful) = app.stateful {
                volume_claims::grow(facts, &mut plan.findings, stateful);
            }
            labelling::check_kinds(&mut plan.findings, &app.labelling, &plan.children);
        }
        refused_edit::revoke(plan, spec);
    }

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
        report::report(resource, findings, pass, schema)
    }
}

fn network(
    facts: &Facts,
    findings: &mut Findings,
    spec: &ApplicationSpec,
    port: Option<i64>,
    gateways: &[GatewaySide],
) -> Vec<Planned> {
    let endpoint = access::Endpoint {
        app: facts.name,
        pod_labels: &|| {
            let team = team(facts.namespace_object(), &spec.team);
            let own = labelling::own_pod_labels(facts.name, &spec.image, team.as_deref());
            Labelling::with_valid(&facts.resource.id, &spec.labels, &spec.resource_labels).of_pod(own)
        },
        policy: spec.access_policy.as_ref(),
        mesh: PodMarks::of_application(spec).mesh(facts.namespace_object()),
        port,
        udp: spec.app_protocol == AppProtocol::Udp,
        gateways,
        entry_prefix: facts.name,
        cloud_sql: gcp::cloud_sql(spec.gcp.as_ref()).map(|proxy| (proxy, gcp::proxy_host(facts.name, &spec.image))),
    };
    access::build(facts, findings, &endpoint)
}

fn telemetry(facts: &Facts, app: &App) -> Object<TelemetrySpec> {
    let metadata = metadata(facts.namespace, &format!("{}-application", facts.name));
    observability::telemetry(facts.settings, metadata, &app.labelling.identity, &app.spec.istio_settings.telemetry)
}

fn monitor(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec) -> Option<Object<ServiceMonitorSpec>> {
    let has_service = !ports::is_worker(spec);
    let is_known =
        |name: &str| (has_service && name == "main") || spec.additional_ports.iter().any(|port| port.name == name);
    observability::warn_if_unscraped(findings, facts.mesh, spec.prometheus.as_ref(), is_known);
    let canary = spec.release.as_ref().and_then(|release| release.canary.as_ref());
    (has_service && is_scraped(facts, spec, &SERVICE_MONITOR))
        .then(|| observability::service_monitor(facts, facts.name, spec.prometheus.as_ref(), canary))
}

fn worker_monitor(facts: &Facts, spec: &ApplicationSpec) -> Option<Object<PodMonitorSpec>> {
    (ports::is_worker(spec) && is_scraped(facts, spec, &POD_MONITOR))
        .then(|| observability::worker_monitor(facts, facts.name, spec.prometheus.as_ref()))
}

fn is_scraped(facts: &Facts, spec: &ApplicationSpec, monitor: &'static ApiKind) -> bool {
    // Without Prometheus's kinds, only those who asked for metrics need to hear of it.
    let is_wanted = spec.prometheus.is_some() || facts.view.unavailable(monitor).is_none();
    facts.mesh == Mesh::Sidecar && is_wanted
}
