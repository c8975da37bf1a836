//! Finding the cluster.

use std::{env, fs, path::PathBuf, process::Command};

use serde_json::json;

use super::scene::Scene;
use crate::common::*;

#[test]
fn a_file_in_kubeconfig_that_does_not_exist_is_passed_over_but_not_a_broken_one() {
    let (scene, folder) = (Scene::healthy(), tempfile::tempdir().unwrap());
    let real = scene.cluster.kubeconfig();
    let [absent, broken, other] = ["absent", "broken", "other"].map(|name| folder.path().join(name));
    fs::write(&broken, "{a: [").unwrap();
    let context = json!({"contexts": [{"name": "other", "context": {"cluster": "local", "user": "local"}}]});
    fs::write(&other, context.to_string()).unwrap();
    let doctor = |paths: &[&PathBuf], flags: &[&str]| {
        let mut command = Command::new(BINARY);
        run(command.env_clear().env("KUBECONFIG", env::join_paths(paths).unwrap()).arg("doctor").args(flags), b"")
    };
    doctor(&[&real, &absent], &[]).expect(0, &["Errors: 0."]);
    doctor(&[&absent, &other, &real], &["--context=other"]).expect(0, &["Errors: 0."]);
    doctor(&[&real, &absent, &broken], &[]).expect(2, &[]);
    doctor(&[&absent], &[]).expect(2, &["found no cluster"]);
    doctor(&[&real], &["--kubeconfig", absent.to_str().unwrap()]).expect(2, &["absent"]);
}
