//! The values that describe Istio.

use super::ValuesFile;
use crate::{
    doctor::{
        checks::gateways,
        istio::{INTERNAL_WORDS, IngressGateway, Istiod, MeshConfig},
        object::{self, labels_text, listed},
        reader::Reader,
    },
    syntax::names,
};

/// Gives the settings of the revision that it chose.
pub async fn control_plane(reader: &Reader, file: &mut ValuesFile) -> Option<MeshConfig> {
    let found = Istiod::find(reader, file.given("istioNamespace").unwrap_or_default()).await.unwrap_or_default();
    let Some((istiod, others)) = found.split_first() else {
        file.lacks("istioNamespace", "Found no pod of istiod. Check trustDomain and clusterDomain too.");
        return None;
    };
    if !others.is_empty() {
        let others = listed(others.iter().map(|other| format!("{} in {}", other.revision, other.namespace)));
        file.guess(format!("the mesh's values are those of the revision {}, and not of {others}", istiod.revision));
    }
    file.set("istioNamespace", &istiod.namespace);
    file.set("clusterDomain", istiod.cluster_domain());
    let config = istiod.mesh_config(reader).await.ok();
    match &config {
        Some(config) => file.set("trustDomain", config.trust_domain()),
        None => file.lacks("trustDomain", "Could not read the mesh's settings."),
    }
    config
}

pub async fn gateways(reader: &Reader, file: &mut ValuesFile) {
    let found = IngressGateway::find(reader, file.given("gatewayNamespace").unwrap_or_default()).await;
    let found = found.unwrap_or_default();
    let Some(first) = found.iter().find(|gateway| !gateway.seems_internal()).or(found.first()) else {
        let why = "Found no ingress gateway. Set this, externalGatewaySelector and internalGatewaySelector.";
        return file.lacks("gatewayNamespace", why);
    };
    let (beside, elsewhere): (Vec<_>, Vec<_>) = found.iter().partition(|other| other.namespace == first.namespace);
    if !elsewhere.is_empty() {
        let namespaces = names::distinct(elsewhere.iter().map(|other| &other.namespace));
        file.guess(format!("there are gateways in {} too", listed(namespaces)));
    }
    file.comment("Every pod there is trusted as a gateway, so no tenant may write there.");
    file.set("gatewayNamespace", &first.namespace);

    if beside.len() > 1 {
        let selectors: Vec<_> = beside.iter().map(|gateway| labels_text(&gateway.selector)).collect();
        file.guess(format!("chosen by name among {}", selectors.join("; ")));
    }
    if first.is_for_gateway_api_only() {
        file.comment("istiod deployed it for a Gateway, so Legacy routing has only the ports that this Gateway lists.");
    }
    file.set("externalGatewaySelector", &labels_text(&first.selector));

    let internal = beside.into_iter().find(|gateway| gateway.seems_internal() && *gateway != first);
    if internal.is_none() {
        file.guess("found no gateway for internal hosts alone, so keep internalDomains empty");
    }
    file.set("internalGatewaySelector", &labels_text(&internal.unwrap_or(first).selector));
    if internal.is_some() {
        file.lacks("internalDomains", "List the domains whose hosts the internal gateway is to serve.");
    }
    parent_names(reader, file, &first.namespace).await;
}

async fn parent_names(reader: &Reader, file: &mut ValuesFile, namespace: &str) {
    let parents = gateways::parents(reader, namespace).await.unwrap_or_default();
    let (internal, external): (Vec<_>, Vec<_>) =
        parents.iter().map(object::name).partition(|name| INTERNAL_WORDS.iter().any(|word| name.contains(word)));
    let Some(external) = external.first().or(internal.first()) else { return };
    if parents.len() > 1 {
        file.guess(format!("chosen by name among {}", listed(parents.iter().map(object::name))));
    }
    file.set("externalGatewayName", external);
    file.set("internalGatewayName", internal.first().unwrap_or(external));
}
