//! Reading the digest of a tag from its manifest.

use http::{HeaderValue, Method, StatusCode, header};
use reqwest::{Request, Response};
use serde_json::Value;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::{
    connections::{read_body, read_chunks},
    failure::Failure,
    session::Session,
};
use crate::syntax::image::{Image, is_digest};

/// The size that the distribution specification expects registries and clients to handle.
const MAX_MANIFEST_BYTES: usize = 4 * 1024 * 1024;
/// Only an error's code is wanted, and real errors take a few hundred bytes.
const MAX_ERROR_BYTES: usize = 8 * 1024;
const MANIFEST_TYPES: &str = "application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json";

pub async fn fetch_digest(
    session: &mut Session<'_>,
    image: &Image,
    authorization: Option<HeaderValue>,
) -> Result<String, Failure> {
    let url = session.registry_url(&format!("/v2/{}/manifests/{}", image.repository, image.tag));
    let request = |method| {
        let mut request = Request::new(method, url.clone());
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(MANIFEST_TYPES));
        request.headers_mut().extend(authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        request
    };
    // Docker Hub does not count a HEAD as a pull. Not every registry answers one, and its errors have no body.
    let head = session.send(request(Method::HEAD)).await?;
    if head.status() == StatusCode::OK
        && let Some(digest) = announced_digest(&head)?
    {
        return Ok(digest);
    }
    // Its headers would keep the connection's buffer alive.
    drop(head);
    let response = session.send(request(Method::GET)).await?;
    if response.status() != StatusCode::OK {
        return Err(read_failure(response).await);
    }
    let announced = announced_digest(&response)?;
    let digest = match announced.as_deref().and_then(|digest| digest.split_once(':')) {
        Some(("sha384", _)) => format!("sha384:{}", hash_body::<Sha384>(response).await?),
        Some(("sha512", _)) => format!("sha512:{}", hash_body::<Sha512>(response).await?),
        _ => format!("sha256:{}", hash_body::<Sha256>(response).await?),
    };
    if announced.is_none_or(|announced| announced == digest) { Ok(digest) } else { Err(Failure::WrongDigest) }
}

fn announced_digest(response: &Response) -> Result<Option<String>, Failure> {
    let Some(value) = response.headers().get("docker-content-digest") else { return Ok(None) };
    match value.to_str() {
        Ok("") => Ok(None),
        Ok(digest) if is_digest(digest) => Ok(Some(digest.into())),
        _ => Err(Failure::MalformedDigest),
    }
}

/// Hashes the manifest as it arrives, so that none is ever held.
async fn hash_body<H: Digest>(response: Response) -> Result<String, Failure> {
    let mut hasher = H::new();
    read_chunks(response, MAX_MANIFEST_BYTES, |chunk| hasher.update(chunk)).await?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

async fn read_failure(response: Response) -> Failure {
    let status = response.status().as_u16();
    let body = read_body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    match (status, answer["errors"][0]["code"].as_str()) {
        (401, _) | (400..500, Some("DENIED" | "UNAUTHORIZED")) => Failure::Refused,
        (404, _) | (400..500, Some("MANIFEST_UNKNOWN" | "NAME_UNKNOWN")) => Failure::Missing,
        _ => Failure::RegistryStatus(status),
    }
}
