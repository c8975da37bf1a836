//! Deployments, StatefulSets, Jobs and CronJobs.

use super::{claim, node::Node, pod, schedule};

/// Unset for a kind that has none.
pub fn pod_template<'a>(object: &Node<'a>) -> Node<'a> {
    let spec = object.get("spec");
    spec.optional("jobTemplate").map_or(spec, |job| job.get("spec")).get("template")
}

/// No spec has a negative count. It is what a builder writes for one that does not fit in 32 bits.
pub fn replicas(count: &Node) {
    if count.value.as_i64().is_some_and(i64::is_negative) {
        count.refuse(format!("must be at most {}", i32::MAX));
    }
}

pub fn deployment(spec: &Node) {
    replicas(&spec.get("replicas"));
    spec.get("progressDeadlineSeconds").at_least(1);
    if let Some(pace) = spec.get("strategy").optional("rollingUpdate") {
        rolling_update(&pace);
    }
    pod::template(&spec.get("template"), &[]);
}

fn rolling_update(pace: &Node) {
    let unavailable = pace.get("maxUnavailable");
    match (count_or_percentage(&pace.get("maxSurge")), count_or_percentage(&unavailable)) {
        (Some(0), Some(0)) => unavailable.refuse("cannot be 0 when maxSurge is, or no pod could be replaced"),
        (_, Some(101..)) if unavailable.value.is_string() => unavailable.refuse("must be at most 100%"),
        _ => {}
    }
}

fn count_or_percentage(amount: &Node) -> Option<i64> {
    let Some(text) = amount.value.as_str() else {
        amount.at_least(0);
        return amount.value.as_i64();
    };
    let is_number = |digits: &&str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let digits = text.strip_suffix('%').filter(is_number);
    if digits.is_none() {
        amount.refuse(format!("{text:?} must be a whole number without quotes, or a percentage such as 25%"));
    }
    Some(digits?.parse().unwrap_or(i64::MAX))
}

pub fn stateful_set(spec: &Node) {
    replicas(&spec.get("replicas"));
    let claims = spec.list("volumeClaimTemplates");
    claims.iter().for_each(claim::template);
    let names: Vec<_> = claims.iter().map(|claim| claim.get("metadata").get("name").text()).collect();
    pod::template(&spec.get("template"), &names);
}

pub fn job(spec: &Node) {
    for limit in ["activeDeadlineSeconds", "backoffLimit", "ttlSecondsAfterFinished"] {
        spec.get(limit).at_least(0);
    }
    pod::template(&spec.get("template"), &[]);
}

pub fn cron_job(spec: &Node) {
    if let Err(message) = schedule::parse(spec.get("schedule").text()) {
        spec.get("schedule").refuse(message);
    }
    if let Some(zone) = spec.optional("timeZone") {
        schedule::time_zone(&zone);
    }
    spec.get("startingDeadlineSeconds").at_least(0);
    job(&spec.get("jobTemplate").get("spec"));
}
