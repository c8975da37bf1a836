//! An Application's pod template.

use serde_json::{Value, json};
use skiperator_crds::{ContainerType, ExtraContainer};

use super::{App, images::Pins};
use crate::{
    builders::{
        identity::{digdirator::Provider, gcp},
        observability,
        pod::{self, Compat, Frame, Pod},
    },
    cluster::labels,
    container_parts,
    plan::PlanBuilder,
    syntax::names,
};

/// `claims` names the claim templates that can be mounted.
pub(super) fn template(
    draft: &PlanBuilder,
    app: &App,
    claims: Option<&[String]>,
    pins: &Pins,
    compat: Compat,
) -> Value {
    let spec = app.spec;
    let own = pod::own_labels(draft.facts.name, &spec.image, app.team.as_deref(), compat);
    let mut pod = Pod::new(draft.labels.of_pod(own, compat));
    annotate(app, &mut pod, compat.has_sidecar(draft));
    let pull_policy = if draft.facts.settings.config.enable_locally_built_images { "Never" } else { "Always" };

    let mut main = container_parts!(draft.facts.name, spec).build(&mut pod, pull_policy);
    pod::allow_low_ports(&mut main);
    main["ports"] = pod::ports(Some(spec.port), &spec.additional_ports, compat.has_sidecar(draft));
    if gcp::account(spec.gcp.as_ref()).is_some() {
        gcp::mount_credentials(draft, &mut pod, &mut main);
    }
    for provider in Provider::all(spec).filter(|provider| provider.enabled) {
        let (secret, path) = (provider.secret(draft.facts.name), format!("/var/run/secrets/skip/{}", provider.name));
        pod.volume(&secret, "secret", json!({"secretName": secret, "defaultMode": 0o644}));
        pod::push(&mut main, "volumeMounts", json!({"name": secret, "mountPath": path, "readOnly": true}));
        pod::push(&mut main, "envFrom", json!({"secretRef": {"name": secret}}));
    }
    let templates = app.stateful.iter().flat_map(|stateful| &stateful.volume_claim_templates);
    for claim in templates.filter(|claim| claims.is_none_or(|names| names.contains(&claim.name))) {
        let mount =
            json!({"name": claim.name, "mountPath": claim.mount_path, "subPath": names::given(&claim.sub_path)});
        pod::push(&mut main, "volumeMounts", mount);
    }
    pod.containers.push(main);
    pod.containers.extend(gcp::cloud_sql(spec.gcp.as_ref()).map(|proxy| gcp::proxy_container(draft, proxy)));
    spec.extra_containers.iter().for_each(|extra| add_extra(&mut pod, extra, pull_policy));

    for container in pod.containers.iter_mut().chain(&mut pod.init_containers) {
        if let Some(pinned) = container["name"].as_str().and_then(|name| pins.get(name)) {
            container["image"] = pinned.as_str().into();
        }
    }
    let frame = Frame {
        service_account: draft.facts.name,
        restart_policy: "Always",
        priority: spec.priority,
        settings: spec.pod_settings.as_ref(),
        spread_from: draft.facts.name,
    };
    pod.template(draft, &frame)
}

fn annotate(app: &App, pod: &mut Pod, has_sidecar: bool) {
    let spec = app.spec;
    pod.annotations =
        labels::of(&[("prometheus.io/scrape", "true"), ("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")]);
    if has_sidecar {
        pod.annotations.extend(match &spec.prometheus {
            Some(prometheus) => observability::scrape_annotations(prometheus, Some(spec.port), &spec.additional_ports),
            None => labels::of(&[("prometheus.istio.io/merge-metrics", "false")]),
        });
    }
    pod.annotations.extend(spec.pod_settings.iter().flat_map(|settings| settings.annotations.clone()));
    pod.annotations.insert("argocd.argoproj.io/sync-options".into(), "Prune=false".into());
}

fn add_extra(pod: &mut Pod, extra: &ExtraContainer, pull_policy: &str) {
    let mut container = container_parts!(&extra.name, extra).build(pod, pull_policy);
    container["args"] = json!(extra.args);
    container["ports"] = pod::ports(None, &extra.additional_ports, false);
    if extra.additional_ports.iter().any(|port| port.port < 1024) {
        pod::allow_low_ports(&mut container);
    }
    if extra.kind == Some(ContainerType::Init) {
        container["restartPolicy"] = "Always".into();
        pod.init_containers.push(container);
    } else {
        pod.containers.push(container);
    }
}
