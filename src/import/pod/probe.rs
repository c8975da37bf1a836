//! A container's probes.

use skiperator_crds::{ExecProbe, IntOrString, Probe, TcpProbe};

use crate::import::{ports, source::Field};

pub fn take(container: &Field, key: &str) -> Option<Probe> {
    let given = container.key(key);
    let Some(check) = check(container, &given) else {
        given.leave_out("a probe must use plain HTTP, gRPC or TCP on a port of its own container, or run a command");
        return None;
    };
    let timing = |key: &str, default: i32| given.key(key).take().unwrap_or(default);
    Some(Probe {
        initial_delay: timing("initialDelaySeconds", check.initial_delay),
        timeout: timing("timeoutSeconds", check.timeout),
        period: timing("periodSeconds", check.period),
        success_threshold: timing("successThreshold", check.success_threshold),
        failure_threshold: timing("failureThreshold", check.failure_threshold),
        ..check
    })
}

/// What the probe does, with the default timing.
fn check(container: &Field, given: &Field) -> Option<Probe> {
    let [http, grpc, tcp, exec] = ["httpGet", "grpc", "tcpSocket", "exec"].map(|key| given.key(key));
    if [&http, &tcp].iter().any(|action| action.key("host").text().is_some()) {
        return None;
    }
    // By number, since a port may get another name.
    let port = |action: &Field| {
        let number = ports::number_in(container, action.key("port").value)?;
        action.key("port").settle();
        Some(IntOrString::Int(number.into()))
    };
    let default = Probe::default();
    if http.exists() {
        if http.key("scheme").exists() && !http.key("scheme").same_as("HTTP") {
            return None;
        }
        let path = http.key("path").take().filter(|path: &String| !path.is_empty()).unwrap_or("/".into());
        Some(Probe { path, port: port(&http)?, http_headers: http.key("httpHeaders").take_each(), ..default })
    } else if grpc.exists() {
        let mut grpc: skiperator_crds::GrpcProbe = grpc.take()?;
        grpc.service = grpc.service.filter(|service| !service.is_empty());
        Some(Probe { grpc: Some(grpc), ..default })
    } else if tcp.exists() {
        Some(Probe { tcp_socket: Some(TcpProbe { port: port(&tcp)? }), ..default })
    } else {
        Some(Probe { exec: Some(ExecProbe { command: exec.key("command").take()? }), ..default })
    }
}
