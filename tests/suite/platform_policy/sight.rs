//! An operator that cannot see the policies, or not yet.

use serde_json::json;
use skiperator_testkit::{Fault, Proxy, items, until};

use super::policy;
use crate::common::*;

const DEFINITION: &str = "customresourcedefinitions/platformpolicies.skiperator.kartverket.no";
const NO_HIGH_PRIORITY: &str = "priorities: {allowed: [medium]}";

#[test]
fn nothing_is_made_before_the_policies_are_listed_and_an_operator_without_the_right_to_works_as_before() {
    let cluster = bare_cluster();
    cluster.namespace("x");
    cluster.apply("", &policy("p", &format!("{NO_HIGH_PRIORITY}, hostnames: {{allowed: []}}")));
    let shared = "hostname: shared.example, routingProvider: Standard, ownership: Shared, routes: []";
    cluster.apply("x", &(app("a", "priority: high") + &job("j", "priority: high") + &routing("r", shared)));
    let (proxy, mark) = (Proxy::start(&cluster), cluster.mark());
    proxy.inject(|_, path| if path.contains("/platformpolicies?") { Fault::Refuse(500) } else { Fault::None });
    let operator = launch(&cluster).through(&proxy).spawn();
    // A namespace's own objects depend on no policy, so they show that the operator is at work.
    cluster.wait("x/networkpolicies/default-deny", |_| true);
    assert!(!operator.probe("/readyz") && cluster.get("x/applications/a")["status"]["observedGeneration"] == -1);
    proxy.heal();
    for name in ["applications/a", "skipjobs/j", "routings/r"] {
        cluster.wait_reason(&format!("x/{name}"), "PlatformPolicyRefused");
    }
    operator.wait_idle();
    let requests = cluster.requests_since(mark);
    let is_child =
        |uri: &str| ["/deployments", "/jobs", "/certificates", "/listenersets"].iter().any(|it| uri.contains(it));
    assert!(!requests.iter().any(|request| request.is_write() && is_child(&request.uri)));
    drop(operator);

    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster.yaml";
    let rules = cluster.get(role)["rules"].take();
    let rules: Vec<_> = items(&rules).filter(|rule| rule["resources"][0] != "platformpolicies").collect();
    cluster.patch(role, json!({"rules": rules}));
    let as_operator = cluster.as_operator();
    until("the right to go", || as_operator.send(as_operator.request(http::Method::GET, "platformpolicies")).is_err());
    let operator = launch(&cluster).start();
    cluster.wait_ready("x/applications/a");
    assert_eq!(operator.metric("skiperator_kind_unavailable", "platformpolicies"), 1.0);
}

#[test]
fn without_the_crd_all_works_as_before_and_the_crd_is_watched_for() {
    let cluster = bare_cluster();
    cluster.delete(DEFINITION);
    cluster.wait_gone(DEFINITION);
    let mark = cluster.mark();
    let _operator = launch(&cluster).start();
    cluster.namespace("x");
    cluster.apply("x", &app("a", "priority: high"));
    cluster.wait_ready("x/applications/a");
    let diff = online(&cluster, &["diff", "-"], &policy("p", NO_HIGH_PRIORITY));
    diff.expect(1, &["Application x/a: flagged"]);

    cluster.create(skiperator_crds::all_definitions().last().unwrap());
    until("the kind to be served", || cluster.try_create(&yaml(&policy("p", NO_HIGH_PRIORITY))).is_ok());
    cluster.wait("x/applications/a", |application| warns(application, "PlatformPolicyViolated"));
    // It is watched only after it could be listed.
    let requests = cluster.requests_since(mark);
    assert!(requests.iter().any(|it| it.verb == "watch" && it.uri.contains("/customresourcedefinitions?")));
}
