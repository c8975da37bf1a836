//! Why pods are missing or do not work, from their status and their events.
//!
//! Events are asked for only once something is amiss. If they cannot be read, a cause has less detail or is not found.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use skiperator_actors::{Record, Resource, View};

use crate::{
    cluster::summaries::{
        Pod, Trouble,
        event::{self, Happening, Notice, Probe},
        pod::{CRASH_LOOP, Restart},
    },
    plan::Reason,
};

/// A node sets up most pods' volumes well within this.
const MOUNT_TIME: SignedDuration = SignedDuration::from_secs(10);
/// Another controller may be about to make the Secret, as Digdirator does.
const SOURCE_GRACE: SignedDuration = SignedDuration::from_secs(30);
/// A refusal may be of the spec before an edit, until the controller has tried the new one.
const RETRY_TIME: SignedDuration = SignedDuration::from_secs(5);
/// How a container exits when it is told to stop: by itself, on SIGKILL, and on SIGTERM.
const STOPPED: [i64; 3] = [0, 137, 143];

#[derive(Clone, Debug)]
pub struct Cause {
    pub trouble: Trouble,
    /// Waiting is unlikely to cure it.
    pub is_lasting: bool,
}

impl Cause {
    pub fn new(reason: Reason, message: String, is_lasting: bool) -> Self {
        Self { trouble: Trouble(reason.as_str().into(), message), is_lasting }
    }

    /// The first that lasts, or else the first.
    pub fn gravest(causes: impl Iterator<Item = Self>) -> Option<Self> {
        causes.min_by_key(|cause| !cause.is_lasting)
    }
}

/// Whether a rollout's reason is one for which a container is started again and again.
pub fn is_restart_loop(reason: &str) -> bool {
    [CRASH_LOOP, Reason::LivenessProbeFailing.as_str(), Reason::StartupProbeFailing.as_str()].contains(&reason)
}

/// One look for a cause, which notes what it would take to see more.
pub struct Inquiry<'a> {
    pub resource: &'a Resource,
    pub view: &'a View<'a>,
    pub needs_pods: bool,
    pub needs_events: bool,
    /// When it would come out differently without anything having changed.
    pub wake_at: Option<Timestamp>,
}

impl<'a> Inquiry<'a> {
    pub fn new(resource: &'a Resource, view: &'a View<'a>) -> Self {
        Self { resource, view, needs_pods: false, needs_events: false, wake_at: None }
    }

    /// If it has not, the next look is due when it has.
    pub fn has_passed(&mut self, duration: SignedDuration, since: Timestamp) -> bool {
        let Ok(due) = since.checked_add(duration) else { return false };
        if self.view.now() < due {
            self.wake_at = self.wake_at.into_iter().chain([due]).min();
        }
        self.view.now() >= due
    }

    /// Those with an index key that are not on their way out.
    pub fn pods(&mut self, index_key: &str) -> Vec<Arc<Record>> {
        self.needs_pods = true;
        let mut pods = self.view.find_records(index_key);
        pods.retain(|pod| !pod.terminating);
        pods
    }

    /// Each with its version, in the order in which they first happened. A repeat does not change that order.
    fn events(&mut self, object: &Record) -> Vec<(Notice, u64)> {
        self.needs_events = true;
        let records = self.view.find_records(&event::about(object.id.namespace(), &object.uid));
        let read = |record: &Arc<Record>| Some((record.summary::<Option<Notice>>()?, record.version));
        let mut events: Vec<_> = records.iter().filter_map(read).collect();
        events.sort_by_key(|(notice, _)| notice.first);
        events
    }

    /// Why a StatefulSet or a Job that lacks a pod cannot create it. Neither says so in its status.
    pub fn refusal(&mut self, owner: &Record) -> Option<Cause> {
        let events = self.events(owner);
        let successes = events.iter().filter(|(notice, _)| notice.what == Happening::Created);
        let last_success = successes.map(|(_, version)| *version).max();
        let message = events.into_iter().rev().find_map(|(notice, version)| match notice.what {
            Happening::Refused(message) if Some(version) > last_success => Some(message),
            _ => None,
        })?;
        Some(Cause::new(Reason::FailedCreate, message, self.has_passed(RETRY_TIME, self.resource.seen)))
    }

    /// What keeps a pod's containers from being started at all.
    pub fn obstacle(&mut self, record: &Record) -> Option<Cause> {
        let pod = record.summary::<Pod>();
        match pod.trouble {
            Some((Trouble(reason, _), _)) if reason == CRASH_LOOP => None,
            Some((trouble, is_lasting)) => Some(Cause { trouble, is_lasting }),
            None if pod.unmounted && self.has_passed(MOUNT_TIME, record.created) => self.failed_mount(record),
            None => None,
        }
    }

    /// What keeps a pod from serving. After `was_looping`, a container that runs again has yet to show that it lasts.
    pub fn ailment(&mut self, record: &Record, was_looping: bool) -> Option<Cause> {
        if let Some(obstacle) = self.obstacle(record) {
            return Some(obstacle);
        }
        let mut pod = record.summary::<Pod>();
        pod.restarts.retain(|restart| {
            let is_suspect = was_looping || !restart.is_ready;
            is_suspect && restart.recovers_at.is_none_or(|time| !self.has_passed(SignedDuration::ZERO, time))
        });
        if let Some(kill) = pod.restarts.iter().filter(|it| it.is_probed).find_map(|it| self.kill(record, it)) {
            return Some(kill);
        }
        let relapse = || pod.restarts.first().filter(|_| was_looping).map(Restart::crash_loop);
        if let Some(trouble) = pod.trouble.map(|(trouble, _)| trouble).or_else(relapse) {
            return Some(Cause { trouble, is_lasting: true });
        }
        let container = &pod.unready.iter().find(|it| self.has_passed(SignedDuration::ZERO, it.due))?.container;
        let how = how_it_fails(&self.events(record), container, Probe::Readiness);
        let message = format!("container {container} fails its readiness probe{how}");
        Some(Cause::new(Reason::ReadinessProbeFailing, message, false))
    }

    fn failed_mount(&mut self, pod: &Record) -> Option<Cause> {
        let causes = self.events(pod).into_iter().filter_map(|(notice, _)| match notice.what {
            Happening::SourceMissing { kind, name } => {
                let message = format!("the mounted {kind} {name} does not exist; create it, or correct its name");
                Some(Cause::new(Reason::FailedMount, message, self.has_passed(SOURCE_GRACE, notice.first)))
            }
            Happening::MountFailed(message) => Some(Cause::new(Reason::FailedMount, message, false)),
            _ => None,
        });
        Cause::gravest(causes)
    }

    /// A pod's status shows a kill as an ordinary exit.
    fn kill(&mut self, pod: &Record, restart: &Restart) -> Option<Cause> {
        let events = self.events(pod);
        // The kubelet drops events when there are many, so the last one may be about an earlier run.
        let looks_stopped = STOPPED.contains(&restart.code) && restart.reason != "OOMKilled";
        let probe = events.iter().rev().find_map(|(notice, _)| match &notice.what {
            Happening::Killed { container, probe } if *container == restart.container => {
                (looks_stopped || Some(notice.last) >= restart.began).then_some(*probe)
            }
            _ => None,
        })?;
        let (container, how) = (&restart.container, how_it_fails(&events, &restart.container, probe));
        let reason = if probe == Probe::Startup { Reason::StartupProbeFailing } else { Reason::LivenessProbeFailing };
        let message = format!("container {container} is killed for failing its {} probe{how}", probe.as_str());
        Some(Cause::new(reason, message, true))
    }
}

/// The end of a sentence about a probe; empty if no event tells.
fn how_it_fails(events: &[(Notice, u64)], name: &str, wanted: Probe) -> String {
    let found = events.iter().rev().find_map(|(notice, _)| match &notice.what {
        Happening::ProbeFailed { container, probe, how } if container == name && *probe == wanted => Some(how),
        _ => None,
    });
    found.map(|how| format!(": {how}")).unwrap_or_default()
}
