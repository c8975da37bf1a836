//! The last lines that a crashed container wrote. They are read with the user's rights; the operator never sees them.

use std::{io, time::Duration};

use futures::AsyncReadExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use serde_json::Value;
use skiperator_actors::Api;

use super::output::{BOLD, PLAIN, Terminal, YELLOW};
use crate::cluster::{
    connection::{self, Connection},
    kinds::POD,
    summaries::pod::container_statuses,
};

const MAX_BYTES: u32 = 256 << 10;
const MAX_LINE_BYTES: usize = 1000;
/// The API server waits much longer for a node that is gone.
const DEADLINE: Duration = Duration::from_secs(10);

/// A run of a container that has ended badly.
struct Crash {
    pod: String,
    container: String,
    /// The container has been started again since, or waits to be.
    is_previous: bool,
    /// As RFC 3339 in UTC, which sorts as text.
    ended: String,
}

fn crashes(pod: &Value) -> impl Iterator<Item = Crash> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    container_statuses(pod).filter_map(move |status| {
        let (exit, is_previous) = match status["state"].get("terminated") {
            // Its work is done, unless it is one that keeps being started again.
            Some(exit) if exit["exitCode"] == 0 && (status["ready"] == true || status["restartCount"] == 0) => {
                return None;
            }
            Some(exit) => (exit, false),
            None => (status["lastState"].get("terminated")?, true),
        };
        let (pod, container) = (text(&pod["metadata"]["name"]), text(&status["name"]));
        Some(Crash { pod, container, is_previous, ended: text(&exit["finishedAt"]) })
    })
}

pub struct CrashLog<'a> {
    pub api: &'a Api,
    pub connection: &'a Connection,
    pub namespace: &'a str,
    pub lines: u16,
}

impl CrashLog<'_> {
    /// Shows the latest crash among the selected pods. A user who may not list pods is told nothing.
    pub async fn print(&self, out: &mut Terminal, selector: &str) -> io::Result<()> {
        let mut found = Vec::new();
        let each = |text: &str| {
            let pod: Value = serde_json::from_str(text).unwrap_or_default();
            // Istio's proxy is stopped along with a job that has failed, and its log would not tell why.
            found.extend(crashes(&pod).min_by_key(|crash| crash.container == "istio-proxy"));
        };
        let listed = self.api.list(&POD, selector, self.namespace, each).await;
        let Some(crash) = listed.ok().and_then(|()| found.into_iter().max_by_key(|it| it.ended.clone())) else {
            return Ok(());
        };
        let source = format!("container {} in the pod {}", crash.container, crash.pod);
        let read = tokio::time::timeout(DEADLINE, self.read(&crash)).await;
        let log = match read.unwrap_or_else(|_| Err(anyhow::anyhow!("its node did not answer in time"))) {
            Ok(log) if log.is_empty() => return out.line(PLAIN, &format!("The log of {source} is empty")),
            Ok(log) => log,
            Err(error) => return out.line(YELLOW, &format!("The log of {source} cannot be read: {error}")),
        };
        out.line(BOLD, &format!("Last lines of {source}:"))?;
        for line in log.lines().take(self.lines.into()) {
            // The bar keeps a line from passing for one of ours, or for a command to a CI system.
            let line = line[..line.floor_char_boundary(MAX_LINE_BYTES)].replace('\t', "    ");
            out.line(PLAIN, &format!("│ {line}"))?;
        }
        Ok(())
    }

    async fn read(&self, crash: &Crash) -> anyhow::Result<String> {
        let pods = kube::Api::<Pod>::namespaced(connection::client(self.connection.config().await?)?, self.namespace);
        let wanted = LogParams {
            container: Some(crash.container.clone()),
            previous: crash.is_previous,
            tail_lines: Some(self.lines.into()),
            limit_bytes: Some(MAX_BYTES.into()),
            ..LogParams::default()
        };
        let stream = pods.log_stream(&crash.pod, &wanted).await.map_err(|error| match error {
            kube::Error::Api(status) => anyhow::anyhow!(status.message),
            other => other.into(),
        })?;
        let mut bytes = Vec::new();
        Box::pin(stream).take(MAX_BYTES.into()).read_to_end(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
