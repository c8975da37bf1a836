//! A webhook certificate that the operator makes, renews and has the API server trust.
//!
//! All replicas run this and share one Secret; whoever writes it first wins. The bundle holds the previous
//! certificate too, whoever made that, so a replica that has yet to see the new one is still trusted.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use serde_json::Value;
use skiperator_actors::{Api, ApiKind, Id};

use super::tls::Identity;
use crate::{
    cluster::kinds::*,
    facts::lookups::SecretFacts,
    objects::{metadata, to_json},
    settings::system_namespace,
};

static WEBHOOKS: ApiKind =
    ApiKind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");

const SERVICE_NAME: &str = "skipjob-conversion-webhook";
const CONFIGURATION: &str = "skiperator-mutating-webhook-configuration";
const RENEW_AFTER: &str = "skiperator.kartverket.no/renew-after";
/// Has cert-manager put its own CA back whenever the bundle changes.
const INJECT: &str = "cert-manager.io/inject-ca-from";
const CONVERSION: &str = "/spec/conversion/webhook/clientConfig";
const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
const KEYS: [&str; 3] = ["tls.crt", "tls.key", "ca.crt"];

pub struct CertificateRotator {
    pub api: Api,
    pub identity: Arc<Identity>,
    pub secret: String,
}

impl CertificateRotator {
    /// Returns once a certificate is being served, and keeps it fresh from then on.
    pub async fn start(self) {
        self.rotate_until_done(true).await;
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(30)).await;
                self.rotate_until_done(false).await;
            }
        });
    }

    async fn rotate_until_done(&self, starting: bool) {
        while let Err(error) = self.refresh(starting).await {
            tracing::warn!(error = format!("{error:#}"), "cannot keep the webhook certificate; trying again");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn refresh(&self, starting: bool) -> anyhow::Result<()> {
        let [certificate, key, bundle] = self.current().await?;
        let bundle = Value::from(BASE64_STANDARD.encode(bundle));
        self.trust(&DEFINITION.id("", &SKIPJOB.full_name()), CONVERSION, &bundle, starting).await?;
        self.trust(&WEBHOOKS.id("", CONFIGURATION), "/webhooks/0/clientConfig", &bundle, starting).await?;
        self.identity.set(certificate.as_bytes(), key.as_bytes())
    }

    /// The Secret's contents, made anew if they are missing or due.
    async fn current(&self) -> anyhow::Result<[String; 3]> {
        let id = SECRET.id(system_namespace(), &self.secret);
        let live = self.api.get_json(&id).await?;
        let mut secret = live.clone().unwrap_or_else(|| empty_tls_secret(&self.secret));
        let facts = SecretFacts::of(&secret, &KEYS.map(String::from));
        let old = KEYS.map(|key| facts.values.get(key).cloned().unwrap_or_default());
        let due =
            secret["metadata"]["annotations"][RENEW_AFTER].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let now = Timestamp::now();
        if due.is_some_and(|due| now < due) && old.iter().all(|text| !text.is_empty()) {
            return Ok(old);
        }

        let key = rcgen::KeyPair::generate()?;
        let host = format!("{SERVICE_NAME}.{}.svc", system_namespace());
        let mut parameters = rcgen::CertificateParams::new([host])?;
        let time = |time: Timestamp| std::time::SystemTime::from(time).into();
        (parameters.not_before, parameters.not_after) =
            (time(now - SignedDuration::from_hours(1)), time(now + LIFETIME));
        let certificate = parameters.self_signed(&key)?.pem();
        let previous = if old[0].is_empty() { self.trusted().await? } else { old[0].clone() };
        let new = [certificate.clone(), key.serialize_pem(), certificate + &previous];
        secret["data"] = KEYS.into_iter().zip(&new).map(|(key, text)| (key, BASE64_STANDARD.encode(text))).collect();
        secret["metadata"]["annotations"][RENEW_AFTER] = (now + LIFETIME * 2 / 3).to_string().into();
        match live {
            Some(_) => self.api.replace(&id, &secret).await?,
            None => self.api.create(&SECRET, system_namespace(), &secret).await?,
        };
        tracing::info!("made a webhook certificate");
        Ok(new)
    }

    /// The bundle that conversion relies on now.
    async fn trusted(&self) -> anyhow::Result<String> {
        let definition = self.api.get_json(&DEFINITION.id("", &SKIPJOB.full_name())).await?.unwrap_or_default();
        let bundle = definition.pointer(CONVERSION).and_then(|config| config["caBundle"].as_str());
        Ok(String::from_utf8_lossy(&BASE64_STANDARD.decode(bundle.unwrap_or_default())?).into())
    }

    /// A replica that is starting takes the bundle over from cert-manager. One that is running yields it, since it is
    /// then about to be replaced by one with cert-manager's certificate.
    async fn trust(&self, id: &Id, client: &str, bundle: &Value, starting: bool) -> anyhow::Result<()> {
        let Some(mut object) = self.api.get_json(id).await? else { return Ok(()) };
        let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        let injected = annotations.is_some_and(|annotations| annotations.remove(INJECT).is_some());
        if injected && !starting {
            tracing::warn!("{id} has the annotation {INJECT}, so its caBundle is left to cert-manager");
        } else if let Some(config) = object.pointer_mut(client).filter(|it| injected || it["caBundle"] != *bundle) {
            config["caBundle"] = bundle.clone();
            self.api.replace(id, &object).await.with_context(|| format!("cannot update {id}"))?;
        }
        Ok(())
    }
}

fn empty_tls_secret(name: &str) -> Value {
    to_json(Secret {
        metadata: metadata(system_namespace(), name),
        type_: Some("kubernetes.io/tls".into()),
        ..Secret::default()
    })
}
