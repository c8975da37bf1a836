//! Which provider's objects exist. The one that serves a host goes on doing so until the other is ready for it.

use skiperator_actors::{ApiKind, Id, Record};
use skiperator_crds::RoutingProvider;

use super::{
    Host, Site, certificate,
    conflicts::{HostVerdict, Placement},
    handover::{self, Stage},
    legacy,
    object_names::{LiveServer, Names},
    standard,
};
use crate::{
    cluster::{
        kinds::*,
        summaries::routing::{Server, Spelling},
    },
    plan::{
        PlanBuilder, Reason,
        progress::{self, Progress},
    },
    settings::GATEWAYS,
};

const STILL_MOVING: &str = "the last move is not over until its old connections have drained";

pub(super) struct Move<'m> {
    pub site: &'m Site<'m>,
    pub names: &'m Names<'m>,
    pub placements: &'m [Placement<'m>],
}

/// Whose word decides a host's TLS Secret.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Secrets {
    FromSpec,
    /// For the provider that is being left: the spec's Secret is meant for the other one, in another namespace.
    AsServed,
}

impl Move<'_> {
    pub fn build(&self, draft: &mut PlanBuilder) {
        // A retired server is the older one, so putting it back at once would take the host without a handover.
        match self.site.provider {
            RoutingProvider::Legacy if self.has_retired(&GATEWAY) => {
                self.toward_standard(draft, Secrets::AsServed);
                draft.findings.warn(Reason::LegacyRoutingNotReady, "spec.routingProvider", STILL_MOVING);
            }
            RoutingProvider::Legacy => self.toward_legacy(draft, Secrets::FromSpec),
            RoutingProvider::Standard if self.has_retired(&LISTENER_SET) => {
                self.toward_legacy(draft, Secrets::AsServed);
                let blocked = Some(STILL_MOVING.into());
                draft.findings.routing = Some(Progress { blocked, fallback: true, ..Progress::default() });
            }
            RoutingProvider::Standard => draft.findings.routing = Some(self.toward_standard(draft, Secrets::FromSpec)),
        }
        if self.names.is_routing && self.placements.iter().all(|it| it.legacy == HostVerdict::Refuse) {
            keep_adopted_host(draft, self.site);
        }
    }

    fn toward_standard(&self, draft: &mut PlanBuilder, secrets: Secrets) -> Progress {
        let mut progress =
            standard::build(draft, self.site, &self.listeners(draft, secrets), self.names, Stage::Serving);
        // A host that Gateway API may not serve stays where it is served.
        if self.placements.iter().any(|it| it.legacy != HostVerdict::Refuse && it.standard == HostVerdict::Refuse) {
            progress.blocked = Some("a hostname is held by another resource".into());
        }
        let gateways = self.live(&GATEWAY);
        let service = draft.facts.live(&VIRTUAL_SERVICE, &self.names.virtual_service());
        let is_allowed = self.placements.iter().any(|it| it.legacy != HostVerdict::Refuse);
        if gateways.is_empty() && service.is_none_or(|service| service.terminating || !is_allowed) {
            return progress;
        }
        let is_ready = progress.unready(draft.facts.view).is_none();
        let Some(stage) = handover::next_stage(draft, self.names, &gateways, is_ready) else { return progress };
        progress.fallback = !matches!(stage, Stage::Retired(_));
        if progress.fallback && is_ready {
            progress.blocked = Some("the gateways are being prepared for the switch".into());
        }
        let mut servers = self.servers(draft, Secrets::AsServed);
        servers.retain(|it| progress.fallback || self.names.live_server(&GATEWAY, &it.host).is_some());
        handover::prepare(draft, self.names, servers.iter().map(|it| &it.host), stage);
        legacy::build(draft, self.site, &servers, self.names, stage);
        progress
    }

    fn toward_legacy(&self, draft: &mut PlanBuilder, secrets: Secrets) {
        let checks = legacy::build(draft, self.site, &self.servers(draft, secrets), self.names, Stage::Serving);
        let unready = checks.iter().find_map(|id| progress::unready(draft.facts.view, id));
        let sets = self.live(&LISTENER_SET);
        let is_in_use = |(host, set): &(&Host, LiveServer)| {
            let gateway = self.names.live_server(&GATEWAY, host);
            let is_oldest = gateway.is_none_or(|gateway| set.record.created <= gateway.record.created);
            set.server.retired.is_some() || (is_oldest && progress::unready(draft.facts.view, &set.record.id).is_none())
        };
        let is_kept = if sets.iter().any(is_in_use) {
            self.leave_listeners(draft, &sets, unready.is_none())
        } else {
            sets.is_empty() && unready.is_some() && keep_shared_routes(draft)
        };
        if let Some(cause) = unready.filter(|_| is_kept) {
            let message = format!("Gateway API still serves, since {cause}");
            draft.findings.warn(Reason::LegacyRoutingNotReady, "spec.routingProvider", message);
        }
    }

    /// True if they still serve their hosts.
    fn leave_listeners(&self, draft: &mut PlanBuilder, sets: &[(&Host, LiveServer)], is_legacy_ready: bool) -> bool {
        let Some(stage) = handover::next_stage(draft, self.names, sets, is_legacy_ready) else { return false };
        let mut listeners = self.listeners(draft, Secrets::AsServed);
        listeners.retain(|it| self.names.live_server(&LISTENER_SET, &it.host).is_some());
        handover::prepare(draft, self.names, listeners.iter().map(|it| &it.host), stage);
        standard::build(draft, self.site, &listeners, self.names, stage);
        !matches!(stage, Stage::Retired(_))
    }

    fn verdict(placement: &Placement, kind: &'static ApiKind) -> HostVerdict {
        if kind == &GATEWAY { placement.legacy } else { placement.standard }
    }

    /// The resource's Gateways or ListenerSets that may stay.
    fn live(&self, kind: &'static ApiKind) -> Vec<(&Host, LiveServer)> {
        let allowed = self.placements.iter().filter(|it| Self::verdict(it, kind) != HostVerdict::Refuse);
        let live = allowed.filter_map(|it| Some((it.host, self.names.live_server(kind, it.host)?)));
        live.filter(|(_, it)| !it.record.terminating).collect()
    }

    fn has_retired(&self, kind: &'static ApiKind) -> bool {
        self.live(kind).iter().any(|(_, it)| it.server.retired.is_some())
    }

    /// The host as a Gateway or a ListenerSet is to serve it, unless it is refused.
    fn admit(
        &self,
        draft: &PlanBuilder,
        placement: &Placement,
        kind: &'static ApiKind,
        secrets: Secrets,
    ) -> Option<Host> {
        let (host, live) = (placement.host, self.names.live_server(kind, placement.host));
        match (Self::verdict(placement, kind), live) {
            (HostVerdict::Refuse, _) => None,
            (verdict, Some(live)) if verdict == HostVerdict::KeepAsIs || secrets == Secrets::AsServed => {
                let namespace = if kind == &GATEWAY { GATEWAYS } else { draft.facts.namespace };
                Some(certificate::as_served(draft, host, namespace, live.server.secret))
            }
            // Its Secret has not been vetted for the gateways' namespace.
            (_, None) if secrets == Secrets::AsServed && host.secret.is_some() => None,
            _ => Some(host.clone()),
        }
    }

    fn servers(&self, draft: &PlanBuilder, secrets: Secrets) -> Vec<legacy::HostServer> {
        let server = |placement: &Placement| {
            let host = self.admit(draft, placement, &GATEWAY, secrets)?;
            let set = LISTENER_SET.id(draft.facts.namespace, &self.names.listener_set(&host));
            let has_set = draft.facts.child(&set).is_some() || draft.planned().iter().any(|child| child.id == set);
            let spelling = if has_set { Spelling::Scoped } else { Spelling::Plain };
            Some(legacy::HostServer { host, spelling, is_shadowed: placement.is_shadowed })
        };
        self.placements.iter().filter_map(server).collect()
    }

    fn listeners(&self, draft: &PlanBuilder, secrets: Secrets) -> Vec<standard::HostListener> {
        let listener = |placement: &Placement| {
            let host = self.admit(draft, placement, &LISTENER_SET, secrets)?;
            Some(standard::HostListener { host, waits_for: placement.in_the_way.clone() })
        };
        self.placements.iter().filter_map(listener).collect()
    }
}

/// On the way from a shared hostname to Legacy, routes that work stay until the certificate is issued.
fn keep_shared_routes(draft: &mut PlanBuilder) -> bool {
    let mut routes = draft.facts.children();
    routes.retain(|child| child.is_prunable() && child.id.kind == &HTTP_ROUTE);
    let is_serving =
        !routes.is_empty() && routes.iter().all(|it| progress::unready(draft.facts.view, &it.id).is_none());
    routes.iter().filter(|_| is_serving).for_each(|route| draft.hold(route.id.clone()));
    is_serving
}

/// A Routing's hostname is fixed, but a new Routing adopts the Gateway of an orphaning namesake. If its own host is
/// refused, that Gateway stays as it is.
fn keep_adopted_host(draft: &mut PlanBuilder, site: &Site) {
    let children = draft.facts.children();
    let is_adopted = |child: &Record| {
        let server: Server = child.summary();
        child.id.kind == &GATEWAY && server.retired.is_none() && site.hosts.iter().all(|it| it.name != server.host)
    };
    if !site.hosts.is_empty() && children.iter().any(|child| is_adopted(child)) {
        let is_legacy = |id: &Id| [&GATEWAY, &VIRTUAL_SERVICE, &CERTIFICATE].contains(&id.kind);
        children.iter().filter(|child| is_legacy(&child.id)).for_each(|child| draft.hold(child.id.clone()));
    }
}
