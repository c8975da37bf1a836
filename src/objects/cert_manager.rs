//! cert-manager's kind.

specs! {
    CertificateSpec => CERTIFICATE,
}

parts! {
    pub struct CertificateSpec {
        pub secret_name: String,
        pub dns_names: Vec<String>,
        pub issuer_ref: IssuerReference,
    }

    pub struct IssuerReference {
        pub kind: &'static str,
        pub name: String,
    }
}
