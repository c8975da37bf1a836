//! Logins for a registry: from pull secrets, and from the operator's own Docker config.

use std::{collections::BTreeMap, env, path::PathBuf};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use docker_credential::DockerCredential;
use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};
use wildmatch::WildMatch;

use crate::syntax::image::{Image, canonical_registry};

/// Only tests can print one, so that none reaches a log.
#[derive(Clone, PartialEq, Eq, Hash)]
#[cfg_attr(test, derive(Debug))]
pub enum Login {
    Anonymous,
    /// A user name and its password.
    Password(String, String),
    /// An OAuth 2 refresh token, which the token service exchanges.
    IdentityToken(String),
    /// A token that the registry takes as it is.
    RegistryToken(String),
}

impl Login {
    /// Its kind, and its texts.
    fn parts(&self) -> (u8, [&str; 2]) {
        match self {
            Self::Anonymous => (0, ["", ""]),
            Self::Password(user, password) => (1, [user, password]),
            Self::IdentityToken(token) => (2, [token, ""]),
            Self::RegistryToken(token) => (3, [token, ""]),
        }
    }

    fn bytes(&self) -> usize {
        self.parts().1.iter().map(|text| text.len()).sum()
    }

    /// Stands for it in caches, at a fixed size. A collision would give one tenant another's token.
    pub fn fingerprint(&self) -> Fingerprint {
        let (kind, [first, second]) = self.parts();
        let header = Sha256::new().chain_update([kind]).chain_update(first.len().to_be_bytes());
        header.chain_update(first).chain_update(second).finalize().into()
    }
}

pub type Fingerprint = [u8; 32];

/// For one image. Real pods have one or two, and each costs up to four requests.
const MAX_LOGINS: usize = 16;
/// Of those together. The largest real ones, a cloud's key file or session token, take about 3 KiB.
const MAX_LOGIN_BYTES: usize = 64 * 1024;

/// Adds a login to those that a lookup will try, unless it is among them. Fails if that makes them too many.
pub fn add(logins: &mut Vec<Login>, login: Login) -> Result<(), String> {
    if !logins.contains(&login) {
        logins.push(login);
    }
    if logins.len() > MAX_LOGINS || logins.iter().map(Login::bytes).sum::<usize>() > MAX_LOGIN_BYTES {
        return Err(format!("the logins for it are more than {MAX_LOGINS}, or more than {MAX_LOGIN_BYTES} bytes"));
    }
    Ok(())
}

/// The kubelet decodes with Go, which needs no padding and ignores spare bits.
const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The `base64` command wraps a long login, and Go's decoder skips the line breaks.
fn unwrap_lines(encoded: &str) -> String {
    encoded.trim().replace(['\r', '\n'], "")
}

/// From `user:password` in base64.
pub fn from_token(token: &str) -> Option<Login> {
    let text = String::from_utf8(LENIENT_BASE64.decode(unwrap_lines(token)).ok()?).ok()?;
    text.split_once(':').map(|(user, password)| Login::Password(user.into(), password.into()))
}

/// The entries of a pull secret that cover an image, most specific first, as the kubelet matches them. A tenant's
/// config is only data here: its credential helpers are never run.
pub fn from_docker_config(text: &str, image: &Image) -> Vec<Login> {
    let mut entries = members(text);
    if let Some(auths) = entries.remove("auths") {
        entries = members(auths.get());
    }
    let mut covering: Vec<_> = entries.into_iter().filter(|(key, _)| covers(key, image)).collect();
    covering.sort_by_key(|(key, _)| std::cmp::Reverse(key.len()));
    let logins = |entry: &RawValue| {
        let entry = members(entry.get());
        let field = |name: &str| serde_json::from_str::<String>(entry.get(name)?.get()).ok();
        let pair = || Some(Login::Password(field("username")?, field("password")?));
        let bearer = || field("registrytoken").map(Login::RegistryToken);
        // Beside an identity token, `auth` often holds a user name and no password, so it is tried second.
        [
            field("identitytoken").filter(|token| !token.is_empty()).map(Login::IdentityToken),
            field("auth").as_deref().and_then(from_token).or_else(pair).or_else(bearer),
        ]
    };
    covering.into_iter().flat_map(|(_, entry)| logins(entry)).flatten().collect()
}

/// One level of a JSON object; nothing if it is none. Parsed whole, a tenant's text can take a hundred times its size.
pub fn members(json: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}

/// A DNS name and a port. A tenant writes both the key and the host, and matching can take the product of their lengths.
const MAX_HOST_BYTES: usize = 253 + 6;

/// Whether a login under this key of a Docker config is for the image, by the kubelet's rules: a `*` stays within one
/// label of the host, the ports are equal, and the key's path is the start of the image's.
pub fn covers(key: &str, Image { registry, repository, .. }: &Image) -> bool {
    if registry.len() > MAX_HOST_BYTES {
        return false;
    }
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    let (host, path) = key.split_once('/').unwrap_or((key, ""));
    // Docker writes the version of the registry's API there.
    let path = match path.split_once('/').unwrap_or((path, "")) {
        ("v1" | "v2", rest) => rest,
        _ => path,
    };
    let ((patterns, wanted_port), (labels, port)) = (split_host(canonical_registry(host)), split_host(registry));
    wanted_port == port
        && patterns.len() == labels.len()
        && patterns.iter().zip(labels).all(|(pattern, label)| WildMatch::new(pattern).matches(label))
        && format!("{repository}/").starts_with(path)
}

/// Its labels, and its port.
fn split_host(host: &str) -> (Vec<&str>, Option<&str>) {
    let with_port = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
    let (name, port) = with_port.map_or((host, None), |(name, port)| (name, Some(port)));
    (name.split('.').collect(), port)
}

/// From the operator's Docker config, credential helpers included.
pub async fn from_own_config(registry: &str) -> Option<Login> {
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry }.to_owned();
    let in_home = || env::home_dir().map(|home| home.join(".docker"));
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(in_home)?;
    let text = tokio::fs::read_to_string(folder.join("config.json")).await.ok()?;
    tokio::task::spawn_blocking(move || from_trusted_config(&text, &server)).await.ok()?
}

/// Blocks while a credential helper runs.
fn from_trusted_config(text: &str, server: &str) -> Option<Login> {
    let mut config: Value = serde_json::from_str(text).ok()?;
    let entries = config.get_mut("auths").and_then(Value::as_object_mut);
    for entry in entries.into_iter().flat_map(|entries| entries.values_mut()) {
        if let Some(Value::String(auth)) = entry.get_mut("auth") {
            *auth = unwrap_lines(auth);
        }
    }
    match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), server).ok()? {
        DockerCredential::UsernamePassword(user, password) => Some(Login::Password(user, password)),
        DockerCredential::IdentityToken(token) => Some(Login::IdentityToken(token)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_login_goes_only_to_the_registry_and_path_that_it_is_for() {
        let entry = |user: &str| json!({"username": user, "password": "p"});
        let config = json!({"credHelpers": {"r.example": "evil"}, "auths": {
            "r.example": entry("host"), "https://r.example/team": entry("path"), "*.wild.example": entry("wild"),
            "https://index.docker.io/v1/": entry("hub"), "r.example:5000": entry("port"),
        }});
        let users = |image: &str| {
            let logins = from_docker_config(&config.to_string(), &Image::parse(image).unwrap()).into_iter();
            logins
                .filter_map(|login| if let Login::Password(user, _) = login { Some(user) } else { None })
                .collect::<Vec<_>>()
        };
        assert_eq!(users("r.example/team/app"), ["path", "host"]);
        assert_eq!(users("r.example/other"), ["host"]);
        assert_eq!(users("eu.wild.example/app"), ["wild"]);
        assert_eq!(users("nginx"), ["hub"]);
        assert!(users("r.example.evil.test/app").is_empty());
    }

    #[test]
    fn a_key_is_matched_as_the_kubelet_does() {
        for (key, image, is_covered) in [
            ("app*.r.example", "app-1.r.example/a", true),
            ("*.r.*", "a.r.example/a", true),
            ("*.r.*", "a.r.example.org/a", false),
            ("*.r.*", "a.r.example:8443/a", false),
            ("*.example:5000", "r.example:5000/a", true),
            ("[::1]:5000", "[::1]:5000/a", true),
            ("[::1]", "[::1]:5000/a", false),
            ("https://r.example/v2/team", "r.example/team/a", true),
            ("r.example/team/", "r.example/team/a", true),
            ("r.example/team/", "r.example/teams/a", false),
        ] {
            assert_eq!(covers(key, &Image::parse(image).unwrap()), is_covered, "{key} and {image}");
        }
    }

    #[test]
    fn a_lookup_holds_few_logins_and_no_huge_one() {
        let (mut logins, login) = (Vec::new(), |user: usize| Login::Password(user.to_string(), "p".into()));
        for user in (0..MAX_LOGINS).chain(0..MAX_LOGINS) {
            assert_eq!(add(&mut logins, login(user)), Ok(()));
        }
        assert!(add(&mut logins, login(MAX_LOGINS)).is_err());
        assert!(add(&mut Vec::new(), Login::RegistryToken("t".repeat(MAX_LOGIN_BYTES + 1))).is_err());
    }

    #[test]
    fn logins_with_the_same_letters_have_different_fingerprints() {
        let password = |user: &str, password: &str| Login::Password(user.into(), password.into()).fingerprint();
        assert_ne!(password("ab", "c"), password("a", "bc"));
        assert_ne!(password("a", ""), Login::IdentityToken("a".into()).fingerprint());
        assert_ne!(password("", ""), Login::Anonymous.fingerprint());
    }

    #[test]
    fn auth_may_be_wrapped_or_lack_its_padding() {
        let (image, login) =
            (Image::parse("r.example/app").unwrap(), Login::Password("user".into(), "password".into()));
        for auth in ["dXNlcjpwYXNzd29yZA==", "dXNlcjpwYXNzd29yZA", "dXNlcjpw\nYXNzd29y\r\nZA==\n"] {
            let config = json!({"auths": {"r.example": {"auth": auth}}}).to_string();
            assert_eq!(from_docker_config(&config, &image).first(), Some(&login), "{auth:?}");
            assert_eq!(from_trusted_config(&config, "r.example").as_ref(), Some(&login), "{auth:?}");
        }
        assert_eq!(from_token("dXNlcjpw*YXNzd29yZA=="), None);
    }

    #[test]
    fn an_identity_token_comes_before_the_user_name_beside_it() {
        let config = json!({"auths": {"r.example": {"auth": "dXNlcjo=", "identitytoken": "i"}}}).to_string();
        let logins = [Login::IdentityToken("i".into()), Login::Password("user".into(), String::new())];
        assert_eq!(from_docker_config(&config, &Image::parse("r.example/app").unwrap()), logins);
        assert_eq!(from_trusted_config(&config, "r.example").as_ref(), logins.first());
    }
}
