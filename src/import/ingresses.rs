//! Ingresses, as an Application's `ingresses` where a host leads to it alone, and otherwise as Routings.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use skiperator_crds::{Protocol, Route, RoutingSpec};

use super::{
    draft::{Draft, Resource, Spec},
    inventory::{self, Inventory, Kind},
    note::NoteKind,
    ports,
    services::Endpoint,
    source::{Field, Source},
};
use crate::{
    cluster::kinds::ROUTING,
    syntax::{names, to_json},
};

/// An annotation with one of these in its name limits who gets in, by the conventions of the common controllers.
const GUARD_WORDS: [&str; 8] =
    ["auth", "whitelist", "allowlist", "denylist", "source-range", "inbound-cidrs", "middlewares", "snippet"];

/// Whether an Ingress sends requests to this port.
pub fn leads_to<'a>(inventory: &Inventory<'a>, endpoint: &Endpoint<'a>) -> bool {
    let ingresses = inventory.within(Kind::Ingress, endpoint.service.namespace());
    let rules = ingresses.iter().flat_map(|ingress| ingress.at("spec.rules").items());
    rules.flat_map(|rule| rule.at("http.paths").items()).any(|path| is_backend(&path, endpoint))
}

fn is_backend(path: &Field, endpoint: &Endpoint) -> bool {
    let backend = &path.value["backend"]["service"];
    let is_port = ports::number(&backend["port"]["number"]) == Some(endpoint.number)
        || endpoint.name.is_some_and(|name| backend["port"]["name"] == name);
    backend["name"] == endpoint.service.name()
        && path.source.namespace() == endpoint.service.namespace()
        && endpoint.protocol == Protocol::Tcp
        && is_port
}

pub fn take<'a>(inventory: &Inventory<'a>, drafts: &mut [Draft<'a>]) -> Vec<Resource<'a>> {
    let guarded = guarded_hosts(inventory);
    let mut by_host = BTreeMap::<(&str, &str), (&Source, Vec<Route>)>::new();
    for ingress in inventory.all(Kind::Ingress).into_iter().filter(|ingress| take_settings(ingress)) {
        for rule in ingress.at("spec.rules").items() {
            let Some(host) = rule.key("host").text().filter(|host| names::is_hostname(host)) else {
                rule.leave_out("a rule needs a host, without a wildcard");
                continue;
            };
            if guarded.contains(host) {
                rule.leave_out(
                    "another Ingress limits who gets in at this host, and these paths could cover its paths",
                );
                continue;
            }
            for path in rule.at("http.paths").items() {
                let Some(route) = take_route(&path, drafts) else { continue };
                let (_, routes) = by_host.entry((ingress.namespace(), host)).or_insert((ingress, Vec::new()));
                if routes.iter().any(|earlier| earlier.path_prefix == route.path_prefix) {
                    path.leave_out("an earlier rule has the same host and path");
                    continue;
                }
                routes.push(route);
                take_host(ingress, &rule.key("host"));
            }
        }
    }

    let (mut routings, mut used_names) = (Vec::new(), HashSet::new());
    for ((namespace, host), (origin, mut routes)) in by_host {
        if let [Route { path_prefix, target_app, port: None, .. }] = &routes[..]
            && path_prefix == "/"
            && let Some(Spec::Application(spec)) = application(drafts, namespace, target_app)
        {
            spec.ingresses.push(host.into());
            continue;
        }
        // An Ingress takes the longest match, and a Routing the first.
        routes.sort_by_key(|route| Reverse(route.path_prefix.len()));
        let name: String = match used_names.insert((namespace, origin.name())) {
            true => origin.name().into(),
            false => names::dns_label(&format!("{}-{}", origin.name(), host.to_lowercase().replace('.', "-"))),
        };
        let spec = RoutingSpec { hostname: host.into(), routes, ..RoutingSpec::default() };
        routings.push(Resource::new(&ROUTING, &name, to_json(spec), origin));
    }
    routings
}

fn application<'d>(drafts: &'d mut [Draft], namespace: &str, name: &str) -> Option<&'d mut Spec> {
    let is_it =
        |it: &&mut Draft| !it.workload.is_job() && it.workload.id.namespace() == namespace && it.workload.app == name;
    drafts.iter_mut().find(is_it).map(|draft| &mut draft.spec)
}

/// The name of an annotation that may limit who gets in.
fn guard(ingress: &Source) -> Option<&str> {
    let mut keys = ingress.at("metadata.annotations").entries().into_iter().map(|(key, _)| key);
    keys.find(|key| GUARD_WORDS.iter().any(|word| key.contains(word)))
}

/// An open `/` beside a guarded `/admin` would serve that too, once the guarded Ingress is left out.
fn guarded_hosts<'a>(inventory: &Inventory<'a>) -> HashSet<&'a str> {
    let guarded = inventory.all(Kind::Ingress).into_iter().filter(|ingress| guard(ingress).is_some());
    guarded.flat_map(|ingress| ingress.at("spec.rules").items()).filter_map(|rule| rule.key("host").text()).collect()
}

/// False if the Ingress is left out.
fn take_settings(ingress: &Source) -> bool {
    if let Some(key) = guard(ingress) {
        let message = format!("{key} may limit who gets in, and the result would not; remove it to import the hosts");
        ingress.root().leave_out(message);
        return false;
    }
    inventory::mark_used(ingress);
    let message = "the platform's gateways serve the imported hosts; point their DNS there before you delete this";
    ingress.at("metadata.name").note(NoteKind::Changed, message);
    let message = "a host's domain chooses its gateway, and that is the external one unless the domain is internal";
    ingress.at("spec.ingressClassName").leave_out(message);
    ingress.at("metadata.annotations").key("kubernetes.io/ingress.class").leave_out(message);
    ingress.at("spec.defaultBackend").leave_out("there is no default backend; give each host a route for /");
    true
}

fn take_host(ingress: &Source, host: &Field) {
    host.settle();
    let mut has_tls = false;
    for tls in ingress.at("spec.tls").items() {
        for listed in tls.key("hosts").items().iter().filter(|listed| listed.value == host.value) {
            has_tls = true;
            listed.settle();
            let message = "the host gets a certificate from the platform; write host+secret to use one of your own";
            tls.key("secretName").leave_out(message);
        }
    }
    if !has_tls {
        host.note(NoteKind::Changed, "the host gets a certificate, and plain HTTP is redirected to HTTPS");
    }
}

fn take_route(path: &Field, drafts: &[Draft]) -> Option<Route> {
    let prefix = if path.key("path").exists() { path.key("path").value.as_str()? } else { "" };
    let prefix = if matches!(prefix, "" | "/*") { "/" } else { prefix };
    let is_plain = prefix.starts_with('/') && !prefix.contains(['*', '(', '[', '$', '^', '?', '+', '|', '\\', '{']);
    let is_prefix = !path.key("pathType").exists()
        || matches!(path.key("pathType").text(), Some("Prefix" | "ImplementationSpecific"));
    if !is_plain || !is_prefix {
        path.leave_out("a route takes a plain prefix, which would serve more than an exact path or a pattern does");
        return None;
    }
    let backends = drafts.iter().flat_map(|draft| draft.endpoints.iter().map(move |endpoint| (draft, endpoint)));
    let backends = backends.filter(|(_, endpoint)| is_backend(path, endpoint));
    let Some((draft, endpoint)) = backends.min_by_key(|(draft, it)| draft.workload.app != it.service.name()) else {
        path.leave_out("its backend is no port of a Service that became part of an Application");
        return None;
    };
    ["path", "pathType", "backend.service.name"].iter().for_each(|key| path.at(key).settle());
    path.at("backend.service.port.number").same_as(endpoint.number);
    path.at("backend.service.port.name").same_as(endpoint.name);
    if prefix != "/" {
        let message = "a Legacy route compares text, not whole segments: /api matches /apiary, and /api/ misses /api";
        path.key("path").note(NoteKind::Changed, message);
    }
    let port = (!endpoint.is_main).then_some(endpoint.new_number);
    Some(Route { path_prefix: prefix.into(), target_app: draft.workload.app.clone(), port, rewrite_uri: false })
}
