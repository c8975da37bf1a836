//! The cluster's etcd, which can be backed up and restored.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::{Process, binaries::binary, free_port};

/// The revision that a restored etcd goes on from.
#[derive(Clone, Copy, Debug)]
pub enum Revision {
    /// That of the backup, so that versions go back.
    AsSaved,
    /// Past all that was lost, with the history compacted, as Kubernetes advises.
    Bumped,
}

pub(crate) struct Etcd {
    pub url: String,
    folder: PathBuf,
    command: Command,
    process: Process,
}

impl Etcd {
    pub fn start(folder: &Path) -> Self {
        let [url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let mut command = Command::new(binary("etcd"));
        command.arg("--data-dir").arg(folder.join("etcd"));
        command.args(["--quota-backend-bytes=8000000000", "--unsafe-no-fsync"]);
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url, "--listen-peer-urls", &peer_url]);
        let process = Process::spawn(&mut command, &folder.join("etcd.log"));
        Self { url, folder: folder.into(), command, process }
    }

    pub fn back_up(&mut self) {
        self.copy_while_stopped("etcd", "etcd-backup");
    }

    pub fn restore(&mut self, revision: Revision) {
        let lost = self.advance();
        self.copy_while_stopped("etcd-backup", "etcd");
        if let Revision::Bumped = revision {
            // What `etcdutl snapshot restore --bump-revision --mark-compacted` comes to, on any version of etcd.
            let bumped = std::iter::repeat_with(|| self.advance()).find(|revision| *revision > lost);
            self.call("kv/compaction", &json!({"revision": bumped}));
        }
    }

    fn copy_while_stopped(&mut self, from: &str, to: &str) {
        self.process.terminate();
        let _ = fs::remove_dir_all(self.folder.join(to));
        let copied = Command::new("cp").arg("-a").args([from, to]).current_dir(&self.folder).status();
        assert!(copied.expect("cp").success());
        self.process = Process::spawn(&mut self.command, &self.folder.join("etcd.log"));
    }

    /// Writes a key that Kubernetes does not read, and gives the new revision.
    fn advance(&self) -> u64 {
        let reply = self.call("kv/put", &json!({"key": BASE64_STANDARD.encode("/filler")}));
        reply["header"]["revision"].as_str().and_then(|text| text.parse().ok()).expect("a revision")
    }

    fn call(&self, method: &str, request: &Value) -> Value {
        static HTTP: LazyLock<reqwest::blocking::Client> =
            LazyLock::new(|| reqwest::blocking::Client::builder().no_proxy().build().expect("a client"));
        let send = || HTTP.post(format!("{}/v3/{method}", self.url)).json(request).send()?.error_for_status()?.json();
        crate::eventually(|| send().map_err(|error: reqwest::Error| error.to_string()))
    }
}
