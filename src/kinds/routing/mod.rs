//! The `Routing` kind.

use k8s_openapi::api::networking::v1::NetworkPolicy;
use skiperator_actors::{ApiKind, Pass, Report, Resource};
use skiperator_crds::{ApplicationSpec, Ownership, Route, RoutingSpec};

use super::KindPlanner;
use crate::{
    builders::{
        access, defaults, exposure,
        ingress::{self, Host, Served, Site, Target},
        limits, ports,
    },
    cluster::{
        kinds::*,
        labels::SHARED_FINALIZER,
        mesh::{METRICS_PORT, Mesh},
    },
    compat::{shared_routing, status_schema::StatusSchema},
    facts::Facts,
    objects::metadata,
    plan::{Children, PlanBuilder, Reason, Revocation, findings::Findings},
    status::Composer,
    syntax::names,
};

pub struct Routing;

impl KindPlanner for Routing {
    const API: &'static ApiKind = &ROUTING;
    const FINALIZERS: &'static [&'static str] = &[SHARED_FINALIZER];
    const USES: &'static [&'static ApiKind] = &[
        &NAMESPACE,
        &APPLICATION,
        &DEPLOYMENT,
        &STATEFUL_SET,
        &NETWORK_POLICY,
        &ENVOY_FILTER,
        &GATEWAY,
        &VIRTUAL_SERVICE,
        &CERTIFICATE,
        &LISTENER_SET,
        &HTTP_ROUTE,
        &ANY_SECRET,
        &PARENT_GATEWAY,
    ];

    fn plan(draft: &mut PlanBuilder) {
        let Some(spec) = draft.findings.read_spec::<RoutingSpec>(draft.facts.resource) else { return };
        let facts = draft.facts;
        let shared = spec.ownership == Ownership::Shared;
        draft.patch = shared_routing::finalizers(facts.resource, spec.ownership).map(defaults::finalizers_patch);
        limits::check_name(&mut draft.findings, draft.facts.name, 63, "a label");
        limits::check(&mut draft.findings, "spec.routes", spec.routes.len(), limits::ROUTES);
        ingress::check_mesh(draft.facts, &mut draft.findings, spec.routing_provider);
        let host = Host::parse(&spec.hostname, "spec.hostname".into(), &draft.facts.settings.internal_domains);
        let Ok(host) = host.map_err(|message| draft.findings.refuse("spec.hostname", message)) else { return };
        if let Some(mut revocation) = Revocation::begin(draft) {
            revocation.narrow_network(draft, |findings| {
                network_policies(facts, &host, &resolve_all(facts, findings, &spec, &host)).into_planned()
            });
            draft.revocation = revocation;
        }
        if draft.findings.is_halted() {
            return;
        }
        let routes = resolve_all(facts, &mut draft.findings, &spec, &host);
        draft.add(network_policies(facts, &host, &routes));
        let targets = routes.into_iter().map(|(target, _)| target).collect();
        let site = Site {
            hosts: vec![host],
            targets,
            provider: spec.routing_provider,
            redirect: spec.redirect_to_https,
            shared,
            retries: None,
        };
        let children = ingress::build(facts, &mut draft.findings, &site);
        draft.add(children);
    }

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
        let mut composer = Composer::new(resource, findings, pass, schema);
        composer.routing();
        composer.finish()
    }
}

/// The routes that the gateway may be pointed along, each with the pod's port behind it.
fn resolve_all<'a>(
    facts: &Facts,
    findings: &mut Findings,
    spec: &'a RoutingSpec,
    host: &Host,
) -> Vec<(Target<'a>, i64)> {
    let served = Served::of(facts);
    let resolve_one = |(index, route): (usize, &'a Route)| {
        let is_served = served.has_route(host, &route.path_prefix, &route.target_app);
        resolve(facts, findings, index, route, if is_served { exposure::Route::Served } else { exposure::Route::New })
    };
    spec.routes.iter().enumerate().filter_map(resolve_one).collect()
}

/// A policy for each target, that lets the gateway in.
fn network_policies(facts: &Facts, host: &Host, routes: &[(Target, i64)]) -> Vec<NetworkPolicy> {
    let policy = |app: &str| {
        let ports = routes.iter().filter(|(target, _)| target.service == app).map(|(_, port)| *port);
        let rule = access::admit_gateway(facts, host.side, names::distinct(ports));
        let metadata = metadata(facts.namespace, &format!("{}-{app}-istio-ingress", facts.name));
        access::network_policy(metadata, app, vec![rule], Vec::new())
    };
    names::distinct(routes.iter().map(|(target, _)| target.service)).into_iter().filter_map(policy).collect()
}

/// Where a route leads, and the pod's port behind that. A route that leads nowhere fails alone.
fn resolve<'a>(
    facts: &Facts,
    findings: &mut Findings,
    index: usize,
    route: &'a Route,
    age: exposure::Route,
) -> Option<(Target<'a>, i64)> {
    let (field, name) = (format!("spec.routes[{index}]"), &route.target_app);
    // Istio takes a destination with dots as it is written, and it could then be in any namespace.
    if !names::is_dns_label(name) {
        let message = format!("{name:?} is not the name of a Service; name an Application in {}", facts.namespace);
        findings.fail(Reason::InvalidRouting, format!("{field}.targetApp"), message);
        return None;
    }
    let target = facts.view.resource(&APPLICATION.id(facts.namespace, name));
    let Some((app, target)) = target.and_then(|target| Some((target.spec::<ApplicationSpec>().ok()?, target))) else {
        findings.require(facts.view, &APPLICATION);
        let message =
            format!("there is no Application {name:?} in {}; create it, or remove the route", facts.namespace);
        findings.fail(Reason::DefaultSpecFailure, format!("{field}.targetApp"), message);
        return None;
    };
    let port = ports::route_port(route.port, &app);
    let metrics = (facts.mesh == Mesh::Sidecar && port == METRICS_PORT.1).then_some(port);
    let Some(behind) = ports::behind(&app, port).or(metrics) else {
        let message = format!("{name} has no TCP port {port}; use {}, or add it to its additionalPorts", app.port);
        findings.fail(Reason::InvalidRouting, format!("{field}.port"), message);
        return None;
    };
    if let Some(obstacle) = exposure::obstacle(facts, findings, &target, &app, port, age) {
        exposure::report(findings, obstacle, &field, name);
        return None;
    }
    Some((
        Target { name, prefix: Some(&route.path_prefix), service: name, port, rewrite: route.rewrite_uri, field },
        behind,
    ))
}
