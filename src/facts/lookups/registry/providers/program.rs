//! One run of a credential provider: a request on its standard input, and a response on its standard output.

use std::{
    collections::BTreeMap,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use super::{
    ProviderOptions,
    config::{GoDuration, ProviderConfig, TokenAttributes, Variable},
};
use crate::{
    facts::lookups::credentials::{Login, covers},
    syntax::image::Image,
};

/// Of a response, and of a token. A cloud's login takes about 3 KiB.
const MAX_BYTES: u64 = 64 * 1024;

/// Tenants see these, so nothing that the program wrote is quoted.
#[derive(Debug, thiserror::Error)]
pub enum ProviderFailure {
    #[error("cannot be run: {0}")]
    Io(#[from] io::Error),
    #[error("cannot be given its token: {0}")]
    Token(io::Error),
    #[error("ended with {0}")]
    Exited(ExitStatus),
    #[error("did not answer in {0:?}")]
    TooSlow(Duration),
    #[error("answered with more than {MAX_BYTES} bytes")]
    TooLarge,
    #[error("did not answer with a CredentialProviderResponse of the configured apiVersion")]
    Malformed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    api_version: &'a str,
    kind: &'static str,
    image: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    service_account_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service_account_annotations: Option<&'a BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    api_version: String,
    kind: String,
    pub cache_key_type: CacheKeyType,
    pub cache_duration: Option<GoDuration>,
    /// By a pattern of images.
    auth: Option<BTreeMap<String, UserAndPassword>>,
}

#[derive(Clone, Copy, Deserialize)]
pub enum CacheKeyType {
    Image,
    Registry,
    Global,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UserAndPassword {
    username: String,
    password: String,
}

impl Answer {
    /// In the kubelet's order, which puts a longer path before a shorter one and a name before a wildcard.
    pub fn logins(&self, image: &Image) -> Vec<Login> {
        let covering = self.auth.iter().flatten().rev().filter(|(pattern, _)| covers(pattern, image));
        // Azure's provider adds an empty one, by which it means no login.
        let filled = covering.map(|(_, it)| it).filter(|it| !it.username.is_empty() || !it.password.is_empty());
        filled.map(|it| Login::Password(it.username.clone(), it.password.clone())).collect()
    }
}

/// What stands in for the pod's ServiceAccount: the operator's own.
struct Account {
    /// Read for each run, since the kubelet renews it.
    token_file: PathBuf,
    annotations: BTreeMap<String, String>,
}

impl Account {
    fn new(wanted: &TokenAttributes, options: &ProviderOptions) -> anyhow::Result<Option<Self>> {
        let Some(token_file) = options.credential_provider_token_file.clone() else {
            ensure!(!wanted.require_service_account, "it requires a token; set --credential-provider-token-file");
            return Ok(None);
        };
        let mut annotations: BTreeMap<_, _> =
            options.credential_provider_annotations.iter().flatten().cloned().collect();
        let (required, optional) =
            (&wanted.required_service_account_annotation_keys, &wanted.optional_service_account_annotation_keys);
        for key in required {
            ensure!(annotations.contains_key(key), "it requires {key}; set --credential-provider-annotation");
        }
        annotations.retain(|key, _| required.contains(key) || optional.contains(key));
        Ok(Some(Self { token_file, annotations }))
    }

    async fn token(&self) -> io::Result<String> {
        let bytes = read_capped(tokio::fs::File::open(&self.token_file).await?).await?;
        Ok(String::from_utf8_lossy(&bytes.ok_or(io::ErrorKind::FileTooLarge)?).trim().into())
    }
}

pub struct Program {
    path: PathBuf,
    args: Vec<String>,
    /// On top of the operator's own, in which a cloud's webhook has put the pod's identity.
    env: Vec<Variable>,
    api_version: String,
    account: Option<Account>,
}

impl Program {
    pub fn new(folder: &Path, config: &ProviderConfig, options: &ProviderOptions) -> anyhow::Result<Self> {
        let path = folder.join(&config.name);
        let file = path.metadata().with_context(|| path.display().to_string())?;
        ensure!(file.is_file() && file.permissions().mode() & 0o111 != 0, "{} is not executable", path.display());
        let account = match &config.token_attributes {
            Some(wanted) => Account::new(wanted, options)?,
            None => None,
        };
        Ok(Self {
            path,
            args: config.args.clone(),
            env: config.env.clone(),
            api_version: config.api_version.clone(),
            account,
        })
    }

    /// Dropping the future kills the program.
    pub async fn run(&self, image: &Image) -> Result<Answer, ProviderFailure> {
        let request = self.request(image).await?;
        let mut command = Command::new(&self.path);
        command.args(&self.args).envs(self.env.iter().map(|variable| (&variable.name, &variable.value)));
        // What it logs may hold a secret.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        // A program may end without reading. Its exit status and its answer then say how it went.
        let _ = input.write_all(&request).await;
        drop(input);
        let response = read_capped(output).await?.ok_or(ProviderFailure::TooLarge)?;
        let status = child.wait().await?;
        if !status.success() {
            return Err(ProviderFailure::Exited(status));
        }
        let answer = serde_json::from_slice::<Answer>(&response).ok();
        answer
            .filter(|answer| answer.kind == "CredentialProviderResponse" && answer.api_version == self.api_version)
            .ok_or(ProviderFailure::Malformed)
    }

    async fn request(&self, image: &Image) -> Result<Vec<u8>, ProviderFailure> {
        let token = match &self.account {
            Some(account) => Some(account.token().await.map_err(ProviderFailure::Token)?),
            None => None,
        };
        let request = Request {
            api_version: &self.api_version,
            kind: "CredentialProviderRequest",
            image: format!("{}/{}", image.registry, image.repository),
            service_account_token: token,
            service_account_annotations: self.account.as_ref().map(|account| &account.annotations),
        };
        Ok(serde_json::to_vec(&request).expect("all keys are strings"))
    }
}

/// Unset if there is more than [`MAX_BYTES`].
async fn read_capped(source: impl AsyncRead + Unpin) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).await?;
    Ok((bytes.len() as u64 <= MAX_BYTES).then_some(bytes))
}
