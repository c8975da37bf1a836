//! The kinds of `security.istio.io`.

use serde::Serialize;
use skiperator_actors::Labels;
use skiperator_crds::ClaimToHeader;

use crate::cluster::labels;

specs! {
    AuthorizationPolicySpec => AUTHORIZATION_POLICY,
    PeerAuthenticationSpec => PEER_AUTHENTICATION,
    RequestAuthenticationSpec => REQUEST_AUTHENTICATION,
}

parts! {
    pub struct Selector {
        pub match_labels: Labels,
    }

    pub struct PeerAuthenticationSpec {
        pub selector: Selector,
        pub mtls: MutualTls,
    }

    pub struct MutualTls {
        pub mode: &'static str,
    }

    pub struct RequestAuthenticationSpec {
        pub selector: Selector,
        pub jwt_rules: Vec<JwtRule>,
    }

    pub struct JwtRule {
        pub issuer: String,
        /// When unset, istiod asks the issuer.
        pub jwks_uri: Option<String>,
        pub audiences: Vec<String>,
        /// Istio does not store false.
        pub forward_original_token: Option<bool>,
        pub from_headers: Vec<JwtHeader>,
        pub from_cookies: Vec<&'static str>,
        pub output_claim_to_headers: Vec<ClaimToHeader>,
    }

    pub struct JwtHeader {
        pub name: &'static str,
        pub prefix: &'static str,
    }

    pub struct AuthorizationPolicySpec {
        pub selector: Selector,
        #[serde(skip_serializing_if = "Action::is_allow")]
        pub action: Action,
        pub rules: Vec<AuthorizationRule>,
    }

    /// It matches a request if one of `from`, one of `to` and all of `when` do. An empty list matches any.
    pub struct AuthorizationRule {
        pub from: Vec<RuleFrom>,
        pub to: Vec<RuleTo>,
        pub when: Vec<RuleCondition>,
    }

    pub struct RuleFrom {
        pub source: Source,
    }

    pub struct Source {
        pub namespaces: Vec<String>,
        pub not_namespaces: Vec<String>,
        pub principals: Vec<String>,
        pub not_principals: Vec<String>,
    }

    pub struct RuleTo {
        pub operation: Operation,
    }

    pub struct Operation {
        pub paths: Vec<String>,
        pub not_paths: Vec<String>,
        pub not_ports: Vec<String>,
    }

    pub struct RuleCondition {
        pub key: &'static str,
        pub values: Vec<String>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Action {
    /// The zero value, which Istio does not store.
    #[default]
    Allow,
    Deny,
}

impl Action {
    fn is_allow(&self) -> bool {
        *self == Self::Allow
    }
}

impl Selector {
    pub fn of_app(app: &str) -> Self {
        Self { match_labels: labels::of_app(app) }
    }
}

impl AuthorizationRule {
    pub fn from_source(source: Source) -> Self {
        Self { from: vec![RuleFrom { source }], ..Self::default() }
    }
}
