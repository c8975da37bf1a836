//! The settings of the mesh that our guarantees rest on. Every revision is checked, since a tenant may be on any.

use serde_json::Value;

use crate::{
    cluster::summaries::items,
    doctor::{
        finding::FindingKind::*,
        istio::{DEFAULT_DOMAIN, Istiod, MeshConfig},
        object::listed,
        reader::{Reader, Unread},
    },
    settings::{Settings, istio_namespace},
    syntax::names,
};

/// From this version on, istiod uses native sidecars unasked, if no kubelet is older than the next.
const NATIVE_BY_DEFAULT: (u32, u32) = (1, 27);
const NATIVE_KUBELET: (u32, u32) = (1, 33);

/// Gives the settings of the main revision.
pub async fn check(
    reader: &Reader,
    settings: &Settings,
    injectors: &[Value],
    oldest_kubelet: Option<(u32, u32)>,
) -> Result<Option<MeshConfig>, Unread> {
    let revisions = Istiod::find(reader, istio_namespace()).await?;
    if revisions.is_empty() {
        report_absence(reader, injectors).await;
    }
    let mut main = None;
    for istiod in &revisions {
        check_cluster_domain(reader, settings, istiod);
        check_native_sidecars(reader, istiod, oldest_kubelet);
        let Ok(config) = istiod.mesh_config(reader).await else { continue };
        check_trust_domain(reader, settings, &istiod.revision, &config);
        check_path_normalization(reader, &istiod.revision, &config);
        check_tracing_provider(reader, settings, &istiod.revision, &config);
        main.get_or_insert(config);
    }
    Ok(main)
}

async fn report_absence(reader: &Reader, injectors: &[Value]) {
    let elsewhere = Istiod::find(reader, "").await.unwrap_or_default();
    if elsewhere.is_empty() && injectors.iter().any(|injector| injector["clientConfig"]["url"].is_string()) {
        let message = "Istio's control plane is outside the cluster, so the mesh's settings are not checked";
        return reader.report(Unreadable, message, "compare them yourself with those in docs/security.md");
    }
    let cure = match names::distinct(elsewhere.into_iter().map(|istiod| istiod.namespace)) {
        namespaces if namespaces.is_empty() => "install Istio".into(),
        namespaces => format!("set settings.istioNamespace; istiod runs in {}", listed(namespaces)),
    };
    reader.report(
        IstiodMissing,
        format!("no pod of istiod is in {}, where sidecars may reach it", istio_namespace()),
        cure,
    );
}

fn check_trust_domain(reader: &Reader, settings: &Settings, revision: &str, config: &MeshConfig) {
    let (ours, theirs) = (settings.network.trust_domain.as_str(), config.trust_domain());
    if ours == theirs || items(config.setting("/trustDomainAliases")).any(|alias| alias == ours) {
        return;
    }
    let (kind, effect) = match ours {
        DEFAULT_DOMAIN => (TrustDomainUnset, "that works only because Istio takes this one name to mean its own"),
        _ => (TrustDomainMismatch, "callers are refused wherever identities are checked"),
    };
    let message =
        format!("Istio's revision {revision} has the trust domain {theirs}, but policies name {ours}: {effect}");
    reader.report(kind, message, format!("set settings.trustDomain to {theirs}"));
}

fn check_cluster_domain(reader: &Reader, settings: &Settings, istiod: &Istiod) {
    let (ours, theirs) = (&settings.network.cluster_domain, istiod.cluster_domain());
    if ours != theirs {
        let message = format!(
            "Istio's revision {} names Services under {theirs}, not {ours}, so one can pass for an external host",
            istiod.revision
        );
        reader.report(ClusterDomainMismatch, message, format!("set settings.clusterDomain to {theirs}"));
    }
}

fn check_path_normalization(reader: &Reader, revision: &str, config: &MeshConfig) {
    // Protobuf's JSON takes an enum by its name or by its number.
    let normalization = config.setting("/pathNormalization/normalization");
    if normalization == "NONE" || normalization == 1 {
        reader.report(
            PathNormalizationOff,
            format!("Istio's revision {revision} does not normalise paths, so /x/../actuator gets past a closed path"),
            "set Istio's meshConfig.pathNormalization.normalization to BASE or stricter",
        );
    }
}

fn check_native_sidecars(reader: &Reader, istiod: &Istiod, oldest_kubelet: Option<(u32, u32)>) {
    let cause = match istiod.variable("ENABLE_NATIVE_SIDECARS") {
        Some("true") => return,
        _ if istiod.version().is_some_and(|version| version < NATIVE_BY_DEFAULT) => "it is older than 1.27",
        None | Some("auto") if oldest_kubelet.is_some_and(|version| version < NATIVE_KUBELET) => {
            "a kubelet is older than 1.33"
        }
        None | Some("auto") => return,
        Some(_) => "they are turned off",
    };
    reader.report(
        NativeSidecarsOff,
        format!(
            "Istio's revision {} injects no native sidecars, since {cause}, so SKIPJobs never end",
            istiod.revision
        ),
        "give istiod the variable ENABLE_NATIVE_SIDECARS=true",
    );
}

fn check_tracing_provider(reader: &Reader, settings: &Settings, revision: &str, config: &MeshConfig) {
    let wanted = &settings.tracing_provider;
    let known: Vec<_> = config.tracing_providers().into_iter().map(|(name, _)| name).collect();
    if wanted.is_empty() || known.contains(&wanted.as_str()) {
        return;
    }
    let other = if known.is_empty() { "\"\"".into() } else { format!("one of {}", listed(known)) };
    reader.report(
        TracingProviderMissing,
        format!("Istio's revision {revision} has no tracing provider {wanted}, so workloads send no traces"),
        format!("add it to Istio's meshConfig.extensionProviders, or set settings.tracingProvider to {other}"),
    );
}
