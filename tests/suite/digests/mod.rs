//! Pinning images to digests.

mod mirror_map;
mod mirrors;
mod modes;
mod providers;
mod pull_secrets;
mod scene;
mod tenants;

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    sync::mpsc,
    thread,
};

use serde_json::{Value, json};
use skiperator_testkit::{Cluster, Registry, until};

use self::scene::*;
use crate::common::*;

fn image_of(cluster: &Cluster, deployment: &str) -> Value {
    cluster.get(deployment)["spec"]["template"]["spec"]["containers"][0]["image"].take()
}

#[test]
fn private_images_need_the_pods_own_credentials_and_share_no_answer() {
    for (index, registry) in SHARED.registries.iter().enumerate() {
        let (member, stranger) = (format!("member-{index}"), format!("stranger-{index}"));
        let manifest = app("a", &format!("image: '{}/private/app:1'", registry.host));
        let cluster = given(&member, &manifest);
        assert_contains(
            &cluster.wait_reason(&format!("{member}/applications/a"), "ContainerImageNotFound")["status"]["summary"],
            "refused the credentials",
        );
        let config = json!({"auths": {&registry.host: {"username": "user", "password": "password"}}});
        cluster.apply(&member, &secret("login", &format!(".dockerconfigjson: '{config}'")));
        cluster.patch(&format!("{member}/serviceaccounts/a"), yaml("imagePullSecrets: [{name: login}]"));
        cluster.wait_ready(&format!("{member}/applications/a"));
        assert_eq!(image_of(cluster, &format!("{member}/deployments/a")), registry.pinned("private/app:1"));
        given(&stranger, &manifest).wait_reason(&format!("{stranger}/applications/a"), "ContainerImageNotFound");
    }
}

#[test]
fn a_digest_changes_only_with_the_images_text_and_a_failure_blocks_nothing_else() {
    let (cluster, registry) = (bare_cluster(), Registry::start(false));
    let roots = registry.trust(cluster.folder());
    let start = || launch(&cluster).env("SSL_CERT_FILE", &roots).args(&["--concurrency=1"]).start();
    let image = |name: &str| format!("image: '{}/{name}'", registry.host);
    cluster.namespace("x");
    cluster.apply("x", &(app("a", &image("app:1")) + &app("b", &image("app:1")) + &app("stuck", &image("slow/app:1"))));
    let operator = start();
    ["a", "b"].iter().for_each(|name| drop(cluster.wait_ready(&format!("x/applications/{name}"))));
    assert_eq!(registry.lookups(), 2, "one for both, and one that hangs without holding the only slot");
    let first = registry.pinned("app:1");

    registry.move_tags();
    drop(operator);
    let _operator = start();
    cluster.patch("x/applications/a", spec("env: [{name: A, value: b}]"));
    cluster.wait_ready("x/applications/a");
    assert_eq!(image_of(&cluster, "x/deployments/a"), first);

    registry.set_down(true);
    cluster.patch("x/applications/a", spec(&format!("{}, port: 9000", image("app:2"))));
    assert_contains(
        &cluster.wait_reason("x/applications/a", "ContainerImageNotFound")["status"]["summary"],
        "answered 503",
    );
    assert_eq!(image_of(&cluster, "x/deployments/a"), first);
    assert_eq!(cluster.get("x/services/a")["spec"]["ports"][0]["port"], 9000);
    cluster.delete("x/applications/stuck");
    online(&cluster, &["diff"], "").expect(1, &["Images not resolved: 1", "app:2"]);
    registry.set_down(false);
    cluster.wait_ready("x/applications/a");
    assert_eq!(image_of(&cluster, "x/deployments/a"), registry.pinned("app:2"));
}

/// Tunnels every CONNECT to `target`, and reports what was asked for.
fn https_proxy(target: String) -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, receiver)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.concat());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (url, receiver)
}

#[test]
fn the_operators_own_credential_helper_and_proxy_are_used() {
    let (cluster, registry) = (bare_cluster(), Registry::start(false));
    let (folder, (proxy, tunnels)) = (cluster.folder(), https_proxy(registry.host.clone()));
    let host = registry.host.replace("127.0.0.1", "localhost");
    let helper = folder.join("docker-credential-test");
    std::fs::write(&helper, "#!/bin/sh\nread _\necho '{\"Username\": \"user\", \"Secret\": \"password\"}'\n").unwrap();
    std::fs::set_permissions(&helper, std::fs::Permissions::from_mode(0o755)).unwrap();
    std::fs::write(folder.join("config.json"), json!({"credHelpers": {&host: "test"}}).to_string()).unwrap();
    let launch =
        launch(&cluster).env("SSL_CERT_FILE", registry.trust(folder)).env("DOCKER_CONFIG", folder).env("PATH", folder);
    let _operator = launch.env("HTTPS_PROXY", proxy).env("NO_PROXY", "127.0.0.1").start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", &format!("image: '{host}/private/app:1'")));
    cluster.wait_ready("x/applications/a");
    assert!(tunnels.try_recv().unwrap().starts_with(&format!("CONNECT {host}")));
}

#[test]
fn a_token_service_must_be_https_and_behind_a_proxy_a_private_one_must_be_listed() {
    let (cluster, registry, service) = (bare_cluster(), Registry::start(false), Registry::start(false));
    let [_, roots] = [&registry, &service].map(|server| server.trust(cluster.folder()));
    let (proxy, _tunnels) = https_proxy(registry.host.clone());
    let start = |arguments: &[&str]| {
        let launch = launch(&cluster).env("SSL_CERT_FILE", &roots).args(arguments);
        launch.env("HTTPS_PROXY", &proxy).env("NO_PROXY", "127.0.0.1").start()
    };
    let wait_summary = |text: &str| {
        until(text, || cluster.get("x/applications/a")["status"]["summary"].to_string().contains(text));
    };
    registry.set_realm(&format!("http://{}/token", service.host));
    cluster.namespace("x");
    cluster.apply("x", &app("a", &format!("image: '{}/app:1'", registry.host.replace("127.0.0.1", "localhost"))));
    let operator = start(&[]);
    wait_summary("not HTTPS");

    // The proxy is on loopback, which must not count as the registry's address.
    registry.set_realm(&format!("https://{}/token", service.host));
    wait_summary("at a private address");
    assert_eq!(registry.lookups(), 0);

    drop(operator);
    let _operator = start(&[&format!("--private-token-service={}", service.host)]);
    cluster.wait_ready("x/applications/a");
}

#[test]
fn a_name_that_resolves_to_a_private_address_is_not_handed_to_the_proxy() {
    let (cluster, registry, service) = (bare_cluster(), Registry::start(false), Registry::start(false));
    let [_, roots] = [&registry, &service].map(|server| server.trust(cluster.folder()));
    let (proxy, tunnels) = https_proxy(service.host.clone());
    registry.set_realm(&format!("https://{}/token", service.host.replace("127.0.0.1", "localhost")));
    let launch = launch(&cluster).env("SSL_CERT_FILE", roots).args(&["--private-token-service="]);
    let _operator = launch.env("HTTPS_PROXY", proxy).env("NO_PROXY", "127.0.0.1").start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", &format!("image: '{}/app:1'", registry.host)));
    assert_contains(
        &cluster.wait_reason("x/applications/a", "ContainerImageNotFound")["status"]["summary"],
        "at a private address",
    );
    assert_eq!(tunnels.try_recv().ok(), None);
}

#[test]
fn a_file_and_a_folder_of_authorities_are_trusted_together() {
    let (scene, other) = (Scene::new(), Registry::start(false));
    let folder = tempfile::tempdir().unwrap();
    other.trust(folder.path());
    scene.cluster.apply("x", &app("b", &format!("image: '{}/app:1'", other.host)));
    let roots = scene.registry.trust(scene.cluster.folder());
    let _operator = launch(&scene.cluster).env("SSL_CERT_FILE", roots).env("SSL_CERT_DIR", folder.path()).start();
    scene.cluster.wait_ready(APPLICATION);
    scene.cluster.wait_ready("x/applications/b");
}
