//! Routing with Gateway API's ListenerSet and HTTPRoute.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use skiperator_actors::Id;

use super::{
    Host, Serving, Site, Target, gateway_objects,
    handover::Stage,
    matching,
    object_names::Names,
    sharing::{self, SharedObjects},
    tls::{Slot, Tls},
    wildcard,
};
use crate::{
    cluster::kinds::*,
    facts::Facts,
    objects::{Object, gateway_api::RoutesFrom, metadata, metadata_at},
    plan::{
        Planned, Reason,
        findings::Findings,
        progress::{self, Progress},
    },
};

/// The most hostnames, and the most rules, that one HTTPRoute may have.
const MAX_PER_ROUTE: usize = 16;

/// A host that gets a listener.
pub(super) struct HostListener {
    pub host: Host,
    /// That of the resource's own ListenerSet.
    pub tls: Tls,
    /// The ListenerSet is not made while this exists.
    pub waits_for: Option<Id>,
}

pub(super) fn build(
    facts: &Facts,
    findings: &mut Findings,
    site: &Site,
    hosts: &[HostListener],
    names: &Names,
    stage: Stage,
) -> (Vec<Planned>, Progress) {
    let mut progress = Progress { shared: site.shared, ..Progress::default() };
    let (mut serving, mut sets) = (Serving::default(), Vec::new());
    let mut targets = acceptable_targets(findings, &site.targets);
    for listener in hosts {
        let host = &listener.host;
        if site.shared {
            let shared = SharedObjects::of(&host.name);
            serving.needed.extend(Slot::shared(facts, host).choose(facts).needed());
            progress.overlap = sharing::claim_paths(facts, findings, &host.name, &mut targets);
            findings.shared.extend([shared.certificate, shared.listener_set.clone(), shared.redirect]);
            sets.push((host, shared.listener_set));
        } else {
            let set = LISTENER_SET.id(facts.namespace, &names.listener_set(host));
            serving.append(own_listener_set(facts, &set, listener, stage));
            if progress.blocked.is_none() {
                progress.blocked = obstacle(facts, findings, listener);
            }
            sets.push((host, set));
        }
    }
    let lacks_certificate = || serving.needed.iter().any(|id| progress::unready(facts.view, id).is_some());
    if is_changing_ownership(facts, site, names) && lacks_certificate() {
        // The two listeners cannot exist side by side, so the old one serves until the new one has a certificate.
        let mut old = facts.children();
        old.retain(|child| [&HTTP_ROUTE, &LISTENER_SET, &CERTIFICATE].contains(&child.id.kind));
        serving.children.extend(old.iter().map(|child| Planned::held(child.id.clone())));
        let old_sets = old.iter().filter(|child| child.id.kind == &LISTENER_SET);
        serving.children.extend(old_sets.flat_map(|set| wildcard::held_with(facts, set)));
    } else {
        let parent = |host| gateway_objects::parent_gateway(facts.settings, host);
        serving.needed.extend(sets.iter().flat_map(|(host, set)| [parent(host), set.clone()]));
        serving.append(routes(facts.namespace, site, &targets, &sets, names, stage));
    }
    (serving.children, Progress { checks: serving.needed, ..progress })
}

fn acceptable_targets<'a>(findings: &mut Findings, targets: &[Target<'a>]) -> Vec<Target<'a>> {
    let mut acceptable = Vec::new();
    for target in targets {
        match target.prefix.and_then(matching::standard_flaw) {
            Some(flaw) => findings.fail(Reason::InvalidRouting, format!("{}.pathPrefix", target.field), flaw),
            None => acceptable.push(target.clone()),
        }
    }
    acceptable
}

fn routes(
    namespace: &str,
    site: &Site,
    targets: &[Target],
    sets: &[(&Host, Id)],
    names: &Names,
    stage: Stage,
) -> Serving {
    let rules = gateway_objects::rules(targets);
    let mut routes = vec![(names.stem.clone(), gateway_objects::HTTPS, rules.clone())];
    if !site.redirect {
        routes.push((format!("{}-http", names.stem), gateway_objects::HTTP, rules));
    } else if !site.shared {
        routes.push((
            format!("{}-redirect", names.stem),
            gateway_objects::HTTP,
            vec![gateway_objects::redirect_rule()],
        ));
    }
    let mut serving = Serving::default();
    for (name, listener, rules) in &routes {
        // Without rules there is no HTTPRoute, since it would be given one that matches every path.
        let parts = sets.chunks(MAX_PER_ROUTE).flat_map(|sets| rules.chunks(MAX_PER_ROUTE).map(move |it| (sets, it)));
        for (index, (sets, rules)) in parts.enumerate() {
            let mut spec = gateway_objects::http_route(namespace, sets, listener, rules.to_vec());
            if stage != Stage::Serving {
                // It then follows its listeners to whatever name they have.
                spec.hostnames.clear();
            }
            serving.add_needed(Object::new(metadata(namespace, &gateway_objects::numbered(name, index)), spec));
        }
    }
    serving
}

fn own_listener_set(facts: &Facts, id: &Id, listener: &HostListener, stage: Stage) -> Serving {
    let HostListener { host, tls, .. } = listener;
    let mut serving = tls.serving(facts);
    if listener.waits_for.is_none() {
        let named = Host { name: stage.server_name(facts.namespace, host), ..host.clone() };
        let spec = gateway_objects::listener_set(facts.settings, &named, tls, RoutesFrom::Same, RoutesFrom::Same);
        let metadata = ObjectMeta { annotations: stage.server_annotations(tls), ..metadata_at(id) };
        serving.children.push(Object::new(metadata, spec).into());
    }
    serving
}

/// What keeps a host from being served, that no object's status shows.
fn obstacle(facts: &Facts, findings: &mut Findings, listener: &HostListener) -> Option<String> {
    let host = &listener.host;
    let in_the_way = || listener.waits_for.as_ref().map(|server| format!("{server} still has the host {}", host.name));
    listener.tls.custom_secret().and_then(|name| unusable_secret(facts, findings, name)).or_else(in_the_way)
}

fn is_changing_ownership(facts: &Facts, site: &Site, names: &Names) -> bool {
    site.hosts.iter().filter(|_| names.is_routing).any(|host| match site.shared {
        true => names.live_server(&LISTENER_SET, host).is_some(),
        false => sharing::is_attached(facts, &host.name),
    })
}

/// What is wrong with the user's own TLS Secret, if it exists.
fn unusable_secret(facts: &Facts, findings: &mut Findings, name: &str) -> Option<String> {
    let Some(secret) = findings.read_secret(facts, facts.namespace, name, Vec::new()) else {
        findings.wait();
        return None;
    };
    let secret = secret.ok()?;
    let usable =
        secret.kind == "kubernetes.io/tls" && ["tls.crt", "tls.key"].iter().all(|key| secret.filled.contains(*key));
    (!usable)
        .then(|| format!("Secret {}/{name} must be of type kubernetes.io/tls with both keys filled", facts.namespace))
}
