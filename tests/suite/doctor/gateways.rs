//! The gateways, and the issuer of their certificates.

use super::scene::*;

const EXTERNAL: &str = "istio-ingress/pods/external";
const INTERNAL: &str = "istio-ingress/pods/internal";

#[test]
fn gateway_pods_with_other_labels() {
    Scene::healthy()
        .label(EXTERNAL, "istio: edge")
        .finds_only("GatewayMissing", &["externalGatewaySelector", "app=istio-ingress,istio=edge in istio-ingress"]);
}

#[test]
fn an_internal_gateway_is_needed_only_for_internal_domains() {
    let mut scene = Scene::healthy();
    scene.delete(INTERNAL).finds_only("GatewayMissing", &["no internal host", "internalDomains"]);
    scene.operator_variable("{name: SKIPERATOR_INTERNAL_DOMAINS}").finds_nothing();
}

#[test]
fn a_gateway_with_no_ready_pod() {
    Scene::healthy()
        .patch(&format!("{EXTERNAL}/status"), "status: {conditions: [{type: Ready, status: 'False'}]}")
        .finds_only("GatewayNotReady", &["external"]);
}

#[test]
fn internal_hosts_on_the_external_gateway() {
    Scene::healthy()
        .operator_variable("{name: SKIPERATOR_INTERNAL_GATEWAY_SELECTOR, value: istio=ingress}")
        .finds_only("GatewayShared", &["internalGatewaySelector"]);
}

#[test]
fn a_gateway_that_drains_for_longer_than_a_handover() {
    let mut scene = Scene::healthy();
    scene.patch(INTERNAL, "metadata: {annotations: {proxy.istio.io/config: 'drainDuration: 1m30s'}}");
    scene.finds_only("GatewayDrainsTooLong", &["internal gateway", "above 90"]);
    scene.flags(&["--handover-seconds=100"]).finds_nothing();
    scene.mesh("defaultConfig: {drainDuration: 120s}").finds_only("GatewayDrainsTooLong", &["external", "above 120"]);
}

#[test]
fn a_gateway_that_takes_no_listener_sets() {
    Scene::healthy()
        .patch("istio-ingress/gateways/istio-external", "spec: {allowedListeners: null}")
        .finds_only("ParentGatewayMissing", &["allowedListeners"]);
}

#[test]
fn a_gateway_of_another_name() {
    Scene::healthy()
        .flags(&["--external-gateway-name=front"])
        .finds_only("ParentGatewayMissing", &["no Gateway front", "externalGatewayName to istio-external"]);
}

#[test]
fn a_gateway_whose_own_pods_match_no_selector() {
    Scene::healthy()
        .create(&pod("istio-ingress/deployed", "gateway.networking.k8s.io/gateway-name: istio-external", ROUTER))
        .finds_only("ParentGatewayBlocked", &["istio-external", "infrastructure.labels"]);
}

#[test]
fn no_issuer() {
    Scene::healthy().delete(ISSUER).finds_only("IssuerMissing", &["no ClusterIssuer acme"]);
}

#[test]
fn no_issuer_for_one_domain() {
    Scene::healthy()
        .flags(&["--domain-issuer=a.example=acme,b.example=office"])
        .finds_only("IssuerMissing", &["no ClusterIssuer office", "settings.domainIssuers"]);
}

#[test]
fn an_issuer_that_is_not_ready() {
    Scene::healthy()
        .patch(
            &format!("{ISSUER}/status"),
            "status: {conditions: [{type: Ready, status: 'False', message: no account}]}",
        )
        .finds_only("IssuerNotReady", &["no account"]);
}

#[test]
fn an_issuer_with_only_http_challenges() {
    Scene::healthy()
        .patch(ISSUER, "spec: {acme: {solvers: [{http01: {}}]}}")
        .finds_only("IssuerUsesHttp01", &["dns01"]);
}
