//! One tenant's large objects take no more than their share of the operator.

use serde_json::json;

use crate::common::*;

#[test]
fn large_resources_past_a_namespaces_room_are_refused_until_there_is_room() {
    let cluster = bare_cluster();
    let _operator = launch(&cluster).start();
    let large = |name: &str, bytes: usize| app(name, &format!("command: [{}]", "x".repeat(bytes)));
    for namespace in ["full", "other"] {
        cluster.namespace(namespace);
    }
    // These are refused for their own size, and so are quick to plan. They leave about 200 kB.
    for index in 0..16 {
        cluster.apply("full", &large(&format!("filler-{index}"), 1_036_000));
    }
    cluster.apply("full", &(large("late", 300_000) + &app("small", "")));
    cluster.apply("other", &large("late", 300_000));

    assert_contains(&cluster.wait_reason("full/applications/late", "InvalidApplication")["status"], "exceed 16 MiB");
    cluster.wait_ready("full/applications/small");
    cluster.wait_ready("other/applications/late");
    cluster.delete("full/applications/filler-0");
    cluster.wait_ready("full/applications/late");
}

#[test]
fn a_child_that_was_blown_up_past_reading_is_reported_and_made_anew_once_deleted() {
    let cluster = bare_cluster();
    let _operator = launch(&cluster).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", "accessPolicy: {inbound: {rules: [{application: b}]}}"));
    cluster.wait_ready("x/applications/a");
    cluster.patch("x/networkpolicies/a", json!({"spec": {"ingress": [{"ports": vec![json!({"port": 1}); 31_000]}]}}));
    cluster.wait("x/applications/a", |app| app["status"].to_string().contains("too large to be read"));
    cluster.delete("x/networkpolicies/a");
    cluster.wait_ready("x/applications/a");
}
