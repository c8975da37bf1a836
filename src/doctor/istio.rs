//! Finding Istio's parts. They are known by their pods, which are what policies select, however they were installed.

use serde_json::Value;
use skiperator_actors::Labels;

use super::{
    finding::FindingKind,
    object::{self, label, text},
    reader::{Reader, Unread},
};
use crate::cluster::{kinds::*, summaries::items};

/// Istio's default for both the trust domain and the cluster's domain.
pub const DEFAULT_DOMAIN: &str = "cluster.local";
/// On the pods of a Gateway of Gateway API.
pub const GATEWAY_NAME: &str = "gateway.networking.k8s.io/gateway-name";
/// One of these in its name or labels suggests that a gateway is for internal hosts.
pub const INTERNAL_WORDS: [&str; 2] = ["internal", "private"];
/// The sorts of extension provider that take traces.
const TRACERS: [&str; 6] = ["opentelemetry", "zipkin", "datadog", "skywalking", "lightstep", "stackdriver"];

/// The pods that match and have not ended. An empty `namespace` means all.
pub async fn pods(reader: &Reader, namespace: &str, selector: &str) -> Result<Vec<Value>, Unread> {
    let has_ended = |pod: &Value| ["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]));
    reader.pick(&POD, namespace, selector, |pod| (!has_ended(&pod)).then_some(pod)).await
}

/// One revision of the control plane.
pub struct Istiod {
    pub namespace: String,
    pub revision: String,
    container: Value,
}

impl Istiod {
    /// Each revision once, with the likeliest first: in a namespace named for Istio, and then the default revision.
    pub async fn find(reader: &Reader, namespace: &str) -> Result<Vec<Self>, Unread> {
        let mut found: Vec<_> = pods(reader, namespace, "app=istiod").await?.iter().filter_map(Self::of).collect();
        found.sort_by_key(|it| (rank(&it.namespace), it.revision != "default", it.revision.clone()));
        found.dedup_by(|a, b| a.namespace == b.namespace && a.revision == b.revision);
        Ok(found)
    }

    fn of(pod: &Value) -> Option<Self> {
        let container = object::container(&pod["spec"], "discovery")?.clone();
        let revision = object::variable(&container, "REVISION").or(label(pod, "istio.io/rev"));
        let revision = revision.filter(|revision| !revision.is_empty()).unwrap_or("default").into();
        Some(Self { namespace: object::namespace(pod).into(), revision, container })
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        object::variable(&self.container, name)
    }

    pub fn cluster_domain(&self) -> &str {
        object::flag_values(&self.container, "--domain").pop().unwrap_or(DEFAULT_DOMAIN)
    }

    /// Unknown if its image's tag is no version.
    pub fn version(&self) -> Option<(u32, u32)> {
        let without_digest = text(&self.container["image"]).split('@').next()?;
        object::version(without_digest.rsplit_once(':')?.1)
    }

    /// Without a ConfigMap, istiod runs on its defaults.
    pub async fn mesh_config(&self, reader: &Reader) -> Result<MeshConfig, Unread> {
        let own = if self.revision == "default" { "istio".into() } else { format!("istio-{}", self.revision) };
        let shared = self.variable("SHARED_MESH_CONFIG").filter(|name| !name.is_empty());
        let mut layers = Vec::new();
        for name in [own.as_str()].into_iter().chain(shared) {
            let id = CONFIG_MAP.id(&self.namespace, name);
            let object = reader.get(&id).await?.unwrap_or_default();
            let Ok(layer) = serde_saphyr::from_str(text(&object["data"]["mesh"])) else {
                let message = format!("the mesh's settings in the {id} are not YAML, and so are not checked");
                reader.report(FindingKind::Unreadable, message, "correct its key `mesh`");
                return Err(Unread);
            };
            layers.push(layer);
        }
        Ok(MeshConfig { layers })
    }
}

/// Orders namespaces by how likely they are to be the platform's.
fn rank(namespace: &str) -> (bool, String) {
    (!namespace.contains("istio"), namespace.into())
}

pub struct MeshConfig {
    /// The first that has a setting decides it.
    layers: Vec<Value>,
}

impl MeshConfig {
    /// Null if it is not set.
    pub fn setting(&self, pointer: &str) -> &Value {
        self.layers.iter().find_map(|layer| layer.pointer(pointer)).unwrap_or(&Value::Null)
    }

    pub fn trust_domain(&self) -> &str {
        self.setting("/trustDomain").as_str().filter(|domain| !domain.is_empty()).unwrap_or(DEFAULT_DOMAIN)
    }

    /// The name and the settings of each provider that takes traces, the mesh's default first.
    pub fn tracing_providers(&self) -> Vec<(&str, &Value)> {
        let mut found = Vec::new();
        for provider in self.layers.iter().flat_map(|layer| items(&layer["extensionProviders"])) {
            found.extend(TRACERS.iter().find_map(|sort| provider.get(sort)).map(|it| (text(&provider["name"]), it)));
        }
        found.sort_by_key(|(name, _)| self.setting("/defaultProviders/tracing/0") != name);
        found
    }
}

/// The pods of one ingress gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IngressGateway {
    pub namespace: String,
    pub selector: Labels,
}

impl IngressGateway {
    /// The likeliest first. An empty `namespace` means all.
    pub async fn find(reader: &Reader, namespace: &str) -> Result<Vec<Self>, Unread> {
        let mut found = Vec::new();
        // Istio's charts give a gateway the first label, and istiod gives the second to one that it deploys.
        for key in ["istio", GATEWAY_NAME] {
            found.extend(pods(reader, namespace, key).await?.iter().filter_map(Self::of));
        }
        found.sort_by_key(|it| (it.is_for_gateway_api_only(), rank(&it.namespace), it.selector.clone()));
        found.dedup();
        Ok(found)
    }

    fn of(pod: &Value) -> Option<Self> {
        let proxy = object::container(&pod["spec"], "istio-proxy")?;
        let labels = |keys: &[&str]| -> Labels {
            keys.iter().filter_map(|&key| Some((key.into(), label(pod, key)?.into()))).collect()
        };
        // These outlast an upgrade, unlike the labels that name a chart or a revision.
        let mut selector = labels(&["app", "istio"]);
        if selector.is_empty() {
            selector = labels(&[GATEWAY_NAME]);
        }
        let gateway = Self { namespace: object::namespace(pod).into(), selector };
        let is_ingress = !gateway.is_named(&["egress", "eastwest", "east-west"]);
        // The gateway chart leaves the arguments to the injector, which a pod misses if it starts before istiod.
        let is_router = object::arguments(proxy).contains(&"router")
            || text(&pod["metadata"]["annotations"]["inject.istio.io/templates"]).contains("gateway");
        (is_ingress && is_router).then_some(gateway)
    }

    fn is_named(&self, words: &[&str]) -> bool {
        self.selector.values().any(|value| words.iter().any(|word| value.contains(word)))
    }

    pub fn seems_internal(&self) -> bool {
        self.is_named(&INTERNAL_WORDS)
    }

    /// istiod deployed it, and so its Service has only the ports of its Gateway.
    pub fn is_for_gateway_api_only(&self) -> bool {
        self.selector.contains_key(GATEWAY_NAME)
    }
}

impl std::fmt::Display for IngressGateway {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} in {}", object::labels_text(&self.selector), self.namespace)
    }
}
