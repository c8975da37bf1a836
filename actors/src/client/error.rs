//! Why a request failed.

use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Status { code: u16, message: String, retry_after: Option<Duration> },
    #[error("the API server could not be reached: {0}")]
    Transport(String),
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("writes are paused, or this replica is not the leader")]
    Closed,
}

impl ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub fn code(&self) -> u16 {
        if let Self::Status { code, .. } = self { *code } else { 0 }
    }

    pub fn retry_after(&self) -> Duration {
        if let Self::Status { retry_after: Some(delay), .. } = self { *delay } else { Duration::ZERO }
    }

    pub(crate) fn transport(error: impl std::error::Error) -> Self {
        let mut root: &dyn std::error::Error = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        Self::Transport(root.to_string())
    }

    pub(crate) fn from_status(code: u16, body: &str, retry_after: Option<Duration>) -> Self {
        let status: Value = serde_json::from_str(body).unwrap_or_default();
        let code = status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(code);
        let message = status["message"].as_str().map_or_else(|| format!("the API server answered {code}"), Into::into);
        Self::Status { code, message, retry_after }
    }
}
