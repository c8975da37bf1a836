//! Namespaces that are about to be closed, and those that have left and still are.

use crate::{
    doctor::{finding::FindingKind::*, namespaces::Namespaces, object::listed, reader::Reader},
    kinds::namespace::leftovers,
    settings::{Settings, gateway_namespace, istio_namespace, system_namespace},
};

pub async fn check(reader: &Reader, settings: &Settings, all: &Namespaces<'_>) {
    let are_policies_known = all.read_children(reader, "").await.is_ok();
    let platform = [system_namespace(), gateway_namespace(), istio_namespace(), &settings.network.dns_namespace];
    let mut open = Vec::new();
    for namespace in all.all() {
        let name = namespace.name();
        if !all.is_managed(&namespace) {
            let left = all.leftovers(&namespace);
            if !left.is_empty() {
                let message = format!("{name} is no longer managed, but still has the {}", leftovers::names(&left));
                reader.report(Leftovers, message, format!("run `skiperator cleanup {name}`, which opens it"));
            }
        } else if platform.contains(&name) {
            reader.report(
                PlatformNamespaceManaged,
                format!("{name} is managed, so default-deny cuts off the part of the platform that runs there"),
                format!("add it to exclusions.namespaces, and then run `skiperator cleanup {name}`"),
            );
        } else if are_policies_known && !all.is_closed(&namespace) {
            open.push(name.to_owned());
        }
    }
    if !open.is_empty() {
        reader.report(
            NamespacesWouldClose,
            format!("with these settings, the operator denies all traffic by default in {}", listed(open)),
            "unless all are tenants', set settings.namespaceSelector as the chart's profile does, or exclusions.namespaces",
        );
    }
}
