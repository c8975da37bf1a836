//! istiod, and the mesh's settings.

use serde_json::json;

use super::scene::*;

const ISTIOD: &str = "istio-system/pods/istiod";
const INJECTOR: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/istio-sidecar-injector";

#[test]
fn istiod_in_another_namespace() {
    Scene::healthy().flags(&["--istio-namespace=bystander"]).finds_only("IstiodMissing", &["runs in istio-system"]);
}

#[test]
fn no_istiod_is_an_error_unless_the_control_plane_is_hosted() {
    let mut scene = Scene::healthy();
    scene.delete(ISTIOD).finds_only("IstiodMissing", &["install Istio"]);
    // It has no rules, and so is never called.
    scene.edit(INJECTOR, |it| it["webhooks"][0]["clientConfig"] = json!({"url": "https://istiod.invalid/inject"}));
    scene.finds_only("Unreadable", &["outside the cluster"]);
}

#[test]
fn another_trust_domain_unless_ours_is_an_alias() {
    let mut scene = Scene::healthy();
    scene.mesh("trustDomain: new.example").finds_only("TrustDomainMismatch", &["settings.trustDomain to new.example"]);
    scene.mesh("trustDomainAliases: [mesh.example]").finds_nothing();
}

#[test]
fn the_default_trust_domain_in_a_mesh_with_its_own() {
    Scene::healthy()
        .patch("platform/configmaps/more-settings", "data: {domain: null}")
        .finds_only("TrustDomainUnset", &["settings.trustDomain to mesh.example"]);
}

#[test]
fn another_cluster_domain() {
    Scene::healthy()
        .delete(ISTIOD)
        .create(&pod("istio-system/other", "app: istiod", "name: discovery, args: [--domain=k8s.example]"))
        .finds_only("ClusterDomainMismatch", &["settings.clusterDomain to k8s.example"]);
}

#[test]
fn no_path_normalization() {
    let mut scene = Scene::healthy();
    scene.mesh("pathNormalization: {normalization: MERGE_SLASHES}").finds_nothing();
    scene.mesh("pathNormalization: {normalization: NONE}").finds_only("PathNormalizationOff", &["BASE"]);
}

#[test]
fn every_revision_is_judged_by_its_own_and_its_shared_settings() {
    let config_map = |name: &str, mesh: &str| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: istio-system}}, data: {{mesh: '{mesh}'}}}}"
        )
    };
    let canary = "name: discovery, env: [{name: REVISION, value: canary}, {name: SHARED_MESH_CONFIG, value: shared}]";
    Scene::healthy()
        .create(&pod("istio-system/canary", "app: istiod", canary))
        .create(&config_map(
            "istio-canary",
            "{trustDomain: mesh.example, extensionProviders: [{name: otel, zipkin: {}}]}",
        ))
        .create(&config_map("shared", "{trustDomain: overruled.example, pathNormalization: {normalization: NONE}}"))
        .finds_only("PathNormalizationOff", &["revision canary"]);
}

#[test]
fn mesh_settings_that_are_no_yaml() {
    Scene::healthy()
        .patch("istio-system/configmaps/istio", "data: {mesh: '{a: ['}")
        .finds_only("Unreadable", &["ConfigMap istio-system/istio"]);
}

#[test]
fn native_sidecars_that_are_turned_off() {
    Scene::healthy()
        .delete(ISTIOD)
        .create(&pod(
            "istio-system/other",
            "app: istiod",
            "name: discovery, env: [{name: ENABLE_NATIVE_SIDECARS, value: 'false'}]",
        ))
        .finds_only("NativeSidecarsOff", &["turned off"]);
}

#[test]
fn an_istio_too_old_to_use_native_sidecars_unasked() {
    Scene::healthy()
        .edit(ISTIOD, |pod| pod["spec"]["containers"][0]["image"] = "pilot:1.26.2-distroless".into())
        .finds_only("NativeSidecarsOff", &["older than 1.27"]);
}

#[test]
fn a_kubelet_too_old_for_istio_to_use_native_sidecars() {
    Scene::healthy()
        .patch("/api/v1/nodes/node/status", "status: {nodeInfo: {kubeletVersion: v1.32.9}}")
        .finds_only("NativeSidecarsOff", &["kubelet is older than 1.33"]);
}

#[test]
fn a_tracing_provider_of_another_name() {
    Scene::healthy()
        .mesh("extensionProviders: [{name: tempo, opentelemetry: {}}]")
        .finds_only("TracingProviderMissing", &["no tracing provider otel", "one of tempo"]);
}

#[test]
fn an_injector_that_fails_open() {
    Scene::healthy()
        .edit(INJECTOR, |it| it["webhooks"][0]["failurePolicy"] = "Ignore".into())
        .finds_only("InjectorFailsOpen", &["istio-sidecar-injector"]);
}
