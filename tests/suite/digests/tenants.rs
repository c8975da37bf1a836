//! Registries and Secrets that hang, flood or throttle.

use skiperator_testkit::{Fault, Proxy};

use super::*;

fn with_image(registry: &Registry, name: &str, image: &str) -> String {
    app(name, &format!("image: '{}/{image}'", registry.host))
}

fn summary(application: &Value) -> &Value {
    &application["status"]["summary"]["message"]
}

#[test]
fn hanging_tenants_say_what_they_wait_for_and_hold_up_no_other() {
    let (cluster, shared) = (bare_cluster(), Registry::start(false));
    let own: Vec<_> = (0..8).map(|_| Registry::start(false)).collect();
    own.iter().for_each(|registry| drop(registry.trust(cluster.folder())));
    let _operator = launch(&cluster).env("SSL_CERT_FILE", shared.trust(cluster.folder())).start();
    for (namespace, images, registries) in
        [("a", 32, vec![&shared]), ("b", 8, vec![&shared]), ("c", 8, own.iter().collect())]
    {
        cluster.namespace(namespace);
        let hanging = (0..images).zip(registries.iter().cycle());
        let manifests = hanging.map(|(n, it)| with_image(it, &format!("app{n}"), &format!("slow/{namespace}:{n}")));
        cluster.apply(namespace, &manifests.collect::<String>());
    }
    let waiting = cluster.wait_reason("a/applications/app31", "LookupPending");
    let host = &shared.host;
    assert_eq!(*summary(&waiting), format!("Waiting for the registry {host} to give the digest of {host}/slow/a:31"));
    assert_eq!(waiting["status"]["rollout"]["reason"], "LookupPending");

    cluster.namespace("quiet");
    cluster.apply("quiet", &with_image(&shared, "a", "app:1"));
    cluster.wait_ready("quiet/applications/a");
    // In one queue, most of those would have had to run into their deadline first.
    let failed = |application: &&Value| application.to_string().contains("ContainerImageNotFound");
    assert!(cluster.list("a/applications").iter().filter(failed).count() < 16);
}

#[test]
fn a_secret_that_is_slow_to_read_is_named_and_the_rest_of_the_status_stays() {
    let cluster = bare_cluster();
    let proxy = Proxy::start(&cluster);
    let _operator = launch(&cluster).through(&proxy).start();
    cluster.namespace("x");
    cluster.apply("x", &(secret("keys", MASKINPORTEN_KEYS) + &app("a", "")));
    let before = cluster.wait_ready("x/applications/a");
    proxy.inject(|_, path| if path.contains("/secrets/keys") { Fault::Hang } else { Fault::None });
    cluster.patch("x/applications/a", spec(NEEDS_TOKEN));
    let waiting = cluster.wait_reason("x/applications/a", "LookupPending");
    assert_contains(summary(&waiting), "x/keys");
    for part in ["subresources", "rollout"] {
        assert_eq!(waiting["status"][part], before["status"][part]);
    }
}

#[test]
fn a_huge_manifest_a_bad_token_and_a_huge_secret_each_end_in_a_failure() {
    let registry = &SHARED.registries[0];
    let keys = MASKINPORTEN_KEYS.replace("ID: client", &format!("ID: {}", "x".repeat(20_000)));
    let images = with_image(registry, "huge", "huge/app:1") + &with_image(registry, "newline", "newline/app:1");
    let cluster = given("flooded", &(images + &secret("keys", &keys) + &app("secret", NEEDS_TOKEN)));
    for (name, reason, text) in [
        ("huge", "ContainerImageNotFound", "too large: the limit is 4194304 bytes"),
        ("newline", "ContainerImageNotFound", "not a valid header value"),
        ("secret", "ResourceDependencyNotFound", "more than 16384 bytes under the key MASKINPORTEN_CLIENT_ID"),
    ] {
        assert_contains(summary(&cluster.wait_reason(&format!("flooded/applications/{name}"), reason)), text);
    }
}

#[test]
fn a_pause_is_told_and_holds_for_one_login_only() {
    let (cluster, registry) = (bare_cluster(), Registry::start(false));
    registry.set_retry_after(Some("Fri, 01 Jan 2100 00:00:00 GMT"));
    let _operator = launch(&cluster).env("SSL_CERT_FILE", registry.trust(cluster.folder())).start();
    cluster.namespace("x");
    cluster.apply("x", &secret("github-auth", &format!(".dockerconfigjson: '{}'", registry.docker_config())));
    for name in ["a", "b"] {
        cluster.apply("x", &with_image(&registry, name, &format!("limited/{name}:1")));
        let paused = "answered 429 Too Many Requests and asked for a pause, so this login waits 3600 s";
        cluster.wait(&format!("x/applications/{name}"), |application| application.to_string().contains(paused));
    }
    cluster.namespace("y");
    cluster.apply("y", &with_image(&registry, "a", "app:1"));
    cluster.wait_ready("y/applications/a");
    assert_eq!(registry.throttled(), 1);
}
