//! Google Cloud, ID-porten and Maskinporten identities, and request authorization.

use crate::{ContainerType, scalars::yes};

const URI: &str = r"^(https:\/\/)|(http:\/\/localhost\:).+$";
const PATH: &str = r"^\/.*$";

api_structs! {
    #[derive(Default)]
    pub struct Gcp {
        /// Lets the pods act as a Google service account, through workload identity.
        pub auth: Option<GcpAuth>,
        /// Adds a Cloud SQL Auth Proxy that listens on `localhost:5432`.
        pub cloud_sql_proxy: Option<CloudSqlProxy>,
    }

    #[derive(Default)]
    pub struct GcpAuth {
        /// Email address of the service account.
        pub service_account: String,
    }

    #[derive(Default)]
    pub struct CloudSqlProxy {
        /// The instance, as `project:region:instance`.
        #[schemars(regex(pattern = r"^[^:]+:[^:]+:[^:]+$"))]
        pub connection_name: String,
        /// Address of the instance, which is opened for egress.
        pub ip: String,
        /// Email address of the service account that logs in.
        pub service_account: String,
        /// Connect to the instance's public address.
        #[serde(default, rename = "publicIP")]
        pub public_ip: bool,
        /// Tag of the proxy's image, if not the operator's default.
        pub version: Option<String>,
        /// `init` starts it before the other containers and stops it after them, so that a job can end. When unset,
        /// `init` if there are `initContainers`, and otherwise `standard`.
        #[serde(rename = "type")]
        pub kind: Option<ContainerType>,
    }

    #[derive(Default)]
    pub struct AuthorizationSettings {
        /// Serve `/actuator` paths through ingresses too. Token checks still apply.
        #[serde(default)]
        pub allow_all: bool,
        /// Paths that ingresses serve without a token, `/actuator` paths included. A final `*` matches any rest.
        pub allow_list: Vec<String>,
    }

    pub struct RequestAuthentication {
        /// Refuse ingress requests that lack a valid token from this provider.
        pub enabled: bool,
        /// Secret with the provider's issuer, key set address and client id. By default, that of the registered client.
        pub secret_name: Option<String>,
        /// Pass the token on to the application. A token in a cookie is always passed on.
        #[serde(default = "yes")]
        pub forward_jwt: bool,
        /// Where the token is: the `Authorization` header or the `BearerToken` cookie. ID-porten defaults to the
        /// cookie, Maskinporten to the header.
        pub token_location: Option<TokenLocation>,
        /// Claims to copy into request headers.
        #[schemars(length(max = 10))]
        pub output_claim_to_headers: Vec<ClaimToHeader>,
        /// Paths that a token gives access to; all when unset. Paths that nothing lists are refused. A final `*`
        /// matches any rest, `{*}` one segment and `{**}` many.
        #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "set"))]
        pub paths: Vec<String>,
        /// Paths that this provider does not protect. They need no token, unless another provider protects them.
        #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "set"))]
        pub ignore_paths: Vec<String>,
    }

    #[derive(Default)]
    pub struct OidcIssuer {
        /// The issuer, exactly as in its tokens' `iss`.
        #[schemars(length(min = 1, max = 512))]
        pub issuer: String,
        /// Address of its keys; found by OpenID discovery when unset.
        #[schemars(length(max = 512))]
        pub jwks_uri: Option<String>,
        /// A token's `aud` must have one of these.
        #[schemars(length(min = 1, max = 10))]
        #[serde_with(skip_apply)]
        pub audiences: Vec<String>,
        /// Pass the token on to the application; true when unset. A token in a cookie is always passed on.
        pub forward_jwt: Option<bool>,
        /// Where the token is: the `Authorization` header, which is the default, or the `BearerToken` cookie.
        pub token_location: Option<TokenLocation>,
        /// Claims to copy into request headers.
        #[schemars(length(max = 10))]
        pub output_claim_to_headers: Vec<ClaimToHeader>,
        /// Paths that a token gives access to, as for `idporten.requestAuthentication`; all when unset.
        #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "set"))]
        pub paths: Vec<String>,
        /// Paths that this issuer does not protect. They need no token, unless another protects them.
        #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "set"))]
        pub ignore_paths: Vec<String>,
    }

    #[derive(Default)]
    pub struct ClaimToHeader {
        /// Name of the claim.
        #[schemars(length(max = 128), regex(pattern = r"^[a-zA-Z0-9-._]+$"))]
        pub claim: String,
        /// Name of the header.
        #[schemars(length(max = 64), regex(pattern = r"^[a-zA-Z0-9-]+$"))]
        pub header: String,
    }

    #[derive(Default)]
    pub struct IdPorten {
        /// Register a client, and give its credentials to the pods.
        pub enabled: bool,
        /// Name that people see when they log in; the Application's name when unset.
        pub client_name: Option<String>,
        /// Where the login page's back link leads; the first ingress when unset.
        #[serde(rename = "clientURI")]
        #[schemars(regex(pattern = URI))]
        pub client_uri: Option<String>,
        /// Type of client. When unset, `api_klient` if there are scopes and otherwise `idporten`.
        pub integration_type: Option<IntegrationType>,
        /// Scopes to register, after the defaults of the integration type.
        pub scopes: Vec<String>,
        /// Path on each ingress that receives the login; `/oauth2/callback` when unset.
        #[schemars(regex(pattern = PATH))]
        pub redirect_path: Option<String>,
        /// Path that is called when the user logs out elsewhere; `/oauth2/logout` when unset.
        #[schemars(regex(pattern = PATH))]
        pub frontchannel_logout_path: Option<String>,
        /// Path on the first ingress that a user may be sent to after logging out.
        #[schemars(regex(pattern = PATH))]
        pub post_logout_redirect_path: Option<String>,
        /// Other addresses that a user may be sent to after logging out.
        #[serde(rename = "postLogoutRedirectURIs")]
        #[schemars(inner(regex(pattern = URI)))]
        pub post_logout_redirect_uris: Vec<String>,
        /// Seconds that an access token lasts.
        #[schemars(range(min = 1, max = 3600))]
        pub access_token_lifetime: Option<i64>,
        /// Seconds that a login lasts.
        #[schemars(range(min = 3600, max = 7200))]
        pub session_lifetime: Option<i64>,
        /// Has the sidecar check ID-porten tokens.
        pub request_authentication: Option<RequestAuthentication>,
    }

    #[derive(Default)]
    pub struct Maskinporten {
        /// Register a client, and give its credentials to the pods.
        pub enabled: bool,
        /// Name of the client; the Application's name when unset.
        pub client_name: Option<String>,
        /// Scopes that the client uses and offers.
        pub scopes: Option<MaskinportenScopes>,
        /// Has the sidecar check Maskinporten tokens.
        pub request_authentication: Option<RequestAuthentication>,
    }

    #[derive(Default)]
    pub struct MaskinportenScopes {
        /// Scopes of others that this client asks tokens for.
        pub consumes: Vec<ConsumedScope>,
        /// Scopes that this Application offers to others.
        pub exposes: Vec<ExposedScope>,
    }

    #[derive(Default)]
    pub struct ConsumedScope {
        /// Full name of the scope.
        pub name: String,
    }

    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!has(self.delegationSource) || (has(self.separator) && self.separator == '/')",
        "message": "a scope with a delegationSource needs / as its separator",
    }]))]
    #[derive(Default)]
    pub struct ExposedScope {
        /// Whether the scope can be used.
        pub enabled: bool,
        /// The part of the scope's name after the product.
        #[schemars(regex(pattern = r"^([a-zæøå0-9]+\/?)+(\:[a-zæøå0-9]+)*[a-zæøå0-9]+(\.[a-zæøå0-9]+)*$"))]
        pub name: String,
        /// The product that the scope belongs to.
        #[schemars(regex(pattern = r"^[a-z0-9]+$"))]
        pub product: String,
        /// Character between product and name.
        #[schemars(length(min = 1, max = 1), regex(pattern = r"^[\/:.]$"))]
        pub separator: Option<String>,
        /// The longest lifetime of a token, in seconds.
        #[schemars(range(min = 30, max = 680))]
        pub at_max_age: Option<i64>,
        /// Types of client that may use the scope.
        #[schemars(length(min = 1))]
        pub allowed_integrations: Vec<String>,
        /// Organisations that may use the scope.
        pub consumers: Vec<ScopeConsumer>,
        /// Let any organisation use the scope.
        pub accessible_for_all: Option<bool>,
        /// Where consumers can delegate their access.
        pub delegation_source: Option<DelegationSource>,
        /// Whether the scope is listed publicly.
        pub visibility: Option<Visibility>,
    }

    #[derive(Default)]
    pub struct ScopeConsumer {
        /// Nine-digit organisation number.
        #[schemars(regex(pattern = r"^\d{9}$"))]
        pub orgno: String,
        /// A name, for people who read the manifest.
        pub name: Option<String>,
    }
}

impl Default for RequestAuthentication {
    fn default() -> Self {
        Self {
            enabled: false,
            secret_name: None,
            forward_jwt: true,
            token_location: None,
            output_claim_to_headers: Vec::new(),
            paths: Vec::new(),
            ignore_paths: Vec::new(),
        }
    }
}

api_enums! {
    TokenLocation { Header = "header", Cookie = "cookie" }
    IntegrationType { IdPorten = "idporten", ApiKlient = "api_klient", Krr = "krr" }
    DelegationSource { Altinn = "altinn" }
    Visibility { Public = "public", Private = "private" }
}
