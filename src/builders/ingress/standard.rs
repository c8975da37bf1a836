//! Routing with Gateway API's ListenerSet and HTTPRoute.

use std::collections::HashMap;

use serde_json::{Value, json};
use skiperator_actors::Id;

use super::{Host, Site, Target, certificate::secure, handover::Stage, matching, object_names::Names, sharing};
use crate::{
    cluster::kinds::*,
    plan::{
        PlanBuilder, Reason,
        progress::{self, Progress},
    },
    settings::{GATEWAYS, GatewaySide},
    syntax::names,
};

const GROUP: &str = "gateway.networking.k8s.io";
/// The most hostnames, and the most rules, that one HTTPRoute may have.
const MAX_PER_ROUTE: usize = 16;

/// The objects behind a shared hostname.
pub struct SharedObjects {
    pub certificate: Id,
    pub listener_set: Id,
    pub redirect: Id,
    pub members: Id,
}

impl SharedObjects {
    pub fn of(host: &str) -> Self {
        let hash = names::hash(host);
        Self {
            certificate: CERTIFICATE.id(GATEWAYS, &names::short(&format!("shared-{hash}-routing-ingress"))),
            listener_set: Self::listener_set(&hash),
            redirect: HTTP_ROUTE.id(GATEWAYS, &format!("shared-{hash}-redirect")),
            members: CONFIG_MAP.id(GATEWAYS, &format!("shared-routing-members-{hash}")),
        }
    }

    pub(super) fn listener_set(hash: &str) -> Id {
        LISTENER_SET.id(GATEWAYS, &format!("shared-listener-{hash}"))
    }
}

/// A host that gets a listener.
pub(super) struct HostListener {
    pub host: Host,
    /// The ListenerSet is not made while this exists.
    pub waits_for: Option<Id>,
}

fn parent_gateway(host: &Host) -> Id {
    PARENT_GATEWAY.id(GATEWAYS, if host.side == GatewaySide::Internal { "istio-internal" } else { "istio-external" })
}

/// `from` says whose routes the `http` and the `https` listener accept.
pub fn listener_set_spec(host: &Host, secret: &str, from: [&str; 2]) -> Value {
    let [http, https] = from.map(|from| json!({"namespaces": {"from": from}}));
    json!({
        "parentRef": {"group": GROUP, "kind": "Gateway", "name": parent_gateway(host).name(), "namespace": GATEWAYS},
        "listeners": [
            {"name": "http", "port": 80, "protocol": "HTTP", "hostname": host.name, "allowedRoutes": http},
            {
                "name": "https", "port": 443, "protocol": "HTTPS", "hostname": host.name, "allowedRoutes": https,
                "tls": {"mode": "Terminate", "certificateRefs": [{"group": "", "kind": "Secret", "name": secret}]},
            },
        ],
    })
}

/// A route on one listener of each host's ListenerSet.
pub fn http_route_spec(id: &Id, listeners: &[(&Host, Id)], section: &str, rules: &[Value]) -> Value {
    let parents = listeners.iter().map(|(_, set)| {
        let namespace = Some(set.namespace()).filter(|namespace| *namespace != id.namespace());
        json!({"group": GROUP, "kind": "ListenerSet", "name": set.name(), "namespace": namespace, "sectionName": section})
    });
    let hostnames: Vec<_> = listeners.iter().map(|(host, _)| &host.name).collect();
    json!({"parentRefs": parents.collect::<Value>(), "hostnames": hostnames, "rules": rules})
}

pub fn redirect_rule() -> Value {
    let filter = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "statusCode": 308}});
    json!({"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "filters": [filter]})
}

/// Gateway API wants the names of rules to differ, so repeats are numbered. No Application has a dot in its name.
fn rules(targets: &[Target]) -> Vec<Value> {
    let mut uses = HashMap::new();
    let mut repeat = |name| *uses.entry(name).and_modify(|count| *count += 1).or_insert(0);
    targets.iter().map(|target| rule(target, repeat(target.name))).collect()
}

fn numbered(name: &str, index: usize) -> String {
    if index == 0 { name.to_owned() } else { format!("{name}.{}", index + 1) }
}

fn rule(target: &Target, repeat: usize) -> Value {
    let path = json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": "/"});
    json!({
        "name": numbered(target.name, repeat),
        "matches": [{"path": {"type": "PathPrefix", "value": target.prefix.unwrap_or("/")}}],
        "filters": target.rewrite.then(|| json!([{"type": "URLRewrite", "urlRewrite": {"path": path}}])),
        "backendRefs": [{"group": "", "kind": "Service", "name": target.service, "port": target.port, "weight": 1}],
    })
}

pub(super) fn build(
    draft: &mut PlanBuilder,
    site: &Site,
    hosts: &[HostListener],
    names: &Names,
    stage: Stage,
) -> Progress {
    let mut progress = Progress { shared: site.shared, ..Progress::default() };
    let (mut listeners, mut targets) = (Vec::new(), site.targets.clone());
    targets.retain(|target| {
        let flaw = target.prefix.and_then(matching::standard_flaw);
        flaw.map(|flaw| draft.findings.fail(Reason::InvalidRouting, format!("{}.pathPrefix", target.field), flaw))
            .is_none()
    });
    for listener in hosts {
        let host = &listener.host;
        let id = if site.shared {
            let shared = SharedObjects::of(&host.name);
            progress.checks.extend([shared.certificate.clone(), ANY_SECRET.id(GATEWAYS, shared.certificate.name())]);
            progress.overlap = sharing::claim_paths(draft, &host.name, &mut targets);
            draft.findings.shared.extend([shared.certificate, shared.listener_set.clone(), shared.redirect]);
            shared.listener_set
        } else {
            own_listener_set(draft, listener, names, stage, &mut progress)
        };
        listeners.push((host, id));
    }
    if is_changing_ownership(draft, site, names)
        && progress.checks.iter().any(|id| progress::unready(draft.facts.view, id).is_some())
    {
        // The two listeners cannot exist side by side, so the old one serves until the new one has a certificate.
        let mut old = draft.facts.children();
        old.retain(|child| [&HTTP_ROUTE, &LISTENER_SET, &CERTIFICATE].contains(&child.id.kind));
        old.iter().for_each(|child| draft.hold(child.id.clone()));
        return progress;
    }
    progress.checks.extend(listeners.iter().flat_map(|(host, set)| [parent_gateway(host), set.clone()]));

    let rules = rules(&targets);
    let mut routes = vec![(names.stem.clone(), "https", rules.clone())];
    if !site.redirect {
        routes.push((format!("{}-http", names.stem), "http", rules));
    } else if !site.shared {
        routes.push((format!("{}-redirect", names.stem), "http", vec![redirect_rule()]));
    }
    for (name, section, rules) in &routes {
        // Without rules there is no HTTPRoute, since it would be given one that matches every path.
        let parts =
            listeners.chunks(MAX_PER_ROUTE).flat_map(|hosts| rules.chunks(MAX_PER_ROUTE).map(move |it| (hosts, it)));
        for (index, (listeners, rules)) in parts.enumerate() {
            let id = HTTP_ROUTE.id(draft.facts.namespace, &numbered(name, index));
            let mut spec = http_route_spec(&id, listeners, section, rules);
            if stage != Stage::Serving {
                // It then follows its listeners to whatever name they have.
                spec["hostnames"] = Value::Null;
            }
            progress.checks.push(id.clone());
            draft.add_at(id, json!({"spec": spec}));
        }
    }
    progress
}

fn own_listener_set(
    draft: &mut PlanBuilder,
    listener: &HostListener,
    names: &Names,
    stage: Stage,
    progress: &mut Progress,
) -> Id {
    let host = &listener.host;
    let secret = secure(draft, draft.facts.namespace, host, names, &mut progress.checks);
    progress.blocked = progress.blocked.take().or_else(|| unusable_secret(draft, host));
    let id = LISTENER_SET.id(draft.facts.namespace, &names.listener_set(host));
    if let Some(server) = &listener.waits_for {
        progress.blocked = progress.blocked.take().or(Some(format!("{server} still has the host {}", host.name)));
        return id;
    }
    let named = Host { name: stage.server_name(draft.facts.namespace, host), ..host.clone() };
    let spec = listener_set_spec(&named, &secret, ["Same", "Same"]);
    draft.add_at(id, json!({"metadata": {"annotations": stage.server_annotations()}, "spec": spec})).id.clone()
}

fn is_changing_ownership(draft: &PlanBuilder, site: &Site, names: &Names) -> bool {
    site.hosts.iter().filter(|_| names.is_routing).any(|host| match site.shared {
        true => names.live_server(&LISTENER_SET, host).is_some(),
        false => sharing::is_attached(draft, &host.name),
    })
}

/// What is wrong with the user's own TLS Secret, if it exists.
fn unusable_secret(draft: &mut PlanBuilder, host: &Host) -> Option<String> {
    let name = host.secret.as_ref()?;
    let Some(secret) = draft.findings.read_secret(draft.facts, draft.facts.namespace, name, Vec::new()) else {
        draft.findings.wait();
        return None;
    };
    let secret = secret.ok()?;
    let usable =
        secret.kind == "kubernetes.io/tls" && ["tls.crt", "tls.key"].iter().all(|key| secret.filled.contains(*key));
    (!usable).then(|| {
        format!("Secret {}/{name} must be of type kubernetes.io/tls with both keys filled", draft.facts.namespace)
    })
}
