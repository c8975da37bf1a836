//! An ordinary mistake is told at its own field and line, with its cure.

use crate::common::*;

/// The only finding of `check` is of this severity and at this field, and has the text.
#[track_caller]
fn assert_told(manifests: &str, severity: &str, field: &str, text: &str) {
    let found = offline(&["check", "-o", "json"], manifests).json();
    assert_eq!(found.as_array().unwrap().len(), 1, "{found:#}");
    assert_eq!((found[0]["severity"].as_str(), found[0]["field"].as_str()), (Some(severity), Some(field)), "{found:#}");
    assert!(found[0]["message"].as_str().unwrap().contains(text), "{text:?} is not in {found:#}");
}

fn stateful(claim: &str) -> String {
    format!("stateful: {{enabled: true, volumeClaimTemplates: [{{mountPath: /var/db, {claim}}}]}}")
}

const SIZED: &str = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}";

#[test]
fn what_the_cluster_would_refuse_of_an_application_is_traced_to_its_field() {
    let claim = "stateful.volumeClaimTemplates[0]";
    let cases: [(&str, &str, &str); _] = [
        (
            &stateful(&format!("name: my_db, {SIZED}")),
            &format!("{claim}.name"),
            "lower-case letters, digits and hyphens",
        ),
        (
            &stateful("name: db, spec: {accessModes: [ReadWriteOnce]}"),
            &format!("{claim}.spec.resources.requests.storage"),
            "is required",
        ),
        ("env: [{name: A}, {name: MODE=fast}]", "env[1].name", "split it into name and value"),
        ("env: [{name: A, valueFrom: {secretKeyRef: {key: a}}}]", "env[0].valueFrom.secretKeyRef.name", "is required"),
        ("envFrom: [{}, {secret: My_Secret}]", "envFrom[1].secret", "lower-case"),
        ("port: 15020", "port", "15020 belongs to the sidecar"),
        ("additionalPorts: [{name: http, port: 81, protocol: TCP}]", "additionalPorts[0].name", "its main one"),
        ("resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}", "resources.requests.cpu", "its limit of 1500m"),
        ("filesFrom: [{mountPath: /a, secret: a, subPath: /b}]", "filesFrom[0].subPath", "must be relative"),
        (
            "filesFrom: [{mountPath: /a, secret: a}, {mountPath: /a, secret: b}]",
            "filesFrom[1].mountPath",
            "two volumes",
        ),
        ("liveness: {path: /, port: main, period: -1}", "liveness.period", "at least 0"),
        ("readiness: {tcpSocket: {port: '8080'}}", "readiness.tcpSocket.port", "remove the quotes"),
        ("tolerations: [{key: a, tolerationSeconds: 5}]", "tolerations[0].tolerationSeconds", "NoExecute"),
        ("strategy: {rollingUpdate: {maxSurge: '2'}}", "strategy.rollingUpdate.maxSurge", "without quotes"),
        ("servicePort: 15020", "servicePort", "sidecar"),
        (
            "initContainers: [{name: up, image: a, filesFrom: [{mountPath: /a, secret: a, items: [{key: a, path: /a}]}]}]",
            "initContainers[0].filesFrom[0].items[0].path",
            "must be relative",
        ),
        (
            "resources: {limits: {cpu: 1}}, replicas: {targetCpuUtilization: 50, \
             metrics: [{type: Pods, pods: {metric: {name: a}, target: {type: AverageValue}}}]}",
            "replicas.metrics[0].pods.target",
            "needs averageValue",
        ),
        ("podSettings: {annotations: {a b: c}}", "podSettings.annotations.a b", "the key must be"),
        (
            "extraContainers: [{name: one, image: a, type: init}, {name: two, image: a, env: [{name: A=}]}]",
            "extraContainers[1].env[0].name",
            "split it",
        ),
        (
            "ingresses: [a.example.com], istioSettings: {retries: {perTryTimeout: 1500us}}",
            "istioSettings.retries.perTryTimeout",
            "whole milliseconds",
        ),
    ];
    for (spec, field, text) in cases {
        assert_told(&app("a", spec), "error", &format!("spec.{field}"), text);
    }
    assert_told(&app("2fa", ""), "error", "metadata.name", "must start with a letter");
}

#[test]
fn what_the_cluster_would_refuse_of_a_job_is_traced_to_its_field() {
    let cases = [
        ("cron: {schedule: '30 6 * * 1-7'}", "cron.schedule", "Sunday is 0"),
        ("cron: {schedule: 'CRON_TZ=Asia/Tokyo 0 6 * * *'}", "cron.schedule", "move the zone to spec.cron.timeZone"),
        ("cron: {schedule: '@reboot'}", "cron.schedule", "@weekly, @daily, @midnight, @hourly"),
        ("cron: {schedule: '@daily', timeZone: asia/tokyo}", "cron.timeZone", "must be written Asia/Tokyo"),
        ("cron: {schedule: '@daily'}, job: {activeDeadlineSeconds: -5}", "job.activeDeadlineSeconds", "at least 0"),
        ("job: {backoffLimit: -1}", "job.backoffLimit", "at least 0"),
    ];
    for (spec, field, text) in cases {
        assert_told(&job("a", spec), "error", &format!("spec.{field}"), text);
    }
}

#[test]
fn a_refusal_by_the_schema_or_of_a_rule_gives_a_cure_that_works() {
    let inbound = |rule: &str| format!("accessPolicy: {{inbound: {{rules: [{rule}]}}}}");
    let ports = "[{name: a, port: 1, protocol: TLS}, {name: a, port: 2, protocol: TLS}]";
    let cases: [(&str, &str, &str); _] = [
        ("filesFrom: [{mountPath: /a, secret: a, defaultMode: 755}]", "filesFrom[0].defaultMode", "write 0755"),
        ("resources: {limits: {memory: 2GB}}", "resources.limits.memory", "write 2G or 2Gi"),
        (&inbound("{application: shop/cart}"), "accessPolicy.inbound.rules[0].application", "\"shop\" to `namespace`"),
        (
            &inbound("{application: cart, ports: [{port: '80'}]}"),
            "accessPolicy.inbound.rules[0].ports[0].port",
            "remove the quotes",
        ),
        (
            &format!("accessPolicy: {{outbound: {{external: [{{host: a.example, ports: {ports}}}]}}}}"),
            "accessPolicy.outbound.external[0].ports[1].name",
            "two ports are named a",
        ),
    ];
    for (spec, field, text) in cases {
        assert_told(&app("a", spec), "error", &format!("spec.{field}"), text);
    }
    let cron = job("a", "cron: {schedule: '@daily', allowConcurrency: true}");
    assert_told(&cron, "error", "spec.cron.allowConcurrency", "must be one of Allow, Forbid, Replace");
    let in_apps = app("a", "").replace("skiperator.kartverket.no/v1alpha1", "apps/v1");
    assert_told(&in_apps, "error", "apiVersion", "must be skiperator.kartverket.no/v1alpha1");
}

#[test]
fn a_finding_about_a_child_has_the_line_of_the_users_field() {
    let manifest = "\
apiVersion: skiperator.kartverket.no/v1alpha1
kind: SKIPJob
metadata: {name: a}
spec:
  container:
    image: app:1
    filesFrom:
      - {mountPath: /a, secret: a}
      - mountPath: /b
        secret: b
        subPath: ../b
";
    offline(&["check"], manifest).expect(1, &[":11: error: SKIPJob default/a: spec.container.filesFrom[1].subPath"]);
}

#[test]
fn what_is_accepted_but_cannot_be_meant_is_a_warning() {
    let cases = [
        ("resources: {limits: {memory: 256m}}", "resources.limits.memory", "did you mean 256Mi?"),
        ("resources: {requests: {memory: 2}}", "resources.requests.memory", "2Mi or 2Gi"),
        ("resources: {requests: {cpu: 250}}", "resources.requests.cpu", "did you mean 250m?"),
        ("startup: {path: /, port: 3000}", "startup.port", "neither spec.port, which is 8080, nor an additional port"),
        ("readiness: {path: /, port: http}", "readiness.port", "no port named \"http\""),
        ("liveness: {grpc: {port: 9555}}", "liveness.grpc.port", "9555 is neither"),
        ("prometheus: {port: 9100}", "prometheus.port", "9100 is neither"),
        ("replicas: {min: 6, max: 3}", "replicas.min", "6 pods always run"),
        ("replicas: {max: 1}", "replicas.max", "2 pods always run"),
        ("replicas: {min: 1, max: 9}, resources: {requests: {cpu: 1}}", "resources.requests", "has no memory,"),
        (
            "replicas: {max: 9, targetCpuUtilization: 50}, resources: {limits: {cpu: 1}}, \
             extraContainers: [{name: logs, image: a}]",
            "extraContainers[0].resources.requests",
            "has no cpu,",
        ),
    ];
    for (spec, field, text) in cases {
        assert_told(&app("a", spec), "warning", &format!("spec.{field}"), text);
    }
    assert_told(&job("a", "resources: {limits: {memory: 64m}}"), "warning", "spec.resources.limits.memory", "64Mi");
}

#[test]
fn what_can_be_meant_is_no_warning() {
    let specs = [
        // As the operator stores a spec without replicas.
        "replicas: {min: 2, max: 5, targetCpuUtilization: 80, targetMemoryUtilization: 80}",
        "replicas: {min: 3, max: 3}",
        "resources: {requests: {cpu: 16, memory: 134217728}}",
        "readiness: {path: /, port: 81}, \
         extraContainers: [{name: proxy, image: a, additionalPorts: [{name: a, port: 81, protocol: TCP}]}]",
    ];
    for spec in specs {
        offline(&["check", "--strict"], app("a", spec)).expect(0, &[]);
    }
}

#[test]
fn a_route_that_gets_no_request_is_a_warning() {
    let routes = |provider: &str, first: &str, second: &str| {
        let routes = format!("[{{pathPrefix: '{first}', targetApp: a}}, {{pathPrefix: '{second}', targetApp: a}}]");
        app("a", "") + &routing("r", &format!("hostname: a.example.com, routingProvider: {provider}, routes: {routes}"))
    };
    let second = "spec.routes[1].pathPrefix";
    assert_told(&routes("Legacy", "/", "/api"), "warning", second, "routes[0] takes all of \"/\"");
    assert_told(&routes("Standard", "/api", "/api"), "warning", second, "remove one");
    assert_told(&routes("Legacy", "/b", "/api2/*"), "warning", second, "\"/api2/\" covers");
    for fine in [routes("Legacy", "/api", "/"), routes("Standard", "/", "/api")] {
        offline(&["check", "--strict"], fine).expect(0, &[]);
    }
}

#[test]
fn a_key_that_a_secret_of_the_input_lacks_is_a_warning_that_shows_no_value() {
    let reading = |reference: &str| {
        secret("db", "token: hunter2")
            + &app("a", &format!("env: [{{name: A, valueFrom: {{secretKeyRef: {{{reference}}}}}}}]"))
    };
    let mistyped = reading("name: db, key: tokn");
    assert_told(&mistyped, "warning", "spec.env[0].valueFrom.secretKeyRef.key", "it has [\"token\"]");
    assert!(!offline(&["check"], mistyped).out.contains("hunter2"));
    for fine in ["name: db, key: token", "name: db, key: tokn, optional: true", "name: elsewhere, key: tokn"] {
        offline(&["check", "--strict"], reading(fine)).expect(0, &[]);
    }
}

#[test]
fn the_status_warns_as_check_does_and_the_resource_is_still_served() {
    let cluster = given("likely-mistakes", &app("a", "resources: {limits: {memory: 256m}}"));
    let status = cluster.wait_ready("likely-mistakes/applications/a")["status"].take();
    // None is about the autoscaler that the operator has written into the spec by now.
    assert_eq!(status["warnings"].as_array().unwrap().len(), 1, "{status}");
    assert_contains(&status["warnings"], "spec.resources.limits.memory: 256m is in thousandths of a byte");
    wait_event(cluster, "likely-mistakes", "LikelyMistake");
}
