//! Routing with Gateway API's ListenerSet and HTTPRoute.

use serde_json::{Value, json};
use skiperator_actors::Id;

use super::{Host, Names, Progress, Site, Target, certificate::secure, conflicts};
use crate::{
    build::{Draft, names},
    cluster::{GATEWAYS, kinds::*},
};

const GROUP: &str = "gateway.networking.k8s.io";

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
            listener_set: LISTENER_SET.id(GATEWAYS, &format!("shared-listener-{hash}")),
            redirect: HTTP_ROUTE.id(GATEWAYS, &format!("shared-{hash}-redirect")),
            members: CONFIG_MAP.id(GATEWAYS, &format!("shared-routing-members-{hash}")),
        }
    }
}

fn parent_gateway(host: &Host) -> Id {
    PARENT_GATEWAY.id(GATEWAYS, if host.internal { "istio-internal" } else { "istio-external" })
}

/// `from` says whose routes the `http` and the `https` listener accept.
pub fn listener_set(draft: &mut Draft, id: Id, host: &Host, secret: &str, from: [&str; 2]) {
    let [http, https] = from.map(|from| json!({"namespaces": {"from": from}}));
    let spec = json!({
        "parentRef": {"group": GROUP, "kind": "Gateway", "name": parent_gateway(host).name(), "namespace": GATEWAYS},
        "listeners": [
            {"name": "http", "port": 80, "protocol": "HTTP", "hostname": host.name, "allowedRoutes": http},
            {
                "name": "https", "port": 443, "protocol": "HTTPS", "hostname": host.name, "allowedRoutes": https,
                "tls": {"mode": "Terminate", "certificateRefs": [{"group": "", "kind": "Secret", "name": secret}]},
            },
        ],
    });
    draft.add_at(id, json!({"spec": spec}));
}

/// A route on one listener of each host's ListenerSet.
pub fn http_route(draft: &mut Draft, id: Id, listeners: &[(&Host, Id)], section: &str, rules: Value) {
    let parents = listeners.iter().map(|(_, set)| {
        let namespace = Some(set.namespace()).filter(|namespace| *namespace != id.namespace());
        json!({"group": GROUP, "kind": "ListenerSet", "name": set.name(), "namespace": namespace, "sectionName": section})
    });
    let hostnames: Vec<_> = listeners.iter().map(|(host, _)| &host.name).collect();
    let spec = json!({"parentRefs": parents.collect::<Value>(), "hostnames": hostnames, "rules": rules});
    draft.add_at(id, json!({"spec": spec}));
}

pub fn redirect_rules() -> Value {
    let filter = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "statusCode": 308}});
    json!([{"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "filters": [filter]}])
}

fn rule(target: &Target) -> Value {
    let path = json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": "/"});
    json!({
        "name": target.name,
        "matches": [{"path": {"type": "PathPrefix", "value": target.prefix.unwrap_or("/")}}],
        "filters": target.rewrite.then(|| json!([{"type": "URLRewrite", "urlRewrite": {"path": path}}])),
        "backendRefs": [{"group": "", "kind": "Service", "name": target.service, "port": target.port, "weight": 1}],
    })
}

pub(super) fn build(draft: &mut Draft, site: &Site, hosts: &[&Host], names: &Names) -> Progress {
    let mut progress = Progress { shared: site.shared, ..Progress::default() };
    let (mut listeners, mut targets) = (Vec::new(), site.targets.clone());
    for &host in hosts {
        let id = if site.shared {
            let shared = SharedObjects::of(&host.name);
            progress.checks.extend([shared.certificate.clone(), ANY_SECRET.id(GATEWAYS, shared.certificate.name())]);
            progress.overlap = conflicts::claim_paths(draft, &host.name, &mut targets);
            draft.findings.shared.extend([shared.certificate, shared.listener_set.clone(), shared.redirect]);
            shared.listener_set
        } else {
            let secret = secure(draft, draft.namespace, host, names, &mut progress.checks);
            progress.blocked = progress.blocked.take().or_else(|| unusable_secret(draft, host));
            let id = LISTENER_SET.id(draft.namespace, &names.listener_set(host));
            listener_set(draft, id.clone(), host, &secret, ["Same", "Same"]);
            id
        };
        listeners.push((host, id));
    }
    progress.checks.extend(listeners.iter().flat_map(|(host, set)| [parent_gateway(host), set.clone()]));
    if listeners.is_empty() {
        return progress;
    }

    let rules: Value = targets.iter().map(rule).collect();
    // An HTTPRoute without rules would be given one that matches every path.
    let mut routes = Vec::from_iter((!targets.is_empty()).then(|| (names.stem.clone(), "https", rules.clone())));
    if !site.redirect && !targets.is_empty() {
        routes.push((format!("{}-http", names.stem), "http", rules));
    } else if site.redirect && !site.shared {
        routes.push((format!("{}-redirect", names.stem), "http", redirect_rules()));
    }
    for (name, section, rules) in routes {
        let id = HTTP_ROUTE.id(draft.namespace, &name);
        progress.checks.push(id.clone());
        http_route(draft, id, &listeners, section, rules);
    }
    progress
}

/// What is wrong with the user's own TLS Secret, if it exists.
fn unusable_secret(draft: &mut Draft, host: &Host) -> Option<String> {
    let name = host.secret.as_ref()?;
    let Some(secret) = draft.secret(draft.namespace, name, Vec::new()) else {
        draft.wait();
        return None;
    };
    let secret = secret.ok()?;
    let usable =
        secret.kind == "kubernetes.io/tls" && ["tls.crt", "tls.key"].iter().all(|key| secret.filled.contains(*key));
    (!usable)
        .then(|| format!("Secret {}/{name} must be of type kubernetes.io/tls with both keys filled", draft.namespace))
}
