//! The files that secure the connection to the collector. Every error names the variable that is at fault.

use anyhow::{Context, bail, ensure};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

use super::variables::Variable;

/// The variables that name the files.
pub struct Files {
    authority: Option<Variable>,
    client: Option<ClientFiles>,
}

struct ClientFiles {
    certificate: Variable,
    key: Variable,
}

/// What the files hold, in PEM. It has no `Debug`, since that would show the key.
#[derive(PartialEq, Eq)]
pub struct Credentials {
    /// Takes the place of the system's authorities.
    pub authority: Option<Vec<u8>>,
    pub client: Option<Client>,
}

#[derive(PartialEq, Eq)]
pub struct Client {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Files {
    pub fn from_env() -> anyhow::Result<Self> {
        let client = match (Variable::find("CLIENT_CERTIFICATE"), Variable::find("CLIENT_KEY")) {
            (Some(certificate), Some(key)) => Some(ClientFiles { certificate, key }),
            (Some(alone), None) => bail!("{} needs OTEL_EXPORTER_OTLP_CLIENT_KEY too", alone.name),
            (None, Some(alone)) => bail!("{} needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE too", alone.name),
            (None, None) => None,
        };
        Ok(Self { authority: Variable::find("CERTIFICATE"), client })
    }

    /// The clients pass over what they cannot parse, and would then fail each export without saying why.
    pub fn read(&self) -> anyhow::Result<Credentials> {
        Ok(Credentials {
            authority: self.authority.as_ref().map(read_authority).transpose()?,
            client: self.client.as_ref().map(read_client).transpose()?,
        })
    }
}

/// The errors leave the value out, since it may be a key that was put there in place of its path.
fn read(file: &Variable) -> anyhow::Result<Vec<u8>> {
    let Variable { name, value } = file;
    ensure!(!value.contains("-----BEGIN"), "{name} must be the path of a file, and not its content");
    std::fs::read(value).with_context(|| format!("cannot read the file that {name} names"))
}

fn certificates(file: &Variable, pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    all.with_context(|| format!("{}: {} is not a list of certificates in PEM", file.name, file.value))
}

fn read_authority(file: &Variable) -> anyhow::Result<Vec<u8>> {
    let (pem, mut roots) = (read(file)?, RootCertStore::empty());
    for certificate in certificates(file, &pem)? {
        roots.add(certificate).with_context(|| format!("{}: {} has a bad certificate", file.name, file.value))?;
    }
    Ok(pem)
}

fn read_client(files: &ClientFiles) -> anyhow::Result<Client> {
    let client = Client { certificate: read(&files.certificate)?, key: read(&files.key)? };
    let chain = certificates(&files.certificate, &client.certificate)?;
    // The parser's error can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&client.key).ok();
    let key = key
        .with_context(|| format!("{}: {} is not an unencrypted private key in PEM", files.key.name, files.key.value))?;
    CertifiedKey::from_der(chain, key, &crate::crypto::provider()).with_context(|| {
        format!("{} and {} are not a certificate and its key", files.certificate.name, files.key.name)
    })?;
    Ok(client)
}
