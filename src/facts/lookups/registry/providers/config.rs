//! The kubelet's `CredentialProviderConfig`.

use std::{fs::File, io::Read, path::Path, time::Duration};

use anyhow::{Context, ensure};
use jiff::SignedDuration;
use serde::Deserialize;

/// A real one takes under 1 KiB for each provider.
const MAX_BYTES: u64 = 256 * 1024;
/// Of the file and of the protocol. They differ in nothing that is used here.
const VERSIONS: [&str; 3] = ["v1", "v1beta1", "v1alpha1"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ConfigFile {
    api_version: String,
    kind: String,
    providers: Vec<ProviderConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProviderConfig {
    /// Also that of its program.
    pub name: String,
    pub match_images: Vec<String>,
    pub default_cache_duration: GoDuration,
    /// Of the request and the response.
    pub api_version: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: Vec<Variable>,
    pub token_attributes: Option<TokenAttributes>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

/// Its other fields say how the kubelet is to request each pod's token. There is one token here, which is mounted.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TokenAttributes {
    pub require_service_account: bool,
    pub required_service_account_annotation_keys: Vec<String>,
    pub optional_service_account_annotation_keys: Vec<String>,
}

/// Such as `12h` or `5h59m30.5s`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct GoDuration(pub Duration);

impl TryFrom<String> for GoDuration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let signed = if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok() };
        let duration = signed.and_then(|signed| Duration::try_from(signed).ok());
        duration.map(Self).ok_or_else(|| format!("{text:?} is not a duration such as 0s or 1h30m"))
    }
}

/// From YAML or JSON.
pub fn read(path: &Path) -> anyhow::Result<Vec<ProviderConfig>> {
    let mut text = String::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= MAX_BYTES, "it has more than {MAX_BYTES} bytes");
    // The lines around a mistake may hold a secret.
    let file: ConfigFile = serde_saphyr::from_str_with_options(&text, serde_saphyr::options! { with_snippet: false })?;
    ensure!(file.kind == "CredentialProviderConfig", "its kind must be CredentialProviderConfig");
    check_version(&file.api_version, "kubelet.config.k8s.io")?;
    ensure!(!file.providers.is_empty(), "it lists no providers");
    for (index, provider) in file.providers.iter().enumerate() {
        check_provider(provider).with_context(|| format!("providers[{index}]"))?;
    }
    Ok(file.providers)
}

fn check_provider(ProviderConfig { name, api_version, match_images, .. }: &ProviderConfig) -> anyhow::Result<()> {
    ensure!(Path::new(name).file_name() == Some(name.as_ref()), "name must be that of a file, with no folder");
    ensure!(!match_images.is_empty(), "matchImages is empty");
    check_version(api_version, "credentialprovider.kubelet.k8s.io")
}

fn check_version(api_version: &str, wanted_group: &str) -> anyhow::Result<()> {
    let is_known = |(group, version)| group == wanted_group && VERSIONS.contains(&version);
    ensure!(api_version.split_once('/').is_some_and(is_known), "apiVersion must be {wanted_group}/v1");
    Ok(())
}
