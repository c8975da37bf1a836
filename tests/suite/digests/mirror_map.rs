//! `--registry-mirror`.

use skiperator_testkit::Options;

use super::*;

#[test]
fn a_mirror_is_asked_with_its_own_logins_and_the_pod_keeps_the_typed_name() {
    let (origin, mirror) = (Registry::start(false), Registry::start(false));
    let config = json!({"registrySecretRefs": [{"registry": origin.host, "secretName": "origin", "secretKey": "k"}]});
    let cluster = Cluster::start(Options { config: Some(config), without_controllers: true, ..Options::default() });
    cluster.apply("skiperator-system", &secret("origin", "k: dXNlcjpwYXNzd29yZA=="));
    let [_, roots] = [&origin, &mirror].map(|registry| registry.trust(cluster.folder()));
    let rule = format!("--registry-mirror={}/team={}/private", origin.host, mirror.host);
    let _operator = launch(&cluster).env("SSL_CERT_FILE", roots).args(&[&rule]).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", &format!("image: '{}/team/app:1'", origin.host)));
    let refused = cluster.wait_reason(APPLICATION, "ContainerImageNotFound");
    assert_contains(&refused["status"]["summary"], &format!("as {}/private/app:1, the registry refused", mirror.host));
    assert_eq!(mirror.logins(), 0, "the origin's login would have been taken");

    cluster.apply("x", &secret("mirror", &format!(".dockerconfigjson: '{}'", mirror.docker_config())));
    cluster.patch("x/serviceaccounts/a", yaml("imagePullSecrets: [{name: mirror}]"));
    cluster.wait_ready(APPLICATION);
    let pinned = mirror.pinned("private/app:1");
    let (_, digest) = pinned.split_once('@').unwrap();
    assert_eq!(image_of(&cluster, DEPLOYMENT), format!("{}/team/app:1@{digest}", origin.host));
    assert_eq!((origin.lookups(), origin.logins()), (0, 0));

    let edit = app("x/a", &format!("image: '{}/team/app:2'", origin.host));
    let next = mirror.pinned("private/app:2");
    online(&cluster, &["diff", &rule, "-f", "-"], &edit).expect(1, &[next.split_once('@').unwrap().1]);

    cluster.patch(APPLICATION, spec(&format!("image: '{}/teams/app:1'", origin.host)));
    cluster.wait_ready(APPLICATION);
    assert_eq!(image_of(&cluster, DEPLOYMENT), origin.pinned("teams/app:1"));
}
