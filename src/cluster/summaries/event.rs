//! What is kept of an Event. Kubernetes tells some causes nowhere else, and only in words.
//!
//! What differs from one try to the next is left out, so that a status which quotes it is written once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skiperator_actors::Meta;

use super::time;
use crate::syntax::to_json;

/// Leaves out the most frequent events that tell of no cause. A field selector cannot list those that do.
pub const FIELD_SELECTOR: &str = "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started,\
    reason!=BackOff,reason!=SuccessfulDelete,reason!=ScalingReplicaSet,reason!=Completed,reason!=SawCompletedJob";

/// Bytes that are kept of a message.
const MAX_TEXT: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Probe {
    Liveness,
    Readiness,
    Startup,
}

impl Probe {
    const ALL: [Self; 3] = [Self::Liveness, Self::Readiness, Self::Startup];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Liveness => "liveness",
            Self::Readiness => "readiness",
            Self::Startup => "startup",
        }
    }
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Happening {
    ProbeFailed {
        container: String,
        probe: Probe,
        how: String,
    },
    Killed {
        container: String,
        probe: Probe,
    },
    /// A Secret or a ConfigMap that a volume needs.
    SourceMissing {
        kind: String,
        name: String,
    },
    MountFailed(String),
    /// A controller could not create a pod or its claim.
    Refused(String),
    Created,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Notice {
    pub what: Happening,
    /// When it first happened, and when last.
    pub first: Timestamp,
    pub last: Timestamp,
}

/// The index key of the events about the object with a UID.
pub fn about(namespace: &str, uid: &str) -> String {
    format!("event:{namespace}/{uid}")
}

pub fn index_keys(meta: &Meta, object: &Value) -> Vec<String> {
    let uid = object["involvedObject"]["uid"].as_str().filter(|_| happening(object).is_some());
    Vec::from_iter(uid.map(|uid| about(&meta.namespace, uid)))
}

/// A [`Notice`], or null.
pub fn summary(meta: &Meta, object: &Value) -> Value {
    let first = time(&object["firstTimestamp"]).or(meta.creation_timestamp).unwrap_or_default();
    to_json(happening(object).map(|what| Notice { what, first, last: time(&object["lastTimestamp"]).unwrap_or(first) }))
}

fn happening(event: &Value) -> Option<Happening> {
    let message = event["message"].as_str()?.trim_start_matches("(combined from similar events): ");
    let container = || {
        let (_, name) = event["involvedObject"]["fieldPath"].as_str()?.strip_suffix('}')?.split_once('{')?;
        Some(shortened(name))
    };
    match event["reason"].as_str()? {
        "Unhealthy" => {
            let (name, output) = message.split_once(" probe failed: ")?;
            let probe = Probe::ALL.into_iter().find(|probe| name.eq_ignore_ascii_case(probe.as_str()))?;
            Some(Happening::ProbeFailed { container: container()?, probe, how: probe_failure(output)? })
        }
        "Killing" => {
            let is_named = |probe: &Probe| message.contains(&format!("failed {} probe", probe.as_str()));
            Some(Happening::Killed { container: container()?, probe: Probe::ALL.into_iter().find(is_named)? })
        }
        "FailedMount" | "FailedAttachVolume" => {
            Some(missing_source(message).unwrap_or_else(|| Happening::MountFailed(shortened(message))))
        }
        "FailedCreate" => Some(Happening::Refused(refusal(message))),
        "SuccessfulCreate" => Some(Happening::Created),
        _ => None,
    }
}

/// In our own words. The output of a command is the container's, and could hold a secret.
fn probe_failure(output: &str) -> Option<String> {
    const KNOWN: [(&str, &str); 6] = [
        ("connection refused", "the connection is refused"),
        ("NOT_SERVING", "it answers NOT_SERVING"),
        ("deadline exceeded", "it does not answer in time"),
        ("Client.Timeout", "it does not answer in time"),
        ("timeout", "it does not answer in time"),
        ("timed out", "it does not answer in time"),
    ];
    if let Some(rest) = output.strip_prefix("HTTP probe failed with statuscode: ") {
        return Some(format!("it answers with the HTTP status {}", rest.get(..3)?.parse::<u16>().ok()?));
    }
    KNOWN.iter().find(|(sign, _)| output.contains(sign)).map(|(_, words)| (*words).into())
}

fn missing_source(message: &str) -> Option<Happening> {
    let (start, name) = message.strip_suffix("\" not found")?.rsplit_once(" \"")?;
    let kind = ["Secret", "ConfigMap"].into_iter().find(|kind| start.ends_with(&kind.to_lowercase()))?;
    Some(Happening::SourceMissing { kind: kind.into(), name: shortened(name) })
}

/// Why a controller may not create a pod, without the pod's random name and a quota's present use.
pub(super) fn refusal(message: &str) -> String {
    let leads = ["\" is forbidden: ", "\" is invalid: ", " failed error: ", "Error creating: "];
    let cause = leads.iter().find_map(|lead| message.split_once(lead)).map_or(message, |(_, cause)| cause);
    let around_use = cause.split_once(", used: ").zip(cause.split_once(", limited: "));
    let cause = around_use.map_or(cause.into(), |((start, _), (_, limit))| format!("{start}, limited: {limit}"));
    shortened(&format!("a pod cannot be created: {cause}"))
}

fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT)].into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(reason: &str, message: &str) -> Option<Happening> {
        happening(&json!({"reason": reason, "message": message, "involvedObject": {"fieldPath": "spec.containers{a}"}}))
    }

    #[test]
    fn every_try_against_a_quota_reads_the_same() {
        let quota = |used| format!("exceeded quota: small, requested: pods=1, used: pods={used}, limited: pods=2");
        let tries = [
            format!("Error creating: pods \"j-x7k2p\" is forbidden: {}", quota(2)),
            format!("(combined from similar events): Error creating: pods \"j-9qq4z\" is forbidden: {}", quota(3)),
            format!("create Pod a-0 in StatefulSet a failed error: pods \"a-0\" is forbidden: {}", quota(2)),
        ];
        let words = "a pod cannot be created: exceeded quota: small, requested: pods=1, limited: pods=2";
        for message in tries {
            assert_eq!(read("FailedCreate", &message), Some(Happening::Refused(words.into())));
        }
    }

    #[test]
    fn nothing_that_a_probe_printed_is_kept() {
        assert_eq!(read("Unhealthy", "Readiness probe failed: bad password hunter2"), None);
        for output in ["hunter2: connection refused", "HTTP probe failed with statuscode: 503\nhunter2"] {
            let kept = read("Unhealthy", &format!("Liveness probe failed: {output}")).unwrap();
            assert!(!format!("{kept:?}").contains("hunter2"), "{kept:?}");
        }
    }

    #[test]
    fn only_a_kill_for_a_probe_counts() {
        assert_eq!(read("Killing", "Stopping container a"), None);
        let killed = Happening::Killed { container: "a".into(), probe: Probe::Startup };
        assert_eq!(read("Killing", "Container a failed startup probe, will be restarted"), Some(killed));
    }

    #[test]
    fn a_missing_config_map_is_told_from_other_failed_mounts() {
        let missing = Happening::SourceMissing { kind: "ConfigMap".into(), name: "x".into() };
        let failed = |cause| format!("MountVolume.SetUp failed for volume \"cm-x\" : {cause}");
        assert_eq!(read("FailedMount", &failed("configmap \"x\" not found")), Some(missing));
        let other = failed("failed to sync configmap cache");
        assert_eq!(read("FailedMount", &other), Some(Happening::MountFailed(other)));
    }
}
