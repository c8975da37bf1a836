//! The checks. Each reads what it needs, and stops at what it may not read.

mod cluster;
pub mod definitions;
pub mod gateways;
mod injection;
pub(super) mod issuer;
mod mesh;
mod namespaces;
mod operator;
pub mod permissions;

use super::{installation::Installation, namespaces::Namespaces, reader::Reader};

/// Leaves the findings with the reader. A check that stops has left one too, so its result is of no further use.
pub async fn run(reader: &Reader, installation: &Installation) {
    let settings = &installation.settings;
    _ = cluster::check_server_version(reader).await;
    let oldest_kubelet = cluster::check_kubelets(reader).await;
    _ = cluster::check_dns(reader, settings).await;
    _ = definitions::check_other_projects(reader).await;

    // Before an install, the chart has yet to bring these.
    if definitions::check_ours(reader, installation).await.unwrap_or(false) || installation.installed().is_some() {
        _ = cluster::check_priority_classes(reader, settings).await;
    }
    operator::check_deployment(reader, installation);
    if let Some(operator) = installation.installed() {
        _ = permissions::check(reader, operator, &settings.config).await;
        _ = operator::check_webhooks(reader, operator).await;
    }

    let injectors = injection::check_injectors(reader).await;
    let mesh = mesh::check(reader, settings, injectors.as_deref().unwrap_or_default(), oldest_kubelet.ok().flatten());
    let mesh_config = mesh.await.ok().flatten();
    _ = gateways::check(reader, settings, mesh_config.as_ref()).await;
    _ = issuer::check(reader, settings).await;

    if let Ok(all) = Namespaces::read(reader, settings, "").await {
        if let Ok(injectors) = &injectors {
            injection::check_namespaces(reader, installation, injectors, &all);
        }
        namespaces::check(reader, settings, &all).await;
    }
}
