//! The TLS certificate of a host.

use std::sync::Arc;

use serde_json::json;
use skiperator_actors::{Id, Record};
use skiperator_crds::RoutingProvider;

use super::{Host, Site, object_names::Names};
use crate::{
    cluster::{index_keys, kinds::*, summaries::routing::Server},
    plan::{PlanBuilder, Reason},
    settings::GATEWAYS,
    syntax::names,
};

pub fn certificate(draft: &mut PlanBuilder, id: Id, host: &str) {
    let issuer = json!({"kind": "ClusterIssuer", "name": draft.facts.settings.cluster_issuer});
    let spec = json!({"secretName": id.name(), "dnsNames": [host], "issuerRef": issuer});
    draft.add_at(id, json!({"spec": spec}));
}

/// The name of the host's TLS Secret in `namespace`, with a Certificate for it unless the user brings their own.
/// What must be ready before it can be served is added to `checks`.
pub(super) fn secure(
    draft: &mut PlanBuilder,
    namespace: &str,
    host: &Host,
    names: &Names,
    checks: &mut Vec<Id>,
) -> String {
    let secret = host.secret.clone().unwrap_or_else(|| {
        let id = free_name(draft, namespace, host, names);
        checks.push(id.clone());
        certificate(draft, id.clone(), &host.name);
        id.name().to_owned()
    });
    checks.push(ANY_SECRET.id(namespace, &secret));
    secret
}

/// The usual name joins namespace and name with a hyphen, so `a-b/c` and `a/b-c` would share it. Whoever has it
/// keeps it, and the other gets one that is theirs alone.
fn free_name(draft: &PlanBuilder, namespace: &str, host: &Host, names: &Names) -> Id {
    let owner = &draft.facts.resource.id;
    let usual = CERTIFICATE.id(namespace, &names.certificate(host));
    let unique =
        CERTIFICATE.id(namespace, &format!("{}-{}", usual.name(), names::hash(&format!("{owner} {}", host.name))));
    let taken = || draft.facts.view.record(&usual).is_some_and(|record| record.owner.as_ref() != Some(owner));
    if draft.facts.view.child(owner, &usual).is_none() && (draft.facts.view.child(owner, &unique).is_some() || taken())
    {
        return unique;
    }
    usual
}

/// The host with the Secret that its live server presents. A Certificate of the resource's own for it stays.
pub(super) fn as_served(draft: &PlanBuilder, host: &Host, namespace: &str, secret: String) -> Host {
    let is_issued = draft.facts.child(&CERTIFICATE.id(namespace, &secret)).is_some();
    Host { secret: (!is_issued).then_some(secret), ..host.clone() }
}

/// A browser sends the requests for all of a certificate's hosts over one HTTP/2 connection, and the gateway routes
/// only the host that the connection was opened for.
pub(super) fn warn_if_shared(draft: &mut PlanBuilder, site: &Site, names: &Names) {
    let namespace = if site.provider == RoutingProvider::Legacy { GATEWAYS } else { draft.facts.namespace };
    for host in &site.hosts {
        let Some(secret) = &host.secret else { continue };
        let is_listed_twice = site.hosts.iter().any(|other| other.secret == host.secret && other.name != host.name);
        if is_listed_twice || is_presented_elsewhere(draft, &index_keys::presenting(namespace, secret), host, names) {
            let message = format!(
                "other hosts use the Secret {secret} too, so a browser that reuses its connection to one gets 404 \
                 for another; give each its own certificate"
            );
            draft.findings.warn(Reason::SharedCertificate, &host.field, message);
        }
    }
}

fn is_presented_elsewhere(draft: &PlanBuilder, term: &str, host: &Host, names: &Names) -> bool {
    let own = [&GATEWAY, &LISTENER_SET].map(|kind| names.live_server(kind, host).map(|live| live.record.id.clone()));
    let is_another = |id: &Id| {
        let serves_another = |record: Arc<Record>| record.summary::<Server>().host != host.name;
        !own.contains(&Some(id.clone())) && draft.facts.view.record(id).is_some_and(serves_another)
    };
    // One other is proof enough. Subscribing to them all would wake every user of a wildcard for each new one.
    let unsubscribed = draft.facts.unsubscribed_view();
    unsubscribed.find(term).iter().any(is_another) || draft.facts.view.find(term).iter().any(is_another)
}
