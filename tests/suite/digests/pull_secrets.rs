//! The logins of the spec and the ServiceAccount, on their way to the registry and the kubelet.

use skiperator_testkit::{Options, items};

use super::*;

const ACCOUNT: &str = "x/serviceaccounts/a";

fn listed(template: &Value) -> Vec<String> {
    items(&template["spec"]["imagePullSecrets"]).map(|secret| secret["name"].as_str().unwrap().into()).collect()
}

fn login(registry: &Registry) -> String {
    secret("login", &format!(".dockerconfigjson: '{}'", registry.docker_config()))
}

/// The template of the Deployment `a` in a namespace.
fn template_in(cluster: &Cluster, namespace: &str) -> Value {
    cluster.get(&format!("{namespace}/deployments/a"))["spec"]["template"].take()
}

#[test]
fn the_specs_logins_resolve_the_digest_and_reach_the_pod() {
    let registry = &SHARED.registries[0];
    let secrets = "imagePullSecrets: [{name: absent}, {name: login}, {name: github-auth}, {name: login}]";
    let cluster = given("pulling", &app("a", &format!("image: '{}/private/app:1', {secrets}", registry.host)));
    cluster.wait_reason("pulling/applications/a", "ContainerImageNotFound");
    cluster.apply("pulling", &login(registry));
    cluster.wait_ready("pulling/applications/a");
    assert_eq!(image_of(cluster, "pulling/deployments/a"), registry.pinned("private/app:1"));
    assert_eq!(listed(&template_in(cluster, "pulling")), ["github-auth", "absent", "login"]);
}

#[test]
fn a_job_lists_the_specs_logins_in_either_version_and_a_one_off_job_keeps_them() {
    let old = format!(
        "---\n{{apiVersion: skiperator.kartverket.no/v1alpha1, kind: SKIPJob, metadata: {{name: old}}, \
         spec: {{cron: {{schedule: '@yearly'}}, container: {{image: '{IMAGE}', imagePullSecrets: [{{name: login}}]}}}}}}"
    );
    let cluster = given("pulling-jobs", &(job("once", "imagePullSecrets: [{name: login}]") + &old));
    let once = cluster.wait("pulling-jobs/jobs/once", |_| true);
    let scheduled = cluster.wait("pulling-jobs/cronjobs/old", |_| true);
    for job in [&once, &scheduled["spec"]["jobTemplate"]] {
        assert_eq!(listed(&job["spec"]["template"]), ["github-auth", "login"]);
    }
    let refusal = cluster.try_patch("pulling-jobs/skipjobs/once", &spec("imagePullSecrets: [{name: other}]"));
    assert!(format!("{:?}", refusal.unwrap_err()).contains("immutable for one-off jobs"));
}

#[test]
fn a_name_that_no_secret_can_have_and_too_many_names_are_refused() {
    let many = vec!["{name: a}"; 17].join(", ");
    for secrets in ["{name: ../a}", "{name: ''}", "{}", &many] {
        check(&app("a", &format!("imagePullSecrets: [{secrets}]"))).expect(1, &["spec.imagePullSecrets"]);
    }
}

#[test]
fn an_accounts_login_reaches_the_pod_with_the_image_that_it_resolved() {
    let scene = Scene::new();
    let _operator = scene.start(&[]);
    scene.cluster.wait_ready(APPLICATION);
    scene.cluster.patch(APPLICATION, spec(&format!("image: '{}'", scene.typed("private/app:1"))));
    scene.cluster.wait_reason(APPLICATION, "ContainerImageNotFound");
    scene.cluster.apply("x", &login(&scene.registry));
    scene.cluster.patch(ACCOUNT, yaml("imagePullSecrets: [{name: login}, {name: github-auth}, {name: ''}]"));
    assert!(!warns(&scene.cluster.wait_ready(APPLICATION), "CorrectionDeferred"));
    assert_eq!(scene.image(), scene.registry.pinned("private/app:1"));
    assert_eq!(listed(&scene.template()), ["github-auth", "login"]);
}

#[test]
fn neither_an_upgrade_nor_an_edit_of_the_account_replaces_a_pod() {
    let scene = Scene::new();
    let operator = scene.start(&[]);
    scene.cluster.wait_ready(APPLICATION);
    drop(operator);
    let defers = |name: &str| {
        let text = format!("lacks the ServiceAccount's pull secret {name}");
        scene.cluster.wait(APPLICATION, |application| application["status"]["warnings"].to_string().contains(&text));
    };

    // As earlier releases leave it.
    scene.cluster.patch(ACCOUNT, yaml("imagePullSecrets: [{name: first}]"));
    let template = scene.template();
    online(&scene.cluster, &["diff"], "").expect(0, &["Objects changed: 0"]);
    let _operator = scene.start(&[]);
    defers("first");
    assert_eq!(scene.template(), template);

    assert!(!warns(&scene.edit("replicas: 2"), "CorrectionDeferred"));
    let template = scene.template();
    assert_eq!(listed(&template), ["github-auth", "first"]);
    scene.cluster.patch(ACCOUNT, yaml("imagePullSecrets: [{name: second}]"));
    defers("second");
    assert_eq!(scene.template(), template);

    let by_hand = "imagePullSecrets: [{name: github-auth}, {name: first}, {name: mine}]";
    scene.cluster.patch(DEPLOYMENT, spec(&format!("template: {{spec: {{{by_hand}}}}}")));
    until("the edit to be undone", || scene.template() == template);

    scene.edit("replicas: 3");
    assert_eq!(listed(&scene.template()), ["github-auth", "second"]);
}

#[test]
fn a_pod_that_lists_none_gets_the_accounts_from_kubernetes_and_unused_platform_logins_are_logged() {
    let config = json!({"registrySecretRefs": [{"registry": "r.example", "secretName": "s", "secretKey": "k"}]});
    let cluster = Cluster::start(Options { config: Some(config), without_controllers: true, ..Options::default() });
    let operator = launch(&cluster).args(&["--pull-secret="]).start();
    assert!(operator.process.log().contains("registrySecretRefs has no effect while --pull-secret is empty"));
    cluster.namespace("x");
    cluster.apply("x", &app("a", "replicas: 1"));
    cluster.wait_ready(APPLICATION);
    cluster.patch(ACCOUNT, yaml("imagePullSecrets: [{name: login}]"));
    cluster.patch(APPLICATION, spec("replicas: 2"));
    assert!(!warns(&cluster.wait_ready(APPLICATION), "CorrectionDeferred"));
    let mut pod = template_in(&cluster, "x");
    assert_eq!(listed(&pod), [""; 0]);

    (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
    (pod["metadata"]["name"], pod["metadata"]["namespace"]) = ("a".into(), "x".into());
    assert_eq!(listed(&cluster.create(&pod)), ["login"]);
}
