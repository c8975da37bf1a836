//! The owner of the listener, certificate and redirect behind a shared hostname.
//!
//! Its members are worked out from live Routings on every pass.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use skiperator_actors::{ApiKind, Id, Pass, Report, Resource};
use skiperator_crds::RoutingSpec;

use super::KindPlanner;
use crate::{
    builders::ingress::{
        Host, conflicts, gateway_objects,
        sharing::{self, SharedObjects},
        tls::Slot,
    },
    cluster::{index_keys, kinds::*, summaries::routing::Spelling},
    compat::{injection, shared_routing, status_schema::StatusSchema},
    facts::Facts,
    objects::{self, Object, gateway_api::RoutesFrom, metadata_at},
    plan::{PlanBuilder, Planned, findings::Findings},
    platform_policy,
    settings::gateway_namespace,
};

pub struct SharedHostname;

impl KindPlanner for SharedHostname {
    const API: &'static ApiKind = &HOSTNAME;
    const USES: &'static [&'static ApiKind] = &[
        &NAMESPACE,
        &ROUTING,
        &GATEWAY,
        &CERTIFICATE,
        &LISTENER_SET,
        &HTTP_ROUTE,
        &CONFIG_MAP,
        &ENVOY_FILTER,
        &ANY_SECRET,
        &PLATFORM_POLICY,
    ];

    fn plan(plan: &mut PlanBuilder) {
        // Without the Routings in sight, nobody can be said to have left.
        if plan.facts.view.unavailable(&ROUTING).is_some() {
            return plan.findings.wait();
        }
        let children = children(plan.facts, &mut plan.findings);
        plan.add(children);
    }

    /// It has no object of its own to report on. The members' status shows its children.
    fn report(_: &Resource, findings: &Findings, _: &Pass, _: StatusSchema) -> Report {
        Report { wake_at: findings.wake_at, ..Report::default() }
    }
}

struct Member {
    routing: Id,
    host: Host,
    wants_redirect: bool,
}

fn members(facts: &Facts) -> Vec<Member> {
    let hostname = sharing::host_of(facts, facts.name);
    let member = |routing: &Resource| {
        let namespace = facts.view.resource(&NAMESPACE.id("", routing.namespace()));
        let is_unselected = namespace.as_ref().is_some_and(|namespace| !facts.settings.selects(namespace));
        if routing.deleting || is_unselected || !injection::may_be_in_mesh(namespace.as_deref()) {
            return None;
        }
        let spec: RoutingSpec = routing.spec().ok()?;
        let host = Host::parse(&spec.hostname, String::new(), &facts.settings.internal_domains).ok()?;
        let is_member =
            hostname.as_ref() == Some(&host.name) && !platform_policy::refuses_host(facts.view, routing, &host);
        is_member.then(|| Member { routing: routing.id.clone(), host, wants_redirect: spec.redirect_to_https })
    };
    facts.view.find_resources(&index_keys::sharing(facts.name)).iter().filter_map(|routing| member(routing)).collect()
}

fn children(facts: &Facts, findings: &mut Findings) -> Vec<Planned> {
    let (me, members) = (&facts.resource.id, members(facts));
    let Some(Member { host, .. }) = members.first() else {
        // A route that was orphaned, or is moving back to Legacy, still needs the listener.
        let is_needed =
            facts.view.find_records(&index_keys::sharing(facts.name)).iter().any(|route| !route.terminating);
        return facts.children().iter().filter(|_| is_needed).map(|child| Planned::held(child.id.clone())).collect();
    };
    let shared = SharedObjects::of(&host.name);
    let is_new = facts.child(&shared.listener_set).is_none();
    match conflicts::holder(facts, &host.name, me, &sharing::sharers(facts, &host.name)) {
        Ok(claim) => findings.claims.push(claim),
        // The members report the conflict.
        Err(_) if is_new => return Vec::new(),
        Err(_) => {}
    }
    let tls = Slot::shared(facts, host).choose(facts);
    tls.schedule(facts, findings);
    let mut children = vec![shared_routing::member_list(me, members.iter().map(|member| &member.routing)).into()];
    children.extend(tls.children(facts));
    if is_new && conflicts::clashing_server(facts, &host.name, Spelling::Plain).is_some() {
        // A member's own ListenerSet, which goes once the certificate is issued.
        return children;
    }
    let plain_http =
        if members.iter().all(|member| member.wants_redirect) { RoutesFrom::Same } else { RoutesFrom::All };
    let listeners = gateway_objects::listener_set(facts.settings, host, &tls, plain_http, RoutesFrom::All);
    let metadata =
        ObjectMeta { annotations: objects::non_empty(tls.server_annotations()), ..metadata_at(&shared.listener_set) };
    children.push(Object::new(metadata, listeners).into());
    if members.iter().any(|member| member.wants_redirect) {
        let (sets, rules) = ([(host, shared.listener_set)], vec![gateway_objects::redirect_rule()]);
        let redirect = gateway_objects::http_route(gateway_namespace(), &sets, gateway_objects::HTTP, rules);
        children.push(Object::new(metadata_at(&shared.redirect), redirect).into());
    }
    children
}
