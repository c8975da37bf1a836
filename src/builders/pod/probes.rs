//! A container's health checks.

use k8s_openapi::api::core::v1::{ExecAction, GRPCAction, HTTPGetAction, HTTPHeader, Probe, TCPSocketAction};
use skiperator_crds as crds;

use crate::objects::port_reference;

/// The API server takes a zero as unset, and puts its default in.
pub(super) fn probe(given: &crds::Probe) -> Probe {
    let or = |value: i32, default: i32| Some(if value == 0 { default } else { value });
    let is_http = given.grpc.is_none() && given.tcp_socket.is_none() && given.exec.is_none();
    Probe {
        http_get: is_http.then(|| http_get(given)),
        // The API server stores an empty `service` where there is none.
        grpc: given.grpc.clone().map(|it| GRPCAction { port: it.port, service: Some(it.service.unwrap_or_default()) }),
        tcp_socket: given.tcp_socket.as_ref().map(|it| TCPSocketAction { port: port_reference(&it.port), host: None }),
        exec: given.exec.clone().map(|it| ExecAction { command: Some(it.command) }),
        initial_delay_seconds: Some(given.initial_delay).filter(|delay| *delay != 0),
        timeout_seconds: or(given.timeout, 1),
        period_seconds: or(given.period, 10),
        success_threshold: or(given.success_threshold, 1),
        failure_threshold: or(given.failure_threshold, 3),
        termination_grace_period_seconds: None,
    }
}

fn http_get(given: &crds::Probe) -> HTTPGetAction {
    let headers = given.http_headers.iter().cloned().map(|it| HTTPHeader { name: it.name, value: it.value });
    HTTPGetAction {
        path: Some(if given.path.is_empty() { "/" } else { &given.path }.into()),
        port: port_reference(&given.port),
        scheme: Some("HTTP".into()),
        http_headers: Some(headers.collect()),
        host: None,
    }
}

/// The field of the probe that names the port `main`, if one does.
pub(super) fn field_naming_main(given: &crds::Probe) -> Option<&'static str> {
    let (field, port) = given.tcp_socket.as_ref().map_or(("port", &given.port), |it| ("tcpSocket.port", &it.port));
    matches!(port, crds::IntOrString::String(name) if name == "main").then_some(field)
}
