//! What Skiperator 2.18 needs of a shared hostname after a hand-back. We only write it.

use k8s_openapi::api::core::v1::ConfigMap;
use skiperator_actors::{Id, Resource};
use skiperator_crds::Ownership;

use crate::{cluster::labels::SHARED_FINALIZER, objects::metadata, settings::gateway_namespace};

/// The finalizers that a Routing should have, if they are not its present ones. 2.18 leaves a hostname in that step.
pub fn finalizers(routing: &Resource, ownership: Ownership) -> Option<Vec<String>> {
    let is_shared = ownership == Ownership::Shared;
    if routing.finalizers.iter().any(|name| name == SHARED_FINALIZER) == is_shared {
        return None;
    }
    let others = routing.finalizers.iter().filter(|name| *name != SHARED_FINALIZER).cloned();
    Some(others.chain(is_shared.then(|| SHARED_FINALIZER.into())).collect())
}

/// 2.18 knows who shares a hostname by this list.
pub fn member_list<'a>(hostname: &Id, members: impl Iterator<Item = &'a Id>) -> ConfigMap {
    let keys = members.map(|routing| (format!("{}.{}", routing.namespace(), routing.name()), String::new()));
    ConfigMap {
        metadata: metadata(gateway_namespace(), &format!("shared-routing-members-{}", hostname.name())),
        data: Some(keys.collect()),
        ..ConfigMap::default()
    }
}
