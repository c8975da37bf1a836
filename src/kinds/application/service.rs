//! The Service, and the headless one of a stateful Application.

use k8s_openapi::{
    api::core::v1::{Service, ServicePort, ServiceSpec},
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use skiperator_actors::Id;
use skiperator_crds::{AppProtocol, ApplicationSpec};

use super::{check::App, stateful_set};
use crate::{
    builders::ports,
    cluster::{
        labels,
        mesh::{METRICS_PORT, Mesh},
    },
    objects::{int32, metadata, metadata_at},
    plan::labelling,
};

pub(super) fn service(application: &Id, spec: &ApplicationSpec, mesh: Mesh) -> Service {
    let labels = labelling::own_pod_labels(application.name(), &spec.image, None);
    let metadata = ObjectMeta { labels: Some(labels), ..metadata_at(application) };
    Service { metadata, spec: Some(service_spec(application.name(), spec, mesh)), status: None }
}

pub(super) fn headless_service(application: &Id, app: &App, mesh: Mesh) -> Option<Service> {
    app.stateful?;
    let spec = ServiceSpec {
        cluster_ip: Some("None".into()),
        publish_not_ready_addresses: Some(true),
        ..service_spec(application.name(), app.spec, mesh)
    };
    let metadata = metadata(application.namespace(), &stateful_set::headless_service_name(application.name()));
    Some(Service { metadata, spec: Some(spec), status: None })
}

fn service_spec(name: &str, spec: &ApplicationSpec, mesh: Mesh) -> ServiceSpec {
    let main = ServicePort {
        target_port: Some(IntOrString::Int(int32(ports::ingress_port(spec)))),
        app_protocol: Some(ports::app_protocol(spec).as_str().into()),
        ..port("http", spec.port, if spec.app_protocol == AppProtocol::Udp { "UDP" } else { "TCP" })
    };
    let others =
        spec.additional_ports.iter().map(|other| port(&other.name, other.port.into(), other.protocol.as_str()));
    let metrics = (mesh == Mesh::Sidecar).then(|| port(METRICS_PORT.0, METRICS_PORT.1, "TCP"));
    ServiceSpec {
        type_: Some("ClusterIP".into()),
        selector: Some(labels::of_app(name)),
        ports: Some(others.chain([main]).chain(metrics).collect()),
        session_affinity: Some("None".into()),
        internal_traffic_policy: Some("Cluster".into()),
        ..ServiceSpec::default()
    }
}

fn port(name: &str, number: i64, protocol: &str) -> ServicePort {
    ServicePort {
        name: Some(name.into()),
        port: int32(number),
        target_port: Some(IntOrString::Int(int32(number))),
        protocol: Some(protocol.into()),
        ..ServicePort::default()
    }
}
