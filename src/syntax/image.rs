//! Image references. oci-client can parse them too, but its pattern is Unicode-aware and takes over 10 MiB.

use std::sync::LazyLock;

use regex::Regex;

/// Where an image is.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Image {
    pub registry: String,
    pub repository: String,
    pub tag: String,
}

static HOST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:]+\])(:[0-9]+)?"));
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"[a-zA-Z0-9_][a-zA-Z0-9_.-]*"));

fn pattern(body: &str) -> Regex {
    Regex::new(&format!("^(?:{body})$")).expect("a valid pattern")
}

pub fn is_digest(text: &str) -> bool {
    let sized =
        |(name, hex): (&str, &str)| matches!((name, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128));
    text.split_once(':').is_some_and(|parts| sized(parts) && parts.1.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Docker Hub goes by several names.
pub fn canonical_registry(host: &str) -> &str {
    if ["index.docker.io", "registry-1.docker.io"].contains(&host) { "docker.io" } else { host }
}

/// Whether the first element of an image's name is its registry, and not a part of a path on Docker Hub.
pub(super) fn names_a_registry(first: &str) -> bool {
    first.contains(['.', ':']) || first == "localhost"
}

pub(super) fn is_host(text: &str) -> bool {
    HOST.is_match(text)
}

pub(super) fn is_path(text: &str) -> bool {
    text.len() <= 255 && text.split('/').all(|element| ELEMENT.is_match(element))
}

impl Image {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (name, tag) = super::names::split_image(text);
        let (host, path) =
            name.split_once('/').filter(|(first, _)| names_a_registry(first)).unwrap_or(("docker.io", name));
        let (registry, tag) = (canonical_registry(host), tag.unwrap_or("latest"));
        if !is_host(host) {
            Err("its registry is not a host")
        } else if !is_path(path) {
            Err("its name must be lower-case letters and digits, with `.`, `_`, `-` or `/` between them")
        } else if tag.len() > 128 || !TAG.is_match(tag) {
            Err("its tag must be at most 128 letters, digits, `.`, `_` and `-`")
        } else if text.split_once('@').is_some_and(|(_, digest)| !is_digest(digest)) {
            Err("its digest is malformed")
        } else {
            let library = if registry == "docker.io" && !path.contains('/') { "library/" } else { "" };
            Ok(Self { registry: registry.into(), repository: format!("{library}{path}"), tag: tag.into() })
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_the_registry_client(
            text in r"(r\.example/|localhost/|h:5000/|index\.docker\.io/)?[ab][ab_-]{0,3}(/[aB._]{1,3})?(:[1A._ -]{0,3})?(@sha256:0{63,64})?"
        ) {
            let theirs = text.parse::<oci_client::Reference>().ok().map(|it| Image {
                registry: it.registry().into(),
                repository: it.repository().into(),
                tag: it.tag().unwrap_or("latest").into(),
            });
            prop_assert_eq!(Image::parse(&text).ok(), theirs);
        }
    }
}
