//! The pods' ServiceAccount, and Google Cloud: workload identity and the Cloud SQL proxy.

use std::net::IpAddr;

use serde::Serialize;
use serde_json::{Value, json};
use skiperator_crds::{CloudSqlProxy, Gcp};

use crate::{
    builders::pod,
    cluster::kinds::{CONFIG_MAP, SERVICE_ACCOUNT},
    plan::PlanBuilder,
    syntax::names,
};

const TOKEN_FOLDER: &str = "/var/run/secrets/tokens/gcp-ksa";
const CREDENTIALS_FILE: &str = "google-application-credentials.json";
pub const CLOUD_SQL_PORT: i64 = 3307;
/// The end of the made-up host of a database.
pub const PROXY_DOMAIN: &str = ".cloudsql";

/// The Google service account that the pods act as.
pub fn account(gcp: Option<&Gcp>) -> Option<&str> {
    Some(gcp?.auth.as_ref()?.service_account.as_str()).filter(|account| !account.is_empty())
}

pub fn cloud_sql(gcp: Option<&Gcp>) -> Option<&CloudSqlProxy> {
    gcp?.cloud_sql_proxy.as_ref()
}

pub fn check(draft: &mut PlanBuilder, gcp: Option<&Gcp>) {
    if let Some(proxy) = cloud_sql(gcp).filter(|proxy| proxy.ip.parse::<IpAddr>().is_err()) {
        draft.findings.refuse("spec.gcp.cloudSqlProxy.ip", format!("{:?} is not an IP address", proxy.ip));
    }
    if account(gcp).is_some_and(|account| account.contains(['/', '?', '#', ' '])) {
        draft.findings.refuse("spec.gcp.auth.serviceAccount", "is not the email address of a service account");
    }
}

/// The ServiceAccount, and the ConfigMap that tells Google's libraries how to trade its token.
pub fn identity(draft: &mut PlanBuilder, service_account: &str, gcp: Option<&Gcp>) {
    let database = cloud_sql(gcp).map(|proxy| proxy.service_account.as_str()).filter(|account| !account.is_empty());
    let annotations = database.or(account(gcp)).map(|account| json!({"iam.gke.io/gcp-service-account": account}));
    draft.add(&SERVICE_ACCOUNT, service_account, json!({"metadata": {"annotations": annotations}}));

    /// A struct, because the order of the keys is part of the stored text.
    #[derive(Serialize)]
    struct Credentials {
        r#type: &'static str,
        audience: String,
        service_account_impersonation_url: String,
        subject_token_type: &'static str,
        token_url: &'static str,
        credential_source: Value,
    }
    let Some(account) = account(gcp) else { return };
    let config = &draft.facts.settings.config;
    let credentials = Credentials {
        r#type: "external_account",
        audience: format!("identitynamespace:{}:{}", config.gcp_workload_identity_pool, config.gcp_identity_provider),
        service_account_impersonation_url: format!(
            "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{account}:generateAccessToken"
        ),
        subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
        token_url: "https://sts.googleapis.com/v1/token",
        credential_source: json!({"file": format!("{TOKEN_FOLDER}/token")}),
    };
    let text = serde_json::to_string(&credentials).expect("strings can be written as JSON");
    draft.add(&CONFIG_MAP, &format!("{}-gcp-auth", draft.facts.name), json!({"data": {"config": text}}));
}

/// Gives a container the token and the file that points to it.
pub fn mount_credentials(draft: &PlanBuilder, pod: &mut pod::Pod, container: &mut Value) {
    let pool = Some(&draft.facts.settings.config.gcp_workload_identity_pool).filter(|pool| !pool.is_empty());
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "audience": pool, "expirationSeconds": 172_800}},
        {"configMap": {
            "name": format!("{}-gcp-auth", draft.facts.name),
            "optional": false,
            "items": [{"key": "config", "path": CREDENTIALS_FILE}],
        }},
    ]);
    pod.volume("gcp-ksa", "projected", json!({"defaultMode": 0o644, "sources": sources}));
    pod::push(container, "volumeMounts", json!({"name": "gcp-ksa", "mountPath": TOKEN_FOLDER, "readOnly": true}));
    let path = format!("{TOKEN_FOLDER}/{CREDENTIALS_FILE}");
    pod::push(container, "env", json!({"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": path}));
}

pub fn proxy_container(draft: &PlanBuilder, proxy: &CloudSqlProxy) -> Value {
    let default = &draft.facts.settings.cloud_sql_proxy_image;
    let image = names::given(&proxy.version).map(|tag| format!("{}:{tag}", names::split_image(default).0));
    let flags = ["--auto-iam-authn", "--structured-logs", "--port=5432", "--quitquitquit", "--prometheus"];
    let private = (!proxy.public_ip).then_some("--private-ip");
    let mut container = pod::hardened("cloudsql-proxy", image.as_ref().unwrap_or(default), "Always", 200);
    container["args"] = [proxy.connection_name.as_str()].into_iter().chain(flags).chain(private).collect();
    container["resources"] = json!({"requests": {"cpu": "100m", "memory": "64Mi"}});
    container
}

/// The made-up host under which the mesh knows the database.
pub fn proxy_host(name: &str, image: &str) -> String {
    let hash = names::hash(image);
    format!("{}-{hash}{PROXY_DOMAIN}", &name[..name.floor_char_boundary(62 - hash.len())])
}
