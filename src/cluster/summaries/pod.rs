//! What is kept of a pod: what its own status shows to be wrong with it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skiperator_actors::Meta;

use super::{Trouble, condition, items, text, time};
use crate::syntax::to_json;

pub const CRASH_LOOP: &str = "CrashLoopBackOff";

/// Reasons for a container to wait that more waiting is unlikely to cure.
const LASTING: [&str; 7] = [
    CRASH_LOOP,
    "ImagePullBackOff",
    "ErrImagePull",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
];

/// The labels by which a Deployment, a StatefulSet and a Job mark a pod's template.
const REVISION_LABELS: [&str; 3] =
    ["pod-template-hash", "controller-revision-hash", "batch.kubernetes.io/controller-uid"];

/// A container has recovered once it has run half as long again as last time, and this much more.
const RECOVERY_MARGIN: SignedDuration = SignedDuration::from_secs(10);
/// Or for this long, after which the kubelet forgets its backoff too.
const LONGEST_RECOVERY: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pod {
    /// Tells the pods of one template from those of another.
    pub revision: String,
    /// What keeps it from running, and whether waiting is unlikely to cure that.
    pub trouble: Option<(Trouble, bool)>,
    /// It is on a node, and was given no sidecar.
    pub unproxied: bool,
    /// It is on a node, which has yet to set up its volumes.
    pub unmounted: bool,
    /// Unset if it is ready, or no node has said yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restarts: Vec<Restart>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unready: Vec<Unready>,
}

/// A container that has ended, and is or will be started again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Restart {
    pub container: String,
    /// It has a probe for which the kubelet would kill it.
    pub is_probed: bool,
    pub is_ready: bool,
    /// How its last run ended, and when that run began.
    pub code: i64,
    pub reason: String,
    pub began: Option<Timestamp>,
    /// When it will have outlived that run. Unset while it is not running.
    pub recovers_at: Option<Timestamp>,
}

impl Restart {
    pub fn crash_loop(&self) -> Trouble {
        crash_loop(&self.container, self.code, &self.reason)
    }
}

/// A running container that has not passed its readiness probe.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unready {
    pub container: String,
    /// When it will have had as many tries as its probe allows.
    pub due: Timestamp,
}

pub fn summary(meta: &Meta, object: &Value) -> Value {
    to_json(read(meta, object))
}

/// Whether it shows anything from which a cause could come, now or once it has lasted.
pub fn is_suspect(meta: &Meta, object: &Value) -> bool {
    let Pod { trouble, unmounted, restarts, unready, revision: _, unproxied: _, unready_since: _ } = read(meta, object);
    trouble.is_some() || unmounted || !restarts.is_empty() || !unready.is_empty()
}

fn read(meta: &Meta, object: &Value) -> Pod {
    let status = &object["status"];
    let revision = REVISION_LABELS.iter().find_map(|key| meta.labels.get(*key));
    let has_ended = ["Succeeded", "Failed"].iter().any(|phase| status["phase"] == *phase);
    let is_placed = object["spec"]["nodeName"].is_string() && !has_ended;
    let has_sandbox = condition(status, "PodReadyToStartContainers")["status"] == "True";
    let ready = condition(status, "Ready");
    let containers = || container_statuses(object).map(|status| (spec_of(object, status), status));
    Pod {
        revision: revision.cloned().unwrap_or_default(),
        trouble: trouble(object),
        unproxied: is_placed && !meta.annotations.contains_key("sidecar.istio.io/status"),
        unmounted: is_placed && status["phase"] == "Pending" && !has_sandbox,
        unready_since: time(&ready["lastTransitionTime"]).filter(|_| ready["status"] == "False"),
        restarts: containers().filter_map(|(spec, status)| restart(spec, status)).collect(),
        unready: containers().filter_map(|(spec, status)| unready(spec, status)).collect(),
    }
}

/// In the order in which the containers start.
pub fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["status"]["initContainerStatuses"]).chain(items(&pod["status"]["containerStatuses"]))
}

fn spec_of<'a>(pod: &'a Value, status: &Value) -> &'a Value {
    let mut containers = items(&pod["spec"]["containers"]).chain(items(&pod["spec"]["initContainers"]));
    containers.find(|container| container["name"] == status["name"]).unwrap_or(&Value::Null)
}

fn last_exit(status: &Value) -> &Value {
    status["state"].get("terminated").unwrap_or(&status["lastState"]["terminated"])
}

fn restart(spec: &Value, status: &Value) -> Option<Restart> {
    let (exit, is_ready) = (last_exit(status), status["ready"] == true);
    // An init container that has done its work counts as ready.
    let is_done = is_ready && status["state"]["terminated"].is_object();
    let code = exit["exitCode"].as_i64().filter(|_| !is_done)?;
    let began = time(&exit["startedAt"]);
    let lasted = began.zip(time(&exit["finishedAt"])).map(|(began, ended)| ended.duration_since(began));
    let recovery = (lasted.unwrap_or_default() * 3 / 2 + RECOVERY_MARGIN).min(LONGEST_RECOVERY);
    Some(Restart {
        container: text(&status["name"]),
        is_probed: spec["livenessProbe"].is_object() || spec["startupProbe"].is_object(),
        is_ready,
        code,
        reason: text(&exit["reason"]),
        began,
        recovers_at: time(&status["state"]["running"]["startedAt"]).and_then(|start| start.checked_add(recovery).ok()),
    })
}

fn unready(spec: &Value, status: &Value) -> Option<Unready> {
    // Until its startup probe has passed, nothing asks whether it is ready.
    let probe = spec.get("readinessProbe").filter(|_| status["ready"] != true && status["started"] != false)?;
    let [delay, period, tries] =
        ["initialDelaySeconds", "periodSeconds", "failureThreshold"].map(|field| probe[field].as_i64().unwrap_or(0));
    let allowed = SignedDuration::from_secs(period.saturating_mul(tries).saturating_add(delay));
    let due = time(&status["state"]["running"]["startedAt"])?.checked_add(allowed).ok()?;
    Some(Unready { container: text(&status["name"]), due })
}

fn crash_loop(container: &str, code: i64, reason: &str) -> Trouble {
    Trouble(CRASH_LOOP.into(), format!("container {container} keeps exiting, last with code {code} ({reason})"))
}

/// As [`Pod::trouble`].
pub fn trouble(pod: &Value) -> Option<(Trouble, bool)> {
    let of_container = |status: &Value| {
        let (name, state) = (text(&status["name"]), &status["state"]);
        // Between restarts, the kubelet shows a crash loop now as waiting and now as terminated.
        let looping = state["terminated"].is_object() && status["restartCount"].as_i64() > Some(0);
        let reason = match looping && status["ready"] != true {
            true => CRASH_LOOP,
            false => state["waiting"]["reason"].as_str().filter(|reason| LASTING.contains(reason))?,
        };
        let exit = last_exit(status);
        let trouble = match reason {
            CRASH_LOOP => crash_loop(&name, exit["exitCode"].as_i64().unwrap_or_default(), &text(&exit["reason"])),
            // The kubelet shows these two by turns, and in the second it quotes the first.
            "ErrImagePull" | "ImagePullBackOff" => {
                let message = text(&state["waiting"]["message"]);
                let cause = message.split_once(": ErrImagePull: ").map_or(message.as_str(), |(_, cause)| cause);
                Trouble("ImagePullBackOff".into(), format!("container {name}: {cause}"))
            }
            _ => Trouble(reason.into(), format!("container {name}: {}", text(&state["waiting"]["message"]))),
        };
        Some((trouble, true))
    };
    let unscheduled = Some(condition(&pod["status"], "PodScheduled")).filter(|it| it["status"] == "False");
    let unscheduled = || unscheduled.map(|it| (Trouble(text(&it["reason"]), text(&it["message"])), false));
    container_statuses(pod).find_map(of_container).or_else(unscheduled)
}
