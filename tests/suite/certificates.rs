//! The platform's Gateways, issuers and wildcard certificates.

use serde_json::{Value, json};

use crate::common::*;

const ROUTES: &str = "routes: [{pathPrefix: /, targetApp: legacy}]";

/// A host under `domain` for each way to serve one. Each is named after its resource.
fn every_kind_of_server(domain: &str) -> String {
    let standard = "routingProvider: Standard";
    [
        app("legacy", &format!("ingresses: [legacy.{domain}]")),
        app("standard", &format!("{standard}, ingresses: [standard.{domain}]")),
        routing("routed", &format!("hostname: routed.{domain}, {ROUTES}")),
        routing("shared", &format!("hostname: shared.{domain}, {standard}, ownership: Shared, {ROUTES}")),
    ]
    .concat()
}

fn rendered(flags: &[&str], manifests: &str, kind: &str) -> Vec<Value> {
    render_with(flags, manifests).into_values().filter(|child| child["kind"] == kind).collect()
}

#[test]
fn listeners_attach_to_the_gateways_that_are_named() {
    let flags = ["--internal-domain=corp.example", "--internal-gateway-name=inner", "--external-gateway-name=outer"];
    for (domain, gateway) in [("corp.example", "inner"), ("example.com", "outer")] {
        let sets = rendered(&flags, &every_kind_of_server(domain), "ListenerSet");
        assert_eq!(sets.iter().map(|set| &set["spec"]["parentRef"]["name"]).collect::<Vec<_>>(), [gateway; 2]);
    }
}

#[test]
fn each_host_gets_the_issuer_of_its_domain() {
    for (domain, issuer) in [("corp.example", "private"), ("example.com", "cluster-issuer")] {
        let all = rendered(&["--domain-issuer=corp.example=private"], &every_kind_of_server(domain), "Certificate");
        assert_eq!(all.iter().map(|it| &it["spec"]["issuerRef"]["name"]).collect::<Vec<_>>(), [issuer; 4]);
    }
}

#[test]
fn an_idporten_client_without_an_ingress_has_the_fallback_host() {
    let manifest = app("a", "idporten: {enabled: true}");
    let client = rendered(&["--idporten-fallback-host=corp.example"], &manifest, "IDPortenClient").remove(0);
    assert_eq!(client["spec"]["clientURI"], json!("https://corp.example"));
    assert_eq!(client["spec"]["frontchannelLogoutURI"], json!("https://corp.example/oauth2/logout"));
}
