//! Volumes and their mounts, as `filesFrom`.

use skiperator_crds::FilesFrom;

use crate::import::{source::Field, workload::Workload};

/// The emptyDir that the operator mounts at `/tmp` in every container.
const TMP: &str = "tmp";
const DEFAULT_MODE: i64 = 0o644;

/// The mounts that are not settled yet. Those of claim templates are.
pub fn take_mounts(workload: &Workload, container: &Field) -> Vec<FilesFrom> {
    let mounts = container.key("volumeMounts").items();
    mounts.iter().filter(|mount| !mount.key("name").is_settled()).filter_map(|it| take_mount(workload, it)).collect()
}

fn take_mount(workload: &Workload, mount: &Field) -> Option<FilesFrom> {
    let volumes = workload.pod.key("volumes").items();
    let Some(volume) = volumes.iter().find(|volume| volume.value["name"] == mount.value["name"]) else {
        mount.leave_out("the pod has no such volume, or it is a claim template, which has one mount in one container");
        return None;
    };
    if mount.key("subPathExpr").text().is_some() || mount.key("mountPath").text().is_none() {
        mount.leave_out("a mount needs a mountPath, and cannot have a subPathExpr");
        return None;
    }
    if is_at_tmp(mount) && (!volume.key("emptyDir").exists() || mount.key("subPath").text().is_some()) {
        mount.leave_out("/tmp is always the operator's own emptyDir; mount this elsewhere");
        return None;
    }
    let Some(files) = take_volume(workload, volume) else {
        let message = "only a ConfigMap, a Secret, an emptyDir or a PersistentVolumeClaim can be mounted";
        [mount, volume].iter().for_each(|field| field.leave_out(message));
        return None;
    };
    [mount, volume].iter().for_each(|field| field.key("name").settle());
    mount.key("mountPropagation").same_as("None");
    if is_at_tmp(mount) {
        mount.key("mountPath").settle();
        mount.key("readOnly").same_as(false);
        return None;
    }
    let is_read_only = mount.key("readOnly").take() == Some(true);
    Some(FilesFrom {
        mount_path: mount.key("mountPath").take()?,
        sub_path: mount.key("subPath").take(),
        read_only: is_read_only.then_some(true).or(files.read_only),
        ..files
    })
}

fn is_at_tmp(mount: &Field) -> bool {
    matches!(mount.key("mountPath").text(), Some("/tmp" | "/tmp/"))
}

fn take_volume(workload: &Workload, volume: &Field) -> Option<FilesFrom> {
    let [config_map, secret, claim] = ["configMap", "secret", "persistentVolumeClaim"].map(|key| volume.key(key));
    if let Some(name) = config_map.key("name").take() {
        Some(FilesFrom { config_map: Some(name), ..take_keys(&config_map) })
    } else if let Some(name) = secret.key("secretName").take() {
        Some(FilesFrom { secret: Some(name), ..take_keys(&secret) })
    } else if let Some(name) = claim.key("claimName").take() {
        let read_only = claim.key("readOnly").take().filter(|is_read_only| *is_read_only);
        Some(FilesFrom { persistent_volume_claim: Some(name), read_only, ..FilesFrom::default() })
    } else if volume.key("emptyDir").exists() || volume.entries().iter().all(|(key, it)| *key == "name" || !it.exists())
    {
        // A volume without a source is an emptyDir to Kubernetes too.
        Some(FilesFrom { empty_dir: Some(scratch_name(workload, volume.key("name").text()?)), ..FilesFrom::default() })
    } else {
        None
    }
}

fn take_keys(source: &Field) -> FilesFrom {
    source.key("optional").same_as(false);
    FilesFrom {
        default_mode: source.key("defaultMode").take().filter(|mode| *mode != DEFAULT_MODE),
        items: source.key("items").take_each(),
        ..FilesFrom::default()
    }
}

/// A volume that one container has at `/tmp` is still the same volume where another mounts it, and no other is.
fn scratch_name(workload: &Workload, volume: &str) -> String {
    let mounts = workload.containers().into_iter().flat_map(|container| container.key("volumeMounts").items());
    match { mounts }.any(|mount| mount.value["name"] == volume && is_at_tmp(&mount)) {
        true => TMP.into(),
        false if volume == TMP => format!("{TMP}-files"),
        false => volume.into(),
    }
}
