//! Routing with Istio's Gateway and VirtualService.

use jiff::SignedDuration;
use serde_json::{Value, json};
use skiperator_actors::Id;
use skiperator_crds::Retries;

use super::{Host, Names, Site, Target, certificate::secure};
use crate::{
    build::{Draft, EXPORT_TO, names::given},
    cluster::{
        GATEWAYS,
        kinds::{GATEWAY, VIRTUAL_SERVICE},
    },
};

/// Returns the objects that must be ready before the hosts are served.
pub(super) fn build(draft: &mut Draft, site: &Site, hosts: &[&Host], names: &Names) -> Vec<Id> {
    let mut checks = Vec::new();
    for host in hosts {
        let secret = secure(draft, GATEWAYS, host, names, &mut checks);
        let spec = json!({
            "selector": draft.settings.gateway_selector(host.internal),
            "servers": [
                {"hosts": [host.name], "port": {"name": "http", "number": 80, "protocol": "HTTP"}},
                {
                    "hosts": [host.name],
                    "port": {"name": "https", "number": 443, "protocol": "HTTPS"},
                    "tls": {"mode": "SIMPLE", "credentialName": secret},
                },
            ],
        });
        draft.add_spec(&GATEWAY, &names.gateway(host), spec);
    }
    let redirect = site.redirect.then(|| {
        json!({"name": "redirect-to-https", "match": [{"port": 80}], "redirect": {"scheme": "https", "redirectCode": 308}})
    });
    let routes: Vec<_> = redirect.into_iter().chain(site.targets.iter().map(|target| route(site, target))).collect();
    // Istio refuses a VirtualService without hosts or routes.
    if !hosts.is_empty() && !routes.is_empty() {
        let spec = json!({
            "exportTo": EXPORT_TO,
            "hosts": hosts.iter().map(|host| &host.name).collect::<Vec<_>>(),
            "gateways": hosts.iter().map(|host| names.gateway(host)).collect::<Vec<_>>(),
            "http": routes,
        });
        draft.add_spec(&VIRTUAL_SERVICE, &names.virtual_service(), spec);
    }
    checks
}

fn route(site: &Site, target: &Target) -> Value {
    json!({
        "name": target.name,
        "match": target.prefix.map(|prefix| matches(prefix, target.rewrite, site.redirect)),
        "rewrite": target.rewrite.then(|| json!({"uri": "/"})),
        "retries": site.retries.map(retries),
        "route": [{"destination": {"host": target.service, "port": {"number": target.port}}}],
    })
}

/// Istio replaces the prefix that matched, so a rewrite turns `/api/x` into `//x` unless `/api/` is tried first.
/// With the redirect on, users' tests pin the single match of Skiperator 2.18.
fn matches(prefix: &str, rewrite: bool, redirect: bool) -> Value {
    let slashed = (rewrite && !redirect && !prefix.ends_with('/')).then(|| format!("{prefix}/"));
    let prefixes = slashed.as_deref().into_iter().chain([prefix]);
    prefixes.map(|prefix| json!({"port": redirect.then_some(443), "uri": {"prefix": prefix}})).collect()
}

fn retries(retries: &Retries) -> Value {
    let codes = retries.retry_on_http_response_codes.iter().map(|code| format!(",{code}"));
    json!({
        "attempts": retries.attempts.unwrap_or(2),
        "perTryTimeout": given(&retries.per_try_timeout).map(protobuf_duration),
        "retryOn": format!("connect-failure,refused-stream,unavailable,cancelled{}", codes.collect::<String>()),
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
