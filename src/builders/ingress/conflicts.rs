//! Who may serve a hostname or present a TLS Secret. The oldest claim wins, and a conflict leaves what is being
//! served as it is.

use serde::Deserialize;
use skiperator_actors::{ApiKind, Id, Record};
use skiperator_crds::RoutingProvider;

use super::{Host, Site, object_names::Names, sharing};
use crate::{
    cluster::{
        index_keys,
        kinds::*,
        ownership::shared_hostname,
        summaries::{
            SHARED_WITH,
            routing::{Server, Spelling},
        },
    },
    facts::{Facts, claims::Claim},
    plan::{Reason, findings::Findings},
    settings::{Conflicts, gateway_namespace},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HostVerdict {
    Serve,
    /// The live server stays, with the Secret that it has.
    KeepAsIs,
    Refuse,
}

impl HostVerdict {
    fn in_conflict(is_served: bool) -> Self {
        if is_served { Self::KeepAsIs } else { Self::Refuse }
    }
}

/// What each provider may do with one of a resource's hosts.
pub(super) struct Placement<'a> {
    pub host: &'a Host,
    pub legacy: HostVerdict,
    pub standard: HostVerdict,
    /// Someone else holds the host.
    pub is_shadowed: bool,
    /// Another's server, which has to go before the resource's own ListenerSet can be made; see [`Spelling`].
    pub in_the_way: Option<Id>,
}

impl Placement<'_> {
    /// For a Gateway, or for a ListenerSet.
    pub fn verdict(&self, kind: &'static ApiKind) -> HostVerdict {
        if kind == &GATEWAY { self.legacy } else { self.standard }
    }
}

/// Whoever holds the host, if that is not `claimant` or one of its `allies`.
pub fn holder(facts: &Facts, host: &str, claimant: &Id, allies: &[Id]) -> Result<Claim, Id> {
    let ours = |owner: &Id| owner == claimant || allies.contains(owner);
    let mut records = facts.view.find_records(&index_keys::serving(host));
    records.retain(|record| record.owner.is_some());
    // Creation times count whole seconds.
    let oldest = records.iter().min_by_key(|record| (record.created, record.version));
    let holder = match oldest {
        Some(record) => record.owner.clone(),
        None => facts.rival_claim(claimant, host, None),
    };
    match holder {
        Some(holder) if !ours(&holder) => Err(holder),
        holder => Ok(Claim { host: host.into(), prefix: None, live: holder.is_some() }),
    }
}

/// Another owner's server for the host, which Istio would spell otherwise than one of the resource's own.
pub fn clashing_server(facts: &Facts, host: &str, spelling: Spelling) -> Option<Id> {
    let clashes = |record: &Record| match (record.summary::<Server>().spelling, spelling) {
        (Spelling::Scoped, Spelling::Scoped) => record.id.namespace() != facts.namespace,
        (theirs, ours) => theirs != ours,
    };
    let records = facts.view.find_records(&index_keys::serving(host));
    let mut others = records.iter().filter(|it| it.owner.as_ref().is_some_and(|owner| *owner != facts.resource.id));
    others.find(|record| clashes(record)).map(|record| record.id.clone())
}

pub(super) fn place<'a>(
    facts: &Facts,
    findings: &mut Findings,
    site: &Site,
    names: &Names,
    host: &'a Host,
) -> Placement<'a> {
    let (me, shared) = (&facts.resource.id, shared_hostname(&host.name));
    let sharers = if names.is_routing { sharing::sharers(facts, &host.name) } else { Vec::new() };
    let claim = match site.shared {
        true => sharing::check_hash(facts, &host.name).and_then(|()| holder(facts, &host.name, &shared, &sharers)),
        // The last to leave a shared hostname takes it along.
        false => holder(facts, &host.name, me, Vec::from_iter((sharers == [me.clone()]).then_some(shared)).as_slice()),
    };
    let mut placement = match claim {
        Ok(claim) => {
            findings.claims.extend((!site.shared).then_some(claim));
            let is_new = !site.shared && names.live_server(&LISTENER_SET, host).is_none();
            let in_the_way = is_new.then(|| clashing_server(facts, &host.name, Spelling::Scoped)).flatten();
            Placement { host, legacy: HostVerdict::Serve, standard: HostVerdict::Serve, is_shadowed: false, in_the_way }
        }
        Err(holder) => place_newcomer(facts, findings, site, names, host, &holder),
    };
    if site.provider == RoutingProvider::Legacy
        && let Some(objection) = check_secret(facts, findings, host)
    {
        if facts.settings.hostname_conflicts == Conflicts::Warn {
            findings.warn(Reason::TLSSecretConflict, &host.field, objection);
        } else {
            findings.fail(Reason::TLSSecretConflict, &host.field, objection);
            if placement.legacy == HostVerdict::Serve {
                placement.legacy = HostVerdict::in_conflict(names.live_server(&GATEWAY, host).is_some());
            }
        }
    }
    placement
}

/// The gateway serves only the holder. A newcomer's server is harmless as long as Istio spells both alike, and one
/// that is not harmless is taken down.
fn place_newcomer<'a>(
    facts: &Facts,
    findings: &mut Findings,
    site: &Site,
    names: &Names,
    host: &'a Host,
    holder: &Id,
) -> Placement<'a> {
    let is_standard = site.provider == RoutingProvider::Standard;
    let legacy = if wants_standard(facts, holder) || clashing_server(facts, &host.name, Spelling::Plain).is_some() {
        HostVerdict::Refuse
    } else if is_standard || facts.settings.hostname_conflicts == Conflicts::Refuse {
        HostVerdict::in_conflict(names.live_server(&GATEWAY, host).is_some())
    } else {
        HostVerdict::Serve
    };
    let standard = HostVerdict::in_conflict(match site.shared {
        true => sharing::is_attached(facts, &host.name),
        false => {
            names.live_server(&LISTENER_SET, host).is_some()
                && clashing_server(facts, &host.name, Spelling::Scoped).is_none()
        }
    });
    let holder = if holder.kind == &HOSTNAME { "Routings that share it".into() } else { holder.to_string() };
    let message = format!("{} is already served by {holder}; use another hostname", host.name);
    match legacy {
        _ if is_standard => findings.fail(Reason::GatewayAPIConflict, &host.field, message),
        HostVerdict::Serve => findings.warn(Reason::HostnameConflict, &host.field, message),
        _ => findings.fail(Reason::HostnameConflict, &host.field, message),
    }
    Placement { host, legacy, standard, is_shadowed: true, in_the_way: None }
}

fn wants_standard(facts: &Facts, holder: &Id) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        routing_provider: RoutingProvider,
    }
    let spec = || facts.view.resource(holder)?.spec::<Spec>().ok();
    holder.kind == &HOSTNAME || spec().is_some_and(|spec| spec.routing_provider == RoutingProvider::Standard)
}

/// Warns if the user's own Secret is missing among the gateways'. Returns an objection if it is someone else's.
fn check_secret(facts: &Facts, findings: &mut Findings, host: &Host) -> Option<String> {
    // The platform's wildcards are everyone's.
    let name = host.secret.as_ref().filter(|name| !facts.settings.ingress.is_wildcard_secret(name))?;
    let secret = facts.view.record(&ANY_SECRET.id(gateway_namespace(), name));
    if secret.is_none() {
        let message = format!("the Secret {}/{name} does not exist, so HTTPS fails; create it", gateway_namespace());
        findings.warn(Reason::TLSSecretMissing, &host.field, message);
    }
    let owner = facts.view.record(&CERTIFICATE.id(gateway_namespace(), name))?.owner.clone()?;
    let grant = secret.and_then(|secret| secret.summary::<Option<String>>()).unwrap_or_default();
    let granted = grant.split(',').any(|namespace| ["*", facts.namespace].contains(&namespace.trim()));
    (owner != facts.resource.id && !granted).then(|| {
        format!("the Secret {name} was issued for {owner}; to share it, annotate it {SHARED_WITH}={}", facts.namespace)
    })
}
