//! The access rules that are proposed.

use super::*;

fn caller(name: &str, variables: &[(&str, &str)]) -> String {
    let env: Vec<_> = variables.iter().map(|(name, value)| format!("{{name: {name}, value: '{value}'}}")).collect();
    deployment(name, &format!("env: [{}]", env.join(", ")), "")
}

#[test]
fn each_way_to_write_an_address_allows_that_call_and_no_other() {
    let addresses = ["b:80", "http://c/path", "d.shop.svc.cluster.local", "e", "http://f.other"];
    let mut variables: Vec<_> = addresses.iter().map(|address| ("TO", *address)).collect();
    variables.extend([("DB_USER", "g"), ("NO_PROXY", "g,h"), ("GREETING", "say g twice"), ("ELSEWHERE", "h:81")]);
    let servers = ["shop/b", "shop/c", "shop/d", "shop/e", "other/f", "shop/g", "shop/h"];
    let a = caller("shop/a", &variables) + &service("shop/a", "a", "ports: [{name: http, port: 80}]");
    let result =
        offline(&["import"], a + &servers.map(server).concat()).expect(0, &["the Service h lacks this port"]).out;
    offline(&["check", "--strict", "--complete"], &result).expect(0, &["Resources: 8"]);
    for (index, target) in servers.iter().enumerate() {
        offline(&["why", "-f", "-", "shop/a", target], &result).expect(i32::from(index >= 5), &[]);
    }
}

#[test]
fn a_mounted_config_map_gives_calls_within_the_cluster_but_opens_nothing_outside() {
    let config = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, \
                  data: {proxy.conf: 'proxy_pass http://b; # see https://docs.example.com'}}";
    let proxy =
        deployment("a", "volumeMounts: [{name: v, mountPath: /c}]", "volumes: [{name: v, configMap: {name: c}}]");
    let imported = import(&(proxy + &server("b") + config));
    assert_eq!(imported.spec("a")["accessPolicy"], yaml("outbound: {rules: [{application: b}]}"));
    imported.assert_says("review", "data.proxy.conf", "if the workload calls docs.example.com");
}

#[test]
fn a_service_of_another_name_leads_to_its_workload() {
    let target = deployment("b", "", "") + &service("front", "b", "ports: [{port: 80}]");
    let imported = import(&(caller("a", &[("TO", "front:80")]) + &target));
    assert_eq!(imported.spec("a")["accessPolicy"], yaml("outbound: {rules: [{application: b}]}"));
    assert_eq!(imported.spec("b")["accessPolicy"], yaml("inbound: {rules: [{application: a}]}"));
    imported.assert_says("changed", "env[0].value", "this address must change");
}

#[test]
fn an_address_that_gives_no_rule_is_noted() {
    let variables = [
        ("A", "absent:80"),
        ("B", "http://api.billing:8080"),
        ("C", "db.other.svc"),
        ("D", "http://192.0.2.7"),
        ("DB_HOST", "db.example.com"),
        ("BUCKET", "s3://pictures"),
        ("FILE", "notes.txt"),
    ];
    let imported = import(&caller("a", &variables));
    assert!(imported.spec("a")["accessPolicy"].is_null());
    let field = |index| format!("Deployment a: spec.template.spec.containers[0].env[{index}].value");
    assert_eq!(imported.noted("review"), [0, 1, 2, 3, 4].map(field));
}
