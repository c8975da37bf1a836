//! The TLS certificate of a host.

use serde_json::json;
use skiperator_actors::Id;

use super::{Host, Names};
use crate::{
    build::{Draft, names},
    cluster::kinds::{ANY_SECRET, CERTIFICATE},
};

pub fn certificate(draft: &mut Draft, id: Id, host: &str) {
    let issuer = json!({"kind": "ClusterIssuer", "name": draft.settings.cluster_issuer});
    let spec = json!({"secretName": id.name(), "dnsNames": [host], "issuerRef": issuer});
    draft.add_at(id, json!({"spec": spec}));
}

/// The name of the host's TLS Secret in `namespace`, with a Certificate for it unless the user brings their own.
/// What must be ready before it can be served is added to `checks`.
pub(super) fn secure(draft: &mut Draft, namespace: &str, host: &Host, names: &Names, checks: &mut Vec<Id>) -> String {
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
fn free_name(draft: &Draft, namespace: &str, host: &Host, names: &Names) -> Id {
    let owner = &draft.resource.id;
    let usual = CERTIFICATE.id(namespace, &names.certificate(host));
    let unique =
        CERTIFICATE.id(namespace, &format!("{}-{}", usual.name(), names::hash(&format!("{owner} {}", host.name))));
    let taken = || draft.view.record(&usual).is_some_and(|record| record.owner.as_ref() != Some(owner));
    if draft.view.child(owner, &usual).is_none() && (draft.view.child(owner, &unique).is_some() || taken()) {
        return unique;
    }
    usual
}
