//! What a spec asks for, as far as a policy can limit it.

use std::{collections::BTreeMap, fmt, net::IpAddr};

use ipnet::IpNet;
use skiperator_actors::Labels;
use skiperator_crds::{AccessPolicy, ApplicationSpec, Gcp, Priority, SkipJobSpec, Toleration};

pub use super::pod_demands::of_scaling;
use super::{issuers, key_patterns::tolerated_value, pod_demands};
use crate::{
    builders::{
        identity::gcp,
        ingress::Host,
        pod::{PodFields, pod_fields},
    },
    cluster::{
        kinds::SERVICE_ACCOUNT,
        summaries::pod_traits::{self, DEFAULT_REQUESTS, PROXY_IMAGE},
    },
    syntax::{image::Image, names::given},
};

/// Istio takes a container with one of these names for changes to its own. The CRD keeps them from extra containers,
/// but the main one is named after the Application.
const ISTIO_CONTAINERS: [&str; 3] = ["istio-proxy", "istio-init", "istio-validation"];
/// With those that start with `istio`, the volumes of Istio's sidecar. Only a claim's volume has a name as it is typed.
const ISTIO_VOLUMES: [&str; 3] = ["workload-socket", "credential-socket", "workload-certs"];
/// Of a user's text in a message.
const MAX_SHOWN_BYTES: usize = 253;

/// One thing that a spec asks for, and where.
pub struct Demand<'a> {
    pub(super) field: String,
    pub(super) wish: Wish<'a>,
}

pub(super) enum Wish<'a> {
    Hostname(&'a str),
    Image(Image),
    Priority(Priority),
    /// The host is in lower case.
    ExternalHost {
        host: String,
        ports: Vec<i64>,
    },
    Address {
        address: IpAddr,
        ports: Vec<i64>,
    },
    Range {
        range: IpNet,
        ports: Vec<i64>,
    },
    /// This many pods at all times.
    LeastReplicas(u32),
    /// This many pods under load.
    MostReplicas(u32),
    PodAnnotation {
        key: &'a str,
        value: &'a str,
    },
    PodLabel {
        key: &'a str,
        value: &'a str,
    },
    /// One of Istio's labels, on the children of a kind. With `istio.io/rev`, Istio would overlook a guard.
    ChildLabel {
        kind: &'a str,
        key: &'a str,
        value: &'a str,
    },
    IstioContainer(&'a str),
    IstioVolume(&'a str),
    NodeLabel {
        key: &'a str,
        value: &'a str,
    },
    Toleration(&'a Toleration),
    AccountAnnotation {
        key: &'a str,
        value: &'a str,
    },
    User(i64),
    Group(i64),
    /// This many more pods during a rollout.
    Surge(i64),
    ExternalMetric(&'a str),
    Issuer(&'a str),
    /// The URL that Istio fetches to learn an issuer's keys.
    KeySource(&'a str),
}

pub(super) fn is_istio_key(key: &str) -> bool {
    key.split_once('/').is_some_and(|(domain, _)| domain == "istio.io" || domain.ends_with(".istio.io"))
}

pub(super) fn demand<'a>(field: impl Into<String>, wish: Wish<'a>) -> Demand<'a> {
    Demand { field: field.into(), wish }
}

pub fn of_host(host: &Host) -> Demand<'_> {
    demand(&host.field, Wish::Hostname(&host.name))
}

pub fn of_replicas(least: u32, most: u32) -> Vec<Demand<'static>> {
    if least == most {
        return vec![demand("spec.replicas", Wish::LeastReplicas(least))];
    }
    vec![demand("spec.replicas.min", Wish::LeastReplicas(least)), demand("spec.replicas.max", Wish::MostReplicas(most))]
}

/// All but its hosts and scaling, which have to be read first.
pub fn of_application<'a>(name: &'a str, spec: &'a ApplicationSpec) -> Vec<Demand<'a>> {
    let mut demands = of_pod(&spec.image, pod_fields!(spec));
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        let field = format!("spec.extraContainers[{index}]");
        demands.extend(of_image(format!("{field}.image"), &extra.image));
        demands.extend(pod_demands::of_container_ids(&field, extra.security_context.as_ref()));
    }
    demands.extend(pod_demands::of_init_containers(&spec.init_containers));
    demands.extend(pod_demands::of_account(spec.service_account.as_ref(), spec.gcp.as_ref()));
    demands.extend(issuers::demands(&spec.oidc));
    demands.extend(ISTIO_CONTAINERS.contains(&name).then(|| demand("metadata.name", Wish::IstioContainer(name))));
    let claims = spec.stateful.iter().filter(|it| it.enabled).flat_map(|it| &it.volume_claim_templates);
    for (index, name) in claims.map(|claim| claim.name.as_str()).enumerate() {
        if name.starts_with("istio") || ISTIO_VOLUMES.contains(&name) {
            demands.push(demand(format!("spec.stateful.volumeClaimTemplates[{index}].name"), Wish::IstioVolume(name)));
        }
    }
    demands.extend(of_labels(&spec.labels, spec.resource_labels.iter()));
    demands.extend(of_egress(spec.access_policy.as_ref(), spec.gcp.as_ref()));
    demands
}

pub fn of_job(spec: &SkipJobSpec) -> Vec<Demand<'_>> {
    let container = &spec.container;
    let mut demands = of_pod(&container.image, pod_fields!(container));
    demands.extend(pod_demands::of_init_containers(&container.init_containers));
    demands.extend(pod_demands::of_account(container.service_account.as_ref(), container.gcp.as_ref()));
    demands.extend(of_labels(&spec.settings.labels, std::iter::empty()));
    demands.extend(of_egress(container.access_policy.as_ref(), container.gcp.as_ref()));
    demands
}

/// For a one-off job that has had its run, and whose Job is gone. Its other children are still kept up.
pub fn of_ended_job(spec: &SkipJobSpec) -> Vec<Demand<'_>> {
    let mut demands = of_job(spec);
    demands.retain(|it| {
        matches!(
            it.wish,
            Wish::ExternalHost { .. }
                | Wish::Address { .. }
                | Wish::Range { .. }
                | Wish::ChildLabel { .. }
                | Wish::AccountAnnotation { .. }
        )
    });
    demands
}

fn of_pod<'a>(image: &str, pod: PodFields<'a>) -> Vec<Demand<'a>> {
    const ANNOTATIONS: &str = "spec.podSettings.annotations";
    let mut demands = Vec::from_iter(of_image("spec.image".into(), image));
    demands.push(demand("spec.priority", Wish::Priority(pod.priority)));
    demands.extend(pod_demands::of_placement(pod));
    demands.extend(pod_demands::of_pod_ids(pod));
    let annotations = pod.settings.into_iter().flat_map(|settings| &settings.annotations);
    for (key, value) in annotations.filter(|(key, _)| *key != DEFAULT_REQUESTS) {
        demands.push(demand(ANNOTATIONS, Wish::PodAnnotation { key, value }));
        if key == PROXY_IMAGE {
            // Nothing else checks this text. One that cannot be read is in no registry, and so in no allowed one.
            let unread = || Image { repository: value.clone(), ..Image::default() };
            demands.push(demand(ANNOTATIONS, Wish::Image(Image::parse(value).unwrap_or_else(|_| unread()))));
        }
    }
    demands
}

/// An image that cannot be read refuses the spec by itself.
pub(super) fn of_image(field: String, image: &str) -> Option<Demand<'static>> {
    Some(demand(field, Wish::Image(Image::parse(image).ok()?)))
}

fn of_labels<'a>(common: &'a Labels, by_kind: impl Iterator<Item = (&'a String, &'a Labels)>) -> Vec<Demand<'a>> {
    let (mut on_pods, mut on_children) = (BTreeMap::new(), Vec::new());
    for (key, value) in common {
        on_pods.insert(key, demand("spec.labels", Wish::PodLabel { key, value }));
        if is_istio_key(key) {
            // All children get it. The ServiceAccount stands for them, since every workload has one.
            on_children.push(demand("spec.labels", Wish::ChildLabel { kind: SERVICE_ACCOUNT.kind, key, value }));
        }
    }
    for (kind, labels) in by_kind {
        let field = format!("spec.resourceLabels.{}", &kind[..kind.floor_char_boundary(63)]);
        for (key, value) in labels {
            if kind.eq_ignore_ascii_case("Pod") {
                on_pods.insert(key, demand(&field, Wish::PodLabel { key, value }));
            } else if is_istio_key(key) {
                on_children.push(demand(&field, Wish::ChildLabel { kind, key, value }));
            }
        }
    }
    on_pods.retain(|key, _| !pod_traits::is_operators_label(key));
    on_pods.into_values().chain(on_children).collect()
}

fn of_egress(policy: Option<&AccessPolicy>, cloud: Option<&Gcp>) -> Vec<Demand<'static>> {
    let address = |field: String, text: &str, ports: Vec<i64>| {
        Some(demand(field, Wish::Address { address: text.parse::<IpAddr>().ok()?.to_canonical(), ports }))
    };
    let rules = policy.and_then(|policy| policy.outbound.as_ref()).into_iter().flat_map(|outbound| &outbound.external);
    let mut demands = Vec::new();
    for (index, rule) in rules.enumerate() {
        let field = format!("spec.accessPolicy.outbound.external[{index}]");
        let ports = if rule.ports.is_empty() { vec![443] } else { rule.ports.iter().map(|it| it.port).collect() };
        // An address in place of the host gets no ServiceEntry, so only its `ip` opens anything.
        if rule.host.parse::<IpAddr>().is_err() {
            let wish = Wish::ExternalHost { host: rule.host.to_lowercase(), ports: ports.clone() };
            demands.push(demand(format!("{field}.host"), wish));
        }
        for (index, range) in rule.ranges.iter().enumerate() {
            let wish = read_range(range).map(|range| Wish::Range { range, ports: ports.clone() });
            demands.extend(wish.map(|wish| demand(format!("{field}.ranges[{index}]"), wish)));
        }
        demands.extend(rule.ip.as_ref().and_then(|ip| address(format!("{field}.ip"), ip, ports)));
    }
    if let Some(proxy) = gcp::cloud_sql(cloud) {
        demands.extend(address("spec.gcp.cloudSqlProxy.ip".into(), &proxy.ip, vec![gcp::CLOUD_SQL_PORT]));
    }
    demands
}

/// In the form in which it is judged: IPv4 as such, and without host bits. What cannot be read opens nothing.
fn read_range(text: &str) -> Option<IpNet> {
    const MAPPED_PREFIX_BITS: u8 = 96;
    let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()?.trunc();
    match range.addr().to_canonical() {
        address if address == range.addr() => Some(range),
        address => IpNet::new(address, range.prefix_len().saturating_sub(MAPPED_PREFIX_BITS)).ok(),
    }
}

fn shown(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)]
}

/// Completes "does not allow". An annotation's value is left out, since some tools keep credentials there.
impl fmt::Display for Wish<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hostname(host) => write!(formatter, "the hostname {host}"),
            Self::Image(Image { registry, repository, .. }) => {
                write!(formatter, "images from {:?}", shown(&format!("{registry}/{repository}")))
            }
            Self::Priority(priority) => write!(formatter, "the priority {}", priority.as_str()),
            Self::ExternalHost { host, .. } => write!(formatter, "the external host {:?}", shown(host)),
            Self::Address { address, .. } => write!(formatter, "the address {address}"),
            Self::Range { range, .. } => write!(formatter, "the range {range}"),
            Self::LeastReplicas(count) | Self::MostReplicas(count) => write!(formatter, "{count} replicas"),
            Self::PodAnnotation { key, .. } => write!(formatter, "the annotation {:?}", shown(key)),
            Self::PodLabel { key, value } | Self::ChildLabel { key, value, .. } => {
                write!(formatter, "the label {:?}", shown(&format!("{key}={value}")))
            }
            Self::IstioContainer(name) => write!(formatter, "a container named {name}"),
            Self::IstioVolume(name) => write!(formatter, "a volume named {:?}", shown(name)),
            Self::NodeLabel { key, value } => {
                write!(formatter, "nodes with the label {:?}", shown(&format!("{key}={value}")))
            }
            Self::Toleration(toleration) => match (given(&toleration.key), tolerated_value(toleration)) {
                (None, _) => write!(formatter, "tolerating every taint"),
                (Some(key), None) => write!(formatter, "tolerating every value of the taint {:?}", shown(key)),
                (Some(key), Some(value)) => {
                    write!(formatter, "tolerating the taint {:?}", shown(&format!("{key}={value}")))
                }
            },
            Self::AccountAnnotation { key, .. } => write!(formatter, "the ServiceAccount annotation {:?}", shown(key)),
            Self::User(id) => write!(formatter, "the user {id}"),
            Self::Group(id) => write!(formatter, "the group {id}"),
            Self::Surge(pods) => write!(formatter, "a surge of {pods} pods"),
            Self::ExternalMetric(name) => write!(formatter, "the external metric {:?}", shown(name)),
            // A URL can hold credentials, so at most its host is shown.
            Self::Issuer(_) => write!(formatter, "this issuer"),
            Self::KeySource(url) => match issuers::host_of(url) {
                Some(host) => write!(formatter, "keys from {host}"),
                None => write!(formatter, "keys from a URL without a plain hostname"),
            },
        }
    }
}
