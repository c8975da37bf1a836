//! The TLS certificate of a host.

use std::sync::Arc;

use skiperator_actors::{Id, Record};
use skiperator_crds::RoutingProvider;

use super::{Host, Site, object_names::Names};
use crate::{
    cluster::{index_keys, kinds::*, summaries::routing::Server},
    facts::Facts,
    objects::{
        Object,
        cert_manager::{CertificateSpec, IssuerReference},
        metadata_at,
    },
    plan::{Reason, findings::Findings},
    settings::gateway_namespace,
    syntax::names,
};

/// Its Secret gets the same name.
pub(super) fn certificate(id: &Id, host: &str, cluster_issuer: &str) -> Object<CertificateSpec> {
    let spec = CertificateSpec {
        secret_name: id.name().into(),
        dns_names: vec![host.into()],
        issuer_ref: IssuerReference { kind: "ClusterIssuer", name: cluster_issuer.into() },
    };
    Object::new(metadata_at(id), spec)
}

/// The usual name joins namespace and name with a hyphen, so `a-b/c` and `a/b-c` would share it. Whoever has it
/// keeps it, and the other gets one that is theirs alone.
pub(super) fn free_name(facts: &Facts, namespace: &str, host: &Host, names: &Names) -> Id {
    let owner = &facts.resource.id;
    let usual = CERTIFICATE.id(namespace, &names.certificate(host));
    let unique =
        CERTIFICATE.id(namespace, &format!("{}-{}", usual.name(), names::hash(&format!("{owner} {}", host.name))));
    let taken = || facts.view.record(&usual).is_some_and(|record| record.owner.as_ref() != Some(owner));
    if facts.view.child(owner, &usual).is_none() && (facts.view.child(owner, &unique).is_some() || taken()) {
        return unique;
    }
    usual
}

/// A browser sends the requests for all of a certificate's hosts over one HTTP/2 connection, and the gateway routes
/// only the host that the connection was opened for.
pub(super) fn warn_if_shared(facts: &Facts, findings: &mut Findings, site: &Site, names: &Names) {
    let namespace = if site.provider == RoutingProvider::Legacy { gateway_namespace() } else { facts.namespace };
    for host in &site.hosts {
        let Some(secret) = &host.secret else { continue };
        if namespace == gateway_namespace() && facts.settings.ingress.is_wildcard_secret(secret) {
            continue;
        }
        let is_listed_twice = site.hosts.iter().any(|other| other.secret == host.secret && other.name != host.name);
        if is_listed_twice || is_presented_elsewhere(facts, &index_keys::presenting(namespace, secret), host, names) {
            let message = format!(
                "other hosts use the Secret {secret} too, so a browser that reuses its connection to one gets 404 \
                 for another; give each its own certificate"
            );
            findings.warn(Reason::SharedCertificate, &host.field, message);
        }
    }
}

fn is_presented_elsewhere(facts: &Facts, term: &str, host: &Host, names: &Names) -> bool {
    let own = [&GATEWAY, &LISTENER_SET].map(|kind| names.live_server(kind, host).map(|live| live.record.id.clone()));
    let is_another = |id: &Id| {
        let serves_another = |record: Arc<Record>| {
            let server: Server = record.summary();
            // A wildcard of the same name is another Secret, in another namespace.
            server.host != host.name && !(server.is_wildcard && record.id.kind == &LISTENER_SET)
        };
        !own.contains(&Some(id.clone())) && facts.view.record(id).is_some_and(serves_another)
    };
    // One other is proof enough. Subscribing to them all would wake every user of a wildcard for each new one.
    let unsubscribed = facts.unsubscribed_view();
    unsubscribed.find(term).iter().any(is_another) || facts.view.find(term).iter().any(is_another)
}
