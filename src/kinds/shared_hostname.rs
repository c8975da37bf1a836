//! The owner of the listener, certificate and redirect behind a shared hostname.
//!
//! Its members are worked out from live Routings on every pass. The ConfigMap that lists them is only written, for
//! Skiperator 2.18 to read after a hand-back.

use serde_json::json;
use skiperator_actors::{ApiKind, Labels, Pass, Report, Resource};
use skiperator_crds::RoutingSpec;

use super::KindPlanner;
use crate::{
    builders::ingress::{
        self, Host, conflicts, sharing,
        standard::{self, SharedObjects},
    },
    cluster::{index_keys, kinds::*, summaries::routing::Spelling},
    compat::{injection, status_schema::StatusSchema},
    plan::{PlanBuilder, findings::Findings},
};

pub struct SharedHostname;

impl KindPlanner for SharedHostname {
    const API: &'static ApiKind = &HOSTNAME;
    const USES: &'static [&'static ApiKind] =
        &[&NAMESPACE, &ROUTING, &GATEWAY, &CERTIFICATE, &LISTENER_SET, &HTTP_ROUTE, &CONFIG_MAP];

    fn plan(draft: &mut PlanBuilder) {
        let (view, me) = (draft.facts.view, &draft.facts.resource.id);
        // Without the Routings in sight, nobody can be said to have left.
        if view.unavailable(&ROUTING).is_some() {
            return draft.findings.wait();
        }
        let in_mesh = |routing: &Resource| {
            injection::may_be_in_mesh(view.resource(&NAMESPACE.id("", routing.namespace())).as_deref())
        };
        let (routings, hostname) =
            (view.find_resources(&index_keys::sharing(draft.facts.name)), sharing::host_of(draft, draft.facts.name));
        let members = routings.iter().filter(|routing| !routing.deleting && in_mesh(routing)).filter_map(|routing| {
            let spec: RoutingSpec = routing.spec().ok()?;
            let host = Host::parse(&spec.hostname, String::new(), &draft.facts.settings.internal_domains).ok()?;
            (hostname.as_ref() == Some(&host.name)).then_some((routing, host, spec.redirect_to_https))
        });
        let members: Vec<_> = members.collect();
        let Some((_, host, _)) = members.first() else {
            // A route that was orphaned, or is moving back to Legacy, still needs the listener.
            if view.find_records(&index_keys::sharing(draft.facts.name)).iter().any(|route| !route.terminating) {
                view.children(me).iter().for_each(|child| draft.hold(child.id.clone()));
            }
            return;
        };

        let objects = SharedObjects::of(&host.name);
        match conflicts::holder(draft, &host.name, me, &sharing::sharers(draft, &host.name)) {
            Ok(claim) => draft.findings.claims.push(claim),
            Err(_) if view.child(me, &objects.listener_set).is_some() => {}
            // The members report the conflict.
            Err(_) => return,
        }
        let keys =
            members.iter().map(|(routing, ..)| (format!("{}.{}", routing.namespace(), routing.name()), String::new()));
        draft.add_at(objects.members, json!({"data": keys.collect::<Labels>()}));
        ingress::certificate(draft, objects.certificate.clone(), &host.name);
        let is_new = view.child(me, &objects.listener_set).is_none();
        if is_new && conflicts::clashing_server(draft, &host.name, Spelling::Plain).is_some() {
            // A member's own ListenerSet, which goes once the certificate is issued.
            return;
        }
        let plain_http = if members.iter().all(|(.., redirect)| *redirect) { "Same" } else { "All" };
        let spec = standard::listener_set_spec(host, objects.certificate.name(), [plain_http, "All"]);
        draft.add_at(objects.listener_set.clone(), json!({"spec": spec}));
        if members.iter().any(|(.., redirect)| *redirect) {
            let listeners = [(host, objects.listener_set)];
            let spec = standard::http_route_spec(&objects.redirect, &listeners, "http", &[standard::redirect_rule()]);
            draft.add_at(objects.redirect, json!({"spec": spec}));
        }
    }

    /// It has no object of its own to report on. The members' status shows its children.
    fn report(_: &Resource, _: &Findings, _: &Pass, _: StatusSchema) -> Report {
        Report::default()
    }
}
