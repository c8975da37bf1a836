//! ID-porten and Maskinporten, as a spec asks for them.

use k8s_openapi::api::core::v1::Container;
use skiperator_crds::{ApplicationSpec, RequestAuthentication, TokenLocation};

use crate::{
    builders::pod::{
        variables,
        volumes::{self, Volumes},
    },
    syntax::names,
};

/// What the two providers have in common.
pub struct Provider<'a> {
    /// The field of the spec.
    pub name: &'static str,
    pub enabled: bool,
    pub authentication: Option<&'a RequestAuthentication>,
    pub default_location: TokenLocation,
}

impl<'a> Provider<'a> {
    /// Those that the spec mentions, ID-porten first.
    pub fn all(spec: &'a ApplicationSpec) -> impl Iterator<Item = Self> {
        let provider = |name, enabled, given: &'a Option<RequestAuthentication>, default_location| Self {
            name,
            enabled,
            authentication: given.as_ref().filter(|given| given.enabled),
            default_location,
        };
        let (people, machines) = (spec.idporten.as_ref(), spec.maskinporten.as_ref());
        let people =
            people.map(|it| provider("idporten", it.enabled, &it.request_authentication, TokenLocation::Cookie));
        let machines =
            machines.map(|it| provider("maskinporten", it.enabled, &it.request_authentication, TokenLocation::Header));
        people.into_iter().chain(machines)
    }

    /// The Secret that Digdirator writes.
    pub fn secret(&self, application: &str) -> String {
        names::short(&format!("{}-{application}", self.name))
    }

    /// Gives a container that Secret, as files and as variables.
    pub fn mount_credentials(&self, container: &mut Container, volumes: &mut Volumes, application: &str) {
        let (secret, path) = (self.secret(application), format!("/var/run/secrets/skip/{}", self.name));
        volumes.add(volumes::of_secret(secret.clone(), &secret, volumes::FILE_MODE));
        container.volume_mounts.get_or_insert_default().push(volumes::read_only_mount(&secret, &path));
        container.env_from.get_or_insert_default().push(variables::from_secret(&secret));
    }
}
