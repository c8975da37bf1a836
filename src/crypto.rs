//! The one TLS provider.

/// The TLS provider of every client and server in the process, installed as the default at the first call.
#[expect(deprecated, reason = "kube's client brings ring, and a second provider would double the build")]
pub fn provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    provider.into()
}
