//! A server certificate that can be replaced while it is in use.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

const RELOAD: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub struct Identity(RwLock<Option<Arc<CertifiedKey>>>);

impl Identity {
    /// A key that does not match its certificate, as in the middle of a renewal, is refused.
    pub fn set(&self, certificate: &[u8], key: &[u8]) -> anyhow::Result<()> {
        let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>().context("bad certificate")?;
        let key = PrivateKeyDer::from_pem_slice(key).ok().context("the key is not a private key in PEM")?;
        let identity = CertifiedKey::from_der(chain, key, &crate::crypto::provider())?;
        *self.0.write() = Some(Arc::new(identity));
        Ok(())
    }

    /// Loads two files now, and again whenever they change.
    pub fn follow_files(self: &Arc<Self>, certificate: PathBuf, key: PathBuf) -> anyhow::Result<()> {
        let read = move || {
            let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
            anyhow::Ok((read(&certificate)?, read(&key)?))
        };
        let (identity, mut last) = (self.clone(), read()?);
        identity.set(&last.0, &last.1)?;
        tokio::spawn(async move {
            loop {
                sleep(RELOAD).await;
                let Some(new) = read().ok().filter(|new| *new != last) else { continue };
                match identity.set(&new.0, &new.1) {
                    Ok(()) => tracing::info!("reloaded the webhook certificate"),
                    Err(error) => tracing::warn!(%error, "keeping the old webhook certificate"),
                }
                last = new;
            }
        });
        Ok(())
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

pub fn acceptor(identity: Arc<Identity>) -> TlsAcceptor {
    let config = ServerConfig::builder_with_provider(crate::crypto::provider()).with_safe_default_protocol_versions();
    let config = config.expect("ring supports the default versions").with_no_client_auth().with_cert_resolver(identity);
    TlsAcceptor::from(Arc::new(config))
}
