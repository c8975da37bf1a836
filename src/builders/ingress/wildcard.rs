//! What a server needs beside it in order to present the platform's wildcard certificate.

use skiperator_actors::{Id, Record};

use super::misdirection;
use crate::{
    cluster::{kinds::*, summaries::routing::Server},
    facts::Facts,
    objects::{
        Object,
        gateway_api::{GrantFrom, GrantTo, ReferenceGrantSpec},
        metadata_at,
    },
    plan::Planned,
    settings::gateway_namespace,
    syntax::names,
};

/// There is one for each Secret, so that its age tells for how long that Secret has been granted.
pub(super) fn grant_id(set: &Id, secret: &str) -> Id {
    REFERENCE_GRANT.id(gateway_namespace(), &format!("{}.{}.{}", set.namespace(), set.name(), names::hash(secret)))
}

/// Lets the ListenerSets of a namespace refer to the Secret. Nobody there can read it.
pub(super) fn grant(set: &Id, secret: &str) -> Object<ReferenceGrantSpec> {
    let spec = ReferenceGrantSpec {
        from: vec![GrantFrom { group: set.kind.group(), kind: set.kind.kind, namespace: set.namespace().into() }],
        to: vec![GrantTo { group: "", kind: SECRET.kind, name: secret.into() }],
    };
    Object::new(metadata_at(&grant_id(set, secret)), spec)
}

/// Keeps the grant and the filter of a server that is left as it is.
pub(super) fn held_with(facts: &Facts, server: &Record) -> Vec<Planned> {
    let companions = [grant_id(&server.id, &server.summary::<Server>().secret), misdirection::filter_id(&server.id)];
    companions.into_iter().filter(|id| facts.child(id).is_some()).map(Planned::held).collect()
}
