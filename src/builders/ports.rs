//! An Application's ports, as the mesh sees them.

use skiperator_actors::View;
use skiperator_crds::{AppProtocol, ApplicationSpec, RoutingSpec};

use crate::{cluster::index_keys, syntax::names::distinct};

/// PostgreSQL's server speaks first, which Istio must be told.
const POSTGRES: i64 = 5432;
/// Istio reads a protocol from a port's name, up to the first hyphen. With these it parses no HTTP.
const OPAQUE_NAMES: [&str; 6] = ["tcp", "tls", "https", "mongo", "redis", "mysql"];
const HTTP_NAMES: [&str; 4] = ["http", "http2", "http_proxy", "grpc"];
/// SMTP, DNS, MySQL and MongoDB, which Istio takes for TCP unless the name says otherwise.
const OPAQUE_NUMBERS: [i64; 4] = [25, 53, 3306, 27017];

/// The port of the pod that takes the traffic for `spec.port`.
pub fn ingress_port(spec: &ApplicationSpec) -> i64 {
    spec.extra_containers.iter().find_map(|container| container.ingress_port).map_or(spec.port, i64::from)
}

pub fn app_protocol(spec: &ApplicationSpec) -> AppProtocol {
    if spec.port == POSTGRES { AppProtocol::Tcp } else { spec.app_protocol }
}

/// The pod's port behind a port of the Service, if the Service has that one for TCP.
pub fn behind(spec: &ApplicationSpec, port: i64) -> Option<i64> {
    if port == spec.port {
        return Some(ingress_port(spec));
    }
    let mut others = spec.additional_ports.iter().filter(|other| other.protocol.as_str() == "TCP");
    others.any(|other| i64::from(other.port) == port).then_some(port)
}

/// Whether the sidecar passes this port of the Service through without seeing requests.
pub fn is_opaque(spec: &ApplicationSpec, port: i64) -> bool {
    if port == spec.port {
        return app_protocol(spec) == AppProtocol::Tcp;
    }
    spec.additional_ports.iter().filter(|other| i64::from(other.port) == port).any(|other| {
        let protocol = other.name.split('-').next().unwrap_or_default();
        OPAQUE_NAMES.contains(&protocol) || (OPAQUE_NUMBERS.contains(&port) && !HTTP_NAMES.contains(&protocol))
    })
}

/// The ports of the Service that gateways send requests to, for the Application's own hosts or for Routings.
pub fn exposed(view: &View, namespace: &str, name: &str, spec: &ApplicationSpec) -> Vec<i64> {
    let routings = view.find_resources(&index_keys::routing_to(namespace, name));
    let routes = routings.iter().filter_map(|routing| routing.spec::<RoutingSpec>().ok()).flat_map(|it| it.routes);
    let routed = routes.filter(|route| route.target_app == name).map(|route| route_port(route.port, spec));
    distinct((!spec.ingresses.is_empty()).then_some(spec.port).into_iter().chain(routed))
}

/// The port of the Service that a route leads to.
pub fn route_port(given: Option<i32>, spec: &ApplicationSpec) -> i64 {
    given.filter(|port| *port != 0).map_or(spec.port, i64::from)
}
