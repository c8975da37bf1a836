//! The ClusterIssuers of the hosts' certificates.

use serde_json::Value;

use super::definitions;
use crate::{
    cluster::{kinds::CERTIFICATE, summaries::items},
    doctor::{
        finding::FindingKind::*,
        kinds::CLUSTER_ISSUER,
        object::{self, listed},
        reader::{Reader, Unread},
    },
    settings::Settings,
    syntax::names,
};

/// The redirect to HTTPS and `default-deny` both stop an HTTP-01 challenge.
pub fn has_only_http01(issuer: &Value) -> bool {
    let acme = &issuer["spec"]["acme"];
    acme.is_object() && !items(&acme["solvers"]).any(|solver| solver["dns01"].is_object())
}

pub async fn check(reader: &Reader, settings: &Settings) -> Result<(), Unread> {
    // Without cert-manager, the finding about its CRD says it all.
    if !definitions::is_served(reader, &CERTIFICATE).await? {
        return Ok(());
    }
    let issuers = reader.list(&CLUSTER_ISSUER, "", "").await?;
    check_issuer(reader, &issuers, &settings.cluster_issuer, "settings.clusterIssuer");
    for name in names::distinct(settings.ingress.domain_issuers()) {
        if name != settings.cluster_issuer {
            check_issuer(reader, &issuers, name, "its entry in settings.domainIssuers");
        }
    }
    Ok(())
}

fn check_issuer(reader: &Reader, issuers: &[Value], name: &str, setting: &str) {
    let Some(issuer) = issuers.iter().find(|issuer| object::name(issuer) == name) else {
        let cure = match listed(issuers.iter().map(object::name)).as_str() {
            "" => format!("make one, and name it in {setting}"),
            others => format!("set {setting} to one of {others}"),
        };
        let message = format!("there is no ClusterIssuer {name}, so a host needs a Secret of its own");
        return reader.report(IssuerMissing, message, cure);
    };
    if !object::is_ready(issuer) {
        let cause = object::ready_condition(issuer)["message"].as_str().unwrap_or("cert-manager has not looked at it");
        let message = format!("the ClusterIssuer {name} is not ready: {cause}");
        reader.report(IssuerNotReady, message, format!("see `kubectl describe clusterissuer {name}`"));
    }
    if has_only_http01(issuer) {
        let message =
            format!("the ClusterIssuer {name} has no DNS-01 solver, and an HTTP-01 challenge cannot get through");
        reader.report(IssuerUsesHttp01, message, format!("give it a dns01 solver, or set {setting} to another"));
    }
}
