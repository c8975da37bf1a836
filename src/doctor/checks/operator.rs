//! The operator's Deployment, and the webhooks that it serves.

use serde_json::Value;

use crate::{
    cluster::{kinds::*, summaries::items},
    doctor::{
        finding::FindingKind::*,
        installation::{CONVERSION, Installation, Operator},
        kinds::MUTATING_WEBHOOKS,
        object::{self, text},
        reader::{Reader, Unread},
    },
};

const DEFAULTING: &str = "mskipjob.skiperator.kartverket.no";

pub fn check_deployment(reader: &Reader, installation: &Installation) {
    match &installation.operator {
        Ok(None) => reader.report(
            NotInstalled,
            "found no Deployment of the operator, and so judged by the default settings and your flags",
            "install the chart, with the values that `skiperator doctor --values` prints",
        ),
        Ok(Some(operator)) if !is_available(operator) => reader.report(
            OperatorUnavailable,
            format!("no pod of the Deployment {} is available", operator.place()),
            format!(
                "if it is not just starting, see `kubectl -n {} describe pods` and the operator's log",
                operator.namespace()
            ),
        ),
        Ok(Some(_)) => {}
        Err(Unread) => reader.report(
            Unreadable,
            "could not look for the operator, and so judged by the default settings and your flags",
            "name its namespace with --system-namespace, if you may list Deployments there",
        ),
    }
}

fn is_available(operator: &Operator) -> bool {
    operator.deployment["status"]["availableReplicas"].as_i64() > Some(0)
}

pub async fn check_webhooks(reader: &Reader, operator: &Operator) -> Result<(), Unread> {
    let definition = reader.get(&DEFINITION.id("", &SKIPJOB.full_name())).await?.unwrap_or_default();
    if let Some(client) = definition.pointer(CONVERSION) {
        check_client(reader, operator, "the conversion webhook", client).await?;
    }
    let ours = |it: Value| items(&it["webhooks"]).find(|webhook| webhook["name"] == DEFAULTING).cloned();
    let defaulting = reader.pick(&MUTATING_WEBHOOKS, "", "", ours).await?;
    if defaulting.is_empty() {
        let message = format!("there is no webhook {DEFAULTING}, so SKIPJobs are stored without their defaults");
        reader.report(DefaultingWebhookMissing, message, "set webhooks.create in the chart's values");
    }
    for webhook in &defaulting {
        check_client(reader, operator, "the defaulting webhook", &webhook["clientConfig"]).await?;
    }
    Ok(())
}

/// One that is reached by a URL is someone's own arrangement, and may have a public certificate.
async fn check_client(reader: &Reader, operator: &Operator, webhook: &str, client: &Value) -> Result<(), Unread> {
    let Some(service) = client.get("service") else { return Ok(()) };
    // An operator that makes its own certificate writes the bundle as it starts.
    if text(&client["caBundle"]).is_empty() && is_available(operator) {
        reader.report(
            WebhookUntrusted,
            format!("{webhook} of SKIPJobs has no caBundle, so the API server does not trust it"),
            "check webhooks.certificate in the chart's values, and the log of the operator or of cert-manager",
        );
    }
    let id = SERVICE.id(text(&service["namespace"]), text(&service["name"]));
    let selects_operator = |service: &Value| {
        let selector = object::as_labels(&service["spec"]["selector"]);
        id.namespace() == operator.namespace() && !selector.is_empty() && object::has_labels(operator.pod(), &selector)
    };
    let flaw = match reader.get(&id).await? {
        None => "does not exist",
        Some(service) if !selects_operator(&service) => "does not select the operator's pods",
        Some(_) => return Ok(()),
    };
    reader.report(
        WebhookUnreachable,
        format!("{webhook} of SKIPJobs calls the {id}, which {flaw}"),
        "upgrade the chart with webhooks.create and crds.create set",
    );
    Ok(())
}
