//! A container's environment.

use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::api::resource::Quantity};
use skiperator_crds::{EnvFrom, EnvSource, EnvVar};

use crate::syntax::{names::given, quantity};

pub(super) fn variable(variable: &EnvVar) -> core::EnvVar {
    core::EnvVar {
        name: variable.name.clone(),
        value: given(&variable.value).map(Into::into),
        value_from: variable.value_from.clone().map(reference),
    }
}

/// With the defaults that the API server would add.
fn reference(source: EnvSource) -> core::EnvVarSource {
    core::EnvVarSource {
        config_map_key_ref: source.config_map_key_ref.map(|it| core::ConfigMapKeySelector {
            name: it.name,
            key: it.key,
            optional: it.optional,
        }),
        secret_key_ref: source.secret_key_ref.map(|it| core::SecretKeySelector {
            name: it.name,
            key: it.key,
            optional: it.optional,
        }),
        field_ref: source
            .field_ref
            .map(|it| core::ObjectFieldSelector { api_version: Some("v1".into()), field_path: it.field_path }),
        resource_field_ref: source.resource_field_ref.map(|it| core::ResourceFieldSelector {
            container_name: given(&it.container_name).map(Into::into),
            divisor: Some(Quantity(it.divisor.as_ref().map_or("0".into(), quantity::canonical))),
            resource: it.resource,
        }),
        file_key_ref: source.file_key_ref.map(|it| core::FileKeySelector {
            volume_name: it.volume_name,
            path: it.path,
            key: it.key,
            optional: Some(it.optional),
        }),
    }
}

pub(super) fn source(source: &EnvFrom) -> Option<core::EnvFromSource> {
    let Some(name) = given(&source.config_map) else { return given(&source.secret).map(from_secret) };
    let config_map_ref = Some(core::ConfigMapEnvSource { name: name.into(), optional: None });
    Some(core::EnvFromSource { config_map_ref, ..Default::default() })
}

pub fn from_secret(name: &str) -> core::EnvFromSource {
    let secret_ref = Some(core::SecretEnvSource { name: name.into(), optional: None });
    core::EnvFromSource { secret_ref, ..Default::default() }
}
