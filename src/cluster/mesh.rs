//! Which namespaces and pods Istio takes into the mesh, by the rules of its injection webhooks.

use skiperator_actors::{Labels, Resource, View};
use skiperator_crds::{ApplicationSpec, PodSettings, SkipJobSpec};

use crate::cluster::kinds::NAMESPACE;

/// Where the sidecar serves its own metrics, merged with the application's.
pub const METRICS_PORT: (&str, i64) = ("istio-metrics", 15020);

const INJECTION: &str = "istio-injection";
const REVISION: &str = "istio.io/rev";
/// On a pod, as a label or an annotation.
const INJECT: &str = "sidecar.istio.io/inject";
const EXCLUDED_PORTS: &str = "traffic.sidecar.istio.io/excludeInboundPorts";
const INCLUDED_PORTS: &str = "traffic.sidecar.istio.io/includeInboundPorts";
const EXCLUDED_INTERFACES: &str = "traffic.sidecar.istio.io/excludeInterfaces";
const INTERCEPTION_MODE: &str = "sidecar.istio.io/interceptionMode";

/// How a namespace takes part in the mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mesh {
    Sidecar,
    Ambient,
    Outside,
}

fn label<'a>(namespace: Option<&'a Resource>, key: &str) -> Option<&'a str> {
    namespace?.label(key)
}

impl Mesh {
    pub fn of(namespace: Option<&Resource>) -> Self {
        match label(namespace, INJECTION) {
            Some("enabled") => Self::Sidecar,
            Some(_) => Self::without_sidecars(namespace),
            None => Self::by_revision_label(namespace),
        }
    }

    pub fn of_named(view: &View, namespace: &str) -> Option<Self> {
        view.resource(&NAMESPACE.id("", namespace)).map(|namespace| Self::of(Some(&namespace)))
    }

    /// With the label `istio-injection` overlooked.
    pub fn by_revision_label(namespace: Option<&Resource>) -> Self {
        match label(namespace, REVISION) {
            None | Some("") => Self::without_sidecars(namespace),
            Some(_) => Self::Sidecar,
        }
    }

    fn without_sidecars(namespace: Option<&Resource>) -> Self {
        if label(namespace, "istio.io/dataplane-mode") == Some("ambient") { Self::Ambient } else { Self::Outside }
    }
}

/// What a spec has its pods say to Istio.
pub struct PodMarks {
    labels: Labels,
    annotations: Labels,
}

/// Why requests would reach a pod without passing through a sidecar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSidecar {
    Namespace,
    /// This label or annotation of the pod turns it off.
    TurnedOffBy(&'static str),
}

impl PodMarks {
    pub fn of_application(spec: &ApplicationSpec) -> Self {
        let for_pods = spec.resource_labels.iter().filter(|(kind, _)| kind.eq_ignore_ascii_case("Pod"));
        Self::of(spec.labels.iter().chain(for_pods.flat_map(|(_, labels)| labels)), spec.pod_settings.as_ref())
    }

    pub fn of_job(spec: &SkipJobSpec) -> Self {
        Self::of(spec.settings.labels.iter(), spec.container.pod_settings.as_ref())
    }

    fn of<'a>(labels: impl Iterator<Item = (&'a String, &'a String)>, settings: Option<&'a PodSettings>) -> Self {
        let for_istio =
            |(key, value): (&String, &String)| key.contains("istio.io/").then(|| (key.clone(), value.clone()));
        let annotations = settings.into_iter().flat_map(|settings| &settings.annotations);
        Self {
            labels: labels.filter_map(for_istio).collect(),
            annotations: annotations.filter_map(for_istio).collect(),
        }
    }

    /// How these pods take part in the mesh.
    pub fn mesh(&self, namespace: Option<&Resource>) -> Mesh {
        if self.injection(namespace).is_ok() { Mesh::Sidecar } else { Mesh::without_sidecars(namespace) }
    }

    /// Whether these pods get a sidecar.
    pub fn injection(&self, namespace: Option<&Resource>) -> Result<(), NoSidecar> {
        let asks = self.labels.get(INJECT).is_some_and(|value| value == "true") || self.labels.contains_key(REVISION);
        if Mesh::of(namespace) != Mesh::Sidecar && !(asks && label(namespace, INJECTION).is_none()) {
            return Err(NoSidecar::Namespace);
        }
        match self.labels.get(INJECT).or(self.annotations.get(INJECT)) {
            Some(value) if value == "false" => Err(NoSidecar::TurnedOffBy(INJECT)),
            _ => Ok(()),
        }
    }

    /// Whether a sidecar sees the requests to a port of the pod.
    pub fn interception(&self, namespace: Option<&Resource>, port: i64) -> Result<(), NoSidecar> {
        self.injection(namespace)?;
        let lists = |list: &str, wanted: &str| list.split(',').any(|item| item.trim() == wanted);
        let port = port.to_string();
        let is_bypass = |key: &str, value: &str| match key {
            EXCLUDED_PORTS => lists(value, &port),
            INCLUDED_PORTS => !lists(value, "*") && !lists(value, &port),
            EXCLUDED_INTERFACES => lists(value, "eth0"),
            _ => value == "NONE",
        };
        let mut keys = [EXCLUDED_PORTS, INCLUDED_PORTS, EXCLUDED_INTERFACES, INTERCEPTION_MODE].into_iter();
        let culprit = keys.find(|key| self.annotations.get(*key).is_some_and(|value| is_bypass(key, value)));
        culprit.map_or(Ok(()), |key| Err(NoSidecar::TurnedOffBy(key)))
    }
}
