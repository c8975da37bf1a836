//! A Deployment or a StatefulSet, as an Application.

use std::collections::BTreeMap;

use skiperator_actors::Labels;
use skiperator_crds::{ApplicationSpec, IntOrString, RollingUpdate, Strategy};

use super::{
    inventory::{Inventory, Kind},
    note::NoteKind,
    pod, scaling,
    services::{self, Endpoint},
    source::{Field, Source},
    stateful,
    workload::Workload,
};
use crate::builders::pod::REVISION_HISTORY;

/// Kubernetes's defaults.
const DEFAULT_HISTORY: i32 = 10;
const DEFAULT_PROGRESS_DEADLINE: i32 = 600;
const DEFAULT_PACE: &str = "25%";

pub fn take<'a>(workload: &Workload<'a>, inventory: &Inventory<'a>) -> (ApplicationSpec, Vec<Endpoint<'a>>) {
    let given = workload.source.at("spec");
    given.key("paused").same_as(false);
    given.key("minReadySeconds").same_as(0);
    [DEFAULT_HISTORY, REVISION_HISTORY]
        .into_iter()
        .for_each(|count| _ = given.key("revisionHistoryLimit").same_as(count));
    workload.pod.key("restartPolicy").same_as("Always");
    take_selector(workload, &given.key("selector"));

    // Before the pod, whose mounts are those that the claim templates leave.
    let stateful = (workload.kind == Kind::StatefulSet).then(|| stateful::take(workload)).flatten();
    let pod::Pod { main, extra_containers, labels, team } = pod::take(workload, inventory);
    let mut spec = ApplicationSpec {
        image: main.image,
        image_pull_secrets: main.image_pull_secrets,
        command: main.command,
        args: main.args,
        env: main.env,
        env_from: main.env_from,
        files_from: main.files_from,
        resources: main.resources,
        liveness: main.liveness,
        readiness: main.readiness,
        startup: main.startup,
        init_containers: main.init_containers,
        security_context: main.security_context,
        node_selector: main.node_selector,
        tolerations: main.tolerations,
        service_account: main.service_account,
        priority: main.priority,
        pod_settings: main.pod_settings,
        replicas: Some(scaling::take(workload, inventory, stateful.is_some())),
        extra_containers,
        labels,
        team,
        stateful,
        ..ApplicationSpec::default()
    };
    if workload.kind == Kind::Deployment {
        spec.strategy = strategy(&given.key("strategy"));
        let deadline = given.key("progressDeadlineSeconds").take();
        spec.progress_deadline_seconds = deadline.filter(|seconds| *seconds != DEFAULT_PROGRESS_DEADLINE);
    }
    let services = services::selecting(workload, inventory);
    let endpoints = services::take(workload, &services, inventory, &mut spec);
    let service = services.first().copied().filter(|_| !endpoints.is_empty());
    spec.resource_labels = resource_labels(workload, &spec, service);
    (spec, endpoints)
}

fn take_selector(workload: &Workload, selector: &Field) {
    let has_only_app = selector.entries().len() == 1 && selector.key("matchLabels").entries().len() == 1;
    if !(has_only_app && selector.at("matchLabels.app").same_as(workload.app.as_str())) {
        let message = "the operator selects by the app label alone, and a selector is immutable, so the workload cannot \
                       be adopted in place";
        selector.explain(NoteKind::Changed, message);
    }
}

fn strategy(given: &Field) -> Option<Strategy> {
    let pace = |key: &str| {
        let pace = given.key("rollingUpdate").key(key).take();
        pace.filter(|pace| *pace != IntOrString::String(DEFAULT_PACE.into()))
    };
    let rolling_update = RollingUpdate { max_surge: pace("maxSurge"), max_unavailable: pace("maxUnavailable") };
    let strategy = Strategy {
        kind: given.key("type").take().unwrap_or_default(),
        rolling_update: (rolling_update != RollingUpdate::default()).then_some(rolling_update),
    };
    (strategy != Strategy::default()).then_some(strategy)
}

/// The labels that the workload or its Service has, and its pods lack.
fn resource_labels(workload: &Workload, spec: &ApplicationSpec, service: Option<&Source>) -> BTreeMap<String, Labels> {
    let kind = if spec.stateful.is_some() { "StatefulSet" } else { "Deployment" };
    let objects = [(kind, workload.source)].into_iter().chain(service.map(|service| ("Service", service)));
    let own_labels = |(kind, source): (&str, &Source)| {
        workload.settle_shared_labels(&source.at("metadata.labels"));
        (kind.to_owned(), workload.take_labels(&source.at("metadata.labels")))
    };
    objects.map(own_labels).filter(|(_, labels)| !labels.is_empty()).collect()
}
