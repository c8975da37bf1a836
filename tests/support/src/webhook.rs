//! An admission webhook that never answers.

use axum::Router;
use base64::prelude::*;
use reqwest::Method;
use serde_json::json;

use crate::{Certificate, Cluster, serve_tls, until};

pub struct HangingWebhook<'a>(&'a Cluster);

impl HangingWebhook<'_> {
    pub const NAME: &'static str = "hangs.example.com";

    pub fn remove(self) {
        self.0.delete("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/hangs");
    }
}

impl Cluster {
    /// Makes every write of a PodDisruptionBudget in these namespaces take 30 s, the longest that a webhook may, and
    /// then fail. Returns once that is so.
    pub fn hang_disruption_budgets(&self, namespaces: &[&str]) -> HangingWebhook<'_> {
        let identity = Certificate::generate();
        let address = serve_tls(Router::new().fallback(std::future::pending::<()>), &identity);
        let selector = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces});
        self.create(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "hangs"},
            "webhooks": [{
                "name": HangingWebhook::NAME,
                "timeoutSeconds": 30,
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
                "clientConfig": {"url": format!("https://{address}/"), "caBundle": BASE64_STANDARD.encode(&identity.certificate)},
                "namespaceSelector": {"matchExpressions": [selector]},
                "rules": [{"apiGroups": ["policy"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["poddisruptionbudgets"]}],
            }],
        }));
        let trial = format!("{}/poddisruptionbudgets?dryRun=All&timeout=1s", namespaces[0]);
        let budget = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "trial"}});
        until("the webhook to apply", || self.send(self.request(Method::POST, &trial).json(&budget)).is_err());
        HangingWebhook(self)
    }
}
