//! The operator's requests, as the API server logged them.

use std::{
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::Path,
};

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Deserialize)]
pub struct Request {
    pub verb: String,
    #[serde(rename = "requestURI")]
    pub uri: String,
    stage: String,
}

impl Request {
    /// Whether it changes the cluster. Leases and access reviews do not count.
    pub fn is_write(&self) -> bool {
        ["create", "update", "patch", "delete"].contains(&self.verb.as_str())
            && !["/leases", "/selfsubject"].iter().any(|part| self.uri.contains(part))
    }

    pub fn is_event(&self) -> bool {
        self.uri.contains("/events")
    }
}

pub(crate) fn policy(user: &str) -> Value {
    let rule = json!({"level": "Metadata", "users": [user], "omitStages": ["RequestReceived"]});
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]})
}

/// Each request once: a watch when it starts, any other when it ends.
pub(crate) fn read(log: &Path, offset: u64) -> Vec<Request> {
    let Ok(mut file) = File::open(log) else { return Vec::new() };
    file.seek(SeekFrom::Start(offset)).expect("the audit log");
    let entries =
        BufReader::new(file).lines().map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
    entries.filter(|request: &Request| (request.verb == "watch") == (request.stage == "ResponseStarted")).collect()
}
