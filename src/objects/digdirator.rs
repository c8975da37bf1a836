//! Digdirator's kinds.

use skiperator_crds::{IntegrationType, MaskinportenScopes};

specs! {
    IdPortenClientSpec => IDPORTEN_CLIENT,
    MaskinportenClientSpec => MASKINPORTEN_CLIENT,
}

parts! {
    pub struct IdPortenClientSpec {
        pub client_name: String,
        #[serde(rename = "clientURI")]
        pub client_uri: String,
        pub secret_name: String,
        pub integration_type: IntegrationType,
        pub scopes: Vec<String>,
        #[serde(rename = "redirectURIs")]
        pub redirect_uris: Vec<String>,
        #[serde(rename = "frontchannelLogoutURI")]
        pub frontchannel_logout_uri: String,
        #[serde(rename = "postLogoutRedirectURIs")]
        pub post_logout_redirect_uris: Vec<String>,
        pub access_token_lifetime: Option<i64>,
        pub session_lifetime: Option<i64>,
    }

    pub struct MaskinportenClientSpec {
        pub client_name: String,
        pub secret_name: String,
        /// An Application spells them as Digdirator does.
        pub scopes: MaskinportenScopes,
    }
}
