//! etcd, kube-apiserver and kube-controller-manager.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
};

use base64::prelude::*;
use parking_lot::{Mutex, MutexGuard};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Certificate, Client, Process, Request, Revision, audit, binaries::binary, etcd::Etcd, free_port, install,
    process::Watchdog,
};

const OPERATOR: &str = "system:serviceaccount:skiperator-system:skiperator";
const CONTROLLERS: &str =
    "garbagecollector,namespace,serviceaccount,deployment,replicaset,statefulset,job,cronjob,ttl-after-finished";

#[derive(Default)]
pub struct Options {
    pub without_controllers: bool,
    /// Leave out the CRDs of this API group.
    pub without_group: Option<&'static str>,
    /// Make the operator an administrator, for one whose needs are not known.
    pub privileged: bool,
    /// The contents of `config.json`.
    pub config: Option<Value>,
}

/// Dereferences to an administrator's client.
pub struct Cluster {
    admin: Client,
    pub(crate) server: String,
    pub(crate) certificate: Certificate,
    pub(crate) operator_token: String,
    pub webhook_port: u16,
    _controllers: Option<Process>,
    api_server: Mutex<Process>,
    api_server_command: Mutex<Command>,
    etcd: Mutex<Etcd>,
    folder: TempDir,
    _cleaner: Watchdog,
}

impl Deref for Cluster {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

impl Cluster {
    pub fn start(options: Options) -> Self {
        let folder = tempfile::Builder::new().prefix("skiperator-").tempdir().expect("a folder");
        let cleaner = Watchdog::new(r#"sleep 1; rm -rf "$0""#, folder.path());
        let file = |name: &str| folder.path().join(name).display().to_string();
        let certificate = Certificate::generate();
        certificate.save(folder.path());
        let [admin_token, operator_token] = [(); 2].map(|()| format!("{:032x}", fastrand::u128(..)));
        let group = if options.privileged { "system:masters" } else { "system:serviceaccounts" };
        let tokens =
            format!("{admin_token},admin,admin,system:masters\n{operator_token},{OPERATOR},operator,{group}\n");
        fs::write(file("tokens.csv"), tokens).expect("a file");
        fs::write(file("audit.json"), audit::policy(OPERATOR).to_string()).expect("a file");

        let etcd = Etcd::start(folder.path());
        let port = free_port();
        let mut command = Command::new(binary("kube-apiserver"));
        command.args([
            format!("--etcd-servers={}", etcd.url),
            format!("--secure-port={port}"),
            format!("--tls-cert-file={}", file("tls.crt")),
            format!("--tls-private-key-file={}", file("tls.key")),
            format!("--service-account-key-file={}", file("tls.crt")),
            format!("--service-account-signing-key-file={}", file("tls.key")),
            format!("--token-auth-file={}", file("tokens.csv")),
            format!("--audit-policy-file={}", file("audit.json")),
            format!("--audit-log-path={}", file("audit.log")),
        ]);
        command.args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]);
        command.args(["--authorization-mode=RBAC", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]);
        command.args([
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
        ]);
        command.arg("--audit-log-maxsize=100000");
        // The golden cases set fields that are behind these gates.
        command.arg("--feature-gates=EnvFiles=true,CrossNamespaceVolumeDataSource=true");
        let server = format!("https://127.0.0.1:{port}");
        let admin = Client::new(&server, &certificate.certificate, &admin_token);
        let api_server = start_api_server(&mut command, folder.path(), &admin);
        let kubeconfig = write_kubeconfig(&folder.path().join("admin.json"), &server, &certificate, &admin_token);

        let webhook_port = free_port();
        let mut crds = install::own_definitions(webhook_port, &certificate.certificate);
        crds.extend(
            install::third_party().iter().filter(|crd| crd["spec"]["group"].as_str() != options.without_group).cloned(),
        );
        install::definitions(&admin, &crds);
        install::platform(&admin, OPERATOR);
        if let Some(config) = options.config {
            let metadata = json!({"name": "skiperator-config", "namespace": "skiperator-system"});
            admin.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"config.json": config.to_string()}}));
        }
        // The garbage collector learns of new kinds only twice a minute, so it starts after them.
        let controllers =
            (!options.without_controllers).then(|| run_controllers(CONTROLLERS, &kubeconfig, folder.path()));
        Self {
            admin,
            server,
            certificate,
            operator_token,
            webhook_port,
            _controllers: controllers,
            api_server: Mutex::new(api_server),
            api_server_command: Mutex::new(command),
            etcd: Mutex::new(etcd),
            folder,
            _cleaner: cleaner,
        }
    }

    /// Holds the logs, and the certificate that the webhooks serve.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// An administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.json")
    }

    /// For a cluster that was started without them. `names` is as for `--controllers`.
    pub fn start_controllers(&self, names: &str) -> Process {
        run_controllers(names, &self.kubeconfig(), self.folder())
    }

    /// A client with the operator's identity.
    pub fn as_operator(&self) -> Client {
        Client::new(&self.server, &self.certificate.certificate, &self.operator_token)
    }

    pub fn install_group(&self, group: &str) {
        let crds: Vec<_> = install::third_party().iter().filter(|crd| crd["spec"]["group"] == group).cloned().collect();
        install::definitions(&self.admin, &crds);
    }

    pub fn api_server(&self) -> MutexGuard<'_, Process> {
        self.api_server.lock()
    }

    /// Kills the API server, calls `meanwhile`, and starts it again.
    pub fn restart_api_server(&self, meanwhile: impl FnOnce()) {
        self.api_server().kill();
        meanwhile();
        *self.api_server() = start_api_server(&mut self.api_server_command.lock(), self.folder(), &self.admin);
    }

    /// Restarts the API server, and replaces any earlier backup.
    pub fn back_up(&self) {
        self.restart_api_server(|| self.etcd.lock().back_up());
    }

    pub fn restore(&self, revision: Revision) {
        self.restart_api_server(|| self.etcd.lock().restore(revision));
    }

    /// A place in the audit log, for [`Cluster::requests_since`].
    pub fn mark(&self) -> u64 {
        fs::metadata(self.folder().join("audit.log")).map_or(0, |file| file.len())
    }

    /// The requests made with the operator's identity.
    pub fn requests_since(&self, mark: u64) -> Vec<Request> {
        audit::read(&self.folder().join("audit.log"), mark)
    }
}

fn start_api_server(command: &mut Command, folder: &Path, admin: &Client) -> Process {
    let mut process = Process::spawn(command, &folder.join("api-server.log"));
    process.wait_for("the API server", || admin.send(admin.request(Method::GET, "/readyz")).is_ok());
    process
}

fn run_controllers(names: &str, kubeconfig: &Path, folder: &Path) -> Process {
    let mut command = Command::new(binary("kube-controller-manager"));
    command.arg("--kubeconfig").arg(kubeconfig).arg(format!("--controllers={names}"));
    command.args(["--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"]);
    Process::spawn(&mut command, &folder.join("controllers.log"))
}

pub(crate) fn write_kubeconfig(path: &Path, server: &str, certificate: &Certificate, token: &str) -> PathBuf {
    let cluster =
        json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(&certificate.certificate)});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "local", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
    });
    fs::write(path, config.to_string()).expect("a kubeconfig");
    path.into()
}
