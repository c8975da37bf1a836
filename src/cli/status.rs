//! `skiperator status`.

use std::{io::Write, mem::discriminant, time::Duration};

use anyhow::{Context, bail};
use clap::Args;
use jiff::SignedDuration;
use serde_json::Value;
use skiperator_actors::{Api, ApiKind, Id};
use skiperator_crds::{ReleasePhase, Rollout, RolloutPhase, StatusEntry};
use tokio::time::{Instant, sleep};

use super::{
    crash_log::CrashLog,
    output::{self, BOLD, Format, GREEN, PLAIN, RED, Terminal, YELLOW},
    pods,
    sources::connect,
};
use crate::{
    cluster::{connection::Connection, kinds::*, labels::APP, ownership::identity, release::TRACK},
    compat::status_schema,
    plan::{Reason, SyncState},
    status::{RESTART_PENDING, health},
};

const KINDS: [&ApiKind; 3] = [&APPLICATION, &SKIPJOB, &ROUTING];
pub const POLL: Duration = Duration::from_millis(500);
/// How long an error must last to end a wait. Resources that are applied together can miss each other for a moment.
pub const GRACE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Status {
    /// NAME or KIND/NAME; without it, a line for each resource
    name: Option<String>,
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    #[arg(short = 'A', long, conflicts_with_all = ["name", "namespace"])]
    all_namespaces: bool,
    /// Follow the rollout or the job to its end
    #[arg(short, long, requires = "name")]
    wait: bool,
    /// How long to wait, such as 90s or 5m
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    timeout: SignedDuration,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// How many lines to show of a crashed container's log; 0 for none
    #[arg(long, value_name = "COUNT", default_value = "20", value_parser = clap::value_parser!(u16).range(..=1000))]
    log_lines: u16,
    #[command(flatten)]
    connection: Connection,
}

/// A resource as it was read.
struct Seen {
    id: Id,
    object: Value,
    status: skiperator_crds::Status,
    /// Of a running job: see [`pods::obstacle`].
    obstacle: Option<(String, bool)>,
}

enum Progress {
    Done,
    Waiting(String),
    Failed(String),
}

impl Status {
    pub async fn run(self, out: &mut Terminal) -> anyhow::Result<bool> {
        let (api, context_namespace) = connect(&self.connection).await?;
        let namespace = self.namespace.as_ref().unwrap_or(&context_namespace);
        let Some(name) = &self.name else {
            return self.list(out, &api, if self.all_namespaces { "" } else { namespace }).await;
        };
        let mut seen = find(&api, namespace, name).await?;
        seen.look_at_pods(&api).await;
        let timed_out = self.wait && !self.follow(&api, &mut seen).await?;
        match self.output {
            Some(format) => out.data(format, &seen.object["status"])?,
            None => seen.print(out)?,
        }
        if self.output.is_none() && self.log_lines > 0 && seen.may_have_crashed() {
            let log = CrashLog { api: &api, connection: &self.connection, namespace, lines: self.log_lines };
            log.print(out, &seen.pod_selector()).await?;
        }
        out.flush()?;
        match seen.progress() {
            Progress::Failed(cause) => output::note("failed", &cause),
            Progress::Waiting(cause) if timed_out => output::note("timed out", &cause),
            _ => return Ok(true),
        }
        Ok(false)
    }

    /// False if the time ran out.
    async fn follow(&self, api: &Api, seen: &mut Seen) -> anyhow::Result<bool> {
        let (started, mut told) = (Instant::now(), String::new());
        let (mut phase, mut since) = (discriminant(&Progress::Done), None);
        loop {
            let progress = seen.progress();
            if std::mem::replace(&mut phase, discriminant(&progress)) != phase {
                since = Some(Instant::now());
            }
            let has_lasted = since.is_none_or(|since| since.elapsed() > GRACE);
            match progress {
                Progress::Done if has_lasted || !seen.is_ready_on_start() => return Ok(true),
                Progress::Failed(_) if has_lasted => return Ok(true),
                Progress::Done | Progress::Failed(_) => {}
                Progress::Waiting(cause) => {
                    if std::mem::replace(&mut told, cause) != told {
                        output::note("waiting", &told);
                    }
                }
            }
            if started.elapsed() > self.timeout.unsigned_abs() {
                return Ok(false);
            }
            sleep(POLL).await;
            match api.get_json(&seen.id).await {
                Err(error) if !matches!(error.code(), 400..=428) => {}
                read => *seen = Seen::new(seen.id.kind, read?.with_context(|| format!("{} was deleted", seen.id))?),
            }
            seen.look_at_pods(api).await;
        }
    }

    async fn list(&self, out: &mut Terminal, api: &Api, namespace: &str) -> anyhow::Result<bool> {
        let mut all = Vec::new();
        for kind in KINDS {
            api.list(kind, "", namespace, |text| all.extend(serde_json::from_str(text).map(|it| Seen::new(kind, it))))
                .await?;
        }
        let failed = |seen: &Seen| matches!(seen.progress(), Progress::Failed(_));
        all.sort_by_cached_key(|seen| (!failed(seen), seen.id.clone()));
        match self.output {
            Some(format) => out.data(
                format,
                &all.iter().map(|it| (it.id.to_string(), it.object["status"].clone())).collect::<Value>(),
            )?,
            None => all.iter().try_for_each(|seen| match seen.progress() {
                Progress::Done => out.line(GREEN, &format!("{}: ready", seen.id)),
                Progress::Waiting(cause) => out.line(YELLOW, &format!("{}: {cause}", seen.id)),
                Progress::Failed(cause) => out.line(RED, &format!("{}: failed: {cause}", seen.id)),
            })?,
        }
        Ok(!all.iter().any(failed))
    }
}

async fn find(api: &Api, namespace: &str, name: &str) -> anyhow::Result<Seen> {
    let (given, name) = name.split_once('/').unwrap_or(("", name));
    let given = given.split('.').next().unwrap_or_default().to_lowercase();
    let kinds: Vec<_> = KINDS.into_iter().filter(|kind| kind.plural.starts_with(&given)).collect();
    if kinds.is_empty() {
        bail!("{given:?} is not application, skipjob or routing; name a namespace with -n");
    }
    for kind in kinds {
        if let Some(object) = api.get_json(&kind.id(namespace, name)).await? {
            return Ok(Seen::new(kind, object));
        }
    }
    bail!("found nothing named {name} in the namespace {namespace}")
}

/// Its phase and message are then the release's, while its counts are of pods that may have an earlier revision.
fn is_about_release(rollout: &Rollout) -> bool {
    rollout.reason.as_ref().is_some_and(|reason| *reason == Reason::Releasing || *reason == Reason::RevisionRejected)
}

fn describe(rollout: &Rollout) -> String {
    let Rollout { desired, updated, ready, .. } = rollout;
    if is_about_release(rollout) {
        return rollout.message.clone().unwrap_or_default();
    }
    let cause: String =
        [&rollout.reason, &rollout.message].into_iter().flatten().map(|part| format!(": {part}")).collect();
    format!(
        "rollout {}, {updated} of {desired} pods updated, {ready} ready{cause}",
        rollout.phase.as_str().to_lowercase()
    )
}

impl Seen {
    fn new(kind: &'static ApiKind, object: Value) -> Self {
        let [namespace, name] =
            ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
        let mut status = serde_json::from_value(object["status"].clone()).unwrap_or_default();
        status_schema::unfold(&mut status);
        Self { id: kind.id(namespace, name), status, object, obstacle: None }
    }

    async fn look_at_pods(&mut self, api: &Api) {
        if self.status.holds("Running") {
            self.obstacle = pods::obstacle(api, self.id.namespace(), &self.pod_selector()).await;
        }
        pods::refresh_counts(api, &self.id, &mut self.status).await;
    }

    /// The pods that have the spec. Those of a canary or a `before` Job differ from the stable ones in two labels.
    fn pod_selector(&self) -> String {
        use ReleasePhase::{AwaitingPromotion, Before, Canary, Rejected};
        let phase = self.status.release.as_ref().map(|release| release.phase);
        let is_tracked = matches!(phase, Some(Before | Canary | AwaitingPromotion | Rejected));
        let labels = identity(&self.id).into_iter().filter(|(key, _)| !is_tracked || key != APP);
        let terms = labels.map(|(key, value)| format!("{key}={value}")).chain(is_tracked.then(|| TRACK.to_owned()));
        terms.collect::<Vec<_>>().join(",")
    }

    fn may_have_crashed(&self) -> bool {
        let is_unfinished = self.status.rollout.as_ref().is_none_or(|it| it.phase != RolloutPhase::Complete);
        if self.id.kind == &SKIPJOB {
            self.status.holds("Failed")
        } else {
            self.id.kind == &APPLICATION && is_unfinished
        }
    }

    /// Without a probe, a pod counts as ready for the moment before it crashes.
    fn is_ready_on_start(&self) -> bool {
        self.status.rollout.is_some() && ["readiness", "startup"].iter().all(|it| self.object["spec"][it].is_null())
    }

    fn progress(&self) -> Progress {
        let generation = self.object["metadata"]["generation"].as_i64();
        let Some(ready) = self.status.condition("Ready").filter(|ready| ready.observed_generation >= generation) else {
            return Progress::Waiting("the operator has not seen this version yet".into());
        };
        let is_scheduled = self.object["spec"].get("cron").is_some();
        if let Some((_, message)) = health::failure(&self.status) {
            return Progress::Failed(message.into());
        }
        if let Some((cause, lasting)) = self.obstacle.clone() {
            return if lasting { Progress::Failed(cause) } else { Progress::Waiting(cause) };
        }
        match &self.status.rollout {
            Some(rollout) if rollout.phase == RolloutPhase::Failed => Progress::Failed(describe(rollout)),
            Some(rollout) if rollout.phase == RolloutPhase::Progressing => Progress::Waiting(describe(rollout)),
            _ if ready.reason == Reason::JobRunning => Progress::Waiting(ready.message.clone()),
            _ if self.status.holds("Ready") || (is_scheduled && ready.reason == Reason::JobPending) => Progress::Done,
            _ => Progress::Waiting(ready.message.clone()),
        }
    }

    fn print(&self, out: &mut Terminal) -> std::io::Result<()> {
        let style = |entry: &StatusEntry| match SyncState::of(entry) {
            Some(SyncState::Error) => (0, RED),
            Some(SyncState::Synced) => (2, PLAIN),
            _ => (1, YELLOW),
        };
        let (status, warnings) = (&self.status, &self.status.warnings);
        out.line(BOLD, &self.id.to_string())?;
        if let Some(ready) = status.condition("Ready") {
            let line = format!("Ready: {} ({}): {}", ready.status.as_str(), ready.reason, ready.message);
            out.line(style(&status.summary).1, &line)?;
        }
        if let Some(release) = &status.release {
            out.line(PLAIN, &format!("Release ({}): {}", release.phase.as_str(), release.message))?;
        }
        match &status.rollout {
            Some(rollout) if is_about_release(rollout) => {
                out.line(PLAIN, &format!("Workload: {} of {} pods ready", rollout.ready, rollout.desired))?
            }
            Some(rollout) => out.line(PLAIN, &format!("Workload: {}", describe(rollout)))?,
            None if self.id.kind == &APPLICATION => {
                out.line(PLAIN, "Workload: not reported; that needs this operator's CRDs")?
            }
            None => {}
        }
        if let Some(pending) = status.condition(RESTART_PENDING) {
            out.line(YELLOW, &format!("Restart pending ({}): {}", pending.reason, pending.message))?;
        }
        status.url.iter().try_for_each(|url| out.line(PLAIN, &format!("URL: {url}")))?;
        status.trace_id.iter().try_for_each(|id| out.line(PLAIN, &format!("Trace of the last change: {id}")))?;
        warnings.iter().try_for_each(|it| out.line(YELLOW, &format!("Warning ({}): {}", it.reason, it.message)))?;
        let mut children: Vec<_> = status.subresources.iter().filter(|(key, _)| !key.starts_with("Run[")).collect();
        children.sort_by_key(|(_, entry)| style(entry).0);
        for (index, (key, entry)) in children.iter().enumerate() {
            let branch = if index + 1 == children.len() { "└─" } else { "├─" };
            let detail =
                if SyncState::Synced.is_state_of(entry) { String::new() } else { format!(": {}", entry.message) };
            out.line(style(entry).1, &format!("{branch} {key} {}{detail}", entry.status))?;
        }
        Ok(())
    }
}
