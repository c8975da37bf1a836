//! Single decisions of the planner, through `render` and `check`.

use serde_json::{Value, json};
use skiperator_testkit::items;

use crate::common::*;

const UNMESHED: [&str; 2] = ["--mesh", "none"];

fn policy(spec: &str) -> Value {
    render_with(&UNMESHED, &app("a", spec)).remove("NetworkPolicy/a").unwrap_or_default()["spec"].take()
}

#[test]
fn an_empty_inbound_list_or_label_selector_admits_nobody_else() {
    assert_eq!(policy("accessPolicy: {inbound: {rules: []}}"), Value::Null);
    let rule = &policy("accessPolicy: {inbound: {rules: [{application: b, namespacesByLabel: {}}]}}")["ingress"][0];
    assert_eq!(rule["from"][0]["namespaceSelector"], yaml("matchLabels: {kubernetes.io/metadata.name: default}"));
    assert!(
        !render_with(&UNMESHED, &job("j", "accessPolicy: {inbound: {rules: []}}"))
            .contains_key("NetworkPolicy/j-skipjob")
    );
}

#[test]
fn an_internal_host_with_its_own_certificate_admits_the_internal_gateway() {
    let children = render(&app("a", "ingresses: [a.skip.statkart.no+mine]"));
    assert_eq!(
        children["NetworkPolicy/a"]["spec"]["ingress"][0]["from"][0]["podSelector"]["matchLabels"]["app"],
        "istio-ingress-internal"
    );
    assert_eq!(
        children["Deployment/a"]["metadata"]["annotations"]["link.argocd.argoproj.io/external-link"],
        "https://a.skip.statkart.no"
    );
}

#[test]
fn rules_open_the_ports_and_protocols_that_they_name() {
    let inbound = policy("accessPolicy: {inbound: {rules: [{application: b, ports: [{port: 53, protocol: UDP}]}]}}");
    assert_eq!(inbound["ingress"][0]["ports"], yaml("[{port: 53, protocol: UDP}]"));
    let caller = app("a", "accessPolicy: {outbound: {rules: [{application: b}]}}");
    let children = render_with(&UNMESHED, &(caller + &app("b", "appProtocol: udp")));
    assert_eq!(children["NetworkPolicy/a"]["spec"]["egress"][0]["ports"], yaml("[{port: 8080, protocol: UDP}]"));
    let every_port = policy("accessPolicy: {outbound: {rules: [{application: b, ports: [{protocol: TCP}]}]}}");
    assert_eq!(every_port["egress"][0]["ports"], yaml("[{protocol: TCP}]"));
    let external = policy("accessPolicy: {outbound: {external: [{host: v6.example, ip: '2001:db8::1'}]}}");
    assert_eq!(
        external["egress"][0],
        yaml("{to: [{ipBlock: {cidr: '2001:db8::1/128'}}], ports: [{port: 443, protocol: TCP}]}")
    );
}

#[test]
fn a_bad_rule_fails_alone_and_excluded_ranges_stay_closed() {
    let rules = "rules: [{application: '*'}], external: [{host: 1.2.3.4, ip: 1.2.3.4}, {host: 'a b'}, {host: n.example, ip: 10.40.2.9}]";
    let (manifest, flags) =
        (app("a", &format!("accessPolicy: {{outbound: {{{rules}}}}}")), ["--config", "tests/golden/config.json"]);
    offline(&[&["check"], &flags[..]].concat(), &manifest)
        .expect(1, &["rules[0]", "external[1]", "10.40.2.0/24", "no address as a host", "Errors: 4"]);
    assert_eq!(items(&render_with(&flags, &manifest)["NetworkPolicy/a"]["spec"]["egress"]).count(), 1);
}

#[test]
fn callers_chosen_by_label_get_a_principal_in_each_namespace() {
    let rules = "accessPolicy: {inbound: {rules: [{application: b, namespacesByLabel: {zone: x}}]}}";
    let facts = namespace("one", "zone: x") + &namespace("two", "zone: x") + &secret("keys", MASKINPORTEN_KEYS);
    let children = render(&(app("a", &format!("{NEEDS_TOKEN}, {rules}")) + &facts));
    let principals =
        &children["AuthorizationPolicy/a-allow-paths"]["spec"]["rules"][0]["from"][0]["source"]["principals"];
    assert_eq!(*principals, json!(["cluster.local/ns/one/sa/b", "cluster.local/ns/two/sa/b"]));
}

#[test]
fn another_namespace_with_the_same_ports_leaves_a_callers_policy_as_it_is() {
    let caller = app("a", "accessPolicy: {outbound: {rules: [{application: b, namespacesByLabel: {zone: x}}]}}");
    let target = |name: &str, [first, second]: [&str; 2]| {
        let ports =
            format!("[{{name: one, port: 53, protocol: {first}}}, {{name: two, port: 53, protocol: {second}}}]");
        namespace(name, "zone: x") + &app(&format!("{name}/b"), &format!("additionalPorts: {ports}"))
    };
    let few = caller + &target("m", ["TCP", "UDP"]);
    let more = few.clone() + &target("earlier", ["UDP", "TCP"]) + &target("z", ["TCP", "UDP"]);
    for manifests in [few, more] {
        assert_eq!(
            render(&manifests)["NetworkPolicy/a"]["spec"]["egress"][0]["ports"],
            yaml("[{port: 53, protocol: TCP}, {port: 53, protocol: UDP}, {port: 8080, protocol: TCP}]")
        );
    }
}

#[test]
fn allow_all_lifts_the_actuator_rule_and_nothing_else() {
    let manifest = app("a", &format!("{NEEDS_TOKEN}, authorizationSettings: {{allowAll: true}}"));
    let children = render(&(manifest.clone() + &secret("keys", MASKINPORTEN_KEYS)));
    assert!(
        children.contains_key("AuthorizationPolicy/a-jwt-auth")
            && !children.contains_key("AuthorizationPolicy/a-default-deny")
    );
    assert_eq!(
        render(&manifest)["AuthorizationPolicy/a-default-deny"]["spec"]["rules"][0]["to"][0]["operation"],
        yaml("paths: ['*']")
    );
}

#[test]
fn paths_keep_the_order_of_the_spec() {
    let auth = "maskinporten: {enabled: false, requestAuthentication: {enabled: true, secretName: keys, ignorePaths: [/z, /a, /m]}}";
    let children = render(&(app("a", auth) + &secret("keys", MASKINPORTEN_KEYS)));
    assert_eq!(
        children["AuthorizationPolicy/a-allow-paths"]["spec"]["rules"][0]["to"][0]["operation"]["paths"],
        json!(["/z", "/a", "/m"])
    );
}

#[test]
fn an_idporten_client_exists_only_if_enabled_and_has_the_requested_scopes() {
    assert!(!render(&app("a", "idporten: {enabled: false}")).contains_key("IDPortenClient/a"));
    let children = render(&app("a", "idporten: {enabled: true, scopes: [mine, openid]}"));
    assert_eq!(children["IDPortenClient/a"]["spec"]["scopes"], json!(["openid", "profile", "mine"]));
}

#[test]
fn a_job_with_only_cloud_sql_mounts_no_credentials() {
    let proxy = "gcp: {cloudSqlProxy: {connectionName: 'a:b:c', ip: 10.0.0.1, serviceAccount: s@p}}";
    assert_eq!(
        render(&job("j", proxy))["Job/j"]["spec"]["template"]["spec"]["volumes"],
        yaml("[{name: tmp, emptyDir: {}}]")
    );
}

#[test]
fn job_pods_are_scraped_and_get_their_annotations_and_ports() {
    let fields = "prometheus: {port: stats}, additionalPorts: [{name: stats, port: 9000, protocol: TCP}], podSettings: {annotations: {a: b}}";
    let children = render(&job("j", fields));
    let template = &children["Job/j"]["spec"]["template"];
    assert_eq!(
        children["PodMonitor/j-skipjob-monitor"]["spec"]["selector"]["matchLabels"]["app"],
        template["metadata"]["labels"]["app"]
    );
    assert_eq!(children["PodMonitor/j-monitor"]["spec"]["selector"]["matchLabels"]["app"], "j");
    let annotations = "{a: b, prometheus.io/scrape: 'true', prometheus.io/path: /metrics, prometheus.io/port: '9000'}";
    assert_eq!(template["metadata"]["annotations"], yaml(annotations));
    assert_eq!(
        items(&template["spec"]["containers"][0]["ports"]).map(|port| &port["name"]).collect::<Vec<_>>(),
        ["stats", "istio-metrics"]
    );
    assert_eq!(
        template["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchExpressions"][0]["values"],
        json!(["j-skipjob"])
    );
}

#[test]
fn users_labels_do_not_override_selectors_or_identity() {
    let manifest = app("a", "team: t, labels: {app: b, team: u}, resourceLabels: {Pod: {app.kubernetes.io/name: b}}")
        + &job("j", "labels: {app: a}");
    let children = render(&manifest);
    let labels = &children["Deployment/a"]["spec"]["template"]["metadata"]["labels"];
    assert_eq!([&labels["app"], &labels["team"], &labels["app.kubernetes.io/name"]], ["a", "t", "a"]);
    assert_eq!(children["Service/a"]["metadata"]["labels"]["app"], "a");
    assert_eq!(children["Job/j"]["spec"]["template"]["metadata"]["labels"]["app"], "j-skipjob");
    check(&manifest).expect(0, &["the label app is the operator's", "Warnings: 4"]);
}

#[test]
fn ambient_mode_opens_the_tunnel_and_reports_what_it_cannot_enforce() {
    let flags = ["--mesh", "ambient"];
    let children =
        render_with(&flags, &(app("a", "accessPolicy: {outbound: {rules: [{application: b}]}}") + &app("b", "")));
    assert_eq!(children["NetworkPolicy/a"]["spec"]["egress"][0]["ports"][1]["port"], 15008);
    let manifest = app("a", &format!("{NEEDS_TOKEN}, ingresses: [a.example.com]"));
    offline(&[&["check"], &flags[..]].concat(), manifest).expect(1, &["only by a sidecar", "ztunnel cannot see paths"]);
}

#[test]
fn a_routing_opens_every_port_serves_plain_http_and_isolates_a_bad_route() {
    let routes = "routes: [{pathPrefix: /a, targetApp: a, rewriteUri: true}, {pathPrefix: /b, targetApp: a, port: 9000}, {pathPrefix: /c, targetApp: gone}]";
    let manifest = |more: &str| {
        app("a", "additionalPorts: [{name: admin, port: 9000, protocol: TCP}]")
            + &routing("r", &format!("hostname: r.example, redirectToHTTPS: false, {routes}{more}"))
    };
    let children = render(&manifest(""));
    assert_eq!(
        children["NetworkPolicy/r-a-istio-ingress"]["spec"]["ingress"][0]["ports"],
        yaml("[{port: 8080, protocol: TCP}, {port: 9000, protocol: TCP}]")
    );
    let http = &children["VirtualService/r-routing-ingress"]["spec"]["http"];
    assert_eq!((items(http).count(), &http[0]["match"]), (2, &yaml("[{uri: {prefix: /a/}}, {uri: {prefix: /a}}]")));
    assert_eq!(
        render(&manifest(", routingProvider: Standard"))["HTTPRoute/r-routing-http"]["spec"]["parentRefs"][0]["sectionName"],
        "http"
    );
    check(&manifest("")).expect(1, &["spec.routes[2].targetApp"]);
}

#[test]
fn long_and_odd_names_are_refused_before_any_child_is_made() {
    let stateful = "stateful: {enabled: true, volumeClaimTemplates: [{name: d, mountPath: /d, spec: {}}]}";
    let cases = [
        (app(&"a".repeat(64), ""), "allows 63"),
        (app(&"a".repeat(53), stateful), "allows 52"),
        (job(&"a".repeat(56), ""), "allows 55"),
        (job(&"a".repeat(53), "cron: {schedule: '@daily'}"), "allows 52"),
        (app("a.b", ""), "cannot have a dot"),
        (app("a", "labels: {a: 'b c'}"), "not a valid label"),
        (app("a", "image: 'not an image'"), "not an image reference"),
    ];
    for (manifest, message) in cases {
        check(&manifest).expect(1, &[message]);
        assert!(render(&manifest).is_empty(), "{message}");
    }
    let children = render(&app(
        &"a".repeat(63),
        "gcp: {cloudSqlProxy: {connectionName: 'a:b:c', ip: 10.0.0.1, serviceAccount: s@p}}",
    ));
    let entry = children.values().find(|child| child["kind"] == "ServiceEntry").unwrap();
    assert_eq!(entry["spec"]["hosts"][0].as_str().unwrap().find('.'), Some(63));
}

#[test]
fn settings_that_cannot_be_applied_are_reported() {
    let manifest = app(
        "a",
        "prometheus: {port: 8080}, replicas: {min: 0, max: 3, mxa: 1}, resourceLabels: {Pod: {a: b}, Sevrice: {a: b}}",
    );
    offline(&["check", "--mesh", "none"], manifest)
        .expect(0, &["spec.prometheus", "min is 0", "\"mxa\"", "\"Sevrice\"", "Warnings: 4"]);
}

#[test]
fn a_resource_past_a_limit_is_refused() {
    let list = |count: usize, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let hosts = |count| app("a", &format!("ingresses: [{}]", list(count, |at| format!("h{at}.example.com"))));
    check(&hosts(100)).expect(0, &[]);
    check(&hosts(101)).expect(1, &["the limit is 100"]);
    let rules = list(1001, |at| format!("{{application: a{at}}}"));
    check(&job("j", &format!("accessPolicy: {{inbound: {{rules: [{rules}]}}}}"))).expect(1, &["the limit is 1000"]);
    check(&app("a", &format!("command: [{}]", "x".repeat(600_000)))).expect(1, &["the limit is 524288"]);
}

#[test]
fn platform_settings_replace_the_defaults() {
    let flags = [
        "--internal-domain=corp.example",
        "--internal-gateway-selector=istio=inside",
        "--cluster-issuer=acme",
        "--scraper-namespace=metrics",
        "--egress-range=172.20.0.0/16",
        "--cloud-sql-proxy-image=mirror.example:5000/proxy:9",
    ];
    let fields = "ingresses: [a.corp.example], gcp: {cloudSqlProxy: {connectionName: 'a:b:c', ip: 10.0.0.1, serviceAccount: s@p, version: '3'}}";
    let all = json!(render_with(&flags, &(namespace("x", "istio.io/rev: a") + &app("x/a", fields))));
    for expected in [
        r#""istio":"inside""#,
        r#""name":"acme""#,
        r#"name":"metrics""#,
        "172.20.0.0/16",
        "mirror.example:5000/proxy:3",
    ] {
        assert_contains(&all, expected);
    }
    assert!(
        ["istio-ingress-internal", "grafana-alloy", "10.40.0.0"]
            .iter()
            .all(|default| !all.to_string().contains(default))
    );
}
