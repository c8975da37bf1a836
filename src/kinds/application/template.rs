//! An Application's pod template.

use k8s_openapi::api::core::v1::{Container, PodTemplateSpec, VolumeDevice};
use skiperator_actors::Labels;
use skiperator_crds::{ApplicationSpec, ExtraContainer};

use super::{check::App, stateful_set};
use crate::{
    builders::{
        identity::{gcp, provider::Provider},
        observability,
        pod::{
            self, Containers, PodContents, PullPolicy, RunAs, container_parts, init, pod_fields,
            volumes::{self, Volumes},
        },
        ports::is_worker,
    },
    cluster::{labels, summaries::Fixed},
    compat::template::Compat,
    facts::{Facts, pins::Pins},
    plan::labelling::{self, Labelling},
    syntax::names::given,
};

/// What the template is made from, besides the spec.
pub(super) struct Inputs<'a> {
    pub facts: &'a Facts<'a>,
    pub labelling: &'a Labelling,
    /// Of the live StatefulSet. Its claim templates stand, whatever the spec says of them now.
    pub fixed: Option<&'a Fixed>,
    pub pins: &'a Pins,
    pub pull_secrets: &'a [String],
}

pub(super) fn template(app: &App, inputs: &Inputs, compat: Compat) -> PodTemplateSpec {
    let (spec, name, settings) = (app.spec, inputs.facts.name, inputs.facts.settings);
    let has_sidecar = compat.has_sidecar(inputs.facts);
    let pull_policy = if settings.config.enable_locally_built_images { PullPolicy::Never } else { PullPolicy::Always };
    let (run_as, mut volumes) = (RunAs::of_pod(settings, spec.security_context.as_ref()), Volumes::default());

    let mut main = container_parts!(name, spec).build(&mut volumes, pull_policy, run_as);
    pod::allow_low_ports(&mut main);
    let mut ports = pod::ports(container_port(spec), &spec.additional_ports);
    ports.extend(has_sidecar.then(pod::metrics_port));
    main.ports = Some(ports);
    if gcp::account(spec.gcp.as_ref()).is_some() {
        gcp::mount_credentials(&mut main, &mut volumes, name, &settings.config);
    }
    for provider in Provider::all(spec).filter(|provider| provider.enabled) {
        provider.mount_credentials(&mut main, &mut volumes, name);
    }
    attach_claims(&mut main, app, inputs.fixed);

    let mut containers = Containers::new(main);
    if let Some(proxy) = gcp::cloud_sql(spec.gcp.as_ref()) {
        let container = gcp::proxy_container(&settings.cloud_sql_proxy_image, proxy);
        containers.add_sidecar(gcp::proxy_type(proxy, &spec.init_containers), container);
    }
    for extra in &spec.extra_containers {
        let container = extra_container(extra, &mut volumes, pull_policy, run_as);
        containers.add_sidecar(extra.kind.unwrap_or_default(), container);
    }
    containers.add_run_once(init::containers(&spec.init_containers, &mut volumes, pull_policy, run_as));

    let own_labels = labelling::own_pod_labels(name, &spec.image, app.team.as_deref());
    let contents = PodContents {
        labels: compat.pod_labels(inputs.labelling, own_labels, &spec.image),
        annotations: annotations(spec, has_sidecar),
        containers,
        volumes,
        service_account: name,
        pull_secrets: inputs.pull_secrets,
        restart_policy: "Always",
        fields: pod_fields!(spec),
        spread_from: name,
    };
    with_images(pod::template(contents, settings), inputs.pins)
}

/// A worker has none.
fn container_port(spec: &ApplicationSpec) -> Option<i64> {
    (!is_worker(spec)).then_some(spec.port)
}

pub(super) fn with_images(mut template: PodTemplateSpec, images: &Pins) -> PodTemplateSpec {
    let Some(pod) = &mut template.spec else { return template };
    for container in pod.containers.iter_mut().chain(pod.init_containers.iter_mut().flatten()) {
        if let Some(image) = images.get(&container.name) {
            container.image = Some(image.clone());
        }
    }
    template
}

fn attach_claims(container: &mut Container, app: &App, live: Option<&Fixed>) {
    let claims = app.stateful.iter().flat_map(|stateful| &stateful.volume_claim_templates);
    for claim in claims.filter(|claim| live.is_none_or(|live| live.claims.contains(&claim.name))) {
        if live.map_or(stateful_set::is_block(claim), |live| live.devices.contains(&claim.name)) {
            let device = VolumeDevice { name: claim.name.clone(), device_path: claim.mount_path.clone() };
            container.volume_devices.get_or_insert_default().push(device);
        } else {
            let mount = volumes::mount(&claim.name, &claim.mount_path, given(&claim.sub_path));
            container.volume_mounts.get_or_insert_default().push(mount);
        }
    }
}

fn annotations(spec: &ApplicationSpec, has_sidecar: bool) -> Labels {
    let mut annotations =
        labels::of(&[("prometheus.io/scrape", "true"), ("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")]);
    if has_sidecar {
        annotations.extend(match &spec.prometheus {
            Some(prometheus) => {
                observability::scrape_annotations(prometheus, container_port(spec), &spec.additional_ports)
            }
            None => labels::of(&[("prometheus.istio.io/merge-metrics", "false")]),
        });
    }
    annotations.extend(spec.pod_settings.iter().flat_map(|settings| settings.annotations.clone()));
    annotations.insert("argocd.argoproj.io/sync-options".into(), "Prune=false".into());
    annotations
}

fn extra_container(extra: &ExtraContainer, volumes: &mut Volumes, pull_policy: PullPolicy, pod: RunAs) -> Container {
    let run_as = pod.overridden_by(extra.security_context.as_ref());
    let mut container = Container {
        ports: Some(pod::ports(None, &extra.additional_ports)),
        ..container_parts!(&extra.name, extra).build(volumes, pull_policy, run_as)
    };
    if extra.additional_ports.iter().any(|port| port.port < 1024) {
        pod::allow_low_ports(&mut container);
    }
    container
}
