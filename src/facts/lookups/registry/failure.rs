//! Why a digest could not be had.

use std::{error::Error, time::Duration};

use http::StatusCode;

/// A tenant chooses the host, so what it answers is never quoted: the status would show them any page in the cluster.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("the registry refused the credentials, or has no such repository")]
    Refused,
    #[error("the registry has no such image or tag")]
    Missing,
    #[error("the registry answered {0}")]
    RegistryStatus(u16),
    #[error("the registry's token service answered {0}")]
    TokenServiceStatus(u16),
    #[error("the registry answered 429: too many requests")]
    RateLimited,
    /// The text has the whole pause and not what is left of it, so that the status does not change with every attempt.
    #[error("the registry answered {status} and asked for a pause, so this login waits {} s", .pause.as_secs())]
    Paused { status: StatusCode, pause: Duration },
    #[error("the registry cannot be reached: {0}")]
    Unreachable(String),
    #[error("the registry's token service cannot be reached: {0}")]
    TokenServiceUnreachable(String),
    #[error("the registry points to a token service or redirect that is not HTTPS")]
    InsecureDestination,
    #[error("the registry points to a token service or redirect at a private address; see --private-token-service")]
    PrivateDestination,
    #[error("the registry's token service redirects the identity token to another server")]
    IdentityTokenRedirected,
    #[error("the registry redirects too many times")]
    TooManyRedirects,
    #[error("the registry's answer is too large: the limit is {max_bytes} bytes")]
    TooLarge { max_bytes: usize },
    #[error("the registry's answer cannot be understood")]
    Malformed,
    #[error("the registry answered with a malformed digest")]
    MalformedDigest,
    #[error("the registry's manifest does not match its digest")]
    WrongDigest,
    #[error("the token for the registry is not a valid header value")]
    MalformedToken,
    #[error("cannot set up TLS: {0}")]
    Tls(String),
}

impl Failure {
    /// For how long the login must not be used.
    pub fn pause(&self) -> Option<Duration> {
        if let Self::Paused { pause, .. } = self { Some(*pause) } else { None }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut root: &(dyn Error + 'static) = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        // The resolver's refusal comes back as the cause of a failed connection.
        root.downcast_ref().cloned().unwrap_or_else(|| Self::Unreachable(root.to_string()))
    }
}
