//! No spec makes a plan of more than a few MiB, and none is too large to take access away.

use serde_json::{Value, json};
use skiperator_testkit::{items, until};

use crate::common::*;

/// The inside of a YAML flow list or map. `#` in the entry becomes its position.
fn many(count: usize, entry: &str) -> String {
    (0..count).map(|index| entry.replace('#', &index.to_string())).collect::<Vec<_>>().join(", ")
}

fn external_hosts(count: usize) -> String {
    format!("accessPolicy: {{outbound: {{external: [{}]}}}}", many(count, "{host: h#.example.org}"))
}

#[track_caller]
fn assert_refused(manifests: &str, texts: &[&str]) {
    let output = offline(&["render", "--complete"], manifests).expect(1, texts);
    assert!(!output.out.contains("# Application") && !output.out.contains("# SKIPJob"), "it has children");
}

#[test]
fn a_list_or_map_past_its_limit_is_named() {
    let rule = |fields: &str| format!("accessPolicy: {{inbound: {{rules: [{{application: b, {fields}}}]}}}}");
    let claim =
        "{name: d#, mountPath: /d#, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let cases = [
        ("labels", 100, "labels: {@}".into(), "l#: v"),
        ("resourceLabels", 50, "resourceLabels: {@}".into(), "K#: {a: b}"),
        ("resourceLabels.env", 100, "resourceLabels: {env: {@}}".into(), "l#: v"),
        ("podSettings.annotations", 200, "podSettings: {annotations: {@}}".into(), "a#: v"),
        ("env", 1000, "env: [@]".into(), "{name: V#}"),
        ("envFrom", 200, "envFrom: [@]".into(), "{secret: s#}"),
        ("filesFrom", 200, "filesFrom: [@]".into(), "{secret: s#, mountPath: /m#}"),
        ("additionalPorts", 100, "additionalPorts: [@]".into(), "{name: p#, port: 1#, protocol: TCP}"),
        ("extraContainers[0].args", 1000, "extraContainers: [{name: extra, image: e, args: [@]}]".into(), "a#"),
        ("stateful.volumeClaimTemplates", 20, "stateful: {enabled: true, volumeClaimTemplates: [@]}".into(), claim),
        ("accessPolicy.inbound.rules[0].ports", 100, rule("ports: [@]"), "{port: 1#}"),
        ("accessPolicy.inbound.rules[0].namespacesByLabel", 20, rule("namespacesByLabel: {@}"), "l#: v"),
    ];
    for (field, limit, fields, entry) in cases {
        let with = |count| app("a", &fields.replace('@', &many(count, entry)));
        check(&with(limit)).expect(0, &[]);
        assert_refused(
            &with(limit + 1),
            &[&format!("spec.{field}: has {} entries, and the limit is {limit}", limit + 1)],
        );
    }
    assert_refused(&job("j", &format!("labels: {{{}}}", many(101, "l#: v"))), &["spec.labels: has 101"]);
}

#[test]
fn factors_within_their_limits_are_refused_for_their_product() {
    let long = "x".repeat(59);
    let labels = format!("labels: {{{}}}", many(100, &format!("{long}#: {long}")));
    check(&app("a", &labels)).expect(0, &[]);
    for manifest in [app, job] {
        assert_refused(&manifest("a", &format!("{labels}, {}", external_hosts(250))), &["spec.labels: would take"]);
    }

    let inbound = |rules: String| app("a", &format!("accessPolicy: {{inbound: {{rules: [{rules}]}}}}"));
    let with_ports = format!("{{application: b#, ports: [{}]}}", many(100, "{port: 1#}"));
    assert_refused(&inbound(many(51, &with_ports)), &["rules[50]: brings the ports of all rules to 5100"]);
    let zone: String = (0..21).map(|index| namespace(&format!("n{index}"), "zone: x")).collect();
    let by_label = inbound(many(1000, "{application: b#, namespacesByLabel: {zone: x}}"));
    assert_refused(&(by_label + &zone), &["rules[952]: brings the namespaces that all rules select to 20013"]);

    let paths = many(1000, &format!("/actuator/{long}#"));
    assert_refused(
        &app("a", &format!("authorizationSettings: {{allowList: [{paths}]}}")),
        &["allowList: has 71890 bytes"],
    );
    let client = format!("idporten: {{enabled: true, redirectPath: /{}}}", "x".repeat(2048));
    assert_refused(&app("a", &client), &["spec.idporten.redirectPath: has 2049 bytes"]);
}

#[test]
fn only_the_first_invalid_labels_are_named() {
    let manifest = app("a", &format!("labels: {{{}}}", many(100, "l#: 'not valid'")));
    check(&manifest).expect(1, &["has 80 more labels that are not valid", "Errors: 21"]);
}

#[test]
fn a_targets_many_ports_cost_its_caller_one_rule() {
    let ports = many(201, "{name: p#, port: 1#}");
    let service =
        format!("---\n{{apiVersion: v1, kind: Service, metadata: {{name: wide}}, spec: {{ports: [{ports}]}}}}\n");
    let caller = app("a", "accessPolicy: {outbound: {rules: [{application: wide}, {application: b}]}}");
    let manifests = caller + &app("b", "") + &service;
    check(&manifests).expect(1, &["rules[0]: the Services named wide have more than 200 ports"]);
    assert_eq!(items(&render(&manifests)["NetworkPolicy/a"]["spec"]["egress"]).count(), 1);
}

#[test]
fn neighbours_ports_do_not_take_an_entry_past_the_limit() {
    let caller = |name: &str, first: usize| {
        let ports = many(60, &format!("{{name: p{first}#, port: {first}#, protocol: TLS}}"));
        app(name, &format!("accessPolicy: {{outbound: {{external: [{{host: h.example.org, ports: [{ports}]}}]}}}}"))
    };
    let manifests = caller("a", 1) + &caller("b", 2);
    check(&manifests).expect(0, &["lists more than 100 ports of h.example.org"]);
    let sizes = of_kind("ServiceEntry", &manifests).into_iter().map(|entry| items(&entry["spec"]["ports"]).count());
    assert_eq!(sizes.collect::<Vec<_>>(), [100, 100]);
}

#[test]
fn a_spec_past_the_limits_still_takes_access_away_and_no_more() {
    let callers = "accessPolicy: {inbound: {rules: [{application: kept}, {application: removed}]}}";
    let names = ["labels", "bytes", "rules"];
    let cron = job("j", &format!("cron: {{schedule: '@yearly'}}, {callers}"));
    let cluster = given("oversized", &(names.map(|name| app(name, callers)).concat() + &cron));
    let labels: Value = (0..20_000).map(|index| (format!("l{index}"), "v")).collect();
    let strangers: Vec<_> = (0..1000).map(|index| json!({"application": format!("new{index}")})).collect();
    let edits = [
        ("applications/labels", "labels", json!({"labels": labels}), Vec::new()),
        ("applications/bytes", "bytes", json!({"command": ["x".repeat(600_000)]}), Vec::new()),
        ("applications/rules", "rules", json!({}), strangers),
        ("skipjobs/j", "j-skipjob", json!({"command": vec!["x"; 5000]}), Vec::new()),
    ];
    for (resource, policy, mut spec, mut rules) in edits {
        let (resource, policy) = (format!("oversized/{resource}"), format!("oversized/networkpolicies/{policy}"));
        cluster.wait(&policy, |policy| policy["spec"].to_string().contains("removed"));
        rules.push(json!({"application": "kept"}));
        spec["accessPolicy"] = json!({"inbound": {"rules": rules}});
        cluster.patch(&resource, json!({"spec": spec}));
        until("the refusal", || cluster.get(&resource)["status"]["summary"].to_string().contains("the limit is"));
        let narrowed = cluster.wait(&policy, |policy| !policy["spec"].to_string().contains("removed"));
        assert_contains(&narrowed["spec"], "kept");
        assert!(!narrowed["spec"].to_string().contains("new0"));
        assert!(narrowed["metadata"]["labels"].as_object().unwrap().len() < 120);
    }
}
