//! A pod's volumes, and their mounts.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, KeyToPath, PersistentVolumeClaimVolumeSource, SecretVolumeSource,
    Volume, VolumeMount,
};
use skiperator_crds::FilesFrom;

use crate::{
    objects::{int32, to_json},
    syntax::names::{self, given},
};

/// The volume that every container has at `/tmp`.
pub(super) const TMP: &str = "tmp";
/// The API server's default for the files of a volume.
pub const FILE_MODE: i32 = 0o644;

pub struct Volumes {
    list: Vec<Volume>,
    names: HashSet<String>,
}

impl Default for Volumes {
    fn default() -> Self {
        Self { list: vec![empty_dir(TMP.into())], names: HashSet::new() }
    }
}

impl Volumes {
    /// Adds a volume, unless one has that name.
    pub fn add(&mut self, volume: Volume) {
        if volume.name != TMP && self.names.insert(volume.name.clone()) {
            self.list.push(volume);
        }
    }

    /// Adds the volume for some files, and returns its mount.
    pub(super) fn add_files(&mut self, files: &FilesFrom) -> VolumeMount {
        let volume = of_files(files);
        // On the mount and not on the volume, which another container may write to. The API server drops a `false`.
        let read_only = files.read_only.filter(|read_only| *read_only);
        let mount = VolumeMount { read_only, ..mount(&volume.name, &files.mount_path, given(&files.sub_path)) };
        self.add(volume);
        mount
    }

    pub(super) fn into_list(self) -> Vec<Volume> {
        self.list
    }
}

fn of_files(files: &FilesFrom) -> Volume {
    let mode = files.default_mode.filter(|mode| *mode != 0).map_or(FILE_MODE, int32);
    let items =
        files.items.iter().cloned().map(|it| KeyToPath { key: it.key, path: it.path, mode: it.mode.map(int32) });
    let items = Some(items.collect());
    // Each choice of keys is a volume of its own. Its prefix is not that of a whole source, whatever that is named.
    let volume_name = |whole: &str, part: &str, source: &str| match files.items.as_slice() {
        [] => names::volume(whole, source),
        items => {
            let keys: Vec<_> = items.iter().map(|it| (&it.key, &it.path, it.mode)).collect();
            names::volume(part, &format!("{source}-{}", names::hash(&to_json((keys, mode)).to_string())))
        }
    };
    if let Some(name) = &files.config_map {
        let source = ConfigMapVolumeSource { name: name.clone(), default_mode: Some(mode), items, optional: None };
        Volume { name: volume_name("cm-", "configmap-", name), config_map: Some(source), ..Volume::default() }
    } else if let Some(name) = &files.secret {
        let source =
            SecretVolumeSource { secret_name: Some(name.clone()), default_mode: Some(mode), items, optional: None };
        Volume { name: volume_name("sec-", "secret-", name), secret: Some(source), ..Volume::default() }
    } else if let Some(name) = &files.persistent_volume_claim {
        let source = PersistentVolumeClaimVolumeSource { claim_name: name.clone(), read_only: None };
        Volume { name: names::volume("pvc-", name), persistent_volume_claim: Some(source), ..Volume::default() }
    } else {
        let name = files.empty_dir.as_deref().filter(|name| *name != TMP);
        empty_dir(name.map_or(TMP.into(), |name| names::volume("ed-", name)))
    }
}

pub fn of_secret(name: String, secret: &str, mode: i32) -> Volume {
    let source =
        SecretVolumeSource { secret_name: Some(secret.into()), default_mode: Some(mode), ..Default::default() };
    Volume { name, secret: Some(source), ..Volume::default() }
}

fn empty_dir(name: String) -> Volume {
    Volume { name, empty_dir: Some(EmptyDirVolumeSource::default()), ..Volume::default() }
}

pub fn mount(volume: &str, path: &str, sub_path: Option<&str>) -> VolumeMount {
    VolumeMount {
        name: volume.into(),
        mount_path: path.into(),
        sub_path: sub_path.map(Into::into),
        ..Default::default()
    }
}

pub fn read_only_mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount { read_only: Some(true), ..mount(volume, path, None) }
}
