//! A pod template, as the fields that Applications and SKIPJobs share.

mod container;
mod probe;
mod security;
mod volumes;

use skiperator_actors::Labels;
use skiperator_crds::{
    ContainerType, ExtraContainer, ImagePullSecret, InitContainer, JobContainer, PodSettings, Priority, ServiceAccount,
};

use self::security::Users;
use super::{
    inventory::{self, Inventory, Kind},
    note::NoteKind,
    ports,
    source::Field,
    workload::Workload,
};
use crate::syntax::names;

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
const OFF_BY_DEFAULT: [&str; 5] = ["hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace", "setHostnameAsFQDN"];
const ON_BY_DEFAULT: [&str; 3] = ["enableServiceLinks", "automountServiceAccountToken", "hostUsers"];

pub struct Pod {
    /// The pod and its main container. An Application has the same fields.
    pub main: JobContainer,
    pub extra_containers: Vec<ExtraContainer>,
    pub labels: Labels,
    pub team: Option<String>,
}

/// All but the main container's ports, the restart policy, and the mounts of claim templates.
pub fn take(workload: &Workload, inventory: &Inventory) -> Pod {
    let pod = &workload.pod;
    settle_defaults(pod);
    let (labels, team) = workload.take_pod_labels();
    let users = security::take_container(workload, &workload.main, None);
    let main = container::take(workload, &workload.main);
    if !workload.main.key("name").same_as(workload.app.as_str()) {
        workload.main.key("name").explain(NoteKind::Changed, "the main container is named after the resource");
    }
    let (extra_containers, init_containers) = other_containers(workload, users);
    let mut image_pull_secrets = pod.key("imagePullSecrets").take_each();
    let service_account = service_account(workload, inventory, &mut image_pull_secrets);
    let main = JobContainer {
        image: main.image,
        command: main.command,
        args: main.args,
        env: main.env,
        env_from: main.env_from,
        files_from: main.files_from,
        resources: main.resources,
        liveness: probe::take(&workload.main, "livenessProbe"),
        readiness: probe::take(&workload.main, "readinessProbe"),
        startup: probe::take(&workload.main, "startupProbe"),
        init_containers,
        image_pull_secrets,
        service_account,
        security_context: security::take_pod(workload, users),
        node_selector: take_map(&pod.key("nodeSelector")),
        tolerations: pod.key("tolerations").take_each(),
        priority: priority(&pod.key("priorityClassName")),
        pod_settings: settings(workload),
        ..JobContainer::default()
    };
    Pod { main, extra_containers, labels, team }
}

/// The entries that are text, and not settled yet.
pub fn take_map(map: &Field) -> Labels {
    let open = map.entries().into_iter().filter(|(_, field)| !field.is_settled());
    open.filter_map(|(key, field)| Some((key.into(), field.take()?))).collect()
}

fn settle_defaults(pod: &Field) {
    pod.key("dnsPolicy").same_as("ClusterFirst");
    pod.key("schedulerName").same_as("default-scheduler");
    OFF_BY_DEFAULT.iter().for_each(|key| _ = pod.key(key).same_as(false));
    ON_BY_DEFAULT.iter().for_each(|key| _ = pod.key(key).same_as(true));
}

fn other_containers(workload: &Workload, users: Users) -> (Vec<ExtraContainer>, Vec<InitContainer>) {
    let (mut extra, mut init) = (Vec::new(), Vec::new());
    let first = workload.pod.key("initContainers").items().into_iter().map(|it| (it, Some(ContainerType::Init)));
    let beside = workload.pod.key("containers").items().into_iter().map(|it| (it, None));
    for (given, kind) in first.chain(beside).filter(|(given, _)| !workload.is_main(given)) {
        let runs_once = kind.is_some() && !given.key("restartPolicy").same_as("Always");
        if workload.is_job() && !runs_once {
            given.leave_out("a SKIPJob has one container, besides those that run before it");
            continue;
        }
        if given.key("name").text().is_none() || given.key("image").text().is_none() {
            given.leave_out("it lacks a name or an image");
            continue;
        }
        let parts = InitContainer {
            name: given.key("name").take().unwrap_or_default(),
            security_context: security::take_container(workload, &given, Some(users)).unlike(users),
            ..container::take(workload, &given)
        };
        if runs_once {
            init.push(parts);
            continue;
        }
        extra.push(ExtraContainer {
            name: parts.name,
            image: parts.image,
            kind,
            command: parts.command,
            args: parts.args,
            env: parts.env,
            env_from: parts.env_from,
            files_from: parts.files_from,
            resources: parts.resources,
            security_context: parts.security_context,
            additional_ports: ports::take_of_container(&given),
            liveness: probe::take(&given, "livenessProbe"),
            readiness: probe::take(&given, "readinessProbe"),
            startup: probe::take(&given, "startupProbe"),
            ..ExtraContainer::default()
        });
    }
    (extra, init)
}

fn settings(workload: &Workload) -> Option<PodSettings> {
    let (annotations, default) = (workload.template.at("metadata.annotations"), PodSettings::default());
    // A record of the last `rollout restart`. In a spec it would undo the next one.
    annotations.key(RESTARTED_AT).settle();
    let grace = workload.pod.key("terminationGracePeriodSeconds").take();
    let settings = PodSettings {
        annotations: take_map(&annotations),
        termination_grace_period_seconds: grace.unwrap_or(default.termination_grace_period_seconds),
        ..PodSettings::default()
    };
    (settings != default).then_some(settings)
}

fn priority(class: &Field) -> Priority {
    let is_named = |priority: &Priority| class.same_as(format!("skip-{}", priority.as_str()));
    [Priority::Low, Priority::Medium, Priority::High].into_iter().find(is_named).unwrap_or_else(|| {
        class.leave_out("a spec chooses among the platform's classes; set priority to low, medium or high");
        Priority::default()
    })
}

/// Adds the account's pull secrets to `pull_secrets`.
fn service_account(
    workload: &Workload,
    inventory: &Inventory,
    pull_secrets: &mut Vec<ImagePullSecret>,
) -> Option<ServiceAccount> {
    let [current, deprecated] = ["serviceAccountName", "serviceAccount"].map(|key| workload.pod.key(key));
    let given = if current.text().is_some() { &current } else { &deprecated };
    let name = given.text().unwrap_or("default");
    [&current, &deprecated].iter().for_each(|field| _ = field.same_as(name));
    if name != workload.app && name != "default" {
        let message = format!(
            "the pods run as the ServiceAccount {}; move role bindings and cloud identities to it",
            workload.app
        );
        given.note(NoteKind::Changed, message);
    }
    let Some(account) = inventory.get(Kind::ServiceAccount, workload.source.namespace(), name) else {
        if name != "default" {
            given.note(NoteKind::Review, "the ServiceAccount is not in the input, so neither are its annotations");
        }
        return None;
    };
    inventory::mark_used(account);
    workload.settle_shared_labels(&account.at("metadata.labels"));
    account.at("automountServiceAccountToken").same_as(true);
    let of_account = account.at("imagePullSecrets").take_each::<ImagePullSecret>();
    let all = names::distinct(pull_secrets.drain(..).chain(of_account).map(|secret| secret.name));
    pull_secrets.extend(all.into_iter().map(|name| ImagePullSecret { name }));
    // Not `take_map`, since another workload may have taken them already.
    let entries =
        account.at("metadata.annotations").entries().into_iter().filter(|(key, _)| !inventory::is_record(key));
    let annotations: Labels = entries.filter_map(|(key, field)| Some((key.into(), field.take()?))).collect();
    (!annotations.is_empty()).then_some(ServiceAccount { annotations })
}
