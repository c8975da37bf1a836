//! Who may serve a hostname, a path of a shared one, or a TLS Secret. The oldest claim wins, and a conflict never
//! takes down what is being served.

use skiperator_actors::{Id, Record};
use skiperator_crds::RoutingProvider;

use super::{Host, Names, Site, Target};
use crate::{
    build::{Draft, names},
    claims::{Claim, overlap},
    cluster::{
        GATEWAYS,
        kinds::*,
        ownership::shared_hostname,
        summaries::{Readiness, SHARED_WITH},
        terms,
    },
    settings::Conflicts,
};

/// The reasons that count as a conflict over a hostname.
pub const REASONS: [&str; 3] = ["HostnameConflict", "GatewayAPIConflict", "TLSSecretConflict"];

/// Whoever holds the host, if that is not `claimant` or one of its `allies`.
pub fn holder(draft: &Draft, host: &str, claimant: &Id, allies: &[Id]) -> Result<Claim, Id> {
    let ours = |owner: &Id| owner == claimant || allies.contains(owner);
    let mut records = draft.view.find_records(&terms::serving(host));
    records.retain(|record| record.owner.is_some());
    // Creation times count whole seconds.
    let oldest = records.iter().min_by_key(|record| (record.created, record.version));
    let holder = match oldest {
        Some(record) => record.owner.clone(),
        None => draft.planner.claims.rival(draft.view, claimant, host, None),
    };
    match holder {
        Some(holder) if !ours(&holder) => Err(holder),
        holder => Ok(Claim { host: host.into(), prefix: None, live: holder.is_some() }),
    }
}

/// The Routings that share a host or are still attached to its listener.
pub fn sharers(draft: &Draft, hash: &str) -> Vec<Id> {
    let owner = |id: Id| if id.kind == &ROUTING { Some(id) } else { draft.view.record(&id)?.owner.clone() };
    names::distinct(draft.view.find(&terms::sharing(hash)).into_iter().filter_map(owner))
}

/// The hosts that Legacy and that Standard routing may serve.
pub(super) fn share_out<'a>(draft: &mut Draft, site: &'a Site, names: &Names) -> (Vec<&'a Host>, Vec<&'a Host>) {
    let is_standard = site.provider == RoutingProvider::Standard;
    let strict = is_standard || draft.settings.hostname_conflicts == Conflicts::Refuse;
    let (mut legacy, mut standard) = (Vec::new(), Vec::new());
    for host in &site.hosts {
        let (me, shared) = (&draft.resource.id, shared_hostname(&host.name));
        let sharers = if names.is_routing { sharers(draft, shared.name()) } else { Vec::new() };
        let verdict = match site.shared {
            true => holder(draft, &host.name, &shared, &sharers),
            // The last to leave a shared hostname takes it along.
            false => {
                holder(draft, &host.name, me, Vec::from_iter((sharers == [me.clone()]).then_some(shared)).as_slice())
            }
        };
        let mut objections = Vec::new();
        if let Err(holder) = &verdict {
            let reason = if is_standard { "GatewayAPIConflict" } else { "HostnameConflict" };
            let holder = if holder.kind == &HOSTNAME { "Routings that share it".into() } else { holder.to_string() };
            objections.push((reason, format!("{} is already served by {holder}; use another hostname", host.name)));
        }
        if !is_standard {
            objections.extend(check_secret(draft, host).map(|message| ("TLSSecretConflict", message)));
        }
        let allowed = objections.is_empty() || !strict;
        for (reason, message) in objections {
            if strict { draft.fail(reason, &host.field, message) } else { draft.warn(reason, &host.field, message) }
        }
        if allowed || draft.live(&GATEWAY, &names.gateway(host)).is_some() {
            legacy.push(host);
            draft.findings.claims.extend(verdict.ok().filter(|_| !site.shared));
        }
        let serving = if site.shared { own_shared_route(draft, &host.name).is_some() } else { false };
        if allowed || serving || draft.live(&LISTENER_SET, &names.listener_set(host)).is_some() {
            standard.push(host);
        }
    }
    (legacy, standard)
}

/// Warns if the user's own Secret is missing among the gateways'. Returns an objection if it is someone else's.
fn check_secret(draft: &mut Draft, host: &Host) -> Option<String> {
    let name = host.secret.as_ref()?;
    let secret = draft.view.record(&ANY_SECRET.id(GATEWAYS, name));
    if secret.is_none() {
        let message = format!("the Secret {GATEWAYS}/{name} does not exist, so HTTPS fails; create it");
        draft.warn("TLSSecretMissing", &host.field, message);
    }
    let owner = draft.view.record(&CERTIFICATE.id(GATEWAYS, name))?.owner.clone()?;
    let grant = secret.and_then(|secret| secret.summary::<Option<String>>()).unwrap_or_default();
    let granted = grant.split(',').any(|namespace| ["*", draft.namespace].contains(&namespace.trim()));
    (owner != draft.resource.id && !granted).then(|| {
        format!("the Secret {name} was issued for {owner}; to share it, annotate it {SHARED_WITH}={}", draft.namespace)
    })
}

fn own_shared_route(draft: &Draft, host: &str) -> Option<std::sync::Arc<Record>> {
    let mut routes = draft.view.find_records(&terms::sharing(&names::hash(host))).into_iter();
    routes.find(|route| route.owner.as_ref() == Some(&draft.resource.id))
}

/// Drops the targets whose paths another Routing has on the shared host. An overlap that is being served already
/// stays, and is returned.
pub(super) fn claim_paths(draft: &mut Draft, host: &str, targets: &mut Vec<Target>) -> Option<String> {
    let me = &draft.resource.id;
    let served = own_shared_route(draft, host).map(|route| route.summary::<Readiness>().prefixes).unwrap_or_default();
    let mut routes = draft.view.find_records(&terms::sharing(&names::hash(host)));
    routes.retain(|route| route.owner.as_ref().is_some_and(|owner| owner != me));
    let routes: Vec<_> = routes.iter().map(|route| (&route.id, route.summary::<Readiness>().prefixes)).collect();
    let mut tolerated = None;
    targets.retain(|target| {
        let prefix = target.prefix.unwrap_or("/");
        let live = served.iter().any(|served| served == prefix);
        let rival = routes.iter().find(|(_, theirs)| theirs.iter().any(|theirs| overlap(theirs, prefix)));
        let reserved = || {
            let holder = draft.planner.claims.rival(draft.view, me, host, Some(prefix)).filter(|_| !live)?;
            Some(HTTP_ROUTE.id(holder.namespace(), &format!("{}-routing", holder.name())))
        };
        let rival = rival.map(|(id, _)| (*id).clone()).or_else(reserved);
        let conflict = rival.map(|route| format!("the path {prefix} on {host} conflicts with accepted {route}"));
        match conflict {
            Some(conflict) if !live => {
                draft.fail("GatewayAPIConflict", &target.field, format!("{conflict}; use another path"));
                return false;
            }
            conflict => tolerated = tolerated.take().or(conflict),
        }
        draft.findings.claims.push(Claim { host: host.into(), prefix: Some(prefix.into()), live });
        true
    });
    tolerated
}
