//! The ingress gateways' pods, and the Gateways of Gateway API that stand for them.

use jiff::SignedDuration;
use serde_json::Value;

use super::definitions;
use crate::{
    cluster::kinds::LISTENER_SET,
    doctor::{
        finding::FindingKind::*,
        istio::{self, GATEWAY_NAME, IngressGateway, MeshConfig},
        kinds::ANY_PARENT_GATEWAY,
        object::{self, has_labels, labels_text, listed, text},
        reader::{Reader, Unread},
    },
    settings::{GatewaySide, Settings, gateway_namespace},
};

/// Istio's, where neither the mesh nor the pod sets one.
const DEFAULT_DRAIN: SignedDuration = SignedDuration::from_secs(45);

pub async fn check(reader: &Reader, settings: &Settings, mesh: Option<&MeshConfig>) -> Result<(), Unread> {
    let pods = istio::pods(reader, gateway_namespace(), "").await?;
    // Without an internal domain, no host is served by the internal gateway.
    let has_internal_hosts = settings.internal_domains.iter().any(|domain| !domain.is_empty());
    let sides: &[_] = if has_internal_hosts { &GatewaySide::BOTH } else { &[GatewaySide::External] };
    let mut is_complete = true;
    for &side in sides {
        let selected: Vec<_> = pods.iter().filter(|pod| has_labels(pod, settings.gateway_selector(side))).collect();
        if selected.is_empty() {
            is_complete = false;
            report_absence(reader, settings, side).await;
        } else if !selected.iter().any(|pod| object::is_ready(pod)) {
            let message = format!("no pod of the {} gateway is ready", word(side));
            reader.report(GatewayNotReady, message, format!("see `kubectl -n {} describe pods`", gateway_namespace()));
        }
        if let Some(mesh) = mesh {
            check_drain(reader, settings, side, selected.iter().map(|pod| drain_of(pod, mesh)).max());
        }
    }
    let is_both = |pod: &Value| GatewaySide::BOTH.iter().all(|side| has_labels(pod, settings.gateway_selector(*side)));
    if has_internal_hosts && pods.iter().any(is_both) {
        reader.report(
            GatewayShared,
            "the same pods are both gateways, so whoever reaches external hosts reaches internal ones too",
            "give settings.internalGatewaySelector a gateway of its own, or empty settings.internalDomains",
        );
    }
    // With a wrong namespace or selector, these would only say the same again.
    if is_complete { check_parents(reader, settings, sides, &pods).await } else { Ok(()) }
}

fn word(side: GatewaySide) -> &'static str {
    match side {
        GatewaySide::Internal => "internal",
        GatewaySide::External => "external",
    }
}

async fn report_absence(reader: &Reader, settings: &Settings, side: GatewaySide) {
    let (namespace, selector, word) = (gateway_namespace(), labels_text(settings.gateway_selector(side)), word(side));
    let found = IngressGateway::find(reader, "").await.unwrap_or_default();
    let mut cure = if found.is_empty() {
        "install an ingress gateway of Istio there".into()
    } else {
        let found = found.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        format!("set settings.gatewayNamespace and settings.{word}GatewaySelector (found {found})")
    };
    if side == GatewaySide::Internal {
        cure += ", or empty settings.internalDomains";
    }
    let message = format!("no pod in {namespace} has the labels {selector}, so no {word} host is served");
    reader.report(GatewayMissing, message, cure);
}

fn drain_of(pod: &Value, mesh: &MeshConfig) -> SignedDuration {
    let own = text(&pod["metadata"]["annotations"]["proxy.istio.io/config"]);
    let own: Value = serde_saphyr::from_str(own).unwrap_or_default();
    let duration = own.get("drainDuration").unwrap_or(mesh.setting("/defaultConfig/drainDuration"));
    text(duration).parse().unwrap_or(DEFAULT_DRAIN)
}

fn check_drain(reader: &Reader, settings: &Settings, side: GatewaySide, longest: Option<SignedDuration>) {
    let handover = i64::from(settings.handover_seconds);
    if let Some(drain) = longest.map(|drain| drain.as_secs()).filter(|drain| *drain >= handover) {
        let message = format!(
            "the {} gateway drains for {drain} s, but a change of routing provider waits {handover} s, so an open \
             connection can get 404",
            word(side)
        );
        reader.report(GatewayDrainsTooLong, message, format!("set settings.handoverSeconds above {drain}"));
    }
}

/// Those that take ListenerSets from other namespaces, which no Gateway does by default.
pub async fn parents(reader: &Reader, namespace: &str) -> Result<Vec<Value>, Unread> {
    let mut parents = reader.list(&ANY_PARENT_GATEWAY, namespace, "").await?;
    parents.retain(|it| ["All", "Selector"].contains(&text(&it["spec"]["allowedListeners"]["namespaces"]["from"])));
    Ok(parents)
}

async fn check_parents(
    reader: &Reader,
    settings: &Settings,
    sides: &[GatewaySide],
    pods: &[Value],
) -> Result<(), Unread> {
    if !definitions::is_served(reader, &LISTENER_SET).await? {
        return Ok(());
    }
    let namespace = gateway_namespace();
    let parents = parents(reader, namespace).await?;
    for &side in sides {
        let (name, word) = (settings.ingress.gateway_name(side), word(side));
        if parents.iter().any(|parent| object::name(parent) == name) {
            continue;
        }
        let mut cure = format!("if you need that, make the Gateway {name} with spec.allowedListeners");
        if !parents.is_empty() {
            cure += &format!(", or set settings.{word}GatewayName to {}", listed(parents.iter().map(object::name)));
        }
        let message = format!(
            "no Gateway {name} in {namespace} takes tenants' ListenerSets, so `routingProvider: Standard` serves no \
             {word} host"
        );
        reader.report(ParentGatewayMissing, message, cure);
    }
    let is_admitted = |pod: &Value| GatewaySide::BOTH.iter().any(|it| has_labels(pod, settings.gateway_selector(*it)));
    let is_blocked =
        |name: &&str| pods.iter().any(|it| object::label(it, GATEWAY_NAME) == Some(name) && !is_admitted(it));
    let blocked: Vec<_> = parents.iter().map(object::name).filter(is_blocked).collect();
    if !blocked.is_empty() {
        reader.report(
            ParentGatewayBlocked,
            format!(
                "the pods of the Gateway {} match neither selector, so NetworkPolicies block them",
                listed(blocked)
            ),
            "add a gateway selector's labels under the Gateway's spec.infrastructure.labels",
        );
    }
    Ok(())
}
