//! The kubelet's credential providers, as sources of the operator's own logins.

use std::{fs, path::Path};

use super::*;

/// Offers the login to every registry on loopback, once the file `identity` exists. `IDENTITY` is the operator's variable.
const PROVIDER: &str = r#"#!/bin/sh
cat >> "$1/requests"
if ! test -e "$IDENTITY"; then echo hunter2 >&2; exit 7; fi
login='{"username": "user", "password": "password"}'
cat <<END
{"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "kind": "CredentialProviderResponse", "cacheKeyType": "Global",
 "auth": {"$FIRST": $login, "$SECOND": $login}}
END
"#;

/// Gives the flags. The provider matches only the first registry.
fn install(folder: &Path, [first, second]: [&Registry; 2]) -> [String; 2] {
    let (program, config) = (folder.join("fake-provider"), folder.join("providers.yaml"));
    fs::write(&program, PROVIDER).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let (folder, first, second) = (folder.display(), &first.host, &second.host);
    let text = format!(
        "
apiVersion: kubelet.config.k8s.io/v1
kind: CredentialProviderConfig
providers:
  - name: fake-provider
    apiVersion: credentialprovider.kubelet.k8s.io/v1
    matchImages: ['{first}']
    defaultCacheDuration: 12h
    args: ['{folder}']
    env: [{{name: FIRST, value: '{first}'}}, {{name: SECOND, value: '{second}'}}]
"
    );
    fs::write(&config, text).unwrap();
    [format!("--credential-provider-config={}", config.display()), format!("--credential-provider-dir={folder}")]
}

#[test]
fn a_provider_logs_in_to_the_registries_that_it_matches_and_to_no_other() {
    let (scene, other) = (Scene::empty(), Registry::start(true));
    let (cluster, folder) = (&scene.cluster, scene.cluster.folder());
    let [config, programs] = install(folder, [&scene.registry, &other]);
    let [_, roots] = [&scene.registry, &other].map(|registry| registry.trust(folder));
    let launch = launch(cluster).env("SSL_CERT_FILE", roots).env("IDENTITY", folder.join("identity"));
    let operator = launch.args(&[&config, &programs]).start();
    let runs = || fs::read_to_string(folder.join("requests")).unwrap().matches("CredentialProviderRequest").count();

    cluster.apply("x", &app("public", &format!("image: '{}'", scene.typed("app:1"))));
    cluster.apply("x", &app("a", &format!("image: '{}'", scene.typed("private/app:1"))));
    cluster.wait_ready("x/applications/public");
    let failed = cluster.wait_reason(APPLICATION, "ContainerImageNotFound");
    assert_contains(&failed["status"]["summary"], "credential provider fake-provider ended with exit status: 7");
    assert!(!(failed.to_string() + &operator.process.log()).contains("hunter2"));

    fs::write(folder.join("identity"), "").unwrap();
    cluster.wait_ready(APPLICATION);
    assert_eq!(scene.image(), scene.registry.pinned("private/app:1"));
    let runs_so_far = runs();
    scene.edit_image("private/other:2");
    assert_eq!(scene.image(), scene.registry.pinned("private/other:2"));

    cluster.apply("x", &app("b", &format!("image: '{}/private/app:1'", other.host)));
    cluster.wait_reason("x/applications/b", "ContainerImageNotFound");
    assert_eq!((runs(), other.logins()), (runs_so_far, 0));
}

#[test]
fn a_missing_program_stops_the_operator_and_the_commands_at_once() {
    let scene = Scene::empty();
    let [config, programs] = install(scene.cluster.folder(), [&scene.registry; 2]);
    fs::remove_file(scene.cluster.folder().join("fake-provider")).unwrap();
    let message = r#"cannot use the credential provider "fake-provider""#;
    online(&scene.cluster, &["diff", &config, &programs], "").expect(2, &[message]);
    offline(&["diff", &config], "").expect(2, &["--credential-provider-dir"]);

    let mut operator = launch(&scene.cluster).args(&[&config, &programs]).spawn();
    until("the operator to exit", || operator.process.exit_status().is_some_and(|status| !status.success()));
    assert!(operator.process.log().contains("cannot use the credential provider"));
}
