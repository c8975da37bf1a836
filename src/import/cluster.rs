//! Reading one namespace of a cluster. It only lists, and never Secrets.

use anyhow::Context;
use serde_json::Value;
use skiperator_actors::{Api, ApiKind};

use super::note::{Note, NoteKind};

/// Declared anew, since the operator's own declarations list only what it manages.
static KINDS: [ApiKind; 12] = [
    ApiKind::new("apps/v1", "Deployment", "deployments"),
    ApiKind::new("apps/v1", "StatefulSet", "statefulsets"),
    ApiKind::new("apps/v1", "DaemonSet", "daemonsets"),
    ApiKind::new("batch/v1", "CronJob", "cronjobs"),
    ApiKind::new("batch/v1", "Job", "jobs"),
    ApiKind::new("v1", "Service", "services"),
    ApiKind::new("v1", "ServiceAccount", "serviceaccounts"),
    ApiKind::new("v1", "ConfigMap", "configmaps"),
    ApiKind::new("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    ApiKind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    ApiKind::new("networking.k8s.io/v1", "Ingress", "ingresses"),
    ApiKind::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
];

/// The objects, and a note for each kind that the user may not list.
pub async fn read(api: &Api, namespace: &str) -> anyhow::Result<(Vec<Value>, Vec<Note>)> {
    let (mut objects, mut notes) = (Vec::new(), Vec::new());
    for kind in &KINDS {
        let mut listed = Vec::new();
        match api.list(kind, "", namespace, |text| listed.push(serde_json::from_str::<Value>(text))).await {
            Err(error) if error.code() == 403 => notes.push(Note {
                kind: NoteKind::LeftOut,
                message: "you may not list this kind, so the result lacks what its objects say".into(),
                place: None,
                object: kind.kind.into(),
                field: String::new(),
            }),
            result => result.with_context(|| format!("cannot list {}", kind.full_name()))?,
        }
        for object in listed {
            let mut object = object.with_context(|| format!("cannot read a {}", kind.kind))?;
            // The items of a list do not say what they are.
            (object["apiVersion"], object["kind"]) = (kind.api_version.into(), kind.kind.into());
            objects.push(object);
        }
    }
    Ok((objects, notes))
}
