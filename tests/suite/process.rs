//! The operator as a process: at rest, restarted, paused, short of a CRD or a permission, and serving webhooks.

use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use skiperator_testkit::{Certificate, Cluster, Options, eventually, free_port, items, until};

use crate::common::*;

#[test]
fn a_minute_at_rest_makes_no_request_and_a_restart_no_write() {
    let config = serde_json::from_str(include_str!("../golden/config.json")).unwrap();
    let cluster = Cluster::start(Options { without_controllers: true, config: Some(config), ..Options::default() });
    let mut operator = launch(&cluster).start();
    for case in std::fs::read_dir(format!("{ROOT}/tests/golden/cases")).unwrap() {
        cluster.apply("", &std::fs::read_to_string(case.unwrap().path()).unwrap());
    }
    for kind in ["applications", "skipjobs", "routings"] {
        cluster.wait(kind, |list| items(&list["items"]).all(|resource| resource["status"]["observedGeneration"] != -1));
    }
    operator.wait_idle();
    // A Job without a pod is not at rest: the operator looks for the cause.
    for job in cluster.list("jobs").iter().filter(|job| job["spec"]["suspend"] != true) {
        let [namespace, name] = ["namespace", "name"].map(|field| job["metadata"][field].as_str().unwrap());
        let running = yaml("status: {active: 1, ready: 1, startTime: '2026-01-01T00:00:00Z'}");
        cluster.patch(&format!("{namespace}/jobs/{name}/status"), running);
    }
    operator.wait_idle();

    let mark = cluster.mark();
    // Time is what is being tested here.
    std::thread::sleep(Duration::from_secs(60));
    assert_eq!(cluster.requests_since(mark).iter().map(|request| &request.uri).collect::<Vec<_>>(), [""; 0]);
    assert!(operator.process.terminate().success());
    launch(&cluster).start().wait_idle();
    let requests = cluster.requests_since(mark);
    assert_eq!(
        requests.iter().filter(|it| it.is_write() && !it.is_event()).map(|it| &it.uri).collect::<Vec<_>>(),
        [""; 0]
    );
    assert!(
        requests.iter().any(|request| request.verb == "list") && !requests.iter().any(|request| request.is_event())
    );
}

#[test]
fn exclusions_and_registry_credentials_are_followed_and_a_missing_crd_or_permission_is_named() {
    let config =
        json!({"registrySecretRefs": [{"registry": "r.example", "secretName": "login", "secretKey": "token"}]});
    let cluster = Cluster::start(Options {
        without_controllers: true,
        without_group: Some("nais.io"),
        config: Some(config),
        ..Options::default()
    });
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster.yaml";
    let rules: Value =
        items(&cluster.get(role)["rules"]).filter(|rule| rule["resources"] != json!(["pods"])).cloned().collect();
    cluster.patch(role, json!({"rules": rules}));
    cluster.apply("skiperator-system", "{apiVersion: v1, kind: ConfigMap, metadata: {name: namespace-exclusions}, data: {x: 'true', istio-gateways: 'true'}}");
    let operator = launch(&cluster).start();
    assert_eq!(operator.process.log().matches("missing permission").count(), 1);
    assert!(operator.process.log().contains("list, watch on pods"));

    cluster.namespace("x");
    cluster.apply("x", &(app("plain", "") + &app("client", "maskinporten: {enabled: true}")));
    cluster.wait_ready("x/applications/plain");
    assert_contains(&cluster.wait_reason("x/applications/client", "ProcessorFailure")["status"], "install its CRD");
    cluster.install_group("nais.io");
    cluster.wait_ready("x/applications/client");

    assert!(cluster.get("x/networkpolicies/default-deny").is_null());
    let exclude =
        |value: &str| cluster.patch("skiperator-system/configmaps/namespace-exclusions", json!({"data": {"x": value}}));
    exclude("false");
    cluster.wait("x/networkpolicies/default-deny", |_| true);
    for token in ["first", "second"] {
        cluster.apply("skiperator-system", &secret("login", &format!(r#"token: "{token}\n""#)));
        let expected = BASE64_STANDARD.encode(format!("{{\"auths\":{{\"r.example\":{{\"auth\":\"{token}\"}}}}}}\n"));
        cluster.wait("x/secrets/github-auth", |copy| copy["data"][".dockerconfigjson"] == expected);
    }
    cluster.patch("x/secrets/github-auth", json!({"metadata": {"labels": {"seen": "yes"}}}));
    exclude("true");
    wait_event(&cluster, "default", "Leftovers");
}

#[test]
fn writes_can_be_paused_for_a_namespace_or_the_cluster() {
    let cluster = bare_cluster();
    let operator = launch(&cluster).start();
    ["x", "y"].iter().for_each(|name| cluster.namespace(name));
    let pause = |name: &str, value: Value, scope: &str, expected: f64| {
        cluster.patch(
            &format!("namespaces/{name}"),
            json!({"metadata": {"annotations": {"skiperator.kartverket.no/paused": value}}}),
        );
        until("the metric to show it", || operator.metric("skiperator_paused", scope) == expected);
    };
    pause("x", "true".into(), "namespace", 1.0);
    cluster.apply("", &(app("x/a", "") + &app("y/a", "")));
    cluster.wait_ready("y/applications/a");
    operator.wait_idle();
    assert!(cluster.get("x/deployments/a").is_null());

    pause("skiperator-system", "true".into(), "cluster", 1.0);
    let mark = cluster.mark();
    pause("x", Value::Null, "namespace", 0.0);
    cluster.delete("y/services/a");
    cluster.apply("y", "{apiVersion: skiperator.kartverket.no/v1alpha1, kind: SKIPJob, metadata: {name: j}, spec: {container: {image: a}}}");
    operator.wait_idle();
    assert!(!cluster.requests_since(mark).iter().any(|request| request.is_write()));
    pause("skiperator-system", Value::Null, "cluster", 0.0);
    ["x/deployments/a", "y/services/a", "y/jobs/j"].iter().for_each(|name| drop(cluster.wait(name, |_| true)));
}

/// Asks the defaulting webhook, trusting only `root`.
fn mutate(port: u16, root: &str) -> Result<Value, String> {
    let host = "skipjob-conversion-webhook.skiperator-system.svc";
    let roots = reqwest::Certificate::from_pem_bundle(root.as_bytes()).unwrap();
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only(roots)
        .resolve(host, ([127, 0, 0, 1], port).into());
    let review = json!({"request": {"uid": "1", "object": {"metadata": {"name": "j"}, "spec": {"image": "a"}}}});
    let client = client.build().unwrap();
    let post = |host: &str| {
        client
            .post(format!("https://{host}:{port}/mutate-skiperator-kartverket-no-v1beta1-skipjob"))
            .json(&review)
            .send()?
            .json()
    };
    post("localhost").or_else(|_| post(host)).map_err(|error: reqwest::Error| format!("{error:?}"))
}

#[test]
fn webhooks_answer_before_the_watches_and_follow_their_certificate() {
    let cluster = bare_cluster();
    let proxy = skiperator_testkit::Proxy::start(&cluster);
    proxy.inject(|_, path| {
        if path.contains("limit=") { skiperator_testkit::Fault::Hang } else { skiperator_testkit::Fault::None }
    });
    let (folder, port) = (cluster.folder().join("webhooks"), free_port());
    let certificates = [(); 2].map(|()| Certificate::generate());
    certificates[0].save(&folder);
    let operator =
        launch(&cluster).through(&proxy).webhook_port(port).env("SKIPERATOR_WEBHOOK_CERT_DIR", &folder).spawn();
    let answer = eventually(|| mutate(port, &certificates[0].certificate));
    assert!(
        String::from_utf8(BASE64_STANDARD.decode(answer["response"]["patch"].as_str().unwrap()).unwrap())
            .unwrap()
            .contains("604800")
    );
    assert!(operator.probe("/healthz") && !operator.probe("/readyz"));
    certificates[1].save(&folder);
    eventually(|| mutate(port, &certificates[1].certificate));
    drop(operator);

    // A certificate of its own making is trusted through the CRD, and so is the one that it replaces.
    let start = || {
        let mut launch = launch(&cluster).webhook_port(port).args(&["--webhook-cert-secret=made"]);
        launch.command.env_remove("SKIPERATOR_WEBHOOK_CERT_DIR");
        launch.start()
    };
    let bundle = || {
        let crd = cluster.get("customresourcedefinitions/skipjobs.skiperator.kartverket.no");
        String::from_utf8(
            BASE64_STANDARD
                .decode(crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"].as_str().unwrap())
                .unwrap(),
        )
        .unwrap()
    };
    let (crd, inherited) = ("customresourcedefinitions/skipjobs.skiperator.kartverket.no", bundle());
    cluster.patch(crd, yaml("metadata: {annotations: {cert-manager.io/inject-ca-from: a/b}}"));
    let operator = start();
    let first = bundle().strip_suffix(&inherited).unwrap().to_owned();
    assert!(!cluster.get(crd)["metadata"]["annotations"].to_string().contains("inject"));
    mutate(port, &first).unwrap();
    drop(operator);
    cluster.patch(
        "skiperator-system/secrets/made",
        yaml("metadata: {annotations: {skiperator.kartverket.no/renew-after: '2020-01-01T00:00:00Z'}}"),
    );
    let _operator = start();
    assert!(bundle().ends_with(&first) && mutate(port, &first).is_err());
    mutate(port, &bundle()).unwrap();
}

/// Registers the defaulting webhook, and waits until the API server calls it for the namespace `x`.
fn install_defaulting(cluster: &Cluster) {
    let url = format!("https://127.0.0.1:{}/mutate-skiperator-kartverket-no-v1beta1-skipjob", cluster.webhook_port);
    let bundle = BASE64_STANDARD.encode(std::fs::read(cluster.folder().join("tls.crt")).unwrap());
    cluster.create(&yaml(&format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: a}},
          webhooks: [{{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30,
            clientConfig: {{url: '{url}', caBundle: '{bundle}'}},
            rules: [{{apiGroups: ['*'], apiVersions: [v1beta1], resources: [skipjobs], operations: [CREATE]}}]}}]}}"
    )));
    let dry_run = "/apis/skiperator.kartverket.no/v1beta1/namespaces/x/skipjobs?dryRun=All";
    until("the webhook to be called", || {
        let request = cluster.request(reqwest::Method::POST, dry_run).json(&yaml(&job("x/dry", "")));
        cluster.send(request).is_ok_and(|job| job.contains("backoffLimit"))
    });
}

#[test]
fn large_skipjobs_are_defaulted_and_converted_for_the_api_server() {
    let cluster = bare_cluster();
    let _operator = launch(&cluster).start();
    cluster.namespace("x");
    install_defaulting(&cluster);
    let command = vec!["<"; 100_000];
    std::thread::scope(|threads| {
        for name in ["a", "b", "c"] {
            let job = json!({
                "apiVersion": "skiperator.kartverket.no/v1alpha1",
                "kind": "SKIPJob",
                "metadata": {"name": name, "namespace": "x"},
                "spec": {"container": {"image": "a", "command": command}},
            });
            let cluster = &cluster;
            threads.spawn(move || assert_eq!(cluster.create(&job)["spec"]["job"]["backoffLimit"], 6));
        }
    });
    for (version, pointer) in [("v1alpha1", "/spec/container/command"), ("v1beta1", "/spec/command")] {
        let jobs = cluster.list(&format!("/apis/skiperator.kartverket.no/{version}/namespaces/x/skipjobs"));
        assert_eq!(jobs.iter().filter(|job| job.pointer(pointer) == Some(&json!(command))).count(), 3, "{version}");
    }
}
