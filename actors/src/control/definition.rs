//! Waiting for a kind's CRD to be installed.

use futures::StreamExt;

use crate::{
    client::{
        api::Api,
        query::{Freshness, Query},
    },
    model::kind::{ApiKind, WatchScope},
};

static DEFINITION: ApiKind = ApiKind {
    scope: WatchScope::Metadata,
    ..ApiKind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
};

/// Waits for the next event on the kind's missing CRD. `None` if the CRD exists, or cannot be watched.
pub(super) async fn wait_for_definition(api: &Api, kind: &ApiKind) -> Option<()> {
    let query = Query::named(&DEFINITION, "", &kind.full_name());
    let mut exists = false;
    let version = api.list_pages(&query, Freshness::Latest, |_| exists = true).await.ok()?;
    if exists {
        return None;
    }
    // From the list's version, so that a CRD made since the list is not missed.
    let mut events = api.watch(&query, version).await.ok()?;
    events.next().await?.ok().map(drop)
}

pub(super) fn not_served(kind: &ApiKind) -> String {
    format!("the cluster does not serve {} at {}; install its CRD", kind.full_name(), kind.api_version)
}
