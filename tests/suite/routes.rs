//! Routing objects that istiod and Gateway API accept, for any spec that the CRDs do.

use std::collections::HashSet;

use serde_json::{Value, json};
use skiperator_testkit::items;

use crate::common::*;

fn standard_routing(prefixes: impl IntoIterator<Item = String>) -> String {
    let routes: Value = prefixes.into_iter().map(|prefix| json!({"pathPrefix": prefix, "targetApp": "a"})).collect();
    app("a", "") + &routing("r", &format!("hostname: r.example, routingProvider: Standard, routes: {routes}"))
}

fn backend_rules(route: &Value) -> impl Iterator<Item = &Value> {
    items(&route["spec"]["rules"]).filter(|rule| rule["backendRefs"].is_array())
}

#[test]
fn a_gateways_name_is_one_that_a_virtual_service_can_refer_to() {
    let site =
        |name: &str| app("a", "") + &routing(name, "hostname: r.example, routes: [{pathPrefix: /, targetApp: a}]");
    let long = |length| app(&"a".repeat(length), "ingresses: [example.com]");
    for manifests in [site("shop.example.com"), site(&"r".repeat(48)), site(&"r".repeat(63)), long(39), long(63)] {
        let [gateway] = &of_kind("Gateway", &manifests)[..] else { panic!("one Gateway") };
        let name = gateway["metadata"]["name"].as_str().unwrap();
        assert!(name.len() <= 63 && !name.contains('.'), "{name}");
        assert_eq!(of_kind("VirtualService", &manifests)[0]["spec"]["gateways"], json!([name]));
    }
}

#[test]
fn many_hosts_or_paths_are_spread_over_several_http_routes() {
    let hosts: Vec<_> = (0..17).map(|index| format!("h{index}.example")).collect();
    let many_hosts = app("a", &format!("routingProvider: Standard, ingresses: {}", json!(hosts)));
    let many_paths = standard_routing((0..40).map(|index| format!("/p{index}")));
    for (manifests, expected) in [(many_hosts, 17), (many_paths, 40)] {
        let mut served = HashSet::new();
        for route in of_kind("HTTPRoute", &manifests) {
            let (hosts, rules) = (&route["spec"]["hostnames"], &route["spec"]["rules"]);
            assert!(items(hosts).count() <= 16 && items(rules).count() <= 16);
            let names: HashSet<_> = items(rules).map(|rule| &rule["name"]).collect();
            assert_eq!(names.len(), items(rules).count(), "rule names repeat");
            for rule in backend_rules(&route) {
                served.extend(items(hosts).map(|host| format!("{host}{}", rule["matches"])));
            }
        }
        assert_eq!(served.len(), expected);
    }
}

#[test]
fn a_prefix_that_gateway_api_refuses_costs_only_its_route() {
    for prefix in ["/søk", "/a//b", "/a/../b", "/a#b", "/a%2Fb", "/a%"] {
        let manifests = standard_routing([prefix.to_owned(), "/good".to_owned()]);
        check(&manifests).expect(1, &["spec.routes[0].pathPrefix", "Errors: 1"]);
        let routes = of_kind("HTTPRoute", &manifests);
        let served: Vec<_> =
            routes.iter().flat_map(backend_rules).map(|it| &it["matches"][0]["path"]["value"]).collect();
        assert_eq!(served, ["/good"]);
    }
}

#[test]
fn a_timeout_for_each_try_makes_a_slow_try_count_as_failed() {
    let retry_on = |retries: &str| {
        let manifest = app("a", &format!("ingresses: [a.example], istioSettings: {{retries: {{{retries}}}}}"));
        render(&manifest)["VirtualService/a-ingress"]["spec"]["http"][1]["retries"]["retryOn"].to_string()
    };
    assert!(retry_on("perTryTimeout: 1s").contains("reset"));
    assert!(!retry_on("attempts: 3").contains("reset"));
}

#[test]
fn hosts_that_share_a_certificate_are_warned_of() {
    let standard = |name, hosts: &str| app(name, &format!("routingProvider: Standard, ingresses: [{hosts}]"));
    let warning = "other hosts use the Secret wild too";
    let findings = |manifests: &str| offline(&["check"], manifests).out;
    assert!(findings(&standard("a", "a.example+wild, b.example+wild")).contains(warning));
    assert!(findings(&(standard("a", "a.example+wild") + &standard("b", "b.example+wild"))).contains(warning));
    assert!(!findings(&standard("a", "a.example+wild, b.example+other")).contains(warning));
}

#[test]
fn a_move_warns_where_matching_changes() {
    let routes =
        "[{pathPrefix: /api, targetApp: a}, {pathPrefix: /api/v2, targetApp: a}, {pathPrefix: /, targetApp: a}]";
    let site = routing("r", &format!("hostname: matching.example.com, routes: {routes}"));
    let (cluster, resource) = (given("matching", &(app("a", "") + &site)), "matching/routings/r");
    assert!(!warns(&cluster.wait_ready(resource), "MatchingChanged"));
    cluster.patch(resource, spec("routingProvider: Standard"));
    let warnings = cluster.wait(resource, |routing| warns(routing, "MatchingChanged"))["status"]["warnings"].take();
    assert_contains(&warnings, "/apix");
    assert_contains(&warnings, "under Legacy, /api comes first");
    assert!(!warnings.to_string().contains("routes[2]"));
}
