//! The limits on nodes, users, identities, scaling, ranges and issuers.

use serde_json::json;

use super::{
    cluster::{REFUSED, flagged_fields, impose, wait_flagged},
    external,
    files::findings,
    policy,
};
use crate::common::*;

const LIMITS: &str = "registries: {allowed: [registry.example]}, nodeSelector: {allowed: ['pool={namespace}']}, \
    tolerations: {allowed: [spot, 'pool={namespace}']}, serviceAccountAnnotations: {allowed: ['role={namespace}/*']}, \
    users: {allowed: [{min: 1000, max: 1999}]}, groups: {allowed: [{min: 1000, max: 1000}]}, surge: {max: 2}, \
    externalMetrics: {allowed: ['{namespace}_*']}, externalRanges: {allowed: [192.0.2.0/24], denied: [192.0.2.200/32]}, \
    oidcIssuers: {allowed: ['https://*']}, oidcHosts: {allowed: [login.example]}";

fn ranged(range: &str) -> String {
    external(&format!("{{host: db.example, ranges: ['{range}'], ports: [{{name: db, port: 5432, protocol: TCP}}]}}"))
}

fn scaled_by(metric: &str) -> String {
    let source = format!("{{metric: {{name: {metric}}}, target: {{type: Value, value: 10}}}}");
    format!("replicas: {{min: 1, max: 8, metrics: [{{type: External, external: {source}}}]}}")
}

fn surging(by: &str) -> String {
    format!("strategy: {{rollingUpdate: {{maxSurge: {by}}}}}")
}

fn trusting(issuer: &str) -> String {
    format!("oidc: [{{audiences: [a], {issuer}}}]")
}

fn refused_fields(limits: &str, manifest: &str) -> Vec<String> {
    let found = findings(&(policy("p", limits) + manifest));
    found.iter().filter_map(|it| it.strip_prefix("PlatformPolicyRefused spec.")).map(Into::into).collect()
}

#[test]
fn what_is_within_the_limits_passes() {
    let pod = format!(
        "nodeSelector: {{pool: shop}}, tolerations: [{{key: spot, operator: Exists}}, {{key: pool, value: shop}}], \
         serviceAccount: {{annotations: {{role: shop/reader}}}}, securityContext: {{runAsUser: 1000}}, {}",
        ranged("192.0.2.0/25")
    );
    let rest = [scaled_by("shop_queue"), surging("25%"), trusting("issuer: 'https://login.example/shop'")].join(", ");
    let manifests = app("shop/a", &format!("{pod}, {rest}")) + &job("shop/j", &pod);
    let found = findings(&(policy("p", LIMITS) + &manifests));
    assert!(!found.iter().any(|it| it.starts_with("PlatformPolicy")), "{found:?}");
}

#[test]
fn each_thing_past_its_limit_is_refused_at_its_field() {
    const RANGE: &str = "accessPolicy.outbound.external[0].ranges[0]";
    let other_group = format!("[{{name: extra, image: '{IMAGE}', securityContext: {{runAsGroup: 5}}}}]");
    let for_both: [(&str, &str); 14] = [
        ("nodeSelector: {pool: bank}", "nodeSelector"),
        ("tolerations: [{key: spot}, {key: pool, value: bank}]", "tolerations[1]"),
        ("tolerations: [{key: pool, operator: Exists}]", "tolerations[0]"),
        ("tolerations: [{operator: Exists}]", "tolerations[0]"),
        ("serviceAccount: {annotations: {role: bank/reader}}", "serviceAccount.annotations"),
        ("gcp: {auth: {serviceAccount: a@b.example}}", "gcp"),
        ("securityContext: {runAsUser: 999, runAsGroup: 1000}", "securityContext.runAsUser"),
        ("securityContext: {runAsUser: 1001}", "securityContext.runAsGroup"),
        ("securityContext: {fsGroup: 1001}", "securityContext.fsGroup"),
        ("initContainers: [{name: first, image: nginx}]", "initContainers[0].image"),
        (&format!("initContainers: {other_group}"), "initContainers[0].securityContext.runAsGroup"),
        (&ranged("192.0.2.0/23"), RANGE),
        (&ranged("192.0.2.128/25"), RANGE),
        (&ranged("::ffff:192.0.2.128/121"), RANGE),
    ];
    for (fields, field) in for_both {
        for manifest in [app, job] {
            assert_eq!(refused_fields(LIMITS, &manifest("shop/a", fields)), [field], "{fields}");
        }
    }
    let for_applications: [(&str, &str); 8] = [
        (&format!("extraContainers: {other_group}"), "extraContainers[0].securityContext.runAsGroup"),
        (&surging("3"), "strategy.rollingUpdate.maxSurge"),
        (&format!("replicas: {{min: 1, max: 9}}, {}", surging("25%")), "strategy.rollingUpdate.maxSurge"),
        (&scaled_by("bank_queue"), "replicas.metrics[0].external.metric.name"),
        (&trusting("issuer: 'https://other.example'"), "oidc[0].issuer"),
        (&trusting("issuer: me, jwksUri: 'https://login.example/keys'"), "oidc[0].issuer"),
        (&trusting("issuer: 'https://login.example', jwksUri: 'https://other.example'"), "oidc[0].jwksUri"),
        (&trusting("issuer: 'https://login.example', jwksUri: 'https://192.0.2.1/keys'"), "oidc[0].jwksUri"),
    ];
    for (fields, field) in for_applications {
        assert_eq!(refused_fields(LIMITS, &app("shop/a", fields)), [field], "{fields}");
    }
}

#[test]
fn a_denied_taint_cannot_be_tolerated_along_with_others() {
    let refusals = |toleration: &str| {
        refused_fields("tolerations: {denied: [pool=system]}", &app("shop/a", &format!("tolerations: [{toleration}]")))
    };
    for toleration in ["{operator: Exists}", "{key: pool, operator: Exists}", "{key: pool, value: system}"] {
        assert_eq!(refusals(toleration), ["tolerations[0]"], "{toleration}");
    }
    assert_eq!(refusals("{key: pool, value: shop}, {key: spot, operator: Exists}"), [""; 0]);
}

#[test]
fn init_containers_get_the_default_requests() {
    let fields = format!("initContainers: [{{name: first, image: '{IMAGE}'}}]");
    let children = render(&(policy("p", "defaults: {requests: {cpu: 50m}}") + &app("a", &fields) + &job("j", &fields)));
    for workload in ["Deployment/a", "Job/j"] {
        let init = &children[workload]["spec"]["template"]["spec"]["initContainers"][0];
        assert_eq!(init["resources"]["requests"], json!({"cpu": "50m"}));
    }
}

#[test]
fn the_nodes_users_and_scaling_that_run_are_flagged_but_may_not_grow() {
    let pod = "nodeSelector: {pool: big}, tolerations: [{key: pool, value: big}], \
        securityContext: {runAsUser: 5000}, serviceAccount: {annotations: {role: admin}}";
    let application = app("a", &format!("{pod}, {}, {}", scaled_by("queue"), surging("50%")));
    let cluster = given("placed", &(application + &job("j", &format!("{pod}, cron: {{schedule: '0 0 1 1 *'}}"))));
    let resource = "placed/applications/a";
    cluster.wait_ready(resource);
    cluster.wait("placed/cronjobs/j", |_| true);
    let flagged = impose(cluster, "placed", LIMITS, "a");
    let expected = "nodeSelector tolerations[0] securityContext.runAsUser securityContext.runAsGroup \
        serviceAccount.annotations strategy.rollingUpdate.maxSurge replicas.metrics[0].external.metric.name";
    let expected: Vec<_> = expected.split(' ').map(|field| format!("spec.{field}")).collect();
    assert_eq!(flagged_fields(&flagged), expected);
    assert_eq!(flagged_fields(&wait_flagged(cluster, "placed/skipjobs/j")), expected[..5]);

    for (edit, field) in [
        ("nodeSelector: {pool: bigger}", "spec.nodeSelector"),
        ("tolerations: [{key: pool, operator: Exists}]", "spec.tolerations[0]"),
        ("securityContext: {runAsUser: 5001}", "spec.securityContext.runAsUser"),
        ("serviceAccount: {annotations: {role: root}}", "spec.serviceAccount.annotations"),
        (&surging("5"), "maxSurge"),
        (&scaled_by("other"), "spec.replicas.metrics[0]"),
    ] {
        cluster.patch(resource, spec(edit));
        assert_contains(&cluster.wait_reason(resource, REFUSED)["status"]["conditions"][0], field);
        cluster.patch(resource, json!({"spec": flagged["spec"]}));
        cluster.wait_ready(resource);
    }
    cluster.patch(resource, spec(&surging("3")));
    cluster.wait("placed/deployments/a", |it| it["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 3);
}
