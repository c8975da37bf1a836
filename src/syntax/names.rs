//! Names and the rules for them. The formulas are those of Skiperator 2.18, whose objects we take over.

use std::{collections::HashSet, hash::Hash};

/// The end of the hostnames that the operator makes up. No spec may use it.
pub const MADE_UP_DOMAIN: &str = ".skiperator.invalid";

/// 64-bit FNV-1, in hex without padding.
pub fn hash(text: &str) -> String {
    let step = |state: u64, byte: u8| state.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte);
    format!("{:x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// At most 63 bytes: the start of the text, and a checksum of all of it.
pub fn short(text: &str) -> String {
    format!("{}-{:08x}", &text[..text.floor_char_boundary(54)], crc32fast::hash(text.as_bytes()))
}

/// The name of the volume for a ConfigMap, Secret or similar.
pub fn volume(prefix: &str, source: &str) -> String {
    dns_label(&format!("{prefix}{source}").to_lowercase())
}

/// The text itself if it is a DNS label, and otherwise one that stands for it. It must be in lower case.
pub fn dns_label(name: &str) -> String {
    if is_dns_label(name) {
        return name.to_owned();
    }
    let shortened = short(name);
    let parts = shortened.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").trim_matches('-').to_owned()
}

/// An image reference without its tag and digest, and its tag.
pub fn split_image(image: &str) -> (&str, Option<&str>) {
    let image = image.split_once('@').map_or(image, |(before, _)| before);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or((image, None), |(name, tag)| (name, Some(tag)))
}

/// The version label of an image.
pub fn version(image: &str) -> String {
    label_value(split_image(image).1.unwrap_or_default())
}

/// The nearest valid label value to a tag.
pub fn label_value(tag: &str) -> String {
    let tag = if tag.is_empty() { "latest" } else { tag };
    let edge = |c: char| !c.is_ascii_alphanumeric();
    let inner = |c: char| if c.is_ascii_alphanumeric() || "_.-".contains(c) { c } else { '-' };
    tag.trim_start_matches(edge).chars().map(inner).take(63).collect::<String>().trim_end_matches(edge).to_owned()
}

fn is_word(text: &str, edge: impl Fn(&u8) -> bool + Copy, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= 63
        && bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

/// Whether the text can name a namespace, a container or a volume.
pub fn is_dns_label(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

/// Whether the text can name a container's port: an IANA service name.
pub fn is_port_name(text: &str) -> bool {
    text.len() <= 15 && is_dns_label(text) && text.contains(|c: char| c.is_ascii_lowercase()) && !text.contains("--")
}

/// Whether the text can name a Secret or a ConfigMap.
pub fn is_object_name(text: &str) -> bool {
    let edge = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let part = |part: &[u8]| {
        part.first().is_some_and(edge) && part.last().is_some_and(edge) && part.iter().all(|it| edge(it) || *it == b'-')
    };
    text.len() <= 253 && text.as_bytes().split(|byte| *byte == b'.').all(part)
}

/// Whether the text is a host's name, in either case.
pub fn is_hostname(text: &str) -> bool {
    text.len() <= 253
        && text.split('.').all(|label| is_word(label, u8::is_ascii_alphanumeric, b"-"))
        && text.rsplit('.').next().is_some_and(|last| !last.starts_with(|c: char| c.is_ascii_digit()))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, u8::is_ascii_alphanumeric, b"-_.")
}

pub fn is_label(key: &str, value: &str) -> bool {
    let name = match key.split_once('/') {
        Some((prefix, name)) if is_object_name(prefix) => name,
        _ => key,
    };
    !name.is_empty() && is_label_value(name) && is_label_value(value)
}

/// The items in order, without repeats.
pub fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// `None` for text that is unset or empty, which the API treats alike.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn names_match_those_of_running_clusters() {
        assert_eq!(hash("example.com"), "56cd7aa901014e78");
        assert_eq!(hash("data.helsecert.no"), "3da5ecd99bd5b65");
        assert_eq!(short("idporten-application-one"), "idporten-application-one-b213b9f1");
        assert_eq!(volume("cm-", "shared.name"), "cm-shared-name-a5a6de0e");
        assert_eq!(volume("sec-", "Plain"), "sec-plain");
    }

    #[test]
    fn the_version_is_the_tag() {
        let cases = [("a:1.2@sha256:00", "1.2"), ("a", "latest"), ("a:v1_", "v1"), ("reg:5000/app", "latest")];
        for (image, expected) in cases {
            assert_eq!(version(image), expected, "{image}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn derived_names_are_valid_whatever_the_input(text in "[a-zA-Z0-9._:/@æ -]{0,90}") {
            prop_assert!(is_dns_label(&volume("cm-", &text)));
            prop_assert!(is_label_value(&version(&text)));
            prop_assert!(short(&text).len() <= 63);
        }
    }
}
