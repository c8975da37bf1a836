//! The health of the workload, for `status.rollout`.

use std::sync::Arc;

use jiff::SignedDuration;
use skiperator_actors::Record;
use skiperator_crds::{PodManagementPolicy, Rollout, RolloutPhase, Status};

use crate::{
    cluster::{
        index_keys,
        kinds::POD,
        summaries::{Pod, Trouble, Workload},
    },
    facts::Facts,
    plan::{
        Reason,
        findings::{Findings, WorkloadRef},
        restart::Health,
    },
    status::{
        self,
        causes::{Cause, Inquiry, is_restart_loop},
    },
};

/// A StatefulSet has no progress deadline. This is the default of a Deployment's.
const STATEFUL_DEADLINE: SignedDuration = SignedDuration::from_mins(10);

/// `held_back` pods are left on the old template on purpose.
fn is_complete(workload: &Workload, held_back: i64) -> bool {
    let [all, updated, _, available] = workload.pods;
    workload.observed && all == workload.replicas && updated >= all - held_back && available >= all
}

/// Notes how the workload does, and asks for the watches that it takes to tell why its rollout does not end.
pub(super) fn watch(facts: &Facts, findings: &mut Findings) {
    let Some(workload) = &findings.workload else { return };
    let previous = facts.resource.status::<Status>().and_then(|status| status.rollout);
    let mut inquiry = Inquiry::new(facts.resource, facts.view);
    let rollout = rollout(&mut inquiry, workload, previous.as_ref(), None);
    findings.restart.health = match rollout.phase {
        RolloutPhase::Progressing => Health::Progressing,
        RolloutPhase::Complete => Health::Complete,
        RolloutPhase::Failed => Health::Failed(status::health::cause_of(&rollout).unwrap_or_default()),
    };
    if inquiry.needs_pods {
        findings.watch = Some(&POD);
    }
    findings.needs_events |= inquiry.needs_events;
}

/// Whether a container of the current spec was last seen to be started again and again.
pub(super) fn is_looping(rollout: Option<&Rollout>, generation: i64) -> bool {
    rollout.is_some_and(|it| it.observed_generation == generation && it.reason.as_deref().is_some_and(is_restart_loop))
}

/// `obstacle` is what kept the workload from being written, if anything did.
pub(super) fn rollout(
    inquiry: &mut Inquiry,
    workload: &WorkloadRef,
    previous: Option<&Rollout>,
    obstacle: Option<Trouble>,
) -> Rollout {
    let generation = inquiry.resource.generation;
    let record = inquiry.view.child(&inquiry.resource.id, &workload.id);
    let live = record.as_ref().map(|record| record.summary::<Workload>()).unwrap_or_default();
    let is_complete = is_complete(&live, workload.held_back);
    // Between its crashes, a container without a readiness probe is ready.
    let was_looping = is_looping(previous, generation);
    let cause = match (obstacle, record) {
        (Some(trouble), _) => Some(Cause { trouble, is_lasting: true }),
        (None, Some(record)) if !is_complete || was_looping => {
            Unfinished { record: &record, live: &live, held_back: workload.held_back, was_looping }.cause(inquiry)
        }
        (None, _) => None,
    };
    let phase = match &cause {
        Some(cause) if cause.is_lasting => RolloutPhase::Failed,
        None if is_complete => RolloutPhase::Complete,
        _ => RolloutPhase::Progressing,
    };
    let (reason, message) = cause.map(|cause| (cause.trouble.0, status::bounded(cause.trouble.1))).unzip();
    let ([all, updated, ready, _], desired) = (live.pods, live.replicas);
    // Until its controller has seen a new template, a workload counts the pods of the last one as updated. This is
    // when an edit's status is written, and it stays for a while. A change of the number leaves the pods up to date.
    let updated = if live.observed || all != desired { updated } else { 0 };
    let pods = Some(format!("{ready}/{desired}"));
    Rollout { observed_generation: generation, phase, desired, updated, ready, pods, reason, message }
}

struct Unfinished<'a> {
    record: &'a Record,
    live: &'a Workload,
    held_back: i64,
    was_looping: bool,
}

impl Unfinished<'_> {
    fn cause(&self, inquiry: &mut Inquiry) -> Option<Cause> {
        let [all, ..] = self.live.pods;
        let (namespace, name) = (self.record.id.namespace(), self.record.id.name());
        let suspects = if all > 0 { inquiry.pods(&index_keys::suspect_pods(namespace, name)) } else { Vec::new() };
        if !self.live.observed {
            return None;
        }
        // Reading all of them makes every change of a pod wake the plan, which a healthy rollout has no use for.
        let is_any_ailing = suspects.iter().any(|pod| inquiry.ailment(pod, self.was_looping).is_some());
        let mut pods = if is_any_ailing { inquiry.pods(&index_keys::pods(namespace, name)) } else { Vec::new() };
        // Half a list could pass off an old template as the current one.
        if (pods.len() as i64) < all {
            pods.clear();
        }
        match &self.live.fixed {
            Some(fixed) if fixed.policy == PodManagementPolicy::Parallel.as_str() => {
                self.of_stateful_set(inquiry, &pods, PodManagementPolicy::Parallel)
            }
            Some(_) => self.of_stateful_set(inquiry, &pods, PodManagementPolicy::OrderedReady),
            None => self.of_deployment(inquiry, &pods),
        }
    }

    /// Only the pods of the current template count. Those of an older one may well be why it was replaced.
    fn of_deployment(&self, inquiry: &mut Inquiry, pods: &[Arc<Record>]) -> Option<Cause> {
        let [_, updated, ..] = self.live.pods;
        let newest = pods.iter().max_by_key(|pod| (pod.created, pod.version)).filter(|_| updated > 0);
        let revision = newest.map(|pod| pod.summary::<Pod>().revision);
        let current = pods.iter().filter(|pod| Some(pod.summary::<Pod>().revision) == revision);
        let ailment = Cause::gravest(current.filter_map(|pod| inquiry.ailment(pod, self.was_looping)));
        match (ailment, &self.live.failure) {
            (ailment, None) => ailment,
            (Some(ailment), Some(_)) => Some(Cause { is_lasting: true, ..ailment }),
            (None, Some(failure)) => Some(Cause { trouble: failure.clone(), is_lasting: true }),
        }
    }

    fn of_stateful_set(
        &self,
        inquiry: &mut Inquiry,
        pods: &[Arc<Record>],
        policy: PodManagementPolicy,
    ) -> Option<Cause> {
        let is_ordered = policy == PodManagementPolicy::OrderedReady;
        let ailments = pods.iter().filter_map(|pod| {
            let is_outdated = self.is_outdated(pod);
            if is_outdated && !is_ordered {
                return None;
            }
            let mut cause = inquiry.ailment(pod, self.was_looping && !is_outdated)?;
            let since = pod.summary::<Pod>().unready_since.unwrap_or(pod.created);
            cause.is_lasting = cause.is_lasting || inquiry.has_passed(STATEFUL_DEADLINE, since);
            Some(if is_outdated { stuck(pod, &cause) } else { cause })
        });
        let ailment = Cause::gravest(ailments);
        let [all, _, ready, _] = self.live.pods;
        let is_next_due = all < self.live.replicas && (ready >= all || !is_ordered);
        let refusal = if is_next_due { inquiry.refusal(self.record) } else { None };
        Cause::gravest(ailment.into_iter().chain(refusal))
    }

    /// Whether a StatefulSet's pod is due to be replaced.
    fn is_outdated(&self, pod: &Record) -> bool {
        let ordinal = pod.id.name().rsplit('-').next().and_then(|number| number.parse::<i64>().ok());
        let is_of_other_template = |current: &String| *current != pod.summary::<Pod>().revision;
        ordinal >= Some(self.held_back) && self.live.revision.as_ref().is_some_and(is_of_other_template)
    }
}

/// An ordered StatefulSet replaces no pod until all are ready, not even the one that the edit would cure.
fn stuck(pod: &Record, ailment: &Cause) -> Cause {
    let (namespace, name) = (pod.id.namespace(), pod.id.name());
    let message = format!(
        "run `kubectl delete pod -n {namespace} {name}`; it has an earlier spec, and Kubernetes does not replace it \
         while it is not ready"
    );
    Cause::new(Reason::OutdatedPodStuck, message, ailment.is_lasting)
}
