//! Routing with Istio's Gateway and VirtualService.

use jiff::SignedDuration;
use serde_json::{Value, json};
use skiperator_actors::{Id, Phase};
use skiperator_crds::Retries;

use super::{
    Host, Site, Target,
    certificate::secure,
    handover::{self, Stage},
    object_names::Names,
};
use crate::{
    cluster::{
        kinds::{GATEWAY, VIRTUAL_SERVICE},
        summaries::routing::Spelling,
    },
    objects::istio_networking::EXPORT_TO,
    plan::PlanBuilder,
    settings::GATEWAYS,
    syntax::names::given,
};

/// A host that gets a Gateway.
pub(super) struct HostServer {
    pub host: Host,
    pub spelling: Spelling,
    /// Someone else holds the host.
    pub is_shadowed: bool,
}

/// Returns the objects that must be ready before the hosts are served.
pub(super) fn build(
    draft: &mut PlanBuilder,
    site: &Site,
    servers: &[HostServer],
    names: &Names,
    stage: Stage,
) -> Vec<Id> {
    let mut checks = Vec::new();
    // The routes come first, so that they fit the servers' new names by the time those change.
    let service = virtual_service(draft, site, servers, names, stage);
    let gateways: Vec<_> = servers.iter().map(|server| gateway(draft, server, names, stage, &mut checks)).collect();
    checks.extend(gateways.into_iter().chain(service));
    checks
}

fn gateway(draft: &mut PlanBuilder, server: &HostServer, names: &Names, stage: Stage, checks: &mut Vec<Id>) -> Id {
    let host = &server.host;
    let secret = secure(draft, GATEWAYS, host, names, checks);
    let name = stage.server_name(draft.facts.namespace, host);
    let spelled = if server.spelling == Spelling::Scoped { format!("./{name}") } else { name.clone() };
    let spec = json!({
        "selector": draft.facts.settings.gateway_selector(host.side),
        "servers": [
            {"hosts": [name], "port": {"name": "http", "number": 80, "protocol": "HTTP"}},
            {
                "hosts": [spelled],
                "port": {"name": "https", "number": 443, "protocol": "HTTPS"},
                "tls": {"mode": "SIMPLE", "credentialName": secret},
            },
        ],
    });
    let is_respelled = names.live_server(&GATEWAY, host).is_some_and(|live| live.server.spelling == Spelling::Plain)
        && server.spelling == Spelling::Scoped;
    let body = json!({"metadata": {"annotations": stage.server_annotations()}, "spec": spec});
    let child = draft.add_json(&GATEWAY, &names.gateway(host), body);
    if is_respelled {
        // The ListenerSet must not be made unless this has been written.
        child.phase = Phase::Relax;
    }
    child.id.clone()
}

fn virtual_service(
    draft: &mut PlanBuilder,
    site: &Site,
    servers: &[HostServer],
    names: &Names,
    stage: Stage,
) -> Option<Id> {
    let redirect = site.redirect.then(|| {
        json!({"name": "redirect-to-https", "match": [{"port": 80}], "redirect": {"scheme": "https", "redirectCode": 308}})
    });
    // On port 80 Istio merges all routes for a host, so a newcomer's prefixes would take the holder's requests.
    let is_https_only = site.redirect || servers.iter().any(|server| server.is_shadowed);
    let targets = site.targets.iter().map(|target| route(site, target, is_https_only));
    let routes: Vec<_> = redirect.into_iter().chain(targets).collect();
    // Istio refuses a VirtualService without hosts or routes.
    if servers.is_empty() || routes.is_empty() {
        return None;
    }
    let hosts = servers.iter().map(|server| &server.host);
    let stand_ins =
        hosts.clone().filter(|_| stage != Stage::Serving).map(|it| handover::stand_in(draft.facts.namespace, it));
    let spec = json!({
        "exportTo": EXPORT_TO,
        "hosts": hosts.clone().map(|host| host.name.clone()).chain(stand_ins).collect::<Vec<_>>(),
        "gateways": hosts.map(|host| names.gateway(host)).collect::<Vec<_>>(),
        "http": routes,
    });
    Some(draft.add_spec(&VIRTUAL_SERVICE, &names.virtual_service(), spec).id.clone())
}

fn route(site: &Site, target: &Target, is_https_only: bool) -> Value {
    // Istio replaces the prefix that matched, so a rewrite turns `/api/x` into `//x` unless `/api/` is tried first.
    // With the redirect on, users' tests pin the single match of Skiperator 2.18.
    let matches = |prefix: &str| {
        let slashed = (target.rewrite && !site.redirect && !prefix.ends_with('/')).then(|| format!("{prefix}/"));
        let prefixes = slashed.as_deref().into_iter().chain([prefix]);
        prefixes
            .map(|prefix| json!({"port": is_https_only.then_some(443), "uri": {"prefix": prefix}}))
            .collect::<Value>()
    };
    json!({
        "name": target.name,
        "match": target.prefix.map(matches),
        "rewrite": target.rewrite.then(|| json!({"uri": "/"})),
        "retries": site.retries.map(retries),
        "route": [{"destination": {"host": target.service, "port": {"number": target.port}}}],
    })
}

fn retries(retries: &Retries) -> Value {
    let timeout = given(&retries.per_try_timeout);
    let mut conditions = ["connect-failure", "refused-stream", "unavailable", "cancelled"].map(String::from).to_vec();
    conditions.extend(retries.retry_on_http_response_codes.iter().map(ToString::to_string));
    // To Envoy a try that times out is a reset, which `5xx` includes and no single code does.
    if timeout.is_some() && !conditions.iter().any(|condition| condition == "5xx") {
        conditions.push("reset".into());
    }
    json!({
        "attempts": retries.attempts.unwrap_or(2),
        "perTryTimeout": timeout.map(protobuf_duration),
        "retryOn": conditions.join(","),
    })
}

/// Seconds with 0, 3, 6 or 9 decimals, as Istio's own clients write a duration.
fn protobuf_duration(text: &str) -> String {
    let Ok(duration) = text.parse::<SignedDuration>() else { return text.to_owned() };
    let fraction = format!(".{:09}", duration.subsec_nanos().unsigned_abs());
    format!("{}{}s", duration.as_secs(), fraction.trim_end_matches("000").trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_are_written_in_seconds() {
        let written = ["500ms", "2s", "1m30s", "1.5s", "1500us", "1h"].map(super::protobuf_duration);
        assert_eq!(written, ["0.500s", "2s", "90s", "1.500s", "0.001500s", "3600s"]);
    }
}
