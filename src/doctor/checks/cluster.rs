//! Kubernetes itself: its version, its DNS and the PriorityClasses.

use skiperator_crds::Priority;

use crate::{
    doctor::{
        finding::FindingKind::*,
        istio,
        kinds::{NODE, PRIORITY_CLASS},
        object::{self, labels_text, listed, text},
        reader::{Reader, Unread},
    },
    settings::Settings,
};

/// From this version on, a container can pause before it stops without having a shell.
const OLDEST_KUBERNETES: (u32, u32) = (1, 30);

fn upgrade() -> String {
    format!("upgrade to {}.{} or later", OLDEST_KUBERNETES.0, OLDEST_KUBERNETES.1)
}

pub async fn check_server_version(reader: &Reader) -> Result<(), Unread> {
    let answer = reader.describe("/version").await?;
    let version = text(&answer["gitVersion"]);
    if object::version(version).is_some_and(|version| version < OLDEST_KUBERNETES) {
        reader.report(KubernetesTooOld, format!("the API server runs Kubernetes {version}"), upgrade());
    }
    Ok(())
}

/// Gives the oldest one's version. A kubelet may be three releases behind the API server.
pub async fn check_kubelets(reader: &Reader) -> Result<Option<(u32, u32)>, Unread> {
    let kubelet = |node: serde_json::Value| {
        Some((object::version(text(&node["status"]["nodeInfo"]["kubeletVersion"]))?, object::name(&node).to_owned()))
    };
    let oldest = reader.pick(&NODE, "", "", kubelet).await?.into_iter().min();
    if let Some(((major, minor), node)) = oldest.as_ref().filter(|(version, _)| *version < OLDEST_KUBERNETES) {
        let message = format!("the oldest kubelet, on the node {node}, is of Kubernetes {major}.{minor}");
        reader.report(KubernetesTooOld, message, upgrade());
    }
    Ok(oldest.map(|(version, _)| version))
}

pub async fn check_dns(reader: &Reader, settings: &Settings) -> Result<(), Unread> {
    let network = &settings.network;
    let (namespace, selector) = (&network.dns_namespace, labels_text(&network.dns_selector));
    if network.dns_ranges().next().is_none() && istio::pods(reader, namespace, &selector).await?.is_empty() {
        reader.report(
            DnsPodsMissing,
            format!("no pod in {namespace} has the labels {selector}, so default-deny lets no workload reach DNS"),
            "set settings.dnsNamespace and settings.dnsSelector, or settings.dnsRanges; see `skiperator doctor --values`",
        );
    }
    Ok(())
}

pub async fn check_priority_classes(reader: &Reader, settings: &Settings) -> Result<(), Unread> {
    let existing = reader.list(&PRIORITY_CLASS, "", "").await?;
    let wanted = [Priority::Low, Priority::Medium, Priority::High].map(|it| settings.workloads.priority_class(it));
    let is_missing = |name: &&str| !existing.iter().any(|class| object::name(class) == *name);
    let missing: Vec<_> = wanted.into_iter().flatten().filter(is_missing).collect();
    if !missing.is_empty() {
        reader.report(
            PriorityClassMissing,
            format!("there is no PriorityClass {}, so pods of that priority cannot be made", listed(missing)),
            "set priorityClasses.create, or name your own in settings.mediumPriorityClass and its like",
        );
    }
    Ok(())
}
