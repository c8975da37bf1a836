//! Google Cloud: workload identity and the Cloud SQL proxy.

use std::net::IpAddr;

use k8s_openapi::{
    api::core::v1::{
        ConfigMap, ConfigMapProjection, Container, EnvVar, KeyToPath, ProjectedVolumeSource, ResourceRequirements,
        ServiceAccountTokenProjection, Volume, VolumeProjection,
    },
    apimachinery::pkg::api::resource::Quantity,
};
use serde::Serialize;
use skiperator_actors::Id;
use skiperator_crds::{CloudSqlProxy, ContainerType, Gcp, InitContainer};

use crate::{
    builders::pod::{
        self, PullPolicy, RunAs,
        volumes::{self, Volumes},
    },
    cluster::labels,
    objects::metadata,
    plan::findings::Findings,
    settings::Config,
    syntax::names::{self, given},
};

pub const ACCOUNT_ANNOTATION: &str = "iam.gke.io/gcp-service-account";
const TOKEN_VOLUME: &str = "gcp-ksa";
/// Two days.
const TOKEN_SECONDS: i64 = 172_800;
const TOKEN_FOLDER: &str = "/var/run/secrets/tokens/gcp-ksa";
const CREDENTIALS_FILE: &str = "google-application-credentials.json";
pub const PROXY_CONTAINER: &str = "cloudsql-proxy";
const PROXY_USER: RunAs = RunAs { user: 200, group: 200 };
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

pub fn check(findings: &mut Findings, gcp: Option<&Gcp>) {
    if let Some(proxy) = cloud_sql(gcp).filter(|proxy| proxy.ip.parse::<IpAddr>().is_err()) {
        findings.refuse("spec.gcp.cloudSqlProxy.ip", format!("{:?} is not an IP address", proxy.ip));
    }
    if account(gcp).is_some_and(|account| account.contains(['/', '?', '#', ' '])) {
        findings.refuse("spec.gcp.auth.serviceAccount", "is not the email address of a service account");
    }
}

/// The value of [`ACCOUNT_ANNOTATION`].
pub fn annotated_account(gcp: Option<&Gcp>) -> Option<&str> {
    let database = cloud_sql(gcp).map(|proxy| proxy.service_account.as_str()).filter(|account| !account.is_empty());
    database.or(account(gcp))
}

/// The order of the keys is part of the stored text.
#[derive(Serialize)]
struct Credentials {
    r#type: &'static str,
    audience: String,
    service_account_impersonation_url: String,
    subject_token_type: &'static str,
    token_url: &'static str,
    credential_source: CredentialSource,
}

#[derive(Serialize)]
struct CredentialSource {
    file: String,
}

fn credentials_name(owner: &str) -> String {
    format!("{owner}-gcp-auth")
}

/// The ConfigMap that tells Google's libraries how to trade the ServiceAccount's token.
pub fn credentials(owner: &Id, config: &Config, gcp: Option<&Gcp>) -> Option<ConfigMap> {
    let account = account(gcp)?;
    let credentials = Credentials {
        r#type: "external_account",
        audience: format!("identitynamespace:{}:{}", config.gcp_workload_identity_pool, config.gcp_identity_provider),
        service_account_impersonation_url: format!(
            "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{account}:generateAccessToken"
        ),
        subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
        token_url: "https://sts.googleapis.com/v1/token",
        credential_source: CredentialSource { file: format!("{TOKEN_FOLDER}/token") },
    };
    let text = serde_json::to_string(&credentials).expect("strings can be written as JSON");
    Some(ConfigMap {
        metadata: metadata(owner.namespace(), &credentials_name(owner.name())),
        data: Some(labels::of(&[("config", &text)])),
        ..ConfigMap::default()
    })
}

/// Gives a container the token and the file that points to it.
pub fn mount_credentials(container: &mut Container, volumes: &mut Volumes, owner: &str, config: &Config) {
    let token = ServiceAccountTokenProjection {
        path: "token".into(),
        audience: Some(config.gcp_workload_identity_pool.clone()).filter(|pool| !pool.is_empty()),
        expiration_seconds: Some(TOKEN_SECONDS),
    };
    let file = ConfigMapProjection {
        name: credentials_name(owner),
        optional: Some(false),
        items: Some(vec![KeyToPath { key: "config".into(), path: CREDENTIALS_FILE.into(), mode: None }]),
    };
    let sources = vec![
        VolumeProjection { service_account_token: Some(token), ..Default::default() },
        VolumeProjection { config_map: Some(file), ..Default::default() },
    ];
    let projected = ProjectedVolumeSource { default_mode: Some(volumes::FILE_MODE), sources: Some(sources) };
    volumes.add(Volume { name: TOKEN_VOLUME.into(), projected: Some(projected), ..Volume::default() });
    container.volume_mounts.get_or_insert_default().push(volumes::read_only_mount(TOKEN_VOLUME, TOKEN_FOLDER));
    container.env.get_or_insert_default().push(EnvVar {
        name: "GOOGLE_APPLICATION_CREDENTIALS".into(),
        value: Some(format!("{TOKEN_FOLDER}/{CREDENTIALS_FILE}")),
        value_from: None,
    });
}

pub fn proxy_image(default_image: &str, proxy: &CloudSqlProxy) -> String {
    given(&proxy.version).map_or(default_image.into(), |tag| format!("{}:{tag}", names::split_image(default_image).0))
}

/// Init containers may need the database, so with those it starts first.
pub fn proxy_type(proxy: &CloudSqlProxy, init_containers: &[InitContainer]) -> ContainerType {
    proxy.kind.unwrap_or(if init_containers.is_empty() { ContainerType::Standard } else { ContainerType::Init })
}

pub fn proxy_container(default_image: &str, proxy: &CloudSqlProxy) -> Container {
    let flags = ["--auto-iam-authn", "--structured-logs", "--port=5432", "--quitquitquit", "--prometheus"];
    let private = (!proxy.public_ip).then_some("--private-ip");
    let args = [proxy.connection_name.as_str()].into_iter().chain(flags).chain(private);
    let requests = [("cpu", "100m"), ("memory", "64Mi")].map(|(name, it)| (name.to_owned(), Quantity(it.into())));
    Container {
        args: Some(args.map(Into::into).collect()),
        resources: Some(ResourceRequirements { requests: Some(requests.into()), ..Default::default() }),
        ..pod::hardened(PROXY_CONTAINER, &proxy_image(default_image, proxy), PullPolicy::Always, PROXY_USER)
    }
}

/// The made-up host under which the mesh knows the database.
pub fn proxy_host(name: &str, image: &str) -> String {
    let hash = names::hash(image);
    format!("{}-{hash}{PROXY_DOMAIN}", &name[..name.floor_char_boundary(62 - hash.len())])
}
