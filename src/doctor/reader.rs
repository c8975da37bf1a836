//! Reading a cluster, where a refusal is a finding.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::anyhow;
use parking_lot::Mutex;
use serde_json::Value;
use skiperator_actors::{Api, ApiError, ApiKind, Id};

use super::finding::{Finding, FindingKind};
use crate::cluster::{connection, labels::MANAGER};

const DEADLINE: Duration = Duration::from_secs(60);

/// A read gave no answer. The reader has recorded why, so a check only has to stop.
#[derive(Clone, Copy, Debug)]
pub struct Unread;

/// It has no method that writes. It also collects the findings, its own among them.
pub struct Reader {
    api: Api,
    client: kube::Client,
    findings: Mutex<BTreeSet<Finding>>,
    /// The first failure that was no refusal. Nothing is asked after it, since each request might wait out its deadline.
    trouble: Mutex<Option<anyhow::Error>>,
}

impl Reader {
    pub fn new(config: kube::Config) -> anyhow::Result<Self> {
        let client = connection::client(config)?;
        // Not `connection::api`, which would fix the platform's namespaces before they are known.
        let api = Api::new(client.clone(), MANAGER, DEADLINE, Arc::default());
        Ok(Self { api, client, findings: Mutex::default(), trouble: Mutex::default() })
    }

    pub fn report(&self, kind: FindingKind, message: impl Into<String>, cure: impl Into<String>) {
        self.report_all([kind.finding(message, cure)]);
    }

    pub fn report_all(&self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.lock().extend(findings);
    }

    /// The findings, errors first. It fails if the cluster did, since a short list would then pass for a clean one.
    pub fn finish(self) -> anyhow::Result<Vec<Finding>> {
        match self.trouble.into_inner() {
            Some(error) => Err(error),
            None => Ok(self.findings.into_inner().into_iter().collect()),
        }
    }

    /// `None` if there is no such object.
    pub async fn get(&self, id: &Id) -> Result<Option<Value>, Unread> {
        self.ask(format!("get {}{}", id.kind.full_name(), within(id.namespace())), self.api.get_json(id)).await
    }

    /// An empty `namespace` means all. A kind that the cluster does not serve has no objects.
    pub async fn list(&self, kind: &'static ApiKind, namespace: &str, selector: &str) -> Result<Vec<Value>, Unread> {
        self.pick(kind, namespace, selector, Some).await
    }

    /// As [`Reader::list`], for a kind with many objects: only what `wanted` returns is kept.
    pub async fn pick<T>(
        &self,
        kind: &'static ApiKind,
        namespace: &str,
        selector: &str,
        mut wanted: impl FnMut(Value) -> Option<T>,
    ) -> Result<Vec<T>, Unread> {
        let mut picked = Vec::new();
        let keep = |text: &str| picked.extend(serde_json::from_str(text).ok().and_then(&mut wanted));
        self.each(kind, namespace, selector, keep).await?;
        Ok(picked)
    }

    /// Passes each object to `each`, as JSON.
    pub async fn each(
        &self,
        kind: &'static ApiKind,
        namespace: &str,
        selector: &str,
        each: impl FnMut(&str),
    ) -> Result<(), Unread> {
        let list = async {
            match self.api.list(kind, selector, namespace, each).await {
                Err(error) if error.code() == 404 => Ok(()),
                result => result,
            }
        };
        self.ask(format!("list {}{}", kind.full_name(), within(namespace)), list).await
    }

    /// What the API server says of itself at a path such as `/version`; null if it has no such path.
    pub async fn describe(&self, path: &str) -> Result<Value, Unread> {
        let get = async {
            let request = http::Request::get(path).body(Vec::new()).map_err(|error| transport(error.into()))?;
            match tokio::time::timeout(DEADLINE, self.client.request(request)).await.map_err(|_| ApiError::Timeout)? {
                Ok(answer) => Ok(answer),
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(Value::Null),
                Err(kube::Error::Api(status)) => {
                    Err(ApiError::Status { code: status.code, message: status.message.clone(), retry_after: None })
                }
                Err(error) => Err(transport(error.into())),
            }
        };
        self.ask(format!("get {path}"), get).await
    }

    async fn ask<T>(&self, what: String, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, Unread> {
        if self.trouble.lock().is_some() {
            return Err(Unread);
        }
        request.await.map_err(|error| {
            if error.code() == 403 {
                let message = format!("you may not {what}, so what depends on that is not checked");
                self.report(FindingKind::Unreadable, message, "run this as a user who may");
            } else {
                self.trouble.lock().get_or_insert(anyhow!(error).context(format!("cannot {what}")));
            }
            Unread
        })
    }
}

fn within(namespace: &str) -> String {
    if namespace.is_empty() { String::new() } else { format!(" in {namespace}") }
}

fn transport(error: anyhow::Error) -> ApiError {
    ApiError::Transport(error.root_cause().to_string())
}
