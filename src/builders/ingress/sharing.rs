//! The Routings that share a hostname, and which of its paths each may serve.
//!
//! The shared objects are named after a hash of the host, and a tenant can find another host with the same hash. So
//! whatever is found by the hash has its host compared as well.

use std::sync::Arc;

use skiperator_actors::{Id, Record, Resource};
use skiperator_crds::RoutingSpec;

use super::Target;
use crate::{
    cluster::{
        index_keys,
        kinds::*,
        summaries::routing::{Routes, Server},
    },
    facts::{
        Facts,
        claims::{Claim, overlap},
    },
    plan::{Reason, findings::Findings},
    settings::gateway_namespace,
    syntax::names,
};

/// The objects behind a shared hostname.
pub struct SharedObjects {
    pub certificate: Id,
    pub listener_set: Id,
    pub redirect: Id,
}

impl SharedObjects {
    pub fn of(host: &str) -> Self {
        let hash = names::hash(host);
        Self {
            certificate: CERTIFICATE.id(gateway_namespace(), &names::short(&format!("shared-{hash}-routing-ingress"))),
            listener_set: Self::listener_set(&hash),
            redirect: HTTP_ROUTE.id(gateway_namespace(), &format!("shared-{hash}-redirect")),
        }
    }

    fn listener_set(hash: &str) -> Id {
        LISTENER_SET.id(gateway_namespace(), &format!("shared-listener-{hash}"))
    }
}

fn hostname(routing: &Resource) -> Option<String> {
    Some(routing.spec::<RoutingSpec>().ok()?.hostname.to_lowercase())
}

/// The host that the objects with this hash are for: the one that they serve, or else the first that asks for them.
pub fn host_of(facts: &Facts, hash: &str) -> Option<String> {
    match facts.view.record(&SharedObjects::listener_set(hash)) {
        Some(listener) => Some(listener.summary::<Server>().host),
        None => facts.view.find_resources(&index_keys::sharing(hash)).iter().find_map(|routing| hostname(routing)),
    }
}

/// Fails with the shared ListenerSet if that is another host's.
pub(super) fn check_hash(facts: &Facts, host: &str) -> Result<(), Id> {
    let hash = names::hash(host);
    if host_of(facts, &hash).is_some_and(|other| other != host) {
        Err(SharedObjects::listener_set(&hash))
    } else {
        Ok(())
    }
}

/// The HTTPRoutes on the host's shared listener.
fn attached(facts: &Facts, host: &str) -> Vec<(Arc<Record>, Routes)> {
    let records = facts.view.find_records(&index_keys::sharing(&names::hash(host))).into_iter();
    let routes = records.map(|record| (record.clone(), record.summary::<Routes>()));
    routes.filter(|(record, routes)| record.owner.is_some() && routes.hosts.iter().any(|it| it == host)).collect()
}

/// The Routings that share a host or are still attached to its listener.
pub fn sharers(facts: &Facts, host: &str) -> Vec<Id> {
    let mut asking = facts.view.find_resources(&index_keys::sharing(&names::hash(host)));
    asking.retain(|routing| hostname(routing).is_some_and(|asked| asked == host));
    let attached = attached(facts, host).into_iter().filter_map(|(record, _)| record.owner.clone());
    names::distinct(asking.iter().map(|routing| routing.id.clone()).chain(attached))
}

pub(super) fn is_attached(facts: &Facts, host: &str) -> bool {
    attached(facts, host).iter().any(|(record, _)| record.owner.as_ref() == Some(&facts.resource.id))
}

/// Drops the targets whose paths another Routing has on the shared host. An overlap that is being served already
/// stays, and is returned.
pub(super) fn claim_paths(
    facts: &Facts,
    findings: &mut Findings,
    host: &str,
    targets: &mut Vec<Target>,
) -> Option<String> {
    let me = &facts.resource.id;
    let (own, others): (Vec<_>, Vec<_>) =
        attached(facts, host).into_iter().partition(|(record, _)| record.owner.as_ref() == Some(me));
    let mut tolerated = None;
    targets.retain(|target| {
        let prefix = target.prefix.unwrap_or("/");
        let live = own.iter().flat_map(|(_, routes)| &routes.backends).any(|(served, _)| served == prefix);
        let rival = others.iter().find(|(_, routes)| routes.backends.iter().any(|(theirs, _)| overlap(theirs, prefix)));
        let reserved = || {
            let holder = facts.rival_claim(me, host, Some(prefix)).filter(|_| !live)?;
            Some(HTTP_ROUTE.id(holder.namespace(), &format!("{}-routing", holder.name())))
        };
        let rival = rival.map(|(record, _)| record.id.clone()).or_else(reserved);
        let conflict = rival.map(|route| format!("the path {prefix} on {host} conflicts with accepted {route}"));
        match conflict {
            Some(conflict) if !live => {
                findings.fail(Reason::GatewayAPIConflict, &target.field, format!("{conflict}; use another path"));
                return false;
            }
            conflict => tolerated = tolerated.take().or(conflict),
        }
        findings.claims.push(Claim { host: host.into(), prefix: Some(prefix.into()), live });
        true
    });
    tolerated
}
