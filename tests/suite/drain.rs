//! The pause before a pod is stopped.

use serde_json::{Value, json};

use crate::common::*;

fn pause(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
}

#[test]
fn the_pause_leaves_half_of_the_grace_period() {
    for (grace, seconds) in [(30, json!(5)), (6, json!(3)), (1, Value::Null)] {
        let children = render(&app("a", &format!("podSettings: {{terminationGracePeriodSeconds: {grace}}}")));
        assert_eq!(*pause(&children["Deployment/a"]), seconds, "of {grace}");
    }
}

#[test]
fn the_pause_joins_a_rollout_and_never_causes_one() {
    let cluster = bare_cluster();
    let (resource, deployment) = ("x/applications/a", "x/deployments/a");
    let operator = launch(&cluster).args(&["--drain-seconds=0"]).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", ""));
    cluster.wait_ready(resource);
    drop(operator);

    let edit = |fields: &str| {
        cluster.patch(resource, spec(fields));
        cluster.wait_ready(resource);
        pause(&cluster.get(deployment)).clone()
    };
    let operator = launch(&cluster).start();
    assert_eq!(edit("enablePDB: false, replicas: 3"), Value::Null);
    assert_eq!(edit("command: [new]"), 5);
    drop(operator);

    let _operator = launch(&cluster).args(&["--drain-seconds=9"]).start();
    assert_eq!(edit("replicas: 2"), 5);
    assert_eq!(edit("command: [newer]"), 9);
}
