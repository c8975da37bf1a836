//! Turning a login into the `Authorization` header that a registry asks for.

use std::time::Duration;

use base64::prelude::*;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use reqwest::{Request, Response};
use url::{Url, form_urlencoded};

use super::{
    connections::{USER_AGENT, read_body},
    failure::Failure,
    session::Session,
};
use crate::facts::lookups::credentials::{Login, members};

/// A token has to fit in a header, and the answer may hold it twice.
pub const MAX_TOKEN_BYTES: usize = 128 * 1024;
/// How long a token lasts if its service does not say, according to the distribution specification.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);
/// A longer life would save next to no requests, and would delay the effect of a revoked login.
const MAX_LIFETIME: Duration = Duration::from_secs(300);

pub struct Authorization {
    pub header: HeaderValue,
    pub lifetime: Duration,
}

#[derive(Debug, PartialEq)]
enum Challenge {
    Basic,
    Bearer { realm: String, service: Option<String> },
}

/// Gives nothing where the manifest is to be asked for without a header.
pub async fn authorize(
    session: &mut Session<'_>,
    repository: &str,
    login: &Login,
) -> Result<Option<Authorization>, Failure> {
    if let Login::RegistryToken(token) = login {
        return Ok(Some(Authorization { header: secret_header("Bearer", token)?, lifetime: DEFAULT_LIFETIME }));
    }
    match fetch_challenge(session).await? {
        None => Ok(None),
        Some(Challenge::Basic) => {
            Ok(basic_header(login)?.map(|header| Authorization { header, lifetime: DEFAULT_LIFETIME }))
        }
        Some(Challenge::Bearer { realm, service }) => {
            let realm = Url::parse(&realm).map_err(|_| Failure::Malformed)?;
            let scope = format!("repository:{repository}:pull");
            let mut parameters = vec![("scope", scope.as_str())];
            parameters.extend(service.as_deref().map(|service| ("service", service)));
            match fetch_token(session, realm, &parameters, login).await {
                // Some registries serve public images, yet give no token to strangers.
                Err(Failure::Refused) if *login == Login::Anonymous => Ok(None),
                Err(Failure::Unreachable(cause)) => Err(Failure::TokenServiceUnreachable(cause)),
                result => result.map(Some),
            }
        }
    }
}

async fn fetch_challenge(session: &mut Session<'_>) -> Result<Option<Challenge>, Failure> {
    let response = session.send(Request::new(Method::GET, session.registry_url("/v2/"))).await?;
    if response.status().is_server_error() {
        return Err(Failure::RegistryStatus(response.status().as_u16()));
    }
    // The login is for this registry, so a server that it redirects to has no say in where the login goes.
    Ok(parse_challenge(response.headers()).filter(|_| session.is_registry(response.url())))
}

fn parse_challenge(headers: &HeaderMap) -> Option<Challenge> {
    let values = headers.get_all(header::WWW_AUTHENTICATE).into_iter().filter_map(|value| value.to_str().ok());
    let challenges = values.flat_map(|value| http_auth::ChallengeParser::new(value).map_while(Result::ok));
    let bearer = challenges.filter(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")).find_map(|challenge| {
        let parameter = |name: &str| {
            challenge
                .params
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.to_unescaped())
        };
        Some(Challenge::Bearer { realm: parameter("realm")?, service: parameter("service") })
    });
    bearer.or_else(|| headers.contains_key(header::WWW_AUTHENTICATE).then_some(Challenge::Basic))
}

async fn fetch_token(
    session: &mut Session<'_>,
    mut realm: Url,
    parameters: &[(&str, &str)],
    login: &Login,
) -> Result<Authorization, Failure> {
    if let Login::IdentityToken(token) = login {
        let response = session.send(refresh_token_request(realm.clone(), parameters, token)).await?;
        match response.status() {
            // A service without OAuth 2 may still take the token as a password.
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {}
            // OAuth 2's answer to an expired or revoked token.
            StatusCode::BAD_REQUEST => return Err(Failure::Refused),
            _ => return read_token(response).await,
        }
    }
    realm.query_pairs_mut().extend_pairs(parameters);
    let mut request = Request::new(Method::GET, realm);
    request.headers_mut().extend(basic_header(login)?.map(|value| (header::AUTHORIZATION, value)));
    read_token(session.send(request).await?).await
}

fn refresh_token_request(realm: Url, parameters: &[(&str, &str)], token: &str) -> Request {
    let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", USER_AGENT)];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(grant).extend_pairs(parameters).finish();
    let mut request = Request::new(Method::POST, realm);
    request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    *request.body_mut() = Some(form.into());
    request
}

async fn read_token(response: Response) -> Result<Authorization, Failure> {
    match response.status() {
        StatusCode::OK => {}
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(Failure::Refused),
        status => return Err(Failure::TokenServiceStatus(status.as_u16())),
    }
    let body = read_body(response, MAX_TOKEN_BYTES).await?;
    let answer = members(str::from_utf8(&body).map_err(|_| Failure::Malformed)?);
    let field = |name: &str| serde_json::from_str::<String>(answer.get(name)?.get()).ok().filter(|it| !it.is_empty());
    let token = &field("token").or_else(|| field("access_token")).ok_or(Failure::Malformed)?;
    let seconds = answer.get("expires_in").and_then(|seconds| seconds.get().parse().ok());
    let lifetime = seconds.map_or(DEFAULT_LIFETIME, Duration::from_secs).min(MAX_LIFETIME);
    Ok(Authorization { header: secret_header("Bearer", token)?, lifetime })
}

fn basic_header(login: &Login) -> Result<Option<HeaderValue>, Failure> {
    let pair = match login {
        Login::Password(user, password) => format!("{user}:{password}"),
        // The user name under which Docker keeps an identity token.
        Login::IdentityToken(token) => format!("<token>:{token}"),
        Login::Anonymous | Login::RegistryToken(_) => return Ok(None),
    };
    secret_header("Basic", &BASE64_STANDARD.encode(pair)).map(Some)
}

fn secret_header(scheme: &str, secret: &str) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::try_from(format!("{scheme} {secret}")).map_err(|_| Failure::MalformedToken)?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bearer_challenge_is_found_among_others() {
        let parse = |values: &[&str]| {
            parse_challenge(&values.iter().map(|value| (header::WWW_AUTHENTICATE, value.parse().unwrap())).collect())
        };
        let bearer = Some(Challenge::Bearer { realm: "https://a.example/t?a,b".into(), service: Some("r".into()) });
        assert_eq!(parse(&[r#"Basic realm="r", bearer Realm="https://a.example/t?a,b", service=r"#]), bearer);
        assert_eq!(parse(&[r#"Basic realm="r""#, r#"Bearer service="r",realm="https://a.example/t?a,b""#]), bearer);
        assert_eq!(parse(&[r#"Basic realm="r""#]), Some(Challenge::Basic));
        assert_eq!(parse(&[]), None);
    }
}
