//! A CronJob or a Job, as a SKIPJob.

use skiperator_crds::{Cron, JobContainer, JobLimits, JobSettings, SkipJobSpec};

use super::{
    inventory::{Inventory, Kind},
    note::NoteKind,
    pod, ports,
    source::Field,
    workload::Workload,
};

const DEFAULT_BACKOFF_LIMIT: i32 = 6;

pub fn take(workload: &Workload, inventory: &Inventory) -> SkipJobSpec {
    let source = workload.source;
    let (cron, job) = if workload.kind == Kind::CronJob {
        (Some(cron(&source.at("spec"))), source.at("spec.jobTemplate"))
    } else {
        source.at("kind").note(NoteKind::Changed, "applying the SKIPJob runs the job, even if it has run before");
        (None, source.root())
    };
    let pod::Pod { main, mut labels, team, .. } = pod::take(workload, inventory);
    // A SKIPJob has one set of labels, for the pods and all else.
    for object in [source.root(), job.clone()] {
        let given = object.at("metadata.labels");
        workload.settle_shared_labels(&given);
        for (_, label) in given.entries().iter().filter(|(key, it)| labels.contains_key(*key) && !it.is_settled()) {
            label.leave_out("the pods have another value for this label");
        }
        labels.extend(workload.take_labels(&given));
    }
    let container = JobContainer {
        additional_ports: ports::take_of_container(&workload.main),
        restart_policy: workload.pod.key("restartPolicy").take().unwrap_or_default(),
        ..main
    };
    let settings = JobSettings { job: limits(&job.key("spec")), cron, labels, team, ..JobSettings::default() };
    SkipJobSpec { container, settings }
}

fn cron(given: &Field) -> Cron {
    given.key("successfulJobsHistoryLimit").same_as(3);
    given.key("failedJobsHistoryLimit").same_as(1);
    let schedule = given.key("schedule").take().unwrap_or_else(|| {
        given.key("schedule").note(NoteKind::Invalid, "a CronJob needs a schedule, as text");
        String::new()
    });
    Cron {
        schedule,
        time_zone: given.key("timeZone").take(),
        allow_concurrency: given.key("concurrencyPolicy").take().unwrap_or_default(),
        starting_deadline_seconds: given.key("startingDeadlineSeconds").take(),
        suspend: given.key("suspend").take().filter(|is_suspended| *is_suspended),
    }
}

fn limits(given: &Field) -> Option<JobLimits> {
    given.key("parallelism").same_as(1);
    given.key("completions").same_as(1);
    given.key("completionMode").same_as("NonIndexed");
    given.key("podReplacementPolicy").same_as("TerminatingOrFailed");
    given.key("manualSelector").same_as(false);
    if given.value["manualSelector"] != true {
        // The API server made it.
        given.key("selector").settle();
    }
    let limits = JobLimits {
        active_deadline_seconds: given.key("activeDeadlineSeconds").take(),
        backoff_limit: given.key("backoffLimit").take().filter(|limit| *limit != DEFAULT_BACKOFF_LIMIT),
        suspend: given.key("suspend").take().filter(|is_suspended| *is_suspended),
        ttl_seconds_after_finished: given.key("ttlSecondsAfterFinished").take(),
    };
    (limits != JobLimits::default()).then_some(limits)
}
