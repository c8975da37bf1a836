//! The requests of one lookup. Each is vetted, as is every redirect that it meets.

use std::time::Duration;

use http::{HeaderMap, header};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{Request, Response};
use url::Url;

use super::{connections::Connections, failure::Failure, policy::Policy};

/// As many as Go's and reqwest's clients allow.
pub const MAX_REDIRECTS: usize = 10;
/// A mistaken `Retry-After` must not stop lookups until the next restart.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub struct Session<'a> {
    pub connections: &'a Connections,
    pub policy: Policy<'a>,
}

impl Session<'_> {
    pub fn registry_url(&self, path: &str) -> Url {
        let mut url = self.policy.registry.clone();
        url.set_path(path);
        url
    }

    pub fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.policy.registry.origin()
    }

    pub async fn send(&mut self, mut request: Request) -> Result<Response, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(&request).await.inspect_err(|failure| {
                if matches!(failure, Failure::PrivateDestination | Failure::InsecureDestination) {
                    let destination = request.url().origin().ascii_serialization();
                    tracing::warn!(registry = %self.policy.registry, destination, "refused to follow a registry");
                }
            })?;
            let status = response.status();
            match (status.as_u16(), retry_after(response.headers(), Timestamp::now())) {
                (301..=303 | 307 | 308, _) => redirect(&mut request, response.headers())?,
                (429 | 503, Some(pause)) => return Err(Failure::Paused { status, pause }),
                (429, None) => return Err(Failure::RateLimited),
                _ => return Ok(response),
            }
        }
        Err(Failure::TooManyRedirects)
    }

    async fn send_once(&mut self, request: &Request) -> Result<Response, Failure> {
        let limit = self.policy.zone_limit(request.url())?;
        let copy = request.try_clone().expect("no body is a stream");
        let (response, zone) = self.connections.send(copy, limit).await?;
        if self.is_registry(request.url()) {
            self.policy.registry_zone = zone;
        }
        Ok(response)
    }
}

/// Credentials stay behind at the first change of origin, and do not return if a later redirect leads back.
fn redirect(request: &mut Request, headers: &HeaderMap) -> Result<(), Failure> {
    let location = headers.get(header::LOCATION).and_then(|location| location.to_str().ok());
    let target = location.and_then(|location| request.url().join(location).ok()).ok_or(Failure::Malformed)?;
    if target.origin() != request.url().origin() {
        // The only body that is ever sent holds an identity token.
        if request.body().is_some() {
            return Err(Failure::IdentityTokenRedirected);
        }
        request.headers_mut().remove(header::AUTHORIZATION);
    }
    *request.url_mut() = target;
    Ok(())
}

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let until_date = || DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(now).try_into().ok();
    let wait = text.parse().ok().map(Duration::from_secs).or_else(until_date)?;
    Some(wait.min(MAX_RETRY_AFTER)).filter(|wait| !wait.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_at_most_an_hour() {
        let seconds = |text: &str| {
            let headers = HeaderMap::from_iter([(header::RETRY_AFTER, text.parse().unwrap())]);
            retry_after(&headers, Timestamp::UNIX_EPOCH + Duration::from_secs(60)).map(|wait| wait.as_secs())
        };
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:05:00 GMT"), Some(240));
        assert_eq!(seconds("18446744073709551615"), Some(3600));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:00:00 GMT"), None);
        assert_eq!(seconds("soon"), None);
    }
}
