//! What happens when the policies that check tokens cannot be written.

use serde_json::{Value, json};
use skiperator_traffic::{Client, Load, Login, Namespace, Trial, Want::*, kubectl, settle, wait};

pub fn a_workload_without_its_guard_is_closed(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.host("web");
    let web = team.app("web", json!({"ingresses": [host], "routingProvider": "Standard"}));
    let doors = [Client::ingress(&host), team.expose(trial, "Legacy", "web"), team.expose(trial, "Standard", "web")];
    // A check that starts with this knows that only its own edit can have closed the doors.
    let open = || {
        web.apply(json!({})).await_ready();
        settle(doors.iter().map(|door| door.wants("/", Served)));
    };
    let closed = || {
        settle(doors.iter().flat_map(|door| ["/", "/users/7", "/actuator"].map(|path| door.wants(path, Closed))));
    };
    let guarded = |login: &Login| {
        let rows = |door: &Client| [door.bearer(&login.machine).wants("/", Served), door.wants("/", Status(403))];
        settle(doors.iter().flat_map(rows));
    };

    trial.check("a new app with a bad pattern is never served, and the field is named", || {
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({"ignorePaths": ["/users/{id}"]}))}));
        let load = Load::start(&doors, "/", 2);
        web.await_verdict();
        // A refused spec need not get a pod. If it does get one, requests must have their chance to reach it.
        if !kubectl::get(&team.name, "deployment", "web").is_null() {
            kubectl::run(&["rollout", "status", "-n", &team.name, "deployment/web", "--timeout=200s"]);
            load.await_more();
            load.await_more();
        }
        let named = std::panic::catch_unwind(|| _ = web.await_not_ready(&["ignorePaths", "{*}"]));
        web.apply(json!({"maskinporten": login.checking(json!({"ignorePaths": ["/users/{*}"]}))})).await_pods();
        guarded(&login);
        load.finish(|reply| !reply.reached_backend()).expect_none(trial, "got through without a token");
        named.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });

    trial.check("a bad pattern in an edit closes a running app", || {
        open();
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({"ignorePaths": ["/users/{id}"]}))})).await_verdict();
        closed();
        web.await_not_ready(&["ignorePaths", "{*}"]);
    });

    trial.check("token checks added along with a refused field close a running app", || {
        open();
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({})), "ingresses": [host, "https://not-a-host"]}));
        web.await_not_ready(&[]);
        closed();
    });

    trial.check("a missing or broken Secret closes it, until the Secret is right", || {
        open();
        let login = Login::without_secret();
        web.apply(json!({"maskinporten": login.checking(json!({}))})).await_not_ready(&["AuthenticationUnresolved"]);
        closed();
        login.write_secret(&team);
        guarded(&login);

        let broken = json!({"stringData": {"MASKINPORTEN_JWKS_URI": "nowhere"}}).to_string();
        kubectl::run(&["patch", "-n", &team.name, "secret", &login.client_id, "-p", &broken]);
        web.await_not_ready(&["AuthenticationUnresolved"]);
        settle(doors.iter().flat_map(|door| [door.wants("/", Closed), door.bearer(&login.machine).wants("/", Closed)]));
    });

    trial.check("a guard whose name another object holds closes it, until the name is free", || {
        open();
        let holder = Holder::of(&team, "web-jwt-auth");
        let login = Login::new(&team);
        web.apply(json!({"maskinporten": login.checking(json!({}))})).await_not_ready(&[]);
        closed();
        drop(holder);
        guarded(&login);
    });

    trial.check("a guard that admission refuses closes it", || {
        open();
        refuse_policies(trial, &team, "object.metadata.name == 'web-jwt-auth'", "web-jwt-auth");
        web.apply(json!({"maskinporten": Login::new(&team).checking(json!({}))})).await_not_ready(&[]);
        closed();
    });

    trial.check("it is closed even if admission refuses every AuthorizationPolicy", || {
        open();
        refuse_policies(trial, &team, "true", "any");
        web.apply(json!({"maskinporten": Login::new(&team).checking(json!({}))})).await_not_ready(&[]);
        closed();
    });
}

/// A policy for no pod.
fn idle_policy() -> Value {
    json!({"spec": {"selector": {"matchLabels": {"app": "nobody"}}}})
}

/// An AuthorizationPolicy with another owner, until this is dropped.
struct Holder<'a>(&'a Namespace, &'a str);

impl<'a> Holder<'a> {
    fn of(team: &'a Namespace, name: &'a str) -> Self {
        team.apply("v1", "ConfigMap", "owner", json!({}));
        let uid = kubectl::get(&team.name, "configmap", "owner")["metadata"]["uid"].take();
        let mut policy = idle_policy();
        policy["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "controller": true}]);
        team.apply("security.istio.io/v1", "AuthorizationPolicy", name, policy);
        Self(team, name)
    }
}

impl Drop for Holder<'_> {
    fn drop(&mut self) {
        let _ =
            kubectl::attempt(&["delete", "-n", &self.0.name, "authorizationpolicies.security.istio.io", self.1], None);
    }
}

/// Has admission refuse this namespace's AuthorizationPolicies that meet the condition, as `example` does.
fn refuse_policies(trial: &Trial, team: &Namespace, condition: &str, example: &str) {
    const API: &str = "admissionregistration.k8s.io/v1";
    let name = format!("{}-{example}", team.name);
    let constraints = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.name}},
        "resourceRules": [{
            "apiGroups": ["security.istio.io"],
            "apiVersions": ["*"],
            "operations": ["CREATE", "UPDATE"],
            "resources": ["authorizationpolicies"],
        }],
    });
    let spec = json!({"matchConstraints": constraints, "validations": [{"expression": format!("!({condition})")}]});
    trial.create(
        json!({"apiVersion": API, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec}),
    );
    trial.create(json!({
        "apiVersion": API,
        "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": name},
        "spec": {"policyName": name, "validationActions": ["Deny"]},
    }));
    let example = team.object("security.istio.io/v1", "AuthorizationPolicy", example, idle_policy());
    wait::until("admission to refuse", || {
        let result = kubectl::attempt(&["create", "--dry-run=server", "--validate=false", "-f", "-"], Some(&example));
        wait::require(result.as_ref().is_err_and(|error| error.contains(&name)), format!("{result:?}"))
    });
}
