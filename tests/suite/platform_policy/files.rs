//! The commands, with policies among their files.

use serde_json::json;
use skiperator_testkit::items;

use super::{external, policy, requests, stateful};
use crate::common::*;

const SHOP: &str = "istio.io/rev: default, tier: tenant";
const OWN_IMAGE: &str = "image: 'registry.example.com/shop/web:1'";

fn starter() -> String {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/policies.md")).unwrap();
    format!("---\n{}", manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap())
}

/// The reason and the field of each finding.
pub(super) fn findings(manifests: &str) -> Vec<String> {
    let found = offline(&["check", "-o", "json"], namespace("shop", SHOP) + manifests).json();
    items(&found).map(|it| format!("{} {}", it["reason"].as_str().unwrap(), it["field"].as_str().unwrap())).collect()
}

#[test]
fn the_starter_policy_lets_a_tenant_keep_to_its_own() {
    let fields = format!(
        "{OWN_IMAGE}, ingresses: [Shop.apps.example.com, a.b.shop.apps.example.com+own], replicas: 10, priority: low, \
         podSettings: {{annotations: {{sidecar.istio.io/proxyMemoryLimit: 2Gi, note: any}}}}, labels: {{own: any}}, {}",
        external("{host: '*.eu.example.com'}, {host: db.example.com, ip: 192.0.2.7}")
    );
    let site = routing("shop/r", "hostname: r.shop.apps.example.com, routes: [{pathPrefix: /, targetApp: a}]");
    assert_eq!(findings(&(starter() + &app("shop/a", &fields) + &job("shop/j", OWN_IMAGE) + &site)), [""; 0]);
}

#[test]
fn the_starter_policy_refuses_each_thing_at_its_field() {
    let annotated = |annotation: &str| format!("podSettings: {{annotations: {{{annotation}}}}}");
    let database = "gcp: {cloudSqlProxy: {connectionName: 'a:b:c', serviceAccount: '', ip: 10.0.0.1, type: init}}";
    let for_both = [
        ("priority: high".to_owned(), "spec.priority"),
        (external("{host: a.example.com}, {host: example.org}"), "spec.accessPolicy.outbound.external[1].host"),
        (external("{host: '*.github.com'}"), "spec.accessPolicy.outbound.external[0].host"),
        (external("{host: a.example.com, ip: '::ffff:10.0.0.1'}"), "spec.accessPolicy.outbound.external[0].ip"),
        (external("{host: 10.0.0.1, ip: 10.0.0.1}"), "spec.accessPolicy.outbound.external[0].ip"),
        (database.into(), "spec.gcp.cloudSqlProxy.ip"),
        (annotated("sidecar.istio.io/inject: 'false'"), "spec.podSettings.annotations"),
        (annotated("traffic.sidecar.istio.io/excludeOutboundPorts: '443'"), "spec.podSettings.annotations"),
        (annotated("k8s.v1.cni.cncf.io/networks: other"), "spec.podSettings.annotations"),
        ("labels: {sidecar.istio.io/inject: 'false'}".into(), "spec.labels"),
    ];
    let for_applications = [
        ("ingresses: [shop.apps.example.com, bank.apps.example.com]", "spec.ingresses[1]"),
        ("extraContainers: [{name: extra, image: nginx}]", "spec.extraContainers[0].image"),
        ("replicas: 11", "spec.replicas"),
        ("replicas: {min: 2, max: 11}", "spec.replicas.max"),
        ("replicas: {min: 11, max: 3}", "spec.replicas"),
        ("resourceLabels: {pod: {istio.io/dataplane-mode: none}}", "spec.resourceLabels.pod"),
        ("resourceLabels: {AuthorizationPolicy: {istio.io/rev: absent}}", "spec.resourceLabels.AuthorizationPolicy"),
    ];
    let own = |fields: &str| format!("{OWN_IMAGE}, {fields}");
    let mut cases = vec![
        (app("shop/a", "image: registry.example.com/shopping/web"), "spec.image"),
        (job("shop/j", "image: registry.example.com.evil.example/shop/web"), "spec.image"),
        (app("shop/istio-proxy", OWN_IMAGE), "metadata.name"),
        (
            app("shop/a", &own(&stateful().replace("name: d", "name: istio-envoy"))),
            "spec.stateful.volumeClaimTemplates[0].name",
        ),
        (routing("shop/r", "hostname: bank.apps.example.com, routes: []"), "spec.hostname"),
    ];
    cases.extend(for_applications.map(|(fields, field)| (app("shop/a", &own(fields)), field)));
    for (fields, field) in &for_both {
        cases.extend([(app("shop/a", &own(fields)), *field), (job("shop/j", &own(fields)), *field)]);
    }
    for (manifest, field) in cases {
        assert_eq!(findings(&(starter() + &manifest)), [format!("PlatformPolicyRefused {field}")], "{manifest}");
    }
}

#[test]
fn a_refusal_names_the_policy_the_field_and_what_is_allowed() {
    let manifests = starter() + &app("shop/a", "image: nginx, priority: high");
    let texts = [
        "spec.priority: PlatformPolicy tenants does not allow the priority high: `priorities` allows low, medium",
        r#"spec.image: PlatformPolicy tenants does not allow images from "docker.io/library/nginx": `registries` allows registry.example.com/shop, registry.example.com/shared"#,
    ];
    offline(&["check"], &manifests).expect(1, &texts);
    assert!(!offline(&["render"], &manifests).expect(1, &texts).out.contains("Deployment"));
}

#[test]
fn all_policies_that_select_a_namespace_apply_and_one_that_warns_changes_nothing() {
    let lax = policy("lax", "replicas: {max: 9}");
    let elsewhere = policy("elsewhere", "namespaceSelector: {matchLabels: {tier: other}}, replicas: {max: 1}");
    let strict = |action: &str| {
        let selector = "{matchExpressions: [{key: tier, operator: In, values: [tenant]}]}";
        policy("strict", &format!("action: {action}, namespaceSelector: {selector}, replicas: {{max: 3}}"))
    };
    let base = lax + &elsewhere + &app("shop/a", "replicas: 4");
    assert_eq!(findings(&base), [""; 0]);
    assert_eq!(findings(&(strict("Refuse") + &base)), ["PlatformPolicyRefused spec.replicas"]);
    assert_eq!(findings(&(strict("Warn") + &base)), ["PlatformPolicyViolated spec.replicas"]);
    let base = namespace("shop", SHOP) + &base;
    assert_eq!(render(&(strict("Warn") + &base)), render(&base));
}

#[test]
fn a_list_of_hosts_cannot_be_got_round_with_an_address_nor_one_of_registries_with_the_sidecar() {
    let hosts = policy("p", "externalHosts: {allowed: [a.example.com]}");
    let found = findings(&(hosts + &app("shop/a", &external("{host: a.example.com, ip: 203.0.113.1}"))));
    assert_eq!(found, ["PlatformPolicyRefused spec.accessPolicy.outbound.external[0].ip"]);
    for image in ["evil.example/proxy", "Not an image"] {
        let sidecar = format!("podSettings: {{annotations: {{sidecar.istio.io/proxyImage: {image}}}}}");
        let found = findings(&(policy("p", "registries: {allowed: [registry.example]}") + &app("shop/a", &sidecar)));
        assert_eq!(found, ["PlatformPolicyRefused spec.podSettings.annotations"]);
    }
}

#[test]
fn a_label_is_judged_by_the_value_that_the_pods_get() {
    let labels = policy("p", "podLabels: {allowed: [tier=web]}");
    let with =
        |common, own| app("shop/a", &format!("labels: {{tier: {common}}}, resourceLabels: {{Pod: {{tier: {own}}}}}"));
    assert_eq!(findings(&(with("db", "web") + &labels)), [""; 0]);
    assert_eq!(findings(&(with("web", "db") + &labels)), ["PlatformPolicyRefused spec.resourceLabels.Pod"]);
}

#[test]
fn a_refused_shared_hostname_gets_no_listener_and_no_certificate() {
    let shared = "hostname: shared.example.com, routingProvider: Standard, ownership: Shared";
    let site = app("shop/a", "") + &routing("shop/r", &format!("{shared}, routes: [{{pathPrefix: /, targetApp: a}}]"));
    for (allowed, is_served) in [("shared.example.com", true), ("other.example.com", false)] {
        let children = render(&(policy("p", &format!("hostnames: {{allowed: [{allowed}]}}")) + &site));
        for kind in ["ListenerSet", "Certificate", "HTTPRoute"] {
            assert_eq!(children.values().any(|child| child["kind"] == kind), is_served, "{kind}");
        }
    }
}

#[test]
fn a_refused_routing_does_not_redirect_a_hostname_that_others_share() {
    let shared = "hostname: shared.example.com, routingProvider: Standard, ownership: Shared";
    let site = |namespace: &str, redirects: bool| {
        let routes = format!("redirectToHTTPS: {redirects}, routes: [{{pathPrefix: /{namespace}, targetApp: a}}]");
        crate::common::namespace(namespace, "istio.io/rev: default")
            + &app(&format!("{namespace}/a"), "")
            + &routing(&format!("{namespace}/r"), &format!("{shared}, {routes}"))
    };
    let sites = site("shop", false) + &site("rival", true);
    let redirects = |manifests: &str| render(manifests).values().any(|it| it.to_string().contains("RequestRedirect"));
    assert!(redirects(&sites));
    assert!(!redirects(&(super::policy_for("rival", "hostnames: {allowed: []}") + &sites)));
}

#[test]
fn a_policy_with_a_flaw_is_an_error_and_allows_nothing() {
    let mut found = findings(&(policy("p", "registries: {allowed: [registry.example, nginx]}") + &app("shop/a", "")));
    found.sort();
    assert_eq!(found, ["PlatformPolicyInvalid spec.image", "PlatformPolicyInvalid spec.registries.allowed[1]"]);

    let unreadable_selector = policy("p", "namespaceSelector: {matchLabels: {'not a key': x}}");
    assert!(findings(&(unreadable_selector + &app("shop/a", ""))).contains(&"PlatformPolicyInvalid spec.image".into()));
    let only_warns = policy("p", "action: Warn, registries: {allowed: [nginx]}") + &app("a", "");
    assert!(render(&only_warns).contains_key("Deployment/a"));

    let long_list = format!("hostnames: {{denied: [{}]}}", "a.example,".repeat(201));
    for (spec, finding) in [
        ("hostname: {allowed: []}", "UnknownField spec.hostname"),
        ("hostnames: {allowed: null}", "BrokenRule spec.hostnames"),
        (&long_list, "OutOfRange spec.hostnames.denied"),
    ] {
        assert_eq!(findings(&policy("p", spec)), [finding]);
    }
}

#[test]
fn a_namespace_whose_labels_are_not_known_is_not_passed_without_a_word() {
    let by =
        |label: &str| policy("p", &format!("namespaceSelector: {{matchLabels: {{{label}}}}}, replicas: {{max: 1}}"));
    let application = app("bank/a", "replicas: 2");
    assert_eq!(findings(&(by("tier: tenant") + &application)), ["NamespaceUnknown spec.namespaceSelector"]);
    assert_eq!(findings(&(by("kubernetes.io/metadata.name: shop") + &application)), [""; 0]);
    let found = findings(&(by("kubernetes.io/metadata.name: bank") + &application));
    assert_eq!(found, ["PlatformPolicyRefused spec.replicas"]);
}

#[test]
fn defaults_fill_only_what_a_container_leaves_open() {
    let first = policy("a", "replicas: {max: 3}, defaults: {requests: {cpu: '0.05'}}");
    let second = policy("b", "action: Warn, defaults: {requests: {cpu: 1, memory: 64Mi}}");
    let extra = format!("extraContainers: [{{name: extra, image: '{IMAGE}', resources: {{limits: {{memory: 8Mi}}}}}}]");
    let application = app("a", &format!("resources: {{requests: {{cpu: 2}}}}, {extra}"));
    let children = render(&(first + &second + &application + &job("j", "")));
    assert_eq!(*requests(&children["Deployment/a"], 0), json!({"cpu": "2", "memory": "64Mi"}));
    assert_eq!(*requests(&children["Deployment/a"], 1), json!({"cpu": "50m"}));
    assert_eq!(*requests(&children["Job/j"], 0), json!({"cpu": "50m", "memory": "64Mi"}));
    assert_eq!(children["HorizontalPodAutoscaler/a"]["spec"]["maxReplicas"], 3);
}

#[test]
fn why_denies_a_call_that_a_policy_refuses_and_says_so() {
    let caller = app("shop/a", &external("{host: example.org}"));
    let why = |manifests: String| offline(&["why", "shop/a", "example.org", "-f", "-"], manifests);
    why(caller.clone()).expect(0, &["Allowed"]);
    why(caller + &policy("p", "externalHosts: {denied: [example.org]}"))
        .expect(1, &["Denied", "Application shop/a is refused", "`externalHosts` allows all except example.org"]);
}

#[test]
fn the_schema_knows_the_kind() {
    let schema = offline(&["schema"], "").json();
    let case = items(&schema["allOf"]).find(|case| case["if"]["properties"]["kind"]["const"] == "PlatformPolicy");
    let replicas = &case.unwrap()["then"]["properties"]["spec"]["properties"]["replicas"];
    assert_eq!((&replicas["required"], replicas.get("oneOf")), (&json!(["max"]), None));
}
