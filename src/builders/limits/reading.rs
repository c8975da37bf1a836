//! Reading a spec that may be of any size.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use skiperator_actors::Resource;

use super::{check_bytes, lists::Census};
use crate::plan::findings::Findings;

/// Bytes of a spec, as JSON.
const SPEC_BYTES: usize = 512 * 1024;
/// A spec of this size costs little to read whole, whatever it holds.
const SMALL_SPEC_BYTES: usize = 8 * 1024;
/// Fields that have no bearing on access, and take many times their text's memory once they are read.
const BULK: [&str; 16] = [
    "args",
    "command",
    "env",
    "envFrom",
    "filesFrom",
    "initContainers",
    "istioSettings",
    "liveness",
    "nodeSelector",
    "readiness",
    "replicas",
    "resources",
    "serviceAccount",
    "startup",
    "tolerations",
    "volumeClaimTemplates",
];

type Fields = BTreeMap<String, Box<RawValue>>;

/// The spec, unless it cannot be read or some part of it is past its limit; then the resource is refused.
pub fn read_spec<T: DeserializeOwned>(findings: &mut Findings, resource: &Resource) -> Option<T> {
    let read = resource.spec::<Census>().and_then(|census| {
        census.report(findings);
        check_bytes(findings, "spec", resource.spec_len(), SPEC_BYTES);
        if findings.errors.is_empty() { resource.spec().map(Some) } else { Ok(None) }
    });
    read.unwrap_or_else(|error| {
        findings.refuse("spec", format!("cannot be read: {error}"));
        None
    })
}

/// A spec that may be past the limits, for deciding who has access. It can lack the fields that do not bear on that,
/// so no workload and no default may be made from it.
pub fn spec_for_access<T: DeserializeOwned>(resource: &Resource) -> Option<T> {
    let whole = (resource.spec_len() <= SMALL_SPEC_BYTES).then(|| resource.spec().ok()).flatten();
    whole.or_else(|| {
        let text = serde_json::to_string(&without_bulk(resource.spec().ok()?).ok()?).ok()?;
        serde_json::from_str(&text).ok()
    })
}

fn without_bulk(mut spec: Fields) -> serde_json::Result<Fields> {
    let drop_bulk = |fields: &mut Fields| fields.retain(|name, _| !BULK.contains(&name.as_str()));
    drop_bulk(&mut spec);
    if let Some(text) = spec.get_mut("stateful") {
        let mut stateful = serde_json::from_str(text.get())?;
        drop_bulk(&mut stateful);
        *text = to_raw_value(&stateful)?;
    }
    if let Some(text) = spec.get_mut("extraContainers") {
        let mut containers: Vec<Fields> = serde_json::from_str(text.get())?;
        containers.iter_mut().for_each(drop_bulk);
        *text = to_raw_value(&containers)?;
    }
    Ok(spec)
}
