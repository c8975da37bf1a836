//! Ports, certificates, and servers on loopback.

use std::{
    net::{SocketAddr, TcpListener},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::{Router, serve::ListenerExt};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::runtime::Runtime;

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));

#[expect(deprecated, reason = "kube's client brings ring, and a second provider would double the build")]
pub(crate) fn crypto() -> Arc<CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    provider.into()
}

/// A port below the ephemeral range, so that no outgoing connection takes it while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..20_000)));
    let mut ports = std::iter::repeat_with(|| (11_000 + NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("an endless search")
}

/// A self-signed certificate for 127.0.0.1, in PEM.
#[derive(Clone)]
pub struct Certificate {
    pub certificate: String,
    pub key: String,
}

impl Certificate {
    pub fn generate() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()]).expect("a certificate");
        Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }

    /// As `tls.crt` and `tls.key`.
    pub fn save(&self, folder: &std::path::Path) {
        std::fs::create_dir_all(folder).expect("a folder");
        for (name, text) in [("tls.crt", &self.certificate), ("tls.key", &self.key)] {
            std::fs::write(folder.join(name), text).expect("a file");
        }
    }
}

pub(crate) fn listen() -> (tokio::net::TcpListener, SocketAddr) {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).expect("a port");
    let address = listener.local_addr().expect("an address");
    (listener, address)
}

/// Serves plain HTTP until the process ends.
pub fn serve(routes: Router) -> SocketAddr {
    let (listener, address) = listen();
    RUNTIME.spawn(axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), routes).into_future());
    address
}

pub fn serve_tls(routes: Router, identity: &Certificate) -> SocketAddr {
    let chain = vec![CertificateDer::from_pem_slice(identity.certificate.as_bytes()).expect("PEM")];
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).expect("PEM");
    let config = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions().expect("TLS");
    let config = config.with_no_client_auth().with_single_cert(chain, key).expect("a matching key");
    let (acceptor, (listener, address)) = (tokio_rustls::TlsAcceptor::from(Arc::new(config)), listen());
    RUNTIME.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (acceptor, service) = (acceptor.clone(), TowerToHyperService::new(routes.clone()));
            tokio::spawn(async move {
                let _ = stream.set_nodelay(true);
                let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
                hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await.ok()
            });
        }
    });
    address
}
