//! What an issuer in `spec.oidc` must look like. istiod fetches its keys, from inside the cluster.
//!
//! Only the form of an address can be judged here, and not what its name resolves to. No message quotes one, since it
//! may hold a password.

use skiperator_crds::OidcIssuer;
use url::{Host, Url};

use crate::{
    facts::lookups::Zone,
    plan::{Reason, findings::Findings},
    syntax::names::given,
};

const MAX_AUDIENCE_BYTES: usize = 512;

pub(super) struct Flaw {
    /// Within the issuer.
    pub field: &'static str,
    pub cause: &'static str,
}

pub(super) fn flaw(issuer: &OidcIssuer) -> Option<Flaw> {
    if !is_literal(&issuer.issuer) {
        return Some(Flaw { field: "issuer", cause: "must be the exact text of the claim iss, without wildcards" });
    }
    let is_audience = |text: &String| is_literal(text) && text.len() <= MAX_AUDIENCE_BYTES;
    if issuer.audiences.is_empty() || !issuer.audiences.iter().all(is_audience) {
        let cause = "must list exact values of the claim aud, each of 1 to 512 bytes and without wildcards";
        return Some(Flaw { field: "audiences", cause });
    }
    let (field, address) = fetched(issuer);
    // Discovery appends its path to the issuer's text.
    let hides_path = field == "issuer" && address.contains('?');
    let cause = address_flaw(address).or(hides_path.then_some("cannot have a query; remove it, or give jwksUri"))?;
    Some(Flaw { field, cause })
}

pub(super) fn warn_of_plain_http(findings: &mut Findings, at: &str, issuer: &OidcIssuer) {
    let (field, address) = fetched(issuer);
    if address.starts_with("http://") {
        let message = "is plain HTTP, so whoever can change the reply to istiod can forge tokens; use https";
        findings.warn(Reason::InsecureKeySet, format!("{at}.{field}"), message);
    }
}

/// The field that says where istiod goes, and its value.
fn fetched(issuer: &OidcIssuer) -> (&'static str, &str) {
    given(&issuer.jwks_uri).map_or(("issuer", &issuer.issuer), |address| ("jwksUri", address))
}

/// An AuthorizationPolicy reads a `*` at either end of a claim's value as a wildcard.
fn is_literal(text: &str) -> bool {
    !text.is_empty()
        && text.trim() == text
        && !text.starts_with('*')
        && !text.ends_with('*')
        && !text.contains(char::is_control)
}

fn address_flaw(text: &str) -> Option<&'static str> {
    const NO_URL: &str = "must be a URL that starts with https:// or http://, since the keys are fetched from there";
    // Parsers disagree about what else is in a URL, and istiod's is not ours.
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~:/?[]@!$&'()*+,;=%".contains(&byte));
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://")).filter(|rest| !rest.starts_with('/'));
    let is_well_formed = is_plain && text.split('%').skip(1).all(is_escape);
    let (Some(rest), Ok(url), true) = (rest, Url::parse(text), is_well_formed) else { return Some(NO_URL) };
    if rest.split(['/', '?']).next().is_some_and(|authority| authority.contains(['@', '%'])) {
        return Some("cannot have a user, a password or an escape before its path");
    }
    let zone = match url.host() {
        Some(Host::Ipv4(address)) => Zone::of(address.into()),
        Some(Host::Ipv6(address)) => Zone::of(address.into()),
        Some(Host::Domain(name)) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
            Zone::Loopback
        }
        Some(Host::Domain(_)) => Zone::Public,
        None => return Some(NO_URL),
    };
    (zone > Zone::Private).then_some("cannot be a loopback, link-local or reserved address; name the issuer's server")
}
