//! The Deployment or the StatefulSet.

use serde_json::{Value, json};
use skiperator_actors::strip_empty;
use skiperator_crds::{ClaimTemplate, Stateful, StrategyType};

use super::{App, drain, images, replicas::Replicas, rollout, template::template};
use crate::{
    builders::{exposure, pod},
    cluster::{
        kinds::{DEPLOYMENT, POD, STATEFUL_SET},
        summaries::{Fixed, Workload},
    },
    plan::{PlanBuilder, Reason, findings::WorkloadRef},
    syntax::quantity,
};

pub(super) fn workload(draft: &mut PlanBuilder, app: &App) {
    let id =
        if app.stateful.is_some() { &STATEFUL_SET } else { &DEPLOYMENT }.id(draft.facts.namespace, draft.facts.name);
    let live: Option<Workload> = draft.facts.child(&id).map(|record| record.summary());
    let held_back = app.stateful.and_then(|stateful| stateful.partition).unwrap_or(0).into();
    draft.findings.workload = Some(WorkloadRef { id: id.clone(), held_back });
    if live.as_ref().is_some_and(|live| rollout::needs_pods(live, held_back)) {
        draft.findings.watch = Some(&POD);
    }
    if exposure::has_lost_sidecars(draft, &draft.facts.resource.id, app.spec) {
        let message = "is left as it is until the namespace injects sidecars again, or no tokens are required";
        draft.findings.warn(Reason::SettingNotApplied, "spec", format!("the pod template {message}"));
        return draft.hold(id);
    }
    let Some(pins) = images::pin(draft, app, live.as_ref()) else { return draft.hold(id) };

    let fixed = live.as_ref().and_then(|live| live.fixed.as_ref());
    let mut spec = match app.stateful {
        Some(stateful) => stateful_set(draft, stateful, fixed),
        None => deployment(app),
    };
    let claims = fixed.map(|fixed| &fixed.claims[..]);
    let build = |draft: &PlanBuilder, compat| template(draft, app, claims, &pins, compat);
    spec["template"] = pod::choose_template(draft, &id, live.as_ref().map(|live| live.template), build);
    drain::add_pause(&mut spec["template"], draft.facts.settings.drain_seconds, live.as_ref());
    spec["selector"] = json!({"matchLabels": {"app": draft.facts.name}});
    spec["revisionHistoryLimit"] = 2.into();
    // The autoscaler's count stands. It never scales up from zero, so it is given one pod to start from.
    let running = live.map_or(0, |live| live.replicas);
    let is_scaled = matches!(app.replicas, Replicas::Scaled { .. });
    spec["replicas"] = if is_scaled { running.max(1) } else { app.replicas.least().into() }.into();

    let host = app.spec.ingresses.first().and_then(|entry| entry.split('+').next());
    let link = host.map(|host| json!({"link.argocd.argoproj.io/external-link": format!("https://{host}")}));
    let mut body = json!({"metadata": {"annotations": link}});
    body["spec"] = spec;
    let child = draft.add_at(id, body);
    if is_scaled && running > 0 {
        child.keep = &["/spec/replicas"];
    }
}

fn deployment(app: &App) -> Value {
    let strategy = match app.spec.strategy.as_ref().map(|strategy| strategy.kind).unwrap_or_default() {
        StrategyType::Recreate => json!({"type": "Recreate"}),
        StrategyType::RollingUpdate => {
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}})
        }
    };
    json!({"strategy": strategy, "progressDeadlineSeconds": 600})
}

fn stateful_set(draft: &mut PlanBuilder, stateful: &Stateful, live: Option<&Fixed>) -> Value {
    let spec = json!({
        "serviceName": format!("{}-headless", draft.facts.name),
        "podManagementPolicy": stateful.pod_management_policy.unwrap_or_default(),
        "updateStrategy": {
            "type": "RollingUpdate",
            "rollingUpdate": stateful.partition.map(|partition| json!({"partition": partition})),
        },
        "persistentVolumeClaimRetentionPolicy": {
            "whenDeleted": stateful.pvc_retention_when_deleted.unwrap_or_default(),
            "whenScaled": stateful.pvc_retention_when_scaled.unwrap_or_default(),
        },
        "volumeClaimTemplates": stateful.volume_claim_templates.iter().map(claim).collect::<Value>(),
    });
    if let Some(live) = live {
        let wanted = Fixed::of(&spec);
        let edited = [
            ("podManagementPolicy", wanted.policy != live.policy),
            ("volumeClaimTemplates", (wanted.claims, wanted.digest) != (live.claims.clone(), live.digest)),
        ];
        for (field, _) in edited.into_iter().filter(|(_, edited)| *edited) {
            let message = "cannot be changed in a StatefulSet; delete that with --cascade=orphan to have it made anew";
            draft.findings.warn(Reason::SettingNotApplied, format!("spec.stateful.{field}"), message);
        }
    }
    spec
}

fn claim(template: &ClaimTemplate) -> Value {
    let mut spec = json!(template.spec);
    spec["resources"] = quantity::resources(template.spec.resources.as_ref());
    spec["volumeMode"] = template.spec.volume_mode.as_deref().unwrap_or("Filesystem").into();
    let [labels, annotations] =
        [&template.labels, &template.annotations].map(|map| Some(map).filter(|map| !map.is_empty()));
    let mut claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": template.name, "labels": labels, "annotations": annotations},
        "spec": spec,
        "status": {"phase": "Pending"},
    });
    strip_empty(&mut claim);
    claim
}
