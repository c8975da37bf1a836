//! Each namespace's copy of the registry credentials.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde_json::json;

use crate::{
    builders::pod::PULL_SECRET,
    cluster::kinds::SECRET,
    plan::{PlanBuilder, Reason},
    settings::SYSTEM,
};

pub(super) fn pull_secret(draft: &mut PlanBuilder) {
    let (sources, mut auths, mut complete) = (&draft.facts.settings.config.registry_secret_refs, BTreeMap::new(), true);
    for source in sources {
        let (name, key) = (&source.secret_name, &source.secret_key);
        let token = draft.findings.read_secret(draft.facts, SYSTEM, name, vec![key.clone()]).map(|secret| {
            secret?.values.get(key).cloned().ok_or_else(|| format!("the Secret {SYSTEM}/{name} has no key {key}"))
        });
        match token {
            Some(Ok(token)) => {
                auths.insert(&source.registry, json!({"auth": token.strip_suffix('\n').unwrap_or(&token)}));
            }
            Some(Err(cause)) => {
                draft.findings.warn(
                    Reason::RegistryCredentialsMissing,
                    "",
                    format!("keeps its {PULL_SECRET} as it is, since {cause}"),
                );
                complete = false;
            }
            None => complete = false,
        }
    }
    if !complete {
        return draft.hold(SECRET.id(draft.facts.namespace, PULL_SECRET));
    }
    let data = json!({".dockerconfigjson": BASE64_STANDARD.encode(format!("{}\n", json!({"auths": auths})))});
    draft.add_json(&SECRET, PULL_SECRET, json!({"type": "kubernetes.io/dockerconfigjson", "data": data}));
}
