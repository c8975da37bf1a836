//! Text from a spec cannot reach past its own namespace, or have a whole object refused.

mod limits;

use serde_json::json;

use crate::common::*;

#[test]
fn an_excluded_range_outside_the_private_ones_is_cut_out_of_the_internet() {
    let config = json!({
        "clusterCIDRExclusionEnabled": true,
        "clusterCIDRMap": {"clusters": [{"controlPlaneCIDRs": ["100.64.0.0/28", "10.1.0.0/16", "2001:db8::/64"]}]},
    });
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "skiperator-config", "namespace": "skiperator-system"},
        "data": {"config.json": config.to_string()},
    });
    let children = render(&format!("{}---\n{config_map}\n", namespace("team", "")));
    let peers = children["NetworkPolicy/default-deny"]["spec"]["egress"][0]["to"].as_array().unwrap();
    let except = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/28"];
    assert_eq!(peers.last().unwrap()["ipBlock"], json!({"cidr": "0.0.0.0/0", "except": except}));
}

#[test]
fn a_port_name_that_the_api_server_would_refuse_costs_only_its_rule() {
    for name in ["a--b", "-a", "'123'", "UPPER", "sixteen-letters-x"] {
        let rules = format!("[{{application: bad, ports: [{{port: {name}}}]}}, {{application: good}}]");
        let manifest = app("a", &format!("accessPolicy: {{inbound: {{rules: {rules}}}}}"));
        let policy = render(&manifest)["NetworkPolicy/a"].to_string();
        assert!(policy.contains("good") && !policy.contains("bad"), "{name}: {policy}");
        check(&manifest).expect(1, &["spec.accessPolicy.inbound.rules[0]", name.trim_matches('\'')]);
    }
}

#[test]
fn a_route_cannot_leave_its_namespace_or_lead_to_a_port_that_is_not_there() {
    let routes = "[{pathPrefix: /a, targetApp: api.other.svc.cluster.local}, {pathPrefix: /b, targetApp: b, port: 81}, \
        {pathPrefix: /c, targetApp: b}]";
    for provider in ["Legacy", "Standard"] {
        let manifests = app("api.other.svc.cluster.local", "")
            + &app("b", "")
            + &routing("r", &format!("hostname: r.example, routingProvider: {provider}, routes: {routes}"));
        check(&manifests).expect(1, &["spec.routes[0].targetApp", "spec.routes[1].port: b has no TCP port 81"]);
        let children = json!(render(&manifests)).to_string();
        assert!(children.contains(r#""/c""#) && !children.contains("api.other") && !children.contains(r#""/b""#));
    }
}
