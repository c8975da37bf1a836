//! What a process does first when it starts or takes over.

use serde_json::json;
use skiperator_testkit::{Cluster, Options, free_port, until};

use crate::common::*;

const FLEET: usize = 24;

/// Gives every Application's next pass something to write, so that the audit log shows the order of the passes.
fn delete_services(cluster: &Cluster) {
    (0..FLEET).for_each(|index| cluster.delete(&format!("x/services/a{index}")));
}

fn edit(cluster: &Cluster, name: &str) {
    cluster.patch(&format!("x/applications/{name}"), json!({"spec": {"env": [{"name": "EDITED", "value": "yes"}]}}));
}

/// How many Services were made again before the Deployment was updated.
fn passes_before_update(cluster: &Cluster, mark: u64, name: &str) -> usize {
    until("the sweep to end", || cluster.list("x/services").len() == FLEET);
    cluster.wait_ready(&format!("x/applications/{name}"));
    let writes: Vec<_> = cluster.requests_since(mark).into_iter().filter(|request| request.is_write()).collect();
    let update = writes.iter().position(|request| request.uri.contains(&format!("/deployments/{name}?"))).unwrap();
    writes[..update].iter().filter(|request| request.uri.contains("/services?")).count()
}

#[test]
fn an_edit_that_no_leader_has_answered_goes_ahead_of_the_sweep() {
    let cluster = Cluster::start(Options { without_controllers: true, ..Options::default() });
    let start = || launch(&cluster).webhook_port(free_port()).args(&["--leader-elect", "--concurrency=1"]).start();
    let mut first = start();
    cluster.namespace("x");
    cluster.apply("x", &(0..FLEET).map(|index| app(&format!("a{index}"), "")).collect::<String>());
    (0..FLEET).for_each(|index| drop(cluster.wait_ready(&format!("x/applications/a{index}"))));
    assert!(first.process.terminate().success());

    // The last of the list.
    edit(&cluster, "a9");
    delete_services(&cluster);
    let mark = cluster.mark();
    let mut leader = start();
    assert!(passes_before_update(&cluster, mark, "a9") < FLEET / 4, "in a restart");

    let _standby = start();
    leader.wait_idle();
    leader.process.kill();
    let (mark, edited) = (cluster.mark(), ["a1", "a2", "a3"]);
    edited.iter().for_each(|name| edit(&cluster, name));
    delete_services(&cluster);
    for name in edited {
        assert!(passes_before_update(&cluster, mark, name) < FLEET / 4, "{name} in a takeover");
    }
}

#[test]
fn only_the_first_list_of_children_may_come_from_the_watch_cache() {
    let cluster = Cluster::start(Options { without_controllers: true, ..Options::default() });
    let _operator = launch(&cluster).start();
    let is_cached = |mark, plural: &str| {
        let list = format!("/{plural}?limit=250");
        let first = || cluster.requests_since(mark).into_iter().find(|request| request.uri.contains(&list));
        until(&format!("a list of {plural}"), || first().is_some());
        first().unwrap().uri.contains("resourceVersion=0")
    };
    assert!(is_cached(0, "deployments") && is_cached(0, "services"));
    assert!(!is_cached(0, "applications") && !is_cached(0, "namespaces"));

    cluster.namespace("x");
    cluster.apply("x", &app("a", ""));
    cluster.wait_ready("x/applications/a");
    let mark = cluster.mark();
    cluster.restart_api_server(|| {});
    assert!(!is_cached(mark, "deployments") && !is_cached(mark, "services"));
}
