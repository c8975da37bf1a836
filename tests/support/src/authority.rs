//! A certificate authority, and servers that have their certificates from it.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use axum::Router;
use hyper::server::conn::{http1, http2};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    service::TowerToHyperService,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use crate::{
    Certificate,
    servers::{RUNTIME, crypto, listen},
};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn generate(name: &str) -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().expect("a key")).expect("a certificate"))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For 127.0.0.1, as a server or as a client.
    pub fn issue(&self) -> Certificate {
        let key = KeyPair::generate().expect("a key");
        let parameters = CertificateParams::new(["127.0.0.1".into()]).expect("a name");
        let certificate = parameters.signed_by(&key, &self.0).expect("a certificate");
        Certificate { certificate: certificate.pem(), key: key.serialize_pem() }
    }

    /// Serves HTTP/1.1 and HTTP/2 until the process ends, and counts the handshakes that fail.
    pub(crate) fn serve(&self, routes: Router, clients: Option<&Self>, failures: Arc<AtomicUsize>) -> SocketAddr {
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(self.server_config(clients)));
        let (listener, address) = listen();
        RUNTIME.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (handshake, failures) = (acceptor.accept(stream), failures.clone());
                let service = TowerToHyperService::new(routes.clone());
                tokio::spawn(async move {
                    let stream = handshake.await.inspect_err(|_| _ = failures.fetch_add(1, Relaxed)).ok()?;
                    if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
                        let server = http2::Builder::new(TokioExecutor::new());
                        server.serve_connection(TokioIo::new(stream), service).await.ok()
                    } else {
                        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok()
                    }
                });
            }
        });
        address
    }

    fn server_config(&self, clients: Option<&Self>) -> ServerConfig {
        let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |clients| {
            let mut roots = RootCertStore::empty();
            roots.add(clients.0.der().clone()).expect("an authority");
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build().expect("a verifier")
        });
        let identity = self.issue();
        let chain = vec![CertificateDer::from_pem_slice(identity.certificate.as_bytes()).expect("PEM")];
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).expect("PEM");
        let builder = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions().expect("TLS");
        let mut config = builder.with_client_cert_verifier(verifier).with_single_cert(chain, key).expect("its own key");
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        config
    }
}
