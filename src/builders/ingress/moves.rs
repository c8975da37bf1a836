//! Which provider's objects exist. The one that serves a host goes on doing so until the other is ready for it.

use skiperator_actors::{ApiKind, Record};
use skiperator_crds::RoutingProvider;

use super::{
    Host, Serving, Site,
    conflicts::{HostVerdict, Placement},
    handover::{self, Stage},
    legacy,
    object_names::{LiveServer, Names},
    standard,
    tls::{Slot, Tls},
    wildcard,
};
use crate::{
    cluster::{
        kinds::*,
        summaries::routing::{Server, Spelling},
    },
    facts::Facts,
    plan::{
        Planned, Reason,
        findings::Findings,
        progress::{self, Progress},
    },
};

const STILL_MOVING: &str = "the last move is not over until its old connections have drained";

pub(super) struct Move<'m> {
    pub facts: &'m Facts<'m>,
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
    pub fn build(&self, findings: &mut Findings) -> Vec<Planned> {
        // A retired server is the older one, so putting it back at once would take the host without a handover.
        let mut children = match self.site.provider {
            RoutingProvider::Legacy if self.has_retired(&GATEWAY) => {
                let (children, _) = self.toward_standard(findings, Secrets::AsServed);
                findings.warn(Reason::LegacyRoutingNotReady, "spec.routingProvider", STILL_MOVING);
                children
            }
            RoutingProvider::Legacy => self.toward_legacy(findings, Secrets::FromSpec),
            RoutingProvider::Standard if self.has_retired(&LISTENER_SET) => {
                let blocked = Some(STILL_MOVING.into());
                findings.routing = Some(Progress { blocked, fallback: true, ..Progress::default() });
                self.toward_legacy(findings, Secrets::AsServed)
            }
            RoutingProvider::Standard => {
                let (children, progress) = self.toward_standard(findings, Secrets::FromSpec);
                findings.routing = Some(progress);
                children
            }
        };
        if self.names.is_routing && self.placements.iter().all(|it| it.legacy == HostVerdict::Refuse) {
            children.extend(adopted_host(self.facts, self.site));
        }
        children
    }

    fn toward_standard(&self, findings: &mut Findings, secrets: Secrets) -> (Vec<Planned>, Progress) {
        let Self { facts, site, names, placements } = *self;
        let (mut children, mut progress) =
            standard::build(facts, findings, site, &self.listeners(secrets), names, Stage::Serving);
        // A host that Gateway API may not serve stays where it is served.
        if placements.iter().any(|it| it.legacy != HostVerdict::Refuse && it.standard == HostVerdict::Refuse) {
            progress.blocked = Some("a hostname is held by another resource".into());
        }
        let gateways = self.live(&GATEWAY);
        let service = facts.live(&VIRTUAL_SERVICE, &names.virtual_service());
        let is_allowed = placements.iter().any(|it| it.legacy != HostVerdict::Refuse);
        if gateways.is_empty() && service.is_none_or(|service| service.terminating || !is_allowed) {
            return (children, progress);
        }
        let is_ready = progress.unready(facts.view).is_none();
        let Some(stage) = handover::next_stage(facts, findings, names, &gateways, is_ready) else {
            return (children, progress);
        };
        progress.fallback = !stage.is_retired();
        if progress.fallback && is_ready {
            progress.blocked = Some("the gateways are being prepared for the switch".into());
        }
        let mut servers = self.servers(Secrets::AsServed, &children);
        servers.retain(|it| progress.fallback || names.live_server(&GATEWAY, &it.host).is_some());
        let hosts: Vec<_> = servers.iter().map(|it| &it.host).collect();
        children.extend(handover::filter(facts.namespace, names, &hosts, stage).map(Planned::from));
        children.extend(legacy::build(facts, site, &servers, names, stage).children);
        (children, progress)
    }

    fn toward_legacy(&self, findings: &mut Findings, secrets: Secrets) -> Vec<Planned> {
        let Self { facts, site, names, .. } = *self;
        let Serving { mut children, needed } =
            legacy::build(facts, site, &self.servers(secrets, &[]), names, Stage::Serving);
        let unready = needed.iter().find_map(|id| progress::unready(facts.view, id));
        let sets = self.live(&LISTENER_SET);
        let is_in_use = |(host, set): &(&Host, LiveServer)| {
            let gateway = names.live_server(&GATEWAY, host);
            let is_oldest = gateway.is_none_or(|gateway| set.record.created <= gateway.record.created);
            set.server.retired.is_some() || (is_oldest && progress::unready(facts.view, &set.record.id).is_none())
        };
        let mut still_serves = false;
        if sets.iter().any(is_in_use) {
            if let Some(stage) = handover::next_stage(facts, findings, names, &sets, unready.is_none()) {
                children.extend(self.leaving_listeners(findings, stage));
                still_serves = !stage.is_retired();
            }
        } else if sets.is_empty() && unready.is_some() {
            let routes = working_shared_routes(facts);
            still_serves = !routes.is_empty();
            children.extend(routes);
        }
        if let Some(cause) = unready.filter(|_| still_serves) {
            let message = format!("Gateway API still serves, since {cause}");
            findings.warn(Reason::LegacyRoutingNotReady, "spec.routingProvider", message);
        }
        children
    }

    fn leaving_listeners(&self, findings: &mut Findings, stage: Stage) -> Vec<Planned> {
        let mut listeners = self.listeners(Secrets::AsServed);
        listeners.retain(|it| self.names.live_server(&LISTENER_SET, &it.host).is_some());
        let hosts: Vec<_> = listeners.iter().map(|it| &it.host).collect();
        let filter = handover::filter(self.facts.namespace, self.names, &hosts, stage);
        let (children, _) = standard::build(self.facts, findings, self.site, &listeners, self.names, stage);
        filter.map(Planned::from).into_iter().chain(children).collect()
    }

    /// The resource's Gateways or ListenerSets that may stay.
    fn live(&self, kind: &'static ApiKind) -> Vec<(&Host, LiveServer)> {
        let allowed = self.placements.iter().filter(|it| it.verdict(kind) != HostVerdict::Refuse);
        let live = allowed.filter_map(|it| Some((it.host, self.names.live_server(kind, it.host)?)));
        live.filter(|(_, it)| !it.record.terminating).collect()
    }

    fn has_retired(&self, kind: &'static ApiKind) -> bool {
        self.live(kind).iter().any(|(_, it)| it.server.retired.is_some())
    }

    /// The certificate with which a Gateway or a ListenerSet is to serve the host, unless that is refused.
    fn admit(&self, placement: &Placement, kind: &'static ApiKind, secrets: Secrets) -> Option<Tls> {
        let (host, is_live) = (placement.host, self.names.live_server(kind, placement.host).is_some());
        let slot = || Slot::own(self.facts, self.names, kind, host);
        match placement.verdict(kind) {
            HostVerdict::Refuse => None,
            verdict if is_live && (verdict == HostVerdict::KeepAsIs || secrets == Secrets::AsServed) => {
                Some(slot().keep(self.facts))
            }
            // Its Secret has not been vetted for the gateways' namespace.
            _ if secrets == Secrets::AsServed && host.secret.is_some() => None,
            _ => Some(slot().choose(self.facts)),
        }
    }

    /// `planned` holds the ListenerSets that this plan makes.
    fn servers(&self, secrets: Secrets, planned: &[Planned]) -> Vec<legacy::HostServer> {
        let server = |placement: &Placement| {
            let (host, tls) = (placement.host.clone(), self.admit(placement, &GATEWAY, secrets)?);
            let set = LISTENER_SET.id(self.facts.namespace, &self.names.listener_set(&host));
            let has_set = self.facts.child(&set).is_some() || planned.iter().any(|child| *child.id() == set);
            let spelling = if has_set { Spelling::Scoped } else { Spelling::Plain };
            Some(legacy::HostServer { host, tls, spelling, is_shadowed: placement.is_shadowed })
        };
        self.placements.iter().filter_map(server).collect()
    }

    fn listeners(&self, secrets: Secrets) -> Vec<standard::HostListener> {
        let listener = |placement: &Placement| {
            let (host, tls) = (placement.host.clone(), self.admit(placement, &LISTENER_SET, secrets)?);
            Some(standard::HostListener { host, tls, waits_for: placement.in_the_way.clone() })
        };
        self.placements.iter().filter_map(listener).collect()
    }
}

/// On the way from a shared hostname to Legacy, the routes stay until the certificate is issued, if they all work.
fn working_shared_routes(facts: &Facts) -> Vec<Planned> {
    let mut routes = facts.children();
    routes.retain(|child| child.is_prunable() && child.id.kind == &HTTP_ROUTE);
    if routes.iter().any(|route| progress::unready(facts.view, &route.id).is_some()) {
        return Vec::new();
    }
    routes.iter().map(|route| Planned::held(route.id.clone())).collect()
}

/// A Routing's hostname is fixed, but a new Routing adopts the Gateway of an orphaning namesake. If its own host is
/// refused, that Gateway stays as it is.
fn adopted_host(facts: &Facts, site: &Site) -> Vec<Planned> {
    let mut children = facts.children();
    let is_adopted = |child: &Record| {
        let server: Server = child.summary();
        child.id.kind == &GATEWAY && server.retired.is_none() && site.hosts.iter().all(|it| it.name != server.host)
    };
    if site.hosts.is_empty() || !children.iter().any(|child| is_adopted(child)) {
        return Vec::new();
    }
    children.retain(|child| [&GATEWAY, &VIRTUAL_SERVICE, &CERTIFICATE].contains(&child.id.kind));
    let gateways = children.iter().filter(|child| child.id.kind == &GATEWAY);
    let companions = gateways.flat_map(|gateway| wildcard::held_with(facts, gateway));
    children.iter().map(|child| Planned::held(child.id.clone())).chain(companions).collect()
}
