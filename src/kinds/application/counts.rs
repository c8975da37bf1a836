//! A status is written when its meaning changes. Counts of pods alone wait for that, or for [`MAX_DELAY`].

use jiff::SignedDuration;
use serde::Deserialize;
use skiperator_actors::{Pass, Report, Resource};
use skiperator_crds::{Rollout, RolloutPhase, Status};

use crate::{cluster::summaries::Workload, facts::Tables, plan::findings::Findings, status::health::RECONCILING};

/// Many rollouts end sooner, and so need no write between their first and their last.
const MAX_DELAY: SignedDuration = SignedDuration::from_secs(30);

/// Takes a status that has only new counts out of the report, and asks for a pass when they are due.
pub(in crate::kinds) fn defer_counts(
    tables: &Tables,
    resource: &Resource,
    findings: &Findings,
    pass: &Pass,
    report: Report,
) -> Report {
    if can_wait(resource, findings, pass, &report) == Some(true) {
        let now = pass.view.now();
        let due = tables.stale_counts.since(&resource.id, now) + MAX_DELAY;
        if now < due {
            let wake_at = report.wake_at.into_iter().chain([due]).min();
            return Report { status: None, minor: false, wake_at, ..report };
        }
    }
    tables.stale_counts.forget(&resource.id);
    report
}

/// `None` if there are no two statuses of a workload to compare.
fn can_wait(resource: &Resource, findings: &Findings, pass: &Pass, report: &Report) -> Option<bool> {
    let new = report.status.as_ref().filter(|_| report.minor)?;
    let live = pass.view.child(&resource.id, &findings.workload.as_ref()?.id)?.summary::<Workload>();
    Some(means_the_same(serde_json::from_str(pass.previous?).ok()?, Status::deserialize(new).ok()?, &live))
}

fn means_the_same(mut old: Status, mut new: Status, live: &Workload) -> bool {
    let Some((before, after)) = old.rollout.take().zip(new.rollout.take()) else { return false };
    // The counts of a rollout that has ended, well or badly, are final.
    if after.phase != RolloutPhase::Progressing || about(&before) != about(&after) {
        return false;
    }
    match before.phase {
        RolloutPhase::Progressing => old == new,
        RolloutPhase::Complete if is_only_scaled(&before, live) => {
            new.conditions.retain(|condition| condition.kind != RECONCILING);
            old == new
        }
        RolloutPhase::Complete | RolloutPhase::Failed => false,
    }
}

fn about(rollout: &Rollout) -> (i64, Option<&str>, Option<&str>) {
    (rollout.observed_generation, rollout.reason.as_deref(), rollout.message.as_deref())
}

/// Whether someone else, such as an autoscaler, wants another number of pods, while every pod has the current template
/// and none that is still wanted has been lost. The spec is then as rolled out as it was.
fn is_only_scaled(complete: &Rollout, live: &Workload) -> bool {
    let [all, updated, _, available] = live.pods;
    live.replicas != complete.desired && updated == all && available >= live.replicas.min(complete.desired)
}

#[cfg(test)]
mod tests {
    use RolloutPhase::*;
    use skiperator_crds::{Condition, Truth};

    use super::*;

    fn status(phase: RolloutPhase, desired: i64, ready: i64) -> Status {
        let rollout = Rollout { observed_generation: 1, phase, desired, ready, ..Rollout::default() };
        Status { rollout: Some(rollout), ..Status::default() }
    }

    fn live(replicas: i64, [all, updated, available]: [i64; 3]) -> Workload {
        Workload { replicas, pods: [all, updated, available, available], ..Workload::default() }
    }

    fn condition(kind: &str) -> Condition {
        Condition { kind: kind.into(), status: Truth::True, ..Condition::default() }
    }

    #[test]
    fn counts_wait_only_while_a_rollout_goes_on() {
        for before in [Progressing, Complete, Failed] {
            for after in [Progressing, Complete, Failed] {
                let waits = means_the_same(status(before, 3, 3), status(after, 3, 2), &live(3, [3, 3, 2]));
                assert_eq!(waits, (before, after) == (Progressing, Progressing), "{before:?} to {after:?}");
            }
        }
    }

    #[test]
    fn nothing_else_waits_with_the_counts() {
        let changes: [fn(&mut Status); 5] = [
            |status| status.rollout.as_mut().unwrap().reason = Some("Unschedulable".into()),
            |status| status.rollout.as_mut().unwrap().message = Some("no room".into()),
            |status| status.rollout.as_mut().unwrap().observed_generation = 2,
            |status| status.cause = Some("no certificate".into()),
            |status| status.conditions.push(condition("RestartPending")),
        ];
        for (index, change) in changes.into_iter().enumerate() {
            for before in [Progressing, Complete] {
                let mut new = status(Progressing, 5, 3);
                change(&mut new);
                assert!(!means_the_same(status(before, 3, 3), new, &live(5, [5, 5, 3])), "{index} after {before:?}");
            }
        }
    }

    #[test]
    fn scaling_stays_complete_unless_a_pod_is_lost_or_outdated() {
        let waits = |replicas, pods| {
            let new = Status { conditions: vec![condition(RECONCILING)], ..status(Progressing, replicas, 3) };
            means_the_same(status(Complete, 3, 3), new, &live(replicas, pods))
        };
        assert!(waits(5, [3, 3, 3]) && waits(5, [5, 5, 4]) && waits(2, [3, 3, 3]));
        assert!(!waits(5, [5, 5, 2]), "a pod is lost");
        assert!(!waits(5, [6, 3, 3]), "there is a new template too");
        assert!(!waits(5, [0, 0, 0]), "all are recreated");
        assert!(!waits(3, [3, 3, 3]), "the controller has yet to see a new template");
    }
}
