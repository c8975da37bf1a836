//! Whether pods get the sidecars that enforce their rules.

use serde_json::Value;
use skiperator_actors::Resource;

use crate::{
    cluster::{mesh::Mesh, summaries::items},
    doctor::{
        finding::FindingKind::*,
        installation::Installation,
        kinds::MUTATING_WEBHOOKS,
        namespaces::Namespaces,
        object::{self, as_selector, listed, text},
        reader::{Reader, Unread},
    },
};

/// Gives Istio's injection webhooks, of every revision and tag.
pub async fn check_injectors(reader: &Reader) -> Result<Vec<Value>, Unread> {
    let mut injectors = Vec::new();
    for configuration in reader.list(&MUTATING_WEBHOOKS, "", "").await? {
        let is_injector = |webhook: &&Value| text(&webhook["name"]).ends_with("sidecar-injector.istio.io");
        for webhook in items(&configuration["webhooks"]).filter(is_injector) {
            if webhook["failurePolicy"] == "Ignore" {
                let name = object::name(&configuration);
                reader.report(
                    InjectorFailsOpen,
                    format!("the injector {name} lets a pod start while istiod is down, and that pod checks no token"),
                    "set failurePolicy: Fail on each webhook of that MutatingWebhookConfiguration",
                );
            }
            injectors.push(webhook.clone());
        }
    }
    Ok(injectors)
}

/// For a pod that says nothing about injection itself.
fn injects(injector: &Value, namespace: &Resource) -> bool {
    as_selector(&injector["namespaceSelector"]).matches(|key| namespace.label(key))
        && as_selector(&injector["objectSelector"]).matches(|_| None)
}

pub fn check_namespaces(reader: &Reader, installation: &Installation, injectors: &[Value], all: &Namespaces) {
    let (mut not_injected, mut outside) = (Vec::new(), Vec::new());
    for namespace in all.managed() {
        match Mesh::of(Some(&namespace)) {
            Mesh::Sidecar if !injectors.iter().any(|injector| injects(injector, &namespace)) => {
                not_injected.push(namespace.name().to_owned());
            }
            Mesh::Outside => outside.push(namespace.name().to_owned()),
            Mesh::Sidecar | Mesh::Ambient => {}
        }
    }
    if !not_injected.is_empty() {
        reader.report(
            NamespaceNotInjected,
            format!(
                "no injector answers to the labels of {}, so paths and tokens go unchecked there",
                listed(not_injected)
            ),
            "label each with istio.io/rev set to a revision or tag that is installed",
        );
    }
    // Before an install, it is not yet settled which namespaces are tenants'.
    if !outside.is_empty() && installation.installed().is_some() {
        reader.report(
            NamespaceOutsideMesh,
            format!(
                "only NetworkPolicies have effect in {}, for lack of a label that asks for sidecars",
                listed(outside)
            ),
            "label each with istio-injection=enabled, or with istio.io/rev set to a revision",
        );
    }
}
