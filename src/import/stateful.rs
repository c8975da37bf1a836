//! What a StatefulSet has that a Deployment lacks.

use skiperator_crds::{ClaimSpec, ClaimTemplate, Stateful};

use super::{note::NoteKind, pod, source::Field, workload::Workload};

/// Unset, with a note, if no claim template can be carried over: a stateful Application needs one.
pub fn take(workload: &Workload) -> Option<Stateful> {
    let given = workload.source.at("spec");
    let templates = given.key("volumeClaimTemplates").items();
    let volume_claim_templates: Vec<_> = templates.iter().filter_map(|it| take_claim(workload, it)).collect();
    if volume_claim_templates.is_empty() {
        let message = "without a claim template it becomes a Deployment, whose pods have no stable names";
        workload.source.at("kind").note(NoteKind::Changed, message);
        return None;
    }
    let headless = format!("{}-headless", workload.app);
    if !given.key("serviceName").same_as(headless.as_str()) {
        given.key("serviceName").explain(NoteKind::Changed, format!("the pods' own addresses are under {headless}"));
    }
    given.at("updateStrategy.type").same_as("RollingUpdate");
    given.at("updateStrategy.rollingUpdate.maxUnavailable").same_as(1);
    given.at("ordinals.start").same_as(0);
    let retention = given.key("persistentVolumeClaimRetentionPolicy");
    Some(Stateful {
        enabled: true,
        volume_claim_templates,
        pod_management_policy: given.key("podManagementPolicy").take().filter(is_not_default),
        partition: given.at("updateStrategy.rollingUpdate.partition").take().filter(is_not_default),
        pvc_retention_when_deleted: retention.key("whenDeleted").take().filter(is_not_default),
        pvc_retention_when_scaled: retention.key("whenScaled").take().filter(is_not_default),
    })
}

fn is_not_default<T: Default + PartialEq>(value: &T) -> bool {
    *value != T::default()
}

fn take_claim(workload: &Workload, given: &Field) -> Option<ClaimTemplate> {
    let name = given.at("metadata.name");
    let uses = |list: &str, path: &'static str| {
        let mount = workload.main.key(list).items().into_iter().find(|mount| mount.value["name"] == *name.value)?;
        mount.key(path).text().map(|_| (mount, path))
    };
    let mount = uses("volumeMounts", "mountPath").or_else(|| uses("volumeDevices", "devicePath"));
    let Some(((mount, path), mut spec)) =
        mount.zip(given.key("spec").take::<ClaimSpec>()).filter(|_| name.text().is_some())
    else {
        given.leave_out("a claim template needs a name, a valid spec, and a mount in the main container");
        return None;
    };
    spec.volume_mode = spec.volume_mode.filter(|mode| mode != "Filesystem");
    given.key("apiVersion").same_as("v1");
    given.key("kind").same_as("PersistentVolumeClaim");
    given.key("status").settle();
    mount.key("name").settle();
    mount.key("readOnly").same_as(false);
    Some(ClaimTemplate {
        name: name.take()?,
        mount_path: mount.key(path).take()?,
        sub_path: mount.key("subPath").take(),
        labels: pod::take_map(&given.at("metadata.labels")),
        annotations: pod::take_map(&given.at("metadata.annotations")),
        spec,
    })
}
