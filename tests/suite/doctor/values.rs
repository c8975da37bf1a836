//! `skiperator doctor --values`.

use std::fs;

use serde_json::{Value, json};

use super::scene::*;
use crate::common::*;

/// The text and its settings, each of which the chart must know, with that type.
fn values(scene: &Scene) -> (String, Value) {
    // Not through `online`, whose variable would count as given.
    let kubeconfig = scene.cluster.kubeconfig();
    with_flags(&["--kubeconfig", kubeconfig.to_str().unwrap()])
}

fn with_flags(flags: &[&str]) -> (String, Value) {
    let output = offline(&[&["doctor", "--values"], flags].concat(), "").expect(0, &[]);
    assert_eq!(output.err, "");
    let schema = yaml(&fs::read_to_string(format!("{ROOT}/deploy/chart/values.schema.json")).unwrap());
    let settings = yaml(&output.out)["settings"].take();
    for (key, value) in settings.as_object().unwrap() {
        let wanted = match value {
            Value::Array(_) => "array",
            Value::Number(_) => "integer",
            Value::Bool(_) => "boolean",
            _ => "string",
        };
        assert_contains(&schema["properties"]["settings"]["properties"][key]["type"], wanted);
    }
    (output.out, settings)
}

#[test]
fn the_values_are_those_of_the_cluster_and_an_operator_with_them_has_no_findings() {
    let mut scene = Scene::healthy();
    let (_, settings) = values(&scene);
    let expected = json!({
        "istioNamespace": "istio-system",
        "clusterDomain": "cluster.local",
        "trustDomain": "mesh.example",
        "gatewayNamespace": "istio-ingress",
        "externalGatewaySelector": "app=istio-ingress,istio=ingress",
        "internalGatewaySelector": "app=istio-internal,istio=internal",
        "externalGatewayName": "istio-external",
        "internalGatewayName": "istio-internal",
        "clusterIssuer": "acme",
        "dnsNamespace": "kube-system",
        "dnsSelector": "k8s-app=kube-dns",
        "tracingProvider": "otel",
        "collectorNamespace": "bystander",
        "collectorSelector": "app=collector",
    });
    assert_eq!(settings, expected);

    let variable = |(key, value): (&String, &Value)| {
        let words = regex::Regex::new("[A-Z]").unwrap().replace_all(key, "_$0").to_uppercase();
        json!({"name": format!("SKIPERATOR_{words}"), "value": value})
    };
    let from_chart = json!({"systemNamespace": "platform", "namespaceSelector": "managed=true"});
    let env: Value = [settings, from_chart].iter().flat_map(|it| it.as_object().unwrap()).map(variable).collect();
    let container = json!({"name": "skiperator", "image": "skiperator", "env": env});
    scene.edit(OPERATOR, |it| it["spec"]["template"]["spec"]["containers"][0] = container).finds_nothing();
}

#[test]
fn one_gateway_beside_istiod_serves_both_sides() {
    let mut scene = Scene::healthy();
    scene.delete("istio-ingress/pods/external").delete("istio-ingress/pods/internal");
    scene.create(&pod("istio-system/ingress", "app: istio-ingressgateway, istio: ingressgateway", ROUTER));
    scene.create(&pod("bystander/tenants", "gateway.networking.k8s.io/gateway-name: own", ROUTER));
    scene.create(&pod("bystander/sidecar", "istio: a", "name: istio-proxy, args: [proxy, sidecar]"));
    let (text, settings) = values(&scene);
    assert_eq!(settings["gatewayNamespace"], "istio-system");
    assert_eq!(settings["externalGatewaySelector"], "app=istio-ingressgateway,istio=ingressgateway");
    assert_eq!(settings["internalGatewaySelector"], settings["externalGatewaySelector"]);
    assert!(text.contains("# A guess: there are gateways in bystander too."), "{text}");
}

#[test]
fn a_named_revision_a_node_cache_and_prometheus_are_found() {
    let mut scene = Scene::healthy();
    scene.delete("istio-system/pods/istiod");
    scene.create(&pod(
        "istio-system/a",
        "app: istiod, istio.io/rev: 1-30",
        "name: discovery, args: [--domain, k8s.example]",
    ));
    scene.create(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: istio-1-30, namespace: istio-system}, data: {mesh: 'trustDomain: a.example'}}",
    );
    scene.create(&pod(
        "kube-system/cache",
        "k8s-app: node-local-dns",
        "name: a, args: [-localip, '169.254.20.10,10.96.0.10']",
    ));
    scene.create(
        "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: a, namespace: bystander},
          spec: {serviceMonitorSelector: {matchLabels: {release: stack}}}}",
    );
    let (_, settings) = values(&scene);
    assert_eq!([&settings["trustDomain"], &settings["clusterDomain"]], ["a.example", "k8s.example"]);
    assert_eq!(settings["tracingProvider"], "");
    assert_eq!(settings["dnsRanges"], json!(["169.254.20.10/32", "10.96.0.10/32"]));
    assert_eq!([&settings["scraperNamespace"], &settings["monitorLabels"]], ["bystander", "release=stack"]);
}

#[test]
fn an_issuer_that_can_work_is_preferred_and_none_is_left_to_the_profile() {
    let mut scene = Scene::healthy();
    let other = "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: a}, spec: {acme: {solvers: [{http01: {}}]}}}";
    let (text, settings) = values(scene.create(other));
    assert!(settings["clusterIssuer"] == "acme" && text.contains("the other ClusterIssuers are a."), "{text}");
    let (text, settings) = values(scene.delete(ISSUER).delete("/apis/cert-manager.io/v1/clusterissuers/a"));
    assert!(settings.get("clusterIssuer").is_none() && text.contains("  # clusterIssuer:\n"), "{text}");
}

#[test]
fn flags_go_into_the_values_and_narrow_the_search() {
    let mut scene = Scene::healthy();
    scene.create(&pod("bystander/edge", "istio: edge", "name: istio-proxy"));
    scene.patch("bystander/pods/edge", "metadata: {annotations: {inject.istio.io/templates: gateway}}");
    let kubeconfig = scene.cluster.kubeconfig();
    let (_, settings) = with_flags(&[
        &format!("--kubeconfig={}", kubeconfig.display()),
        "--gateway-namespace=bystander",
        "--cluster-issuer=1",
        "--internal-domain=a.example",
        "--internal-domain=b.example",
        "--run-as-user=1000",
        "--strict-access",
    ]);
    assert_eq!([&settings["gatewayNamespace"], &settings["externalGatewaySelector"]], ["bystander", "istio=edge"]);
    let given = ["clusterIssuer", "internalDomains", "runAsUser", "strictAccess"].map(|key| &settings[key]);
    assert_eq!(json!(given), json!(["1", ["a.example", "b.example"], 1000, true]));
}
