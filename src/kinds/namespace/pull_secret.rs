//! Each namespace's copy of the registry credentials.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde::Serialize;

use crate::{
    cluster::kinds::SECRET,
    facts::Facts,
    objects::{self, metadata},
    plan::{Planned, Reason, findings::Findings},
    settings::{RegistrySecret, system_namespace},
};

#[derive(Default, Serialize)]
struct DockerConfig<'a> {
    auths: BTreeMap<&'a str, Login>,
}

#[derive(Serialize)]
struct Login {
    auth: String,
}

pub(super) fn pull_secret(facts: &Facts, findings: &mut Findings) -> Option<Planned> {
    let name = facts.settings.workloads.pull_secret()?;
    let (mut config, mut is_complete) = (DockerConfig::default(), true);
    // Every source is requested, so that their lookups run at once.
    for source in &facts.settings.config.registry_secret_refs {
        match login(facts, findings, source) {
            Some(login) => drop(config.auths.insert(&source.registry, login)),
            None => is_complete = false,
        }
    }
    if !is_complete {
        return Some(Planned::held(SECRET.id(facts.namespace, name)));
    }
    let text = format!("{}\n", objects::to_json(config));
    Some(Planned::from(Secret {
        metadata: metadata(facts.namespace, name),
        type_: Some("kubernetes.io/dockerconfigjson".into()),
        data: Some(BTreeMap::from([(".dockerconfigjson".into(), ByteString(text.into()))])),
        ..Secret::default()
    }))
}

fn login(facts: &Facts, findings: &mut Findings, source: &RegistrySecret) -> Option<Login> {
    let (name, key) = (&source.secret_name, &source.secret_key);
    let token = findings.read_secret(facts, system_namespace(), name, vec![key.clone()])?.and_then(|secret| {
        secret
            .values
            .get(key)
            .cloned()
            .ok_or_else(|| format!("the Secret {}/{name} has no key {key}", system_namespace()))
    });
    match token {
        Ok(token) => Some(Login { auth: token.strip_suffix('\n').unwrap_or(&token).into() }),
        Err(cause) => {
            let message = format!("keeps its registry logins as it is, since {cause}");
            findings.warn(Reason::RegistryCredentialsMissing, "", message);
            None
        }
    }
}
