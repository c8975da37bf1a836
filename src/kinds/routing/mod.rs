//! The `Routing` kind.

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Pass, Report, Resource};
use skiperator_crds::{ApplicationSpec, Ownership, Route, RoutingSpec};

use super::KindPlanner;
use crate::{
    builders::{
        access, exposure,
        ingress::{self, Host, Served, Site, Target},
        limits, ports,
    },
    cluster::{
        kinds::*,
        labels::SHARED_FINALIZER,
        mesh::{METRICS_PORT, Mesh},
    },
    compat::status_schema::StatusSchema,
    plan::{PlanBuilder, Reason, Revocation, findings::Findings},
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
        let shared = spec.ownership == Ownership::Shared;
        follow_ownership(draft, shared);
        limits::check_name(&mut draft.findings, draft.facts.name, 63, "a label");
        limits::check(&mut draft.findings, "spec.routes", spec.routes.len(), limits::ROUTES);
        ingress::check_mesh(draft, spec.routing_provider);
        let host = Host::parse(&spec.hostname, "spec.hostname".into(), &draft.facts.settings.internal_domains);
        let Ok(host) = host.map_err(|message| draft.findings.refuse("spec.hostname", message)) else { return };
        if let Some(mut revocation) = Revocation::begin(draft) {
            revocation.narrow_network(draft, |wanted| drop(admit_gateway(wanted, &spec, &host)));
            draft.revocation = revocation;
        }
        if draft.findings.is_halted() {
            return;
        }
        let targets = admit_gateway(draft, &spec, &host);
        let site = Site {
            hosts: vec![host],
            targets,
            provider: spec.routing_provider,
            redirect: spec.redirect_to_https,
            shared,
            retries: None,
        };
        ingress::build(draft, &site);
    }

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report {
        let mut composer = Composer::new(resource, findings, pass, schema);
        composer.routing();
        composer.finish()
    }
}

/// Skiperator 2.18 needs the finalizer to leave a shared hostname, so it is there for a hand-back.
fn follow_ownership(draft: &mut PlanBuilder, shared: bool) {
    let mut finalizers: Vec<&str> = draft.facts.resource.finalizers.iter().map(String::as_str).collect();
    if finalizers.contains(&SHARED_FINALIZER) != shared {
        finalizers.retain(|name| *name != SHARED_FINALIZER);
        finalizers.extend(shared.then_some(SHARED_FINALIZER));
        draft.patch = Some(json!({"metadata": {"finalizers": Value::from(finalizers)}}));
    }
}

/// Lets the gateway in to each target that it may be pointed at, and returns those.
fn admit_gateway<'a>(draft: &mut PlanBuilder, spec: &'a RoutingSpec, host: &Host) -> Vec<Target<'a>> {
    let (served, routes) = (Served::of(draft), spec.routes.iter().enumerate());
    let is_served = |route: &Route| served.has_route(host, &route.path_prefix, &route.target_app);
    let resolved: Vec<_> = routes.filter_map(|(at, route)| resolve(draft, at, route, is_served(route))).collect();
    for app in names::distinct(resolved.iter().map(|(target, _)| target.service)) {
        let ports = resolved.iter().filter(|(target, _)| target.service == app).map(|(_, port)| port);
        let ports = names::distinct(ports).into_iter().map(|port| access::port(*port, "TCP")).collect();
        let rule = access::admit_gateway(draft, host.internal, ports);
        access::add_policy(draft, &format!("{}-{app}-istio-ingress", draft.facts.name), app, vec![rule], Vec::new());
    }
    resolved.into_iter().map(|(target, _)| target).collect()
}

/// Where a route leads, and the pod's port behind that. A route that leads nowhere fails alone.
fn resolve<'a>(draft: &mut PlanBuilder, index: usize, route: &'a Route, is_served: bool) -> Option<(Target<'a>, i64)> {
    let (field, name) = (format!("spec.routes[{index}]"), &route.target_app);
    // Istio takes a destination with dots as it is written, and it could then be in any namespace.
    if !names::is_dns_label(name) {
        let message =
            format!("{name:?} is not the name of a Service; name an Application in {}", draft.facts.namespace);
        draft.findings.fail(Reason::InvalidRouting, format!("{field}.targetApp"), message);
        return None;
    }
    let target = draft.facts.view.resource(&APPLICATION.id(draft.facts.namespace, name));
    let Some((app, target)) = target.and_then(|target| Some((target.spec::<ApplicationSpec>().ok()?, target))) else {
        draft.findings.require(draft.facts.view, &APPLICATION);
        let message =
            format!("there is no Application {name:?} in {}; create it, or remove the route", draft.facts.namespace);
        draft.findings.fail(Reason::DefaultSpecFailure, format!("{field}.targetApp"), message);
        return None;
    };
    let port = ports::route_port(route.port, &app);
    let metrics = (draft.facts.mesh == Mesh::Sidecar && port == METRICS_PORT.1).then_some(port);
    let Some(behind) = ports::behind(&app, port).or(metrics) else {
        let message = format!("{name} has no TCP port {port}; use {}, or add it to its additionalPorts", app.port);
        draft.findings.fail(Reason::InvalidRouting, format!("{field}.port"), message);
        return None;
    };
    let age = if is_served { exposure::Route::Served } else { exposure::Route::New };
    if let Some(obstacle) = exposure::obstacle(draft.facts, &mut draft.findings, &target, &app, port, age) {
        exposure::report(&mut draft.findings, obstacle, &field, name);
        return None;
    }
    Some((
        Target { name, prefix: Some(&route.path_prefix), service: name, port, rewrite: route.rewrite_uri, field },
        behind,
    ))
}
