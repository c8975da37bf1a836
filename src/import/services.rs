//! An Application's ports, from its main container and the Services that select it.

use serde_json::Value;
use skiperator_crds::{AdditionalPort, AppProtocol, ApplicationSpec, Protocol};

use super::{
    ingresses,
    inventory::{self, Inventory, Kind},
    note::NoteKind,
    ports,
    source::{Field, Source},
    workload::Workload,
};

/// What the API server allocates to a Service.
const ALLOCATED: [&str; 2] = ["clusterIPs", "ipFamilies"];

/// A port of a Service in the input, and where it leads in the result.
pub struct Endpoint<'a> {
    pub service: &'a Source,
    pub name: Option<&'a str>,
    pub number: i32,
    pub protocol: Protocol,
    pub pod_port: i32,
    /// Its number in the operator's Service.
    pub new_number: i32,
    /// It leads to `spec.port`.
    pub is_main: bool,
    /// One of the operator's Services has the same name.
    pub keeps_name: bool,
}

/// A port of the pod, and all that declares it or leads to it.
struct Port<'a> {
    number: i32,
    protocol: Protocol,
    in_container: Option<Field<'a>>,
    in_services: Vec<Field<'a>>,
    service_number: Option<i32>,
}

/// The Services that select the workload, the one that the operator's is most like first.
pub fn selecting<'a>(workload: &Workload<'a>, inventory: &Inventory<'a>) -> Vec<&'a Source> {
    let mut services = inventory.within(Kind::Service, workload.source.namespace());
    services.retain(|service| workload.is_selected_by(&service.root().value["spec"]["selector"]));
    services.sort_by_key(|service| (service.name() != workload.app, is_headless(service)));
    services
}

/// Sets the spec's ports. Without a Service that leads to one, the Application is a worker.
pub fn take<'a>(
    workload: &Workload<'a>,
    services: &[&'a Source],
    inventory: &Inventory<'a>,
    spec: &mut ApplicationSpec,
) -> Vec<Endpoint<'a>> {
    let (mut ports, mut endpoints) = (Vec::new(), Vec::new());
    for given in workload.main.key("ports").items() {
        if let Some((number, protocol)) = ports::take_number(&given, "containerPort") {
            ports.push(Port { number, protocol, in_container: Some(given), in_services: vec![], service_number: None });
        }
    }
    for service in services {
        take_settings(workload, service, spec);
        let given = service.at("spec.ports").items();
        endpoints.extend(given.iter().filter_map(|given| take_port(workload, given, &mut ports)));
    }

    let is_ingress = |endpoint: &Endpoint| ingresses::leads_to(inventory, endpoint);
    let is_metrics = |endpoint: &Endpoint| endpoint.name.is_some_and(|name| name.contains("metrics"));
    let candidates = endpoints.iter().filter(|endpoint| endpoint.protocol != Protocol::Sctp);
    let main = candidates.min_by_key(|endpoint| (endpoint.protocol != Protocol::Tcp, is_metrics(endpoint)));
    let main = main.map(|endpoint| (endpoint.pod_port, endpoint.protocol));
    endpoints.iter_mut().for_each(|endpoint| endpoint.is_main = Some((endpoint.pod_port, endpoint.protocol)) == main);

    for port in &ports {
        let takes_ingress = endpoints.iter().any(|endpoint| endpoint.pod_port == port.number && is_ingress(endpoint));
        let spoken = take_protocol(workload, port).or(takes_ingress.then_some(AppProtocol::Http));
        let service_port = port.service_number.filter(|number| *number != port.number);
        if Some((port.number, port.protocol)) == main {
            (spec.port, spec.service_port) = (port.number.into(), service_port);
            spec.app_protocol = main_protocol(port, spoken);
            rename_main(port);
            continue;
        }
        let names: Vec<_> = port.in_services.iter().chain(&port.in_container).map(|it| it.key("name")).collect();
        let name = ports::take_name(&names, port.number, port.protocol, &spec.additional_ports);
        let app_protocol = spoken.filter(|_| port.service_number.is_some() && spoken != ports::protocol_of_name(&name));
        let (port, protocol) = (port.number, port.protocol);
        spec.additional_ports.push(AdditionalPort { name, port, protocol, service_port, app_protocol });
    }
    if main.is_none() {
        services.iter().for_each(|it| it.root().leave_out("it has no port that an Application's Service could have"));
        return Vec::new();
    }
    endpoints
}

pub fn is_headless(service: &Source) -> bool {
    service.root().value["spec"]["clusterIP"] == "None"
}

fn take_settings(workload: &Workload, service: &Source, spec: &ApplicationSpec) {
    inventory::mark_used(service);
    workload.settle_shared_labels(&service.at("metadata.labels"));
    let (given, app) = (service.at("spec"), &workload.app);
    given.key("selector").settle();
    given.key("sessionAffinity").same_as("None");
    given.key("internalTrafficPolicy").same_as("Cluster");
    given.key("ipFamilyPolicy").same_as("SingleStack");
    given.key("externalTrafficPolicy").same_as("Cluster");
    given.key("allocateLoadBalancerNodePorts").same_as(true);
    ALLOCATED.iter().for_each(|key| given.key(key).settle());
    if !given.key("type").same_as("ClusterIP") {
        given.key("type").leave_out("the operator's Service is reached only from within the cluster; use ingresses");
    }

    let stays_headless = is_headless(service) && spec.stateful.is_some();
    let not_ready = given.key("publishNotReadyAddresses");
    if !not_ready.same_as(stays_headless) && stays_headless {
        not_ready.note(NoteKind::Changed, "the headless Service lists pods that are not ready too");
    }
    // An address in a file may be one that somebody chose, and relies on. One in a cluster is as a rule allocated.
    let address = given.key("clusterIP");
    if is_headless(service) && !stays_headless {
        address.leave_out("only a stateful Application has a headless Service; this one gets an address");
    } else if stays_headless || service.at("metadata.uid").exists() {
        address.settle();
    }
    note_new_name(service, app, stays_headless);
}

fn note_new_name(service: &Source, app: &str, stays_headless: bool) {
    let new_name = if stays_headless { format!("{app}-headless") } else { app.to_owned() };
    let message = if service.name() == new_name {
        return;
    } else if service.name() == app {
        format!("this name goes to a Service with an address; the headless one is named {new_name}")
    } else {
        let cure = format!("change the callers' addresses, or keep this Service with the selector app: {app}");
        format!("the operator's Service is named {new_name}; {cure}")
    };
    service.at("metadata.name").note(NoteKind::Changed, message);
}

fn take_port<'a>(workload: &Workload<'a>, given: &Field<'a>, ports: &mut Vec<Port<'a>>) -> Option<Endpoint<'a>> {
    let (number, protocol) = ports::take_number(given, "port")?;
    let target = given.key("targetPort");
    let pod_port = match target.value {
        Value::Null => Some(number),
        target => workload.containers().iter().find_map(|container| ports::number_in(container, target)),
    };
    let Some(pod_port) = pod_port else {
        given.leave_out("no container has its targetPort");
        return None;
    };
    target.settle();
    let is_target = |port: &Port| (port.number, port.protocol) == (pod_port, protocol);
    if ports.iter().any(|port| (port.service_number, port.protocol) == (Some(number), protocol) && !is_target(port)) {
        given.leave_out("the Services become one, where this number leads to another port of the pod");
        return None;
    }
    if !ports.iter().any(is_target) {
        ports.push(Port { number: pod_port, protocol, in_container: None, in_services: vec![], service_number: None });
    }
    let port = ports.iter_mut().find(|port| is_target(port))?;
    port.in_services.push(given.clone());
    let new_number = *port.service_number.get_or_insert(number);
    if new_number != number {
        let message = format!("a port of the pod has one port in the Service, and this one's is {new_number}");
        given.key("port").note(NoteKind::LeftOut, message);
    }
    let (service, name) = (given.source, given.key("name").text());
    let suffix = service.name().strip_prefix(&workload.app);
    let keeps_name = suffix == Some("") || (suffix == Some("-headless") && workload.kind == Kind::StatefulSet);
    Some(Endpoint { service, name, number, protocol, pod_port, new_number, is_main: false, keeps_name })
}

/// By `appProtocol`, else by a name, else by the probes.
fn take_protocol(workload: &Workload, port: &Port) -> Option<AppProtocol> {
    if port.protocol != Protocol::Tcp {
        return None;
    }
    let declared: Vec<_> = port.in_services.iter().map(|given| given.key("appProtocol")).collect();
    let meaning = |field: &Field| ports::protocol_called(field.text()?);
    let by_declaration = declared.iter().find_map(meaning);
    declared
        .iter()
        .filter(|field| meaning(field).is_some() && meaning(field) == by_declaration)
        .for_each(Field::settle);
    let mut names = port.in_services.iter().chain(&port.in_container).filter_map(|given| given.key("name").text());
    let by_probe = || workload.containers().iter().find_map(|it| ports::protocol_of_probes(it, port.number));
    by_declaration.or_else(|| names.find_map(ports::protocol_of_name)).or_else(by_probe)
}

/// TCP is the guess that breaks no protocol.
fn main_protocol(port: &Port, spoken: Option<AppProtocol>) -> AppProtocol {
    if port.protocol == Protocol::Udp {
        return AppProtocol::Udp;
    }
    if let (None, Some(given)) = (spoken, port.in_services.first()) {
        given.note(NoteKind::Review, "nothing says what is spoken here, so appProtocol is tcp; set http if it is that");
    }
    spoken.unwrap_or(AppProtocol::Tcp)
}

fn rename_main(port: &Port) {
    let in_services = port.in_services.iter().map(|given| (given, "http"));
    for (given, ours) in in_services.chain(port.in_container.iter().map(|given| (given, "main"))) {
        if !given.key("name").same_as(ours) {
            let message = "the Application's port is named main in the pod, and http in the Service";
            given.key("name").explain(NoteKind::Changed, message);
        }
    }
}
