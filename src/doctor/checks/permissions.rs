//! What the operator must be allowed to do.

use std::collections::BTreeMap;

use serde_json::Value;
use skiperator_actors::ApiKind;

use crate::{
    cluster::{kinds::*, summaries::items},
    doctor::{
        finding::{Finding, FindingKind::PermissionMissing},
        installation::Operator,
        kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING},
        object::{listed, text},
        reader::{Reader, Unread},
    },
    kinds,
    settings::{Config, system_namespace},
    syntax::names,
};

const LEASE_NAME: &str = "skiperator";

/// The verbs for each group and resource, in all namespaces.
fn needed() -> BTreeMap<(&'static str, String), Vec<&'static str>> {
    let mut needed = BTreeMap::from([(("", "events".to_owned()), vec!["create"])]);
    let mut need = |kind: &ApiKind, suffix: &str, verbs: &[&'static str]| {
        needed.entry((kind.group(), format!("{}{suffix}", kind.plural))).or_default().extend(verbs);
    };
    for kind in kinds::watched().into_iter().chain([&POD, &PARENT_GATEWAY, &VOLUME_CLAIM]) {
        need(kind, "", &["list", "watch"]);
    }
    for kind in kinds::child_kinds() {
        need(kind, "", &["get", "create", "update", "delete"]);
    }
    for kind in [&APPLICATION, &SKIPJOB, &ROUTING] {
        need(kind, "", &["get", "patch"]);
        need(kind, "/status", &["patch"]);
    }
    need(&VOLUME_CLAIM, "", &["patch"]);
    needed
}

/// `name` is that of the one object that it is needed for, if any.
fn allows(rules: &[Value], group: &str, resource: &str, verb: &str, name: Option<&str>) -> bool {
    let has = |list: &Value, wanted: &str| items(list).any(|item| item == wanted || item == "*");
    let any_parent = resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}"));
    rules.iter().any(|rule| {
        let names: Vec<_> = items(&rule["resourceNames"]).map(text).collect();
        has(&rule["apiGroups"], group)
            && (has(&rule["resources"], resource) || any_parent.as_ref().is_some_and(|it| has(&rule["resources"], it)))
            && has(&rule["verbs"], verb)
            && (names.is_empty() || name.is_some_and(|name| names.contains(&name)))
    })
}

fn lack(verbs: Vec<&str>, resource: &str, group: &str, role: &str) -> Option<Finding> {
    let message = format!("missing permission: {} on {resource} in the API group {group:?}", listed(&verbs));
    (!verbs.is_empty()).then(|| PermissionMissing.finding(message, format!("add it to the operator's {role}")))
}

/// What these RBAC rules, which apply everywhere, do not allow.
pub fn judge_cluster_rules(rules: &[Value]) -> Vec<Finding> {
    let judge = |((group, resource), verbs): ((&str, String), Vec<&str>)| {
        let missing = verbs.into_iter().filter(|verb| !allows(rules, group, &resource, verb, None));
        lack(names::distinct(missing), &resource, group, "ClusterRole")
    };
    needed().into_iter().filter_map(judge).collect()
}

/// Likewise for the rules that apply in the namespace of the Lease.
pub fn judge_lease_rules(namespace: &str, rules: &[Value]) -> Option<Finding> {
    let (group, resource) = ("coordination.k8s.io", "leases");
    // A create cannot be limited by name.
    let is_missing = |verb: &&str| !allows(rules, group, resource, verb, (*verb != "create").then_some(LEASE_NAME));
    let missing = ["get", "create", "update"].into_iter().filter(is_missing).collect();
    lack(missing, resource, group, &format!("Role in {namespace}"))
}

/// Reads the roles. Asking the API server about another user takes a right to create reviews, which a reader lacks.
pub(super) async fn check(reader: &Reader, operator: &Operator, config: &Config) -> Result<(), Unread> {
    let mut rules = bound_rules(reader, operator, &CLUSTER_ROLE_BINDING, "").await?;
    reader.report_all(judge_cluster_rules(&rules));
    if operator.elects_a_leader(config) {
        let namespace = config.leader_election_namespace.as_deref().unwrap_or(system_namespace());
        rules.extend(bound_rules(reader, operator, &ROLE_BINDING, namespace).await?);
        reader.report_all(judge_lease_rules(namespace, &rules));
    }
    Ok(())
}

async fn bound_rules(
    reader: &Reader,
    operator: &Operator,
    bindings: &'static ApiKind,
    namespace: &str,
) -> Result<Vec<Value>, Unread> {
    let role_of = |binding: Value| {
        let name = text(&binding["roleRef"]["name"]);
        let role =
            if binding["roleRef"]["kind"] == "Role" { ROLE.id(namespace, name) } else { CLUSTER_ROLE.id("", name) };
        items(&binding["subjects"]).any(|subject| is_operator(subject, namespace, operator)).then_some(role)
    };
    let mut rules = Vec::new();
    for role in reader.pick(bindings, namespace, "", role_of).await? {
        rules.extend(items(&reader.get(&role).await?.unwrap_or_default()["rules"]).cloned());
    }
    Ok(rules)
}

/// A ServiceAccount without a namespace is in that of its binding.
fn is_operator(subject: &Value, binding_namespace: &str, operator: &Operator) -> bool {
    let account = operator.pod()["spec"]["serviceAccountName"].as_str().unwrap_or("default");
    let (name, home) = (text(&subject["name"]), operator.namespace());
    match text(&subject["kind"]) {
        "ServiceAccount" => name == account && subject["namespace"].as_str().unwrap_or(binding_namespace) == home,
        "User" => name == format!("system:serviceaccount:{home}:{account}"),
        _ => ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{home}")]
            .contains(&name),
    }
}
