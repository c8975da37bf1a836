//! The values that name the pods behind a Service: those of DNS, and of the trace collector.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use super::ValuesFile;
use crate::{
    cluster::{kinds::SERVICE, summaries::items},
    doctor::{
        istio::{self, MeshConfig},
        object::{self, labels_text, text},
        reader::Reader,
    },
};

/// Those that `default-deny` opens to the collector.
const COLLECTOR_PORTS: [u64; 2] = [4317, 4318];

/// Empty if it has none.
fn selector_of(service: &Value) -> String {
    labels_text(&object::as_labels(&service["spec"]["selector"]))
}

pub async fn dns(reader: &Reader, file: &mut ValuesFile) {
    let serves_dns = |service: Value| {
        let has_port = items(&service["spec"]["ports"]).any(|port| port["port"] == 53 && port["protocol"] == "UDP");
        (has_port && !selector_of(&service).is_empty()).then_some(service)
    };
    let found = reader.pick(&SERVICE, file.given("dnsNamespace").unwrap_or_default(), "", serves_dns).await;
    let found = found.unwrap_or_default();
    let unlikeliness = |it: &&Value| (object::namespace(it) != "kube-system", object::name(it) != "kube-dns");
    match found.iter().min_by_key(unlikeliness) {
        None => file.lacks("dnsNamespace", "Found no Service for DNS. Set this and dnsSelector, or dnsRanges."),
        Some(service) => {
            if unlikeliness(&service) != (false, false) {
                file.guess(format!("the Service {} has port 53", object::name(service)));
            }
            file.set("dnsNamespace", object::namespace(service));
            file.set("dnsSelector", &selector_of(service));
        }
    }
    node_cache(reader, file).await;
}

/// NodeLocal DNSCache answers on the node, where no selector of pods reaches.
async fn node_cache(reader: &Reader, file: &mut ValuesFile) {
    let pods = istio::pods(reader, "kube-system", "k8s-app=node-local-dns").await.unwrap_or_default();
    let Some(pod) = pods.first() else { return };
    let lists = items(&pod["spec"]["containers"]).flat_map(|container| object::flag_values(container, "-localip"));
    let addresses = lists.flat_map(|list| list.split(',')).filter_map(|address| address.parse::<IpAddr>().ok());
    let ranges: Vec<_> = addresses.map(|address| IpNet::from(address).to_string()).collect();
    if !ranges.is_empty() {
        file.comment("The DNS cache on each node.");
        file.set("dnsRanges", &ranges.join(","));
    }
}

pub async fn tracing(reader: &Reader, file: &mut ValuesFile, mesh: Option<&MeshConfig>) {
    let Some(mut providers) = mesh.map(MeshConfig::tracing_providers) else {
        return file.lacks("tracingProvider", "The mesh's settings are unknown.");
    };
    if let Some(given) = file.given("tracingProvider") {
        providers.retain(|(name, _)| *name == given);
    }
    let Some(((name, provider), others)) = providers.split_first() else {
        file.comment("Found no tracing provider in the mesh.");
        return file.set("tracingProvider", "");
    };
    if !others.is_empty() {
        file.guess(format!("the mesh also has {}", object::listed(others.iter().map(|(name, _)| name))));
    }
    file.set("tracingProvider", name);

    // Istio takes `[NAMESPACE/]HOST`.
    let host = text(&provider["service"]).rsplit('/').next().unwrap_or_default();
    let [service, namespace, "svc", ..] = host.split('.').collect::<Vec<_>>()[..] else {
        return file.lacks("collectorNamespace", &format!("Its traces go to {host:?}, which is no Service here."));
    };
    if !provider["port"].as_u64().is_some_and(|port| COLLECTOR_PORTS.contains(&port)) {
        file.comment(format!("Workloads may reach only ports 4317 and 4318 there, and it uses {}.", provider["port"]));
    }
    file.set("collectorNamespace", namespace);
    let found = reader.get(&SERVICE.id(namespace, service)).await.ok().flatten().unwrap_or_default();
    match selector_of(&found).as_str() {
        "" => file.lacks("collectorSelector", &format!("Found no selector on the Service {service}.")),
        selector => file.set("collectorSelector", selector),
    }
}
