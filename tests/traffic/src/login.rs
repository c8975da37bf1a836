//! The two token providers, played by the mesh's issuer.

use serde_json::{Value, json};

use crate::{Client, Namespace, evaluator::Token, mesh, trial::random_name};

/// A Secret for both providers, with a client id that no other has.
///
/// So when one of its tokens is accepted, that shows that the edit which named the Secret has reached the sidecar.
pub struct Login {
    /// Also the Secret's name.
    pub client_id: String,
    /// A good ID-porten token.
    pub person: String,
    /// A good Maskinporten token.
    pub machine: String,
}

impl Login {
    pub fn new(namespace: &Namespace) -> Self {
        let login = Self::without_secret();
        login.write_secret(namespace);
        login
    }

    pub fn without_secret() -> Self {
        let client_id = format!("client-{}", random_name());
        let [person, machine] = ["idporten", "maskinporten"].map(|provider| Self::mint(provider, &client_id, "1h"));
        Self { client_id, person, machine }
    }

    pub fn write_secret(&self, namespace: &Namespace) {
        let mut data = json!({});
        for provider in ["idporten", "maskinporten"] {
            let prefix = provider.to_uppercase();
            data[format!("{prefix}_ISSUER")] = issuer(provider).into();
            data[format!("{prefix}_JWKS_URI")] = format!("{}/jwks", mesh().issuer).into();
            data[format!("{prefix}_CLIENT_ID")] = self.client_id.as_str().into();
        }
        namespace.apply("v1", "Secret", &self.client_id, json!({"stringData": data}));
    }

    /// A value for `spec.idporten` or `spec.maskinporten`, with these settings in `requestAuthentication`.
    pub fn checking(&self, mut settings: Value) -> Value {
        settings["enabled"] = true.into();
        settings["secretName"] = self.client_id.as_str().into();
        json!({"enabled": false, "requestAuthentication": settings})
    }

    /// An entry of `spec.oidc` for the issuer that [`Self::mint`] knows by this name, with these settings.
    pub fn oidc(&self, provider: &str, mut settings: Value) -> Value {
        settings["issuer"] = issuer(provider).into();
        settings["jwksUri"] = format!("{}/jwks", mesh().issuer).into();
        settings["audiences"] = json!(["another-audience", self.client_id]);
        settings
    }

    /// What the provider's good token says.
    pub fn claims(&self, provider: &str) -> Token {
        Token { issuer: issuer(provider), audience: self.client_id.clone() }
    }

    /// A signed token for the subject `someone`. A negative lifetime makes one that has expired.
    pub fn mint(provider: &str, audience: &str, lifetime: &str) -> String {
        let path = format!("/token?iss={}&aud={audience}&ttl={lifetime}&sub=someone", issuer(provider));
        let reply = Client::direct(&mesh().issuer).patient().get(&path);
        assert!(reply.status == 200, "MESH_ISSUER gave no token: {reply}");
        reply.remark
    }
}

fn issuer(provider: &str) -> String {
    format!("{}/{provider}", mesh().issuer)
}
