//! What cannot work of an Application's ports, or without one.

use serde::Deserialize;
use skiperator_crds::{AppProtocol, ApplicationSpec, IntOrString, InternalRule};

use crate::{
    builders::ports,
    cluster::mesh::METRICS_PORT,
    facts::Facts,
    plan::{Reason, findings::Findings},
};

/// The typed spec has 0 for a missing port, and so cannot tell the two apart.
#[derive(Deserialize)]
struct WrittenPort {
    port: Option<i64>,
}

/// A port of the Service, and what leads up to it.
struct Mapping<'a> {
    /// What has the port's fields.
    field: String,
    transport: &'a str,
    in_service: i64,
    declared: i64,
    /// Differs from `declared` where an extra container takes the traffic.
    in_pod: i64,
    /// It has a `servicePort`, or is an additional port with an `appProtocol`.
    is_customised: bool,
}

pub(super) fn check(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec) {
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        ports::warn_of_service_fields(findings, &format!("spec.extraContainers[{index}]"), &extra.additional_ports);
    }
    check_transports(findings, spec);
    if !ports::is_worker(spec) {
        let mappings = mappings(spec);
        check_clashes(findings, &mappings);
        warn_of_service_ports_in_rules(findings, spec, &mappings);
    } else if facts.resource.spec::<WrittenPort>().is_ok_and(|written| written.port.is_some()) {
        findings.refuse("spec.port", "0 is not between 1 and 65535; for a worker without a Service, leave it out");
    } else {
        check_worker(findings, spec);
    }
}

fn inbound_rules(spec: &ApplicationSpec) -> impl Iterator<Item = (String, &InternalRule)> {
    let rules = spec.access_policy.iter().flat_map(|policy| &policy.inbound).flat_map(|inbound| &inbound.rules);
    rules.enumerate().map(|(index, rule)| (format!("spec.accessPolicy.inbound.rules[{index}]"), rule))
}

fn check_worker(findings: &mut Findings, spec: &ApplicationSpec) {
    let mut fields = vec![
        ("spec.ingresses".to_owned(), !spec.ingresses.is_empty()),
        ("spec.servicePort".to_owned(), spec.service_port.is_some()),
        ("spec.appProtocol".to_owned(), spec.app_protocol != AppProtocol::default()),
    ];
    for (index, port) in spec.additional_ports.iter().enumerate() {
        fields.push((format!("spec.additionalPorts[{index}].servicePort"), port.service_port.is_some()));
    }
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        fields.push((format!("spec.extraContainers[{index}].ingressPort"), extra.ingress_port.is_some()));
    }
    for (field, _) in fields.into_iter().filter(|(_, is_given)| *is_given) {
        findings.refuse(field, "needs spec.port, without which the Application has no Service; add it, or remove this");
    }
    // Such a rule would open every port, as it does for a job.
    for (field, _) in inbound_rules(spec).filter(|(_, rule)| rule.ports.is_empty()) {
        findings.refuse(field, "opens spec.port, which is unset; add it, or list the ports to open");
    }
}

fn check_transports(findings: &mut Findings, spec: &ApplicationSpec) {
    for (index, port) in spec.additional_ports.iter().enumerate() {
        let Some(spoken) = port.app_protocol else { continue };
        let needed = if spoken == AppProtocol::Udp { "UDP" } else { "TCP" };
        if port.protocol.as_str() != needed {
            let message = format!("{} needs the protocol {needed}; change one of them", spoken.as_str());
            findings.refuse(format!("spec.additionalPorts[{index}].appProtocol"), message);
        }
    }
}

fn mappings(spec: &ApplicationSpec) -> Vec<Mapping<'_>> {
    let main = ports::main_port(spec).zip(ports::ingress_port(spec)).map(|(in_service, in_pod)| Mapping {
        field: "spec".into(),
        transport: if spec.app_protocol == AppProtocol::Udp { "UDP" } else { "TCP" },
        in_service,
        declared: spec.port,
        in_pod,
        is_customised: spec.service_port.is_some(),
    });
    let others = spec.additional_ports.iter().enumerate().map(|(index, port)| Mapping {
        field: format!("spec.additionalPorts[{index}]"),
        transport: port.protocol.as_str(),
        in_service: ports::in_service(port),
        declared: port.port.into(),
        in_pod: port.port.into(),
        is_customised: port.service_port.is_some() || port.app_protocol.is_some(),
    });
    main.into_iter().chain(others).collect()
}

fn check_clashes(findings: &mut Findings, mappings: &[Mapping]) {
    for (position, port) in mappings.iter().enumerate() {
        if port.in_service == METRICS_PORT.1 && port.declared != port.in_service {
            let message = format!("{} is the sidecar's port for metrics; choose another", port.in_service);
            findings.refuse(format!("{}.servicePort", port.field), message);
        }
        let mut rivals = mappings[..position].iter().filter(|earlier| earlier.transport == port.transport);
        if let Some(message) = rivals.find_map(|earlier| clash(earlier, port)) {
            findings.refuse(&port.field, message);
        }
    }
}

/// Plain ports are left to the API server, so that no spec that it has accepted is refused.
fn clash(earlier: &Mapping, port: &Mapping) -> Option<String> {
    if !earlier.is_customised && !port.is_customised {
        None
    } else if earlier.in_service == port.in_service {
        Some(format!("the Service has {} already, for {}.port; change a servicePort", port.in_service, earlier.field))
    } else {
        // The sidecar speaks one protocol on a port of the pod, and the rules about paths rest on which that is.
        let is_same = [earlier.declared, earlier.in_pod].contains(&port.in_pod);
        is_same.then(|| format!("the pod's port {} is in the Service already; list it once", port.in_pod))
    }
}

fn warn_of_service_ports_in_rules(findings: &mut Findings, spec: &ApplicationSpec, mappings: &[Mapping]) {
    let is_in_pod = |number| mappings.iter().any(|it| [it.declared, it.in_pod].contains(&number));
    let renumbered: Vec<_> = mappings.iter().filter(|it| !is_in_pod(it.in_service)).collect();
    for (field, rule) in inbound_rules(spec) {
        let mut listed = rule.ports.iter().filter(|port| port.end_port.is_none()).filter_map(|port| port.port.as_ref());
        let mistaken = listed.find_map(|port| renumbered.iter().find(|it| *port == IntOrString::Int(it.in_service)));
        if let Some(Mapping { in_service, in_pod, .. }) = mistaken {
            let message = format!("{in_service} is a port of the Service, but a rule names the pod's; write {in_pod}");
            findings.warn(Reason::ServicePortInRule, format!("{field}.ports"), message);
        }
    }
}
