//! What is read once, at start-up: the configuration, the installed schemas and our permissions.

use std::time::Duration;

use k8s_openapi::api::authorization::v1::{SelfSubjectRulesReview, SelfSubjectRulesReviewSpec};
use serde_json::Value;
use skiperator_actors::{Api, ApiError, ApiKind, Election, Id, backoff};

use crate::{
    cluster::{kinds::*, summaries::items},
    compat::status_schema::StatusSchema,
    kinds::{self, Planner},
    objects::to_json,
    settings::{Config, system_namespace},
};

static RULES_REVIEW: ApiKind =
    ApiKind::new("authorization.k8s.io/v1", "SelfSubjectRulesReview", "selfsubjectrulesreviews");

/// Waits out an API server that is down or busy.
async fn patiently(api: &Api, id: &Id) -> Result<Option<Value>, ApiError> {
    let mut attempts = 0;
    loop {
        match api.get_json(id).await {
            Err(error) if !matches!(error.code(), 400..=428) => {
                attempts += 1;
                tracing::warn!(%error, "cannot read {id}; trying again");
                tokio::time::sleep(backoff(attempts, Duration::from_secs(10))).await;
            }
            result => return result,
        }
    }
}

pub async fn config(api: &Api) -> anyhow::Result<Config> {
    let Some(object) = patiently(api, &CONFIG_MAP.id(system_namespace(), Config::NAME)).await? else {
        tracing::info!("there is no ConfigMap {}/{}; using the defaults", system_namespace(), Config::NAME);
        return Ok(Config::default());
    };
    let config = Config::from_config_map(&object)?;
    if config.enable_profiling {
        tracing::warn!("enableProfiling has no effect; use the traces, or perf");
    }
    Ok(config)
}

/// Logs what is missing. Nothing here is fatal: whatever does not depend on it still works.
pub async fn check(api: &Api, planner: &Planner, election: Option<&Election>) {
    let schemas = [&APPLICATION, &SKIPJOB, &ROUTING].map(|kind| check_schema(api, planner, kind));
    tokio::join!(futures::future::join_all(schemas), check_permissions(api, election));
}

async fn check_schema(api: &Api, planner: &Planner, kind: &'static ApiKind) {
    let name = kind.full_name();
    match patiently(api, &DEFINITION.id("", &name)).await {
        Ok(Some(definition)) if StatusSchema::of_definition(&definition) == StatusSchema::V2_18 => {
            planner.schemas.insert(kind, StatusSchema::V2_18);
            tracing::warn!(
                "the CRD {name} lacks status.rollout, status.warnings and status.traceId; warnings go in \
                 status.subresources until you apply `skiperator crds` and restart"
            );
        }
        Ok(Some(_)) => {}
        Ok(None) => tracing::error!("the CRD {name} is not installed; apply `skiperator crds`"),
        Err(error) => tracing::warn!(%error, "cannot read the CRD {name}; assuming that it is ours"),
    }
}

/// Group, resource and verbs.
fn needed(election: bool) -> Vec<(&'static str, String, &'static [&'static str])> {
    let of = |kind: &ApiKind, suffix: &str, verbs| (kind.group(), format!("{}{suffix}", kind.plural), verbs);
    let mut needed = vec![of(&NAMESPACE, "", &["list", "watch"][..]), of(&POD, "", &["list", "watch"])];
    needed.extend([of(&PARENT_GATEWAY, "", &["list", "watch"]), ("", "events".into(), &["create"])]);
    needed.push(of(&VOLUME_CLAIM, "", &["list", "watch", "patch"]));
    for kind in [&APPLICATION, &SKIPJOB, &ROUTING] {
        needed.extend([of(kind, "", &["get", "list", "watch", "patch"]), of(kind, "/status", &["patch"])]);
    }
    needed.extend(
        kinds::child_kinds()
            .into_iter()
            .map(|kind| of(kind, "", &["get", "list", "watch", "create", "update", "delete"])),
    );
    needed.extend(election.then(|| ("coordination.k8s.io", "leases".into(), &["get", "create", "update"][..])));
    needed
}

async fn check_permissions(api: &Api, election: Option<&Election>) {
    let namespace = election.map_or(system_namespace(), |election| &election.namespace);
    let spec = SelfSubjectRulesReviewSpec { namespace: Some(namespace.into()) };
    let review = to_json(SelfSubjectRulesReview { spec, ..Default::default() });
    let Ok(reply) = api.create(&RULES_REVIEW, "", &review).await else { return };
    let review: Value = serde_json::from_str(&reply).unwrap_or_default();
    // An authorizer other than RBAC may allow what the review does not show.
    if review["status"]["incomplete"] == true {
        return;
    }
    let has = |list: &Value, wanted: &str| items(list).any(|item| item == wanted || item == "*");
    for (group, resource, verbs) in needed(election.is_some()) {
        let rules = items(&review["status"]["resourceRules"]);
        let rules: Vec<_> =
            rules.filter(|rule| has(&rule["apiGroups"], group) && has(&rule["resources"], &resource)).collect();
        let missing: Vec<_> =
            verbs.iter().copied().filter(|verb| !rules.iter().any(|rule| has(&rule["verbs"], verb))).collect();
        if !missing.is_empty() {
            tracing::error!("missing permission: {} on {resource} in the API group {group:?}", missing.join(", "));
        }
    }
}
