//! The tokens that a spec requires: ID-porten's, Maskinporten's, and those of any OIDC issuer.

use skiperator_crds::{ApplicationSpec, ClaimToHeader, OidcIssuer, RequestAuthentication, TokenLocation};

use super::provider::Provider;

/// One provider's check, with its defaults filled in.
pub struct TokenCheck<'a> {
    /// Where the spec asks for it.
    pub field: String,
    pub source: IssuerSource<'a>,
    pub location: TokenLocation,
    pub forwards_token: bool,
    pub claims: &'a [ClaimToHeader],
    pub paths: &'a [String],
    pub ignore_paths: &'a [String],
}

/// What tells the issuer, its keys and the audience.
pub enum IssuerSource<'a> {
    Secret(Provider<'a>, &'a RequestAuthentication),
    Spec(&'a OidcIssuer),
}

impl<'a> TokenCheck<'a> {
    /// ID-porten first, then Maskinporten, then `oidc`.
    pub fn all(spec: &'a ApplicationSpec) -> Vec<Self> {
        let of_providers = Provider::all(spec).filter_map(Self::of_provider);
        of_providers.chain(spec.oidc.iter().enumerate().map(|(index, issuer)| Self::of_issuer(index, issuer))).collect()
    }

    fn of_provider(provider: Provider<'a>) -> Option<Self> {
        let given = provider.authentication?;
        Some(Self {
            field: format!("spec.{}.requestAuthentication", provider.name),
            location: given.token_location.unwrap_or(provider.default_location),
            forwards_token: given.forward_jwt,
            claims: &given.output_claim_to_headers,
            paths: &given.paths,
            ignore_paths: &given.ignore_paths,
            source: IssuerSource::Secret(provider, given),
        })
    }

    fn of_issuer(index: usize, given: &'a OidcIssuer) -> Self {
        Self {
            field: format!("spec.oidc[{index}]"),
            location: given.token_location.unwrap_or(TokenLocation::Header),
            forwards_token: given.forward_jwt.unwrap_or(true),
            claims: &given.output_claim_to_headers,
            paths: &given.paths,
            ignore_paths: &given.ignore_paths,
            source: IssuerSource::Spec(given),
        }
    }
}
