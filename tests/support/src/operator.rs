//! An operator's process.

use std::{ffi::OsStr, process::Command};

use crate::{Cluster, Process, Proxy, cluster::write_kubeconfig, free_port};

/// An operator that is yet to start.
pub struct Launch<'a> {
    cluster: &'a Cluster,
    pub command: Command,
    server: String,
    webhook_port: u16,
    ports: [u16; 2],
}

pub struct Operator {
    pub process: Process,
    /// Health, and metrics.
    ports: [u16; 2],
    http: reqwest::blocking::Client,
}

impl Cluster {
    /// It gets the chart's permissions, serves conversion, and sees none of this process's own settings.
    pub fn operator(&self, program: impl AsRef<OsStr>) -> Launch<'_> {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH")).env("HOME", self.folder());
        command.env("SKIPERATOR_WEBHOOK_CERT_DIR", self.folder());
        Launch {
            cluster: self,
            command,
            server: self.server.clone(),
            webhook_port: self.webhook_port,
            ports: [(); 2].map(|()| free_port()),
        }
    }
}

impl Launch<'_> {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn through(self, proxy: &Proxy) -> Self {
        Self { server: format!("http://{}", proxy.address), ..self }
    }

    pub fn webhook_port(self, webhook_port: u16) -> Self {
        Self { webhook_port, ..self }
    }

    /// Starts it, without waiting.
    pub fn spawn(mut self) -> Operator {
        let (cluster, [health, metrics]) = (self.cluster, self.ports);
        let file = |end: &str| cluster.folder().join(format!("operator-{health}.{end}"));
        let kubeconfig = write_kubeconfig(&file("json"), &self.server, &cluster.certificate, &cluster.operator_token);
        self.command.env("KUBECONFIG", kubeconfig).envs([
            ("SKIPERATOR_HEALTH_ADDRESS", format!("127.0.0.1:{health}")),
            ("SKIPERATOR_METRICS_ADDRESS", format!("127.0.0.1:{metrics}")),
            ("SKIPERATOR_WEBHOOK_HOST", "127.0.0.1".into()),
            ("SKIPERATOR_WEBHOOK_PORT", self.webhook_port.to_string()),
        ]);
        let http = reqwest::blocking::Client::builder().no_proxy().build().expect("a client");
        Operator { process: Process::spawn(&mut self.command, &file("log")), ports: self.ports, http }
    }

    /// Starts it, and waits until it is ready.
    pub fn start(self) -> Operator {
        let mut operator = self.spawn();
        let request = operator.http.get(format!("http://127.0.0.1:{}/readyz", operator.ports[0]));
        let is_ready =
            || request.try_clone().and_then(|it| it.send().ok()).is_some_and(|answer| answer.status() == 200);
        operator.process.wait_for("the operator to be ready", is_ready);
        operator
    }
}

impl Operator {
    /// Those of the probes and of the metrics.
    pub fn ports(&self) -> [u16; 2] {
        self.ports
    }

    /// Whether `/healthz` or `/readyz` says yes.
    pub fn probe(&self, path: &str) -> bool {
        self.http
            .get(format!("http://127.0.0.1:{}{path}", self.ports[0]))
            .send()
            .is_ok_and(|answer| answer.status() == 200)
    }

    /// Empty if it has none to serve.
    pub fn metrics(&self) -> String {
        let answer = self.http.get(format!("http://127.0.0.1:{}/metrics", self.ports[1])).send();
        answer.and_then(|answer| answer.text()).unwrap_or_default()
    }

    /// The sum over the series of a metric whose labels contain `filter`.
    pub fn metric(&self, name: &str, filter: &str) -> f64 {
        let value = |line: &str| {
            let (labels, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
            ((labels.is_empty() || labels.starts_with('{')) && labels.contains(filter))
                .then(|| value.parse::<f64>().ok())?
        };
        self.metrics().lines().filter_map(value).sum()
    }

    /// Waits until reconciles have happened, none is under way, and none has ended for a moment.
    pub fn wait_idle(&self) {
        let (mut last, mut quiet) = (0.0, 0);
        crate::until("the operator to come to rest", || {
            let work = ["skiperator_slots_in_use", "skiperator_slow_requests", "skiperator_status_backlog"];
            let busy: f64 = work.iter().map(|gauge| self.metric(gauge, "")).sum();
            let count = self.metric("skiperator_reconciles_total", "");
            quiet =
                if busy == 0.0 && count > 0.0 && std::mem::replace(&mut last, count) == count { quiet + 1 } else { 0 };
            quiet >= 6
        });
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.process.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The operator's log ends:\n{}", lines[lines.len().saturating_sub(25)..].join("\n"));
        }
    }
}
