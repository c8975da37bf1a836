//! Growing the claims that a StatefulSet has made. It never does so itself, not even when it is made anew.

use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaimSpec, VolumeResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};
use serde_json::Value;
use skiperator_actors::{Amendment, Record};
use skiperator_crds::{ClaimTemplate, Stateful, Status};

use super::stateful_set;
use crate::{
    cluster::{
        kinds::{STATEFUL_SET, VOLUME_CLAIM},
        summaries::{
            Workload,
            volume_claim::{self, VolumeClaim},
        },
    },
    compat::status_schema,
    facts::Facts,
    objects,
    plan::{Reason, findings::Findings},
    syntax::quantity,
};

const STORAGE: &str = "storage";

/// What one template asks for.
struct Wanted {
    field: String,
    /// As the API server spells it.
    size: String,
    bytes: u128,
}

impl Wanted {
    fn of(index: usize, template: &ClaimTemplate) -> Option<Self> {
        let size = quantity::canonical_resource(template.spec.resources.as_ref()?.requests.get(STORAGE)?);
        let field = format!("spec.stateful.volumeClaimTemplates[{index}].spec.resources.requests.storage");
        Some(Self { field, bytes: bytes(&size)?, size })
    }

    /// A size that cannot be read is not known to be smaller.
    fn exceeds(&self, size: &str) -> bool {
        bytes(size).is_some_and(|bytes| bytes < self.bytes)
    }
}

/// Warns of each claim that is smaller than its template, and asks for it to be grown.
pub(super) fn grow(facts: &Facts, findings: &mut Findings, stateful: &Stateful) {
    let live = facts.live(&STATEFUL_SET, facts.name).and_then(|record| record.summary::<Workload>().fixed);
    let blindness = facts.view.unavailable(&VOLUME_CLAIM);
    let claims = facts.view.find_records(&volume_claim::labelled_for(facts.namespace, facts.name));
    for (index, template) in stateful.volume_claim_templates.iter().enumerate() {
        let Some(wanted) = Wanted::of(index, template) else { continue };
        if live.as_ref().is_some_and(|live| !live.claims.contains(&template.name)) {
            continue;
        }
        if let Some(cause) = &blindness {
            let message = format!("the claims may be smaller than {}, and are not grown, since {cause}", wanted.size);
            // Once the StatefulSet has been made anew, only the warning itself shows that the size was ever another.
            let is_edited = live.as_ref().is_some_and(|live| stateful_set::has_other_claims(stateful, live));
            if is_edited || has_warned(facts, &format!("{}: {message}", wanted.field)) {
                findings.warn(Reason::SettingNotApplied, wanted.field, message);
            }
            continue;
        }
        let prefix = format!("{}-{}-", template.name, facts.name);
        for claim in claims.iter().filter(|claim| !claim.terminating && has_ordinal_after(claim, &prefix)) {
            let VolumeClaim { requested, capacity } = claim.summary();
            let size = capacity.as_ref().unwrap_or(&requested);
            if !wanted.exceeds(size) {
                continue;
            }
            // Before the StatefulSet exists, the claim is not yet its own.
            if live.is_some() && !claim.ignored && wanted.exceeds(&requested) {
                findings.amendments.push((resize(claim, &wanted.size), findings.warnings.len()));
            }
            let message = format!("is {}, but the claim {} still has {size}", wanted.size, claim.id.name());
            findings.warn(Reason::SettingNotApplied, &wanted.field, message);
        }
    }
}

fn has_ordinal_after(claim: &Record, prefix: &str) -> bool {
    let ordinal = claim.id.name().strip_prefix(prefix);
    ordinal.is_some_and(|text| text.parse::<u32>().is_ok_and(|number| number.to_string() == text))
}

fn has_warned(facts: &Facts, message: &str) -> bool {
    let warnings = facts.resource.status::<Status>().map(|mut status| status_schema::warnings(&mut status));
    warnings.iter().flatten().any(|warning| warning.message == message)
}

fn resize(claim: &Record, size: &str) -> Amendment {
    let requests = Some([(STORAGE.to_owned(), Quantity(size.into()))].into());
    let resources = Some(VolumeResourceRequirements { requests, limits: None });
    let spec = objects::to_json(PersistentVolumeClaimSpec { resources, ..Default::default() });
    Amendment { id: claim.id.clone(), version: claim.version, patch: Value::from_iter([("spec", spec)]) }
}

/// Rounded up. Unset for a size that is negative or cannot be read.
fn bytes(size: &str) -> Option<u128> {
    Some(u128::try_from(quantity::nanos(size)?).ok()?.div_ceil(1_000_000_000))
}

#[cfg(test)]
mod tests {
    use super::bytes;

    #[test]
    fn sizes_are_compared_across_units() {
        let sizes = ["1500m", "512", "1G", "1023Mi", "1Gi", "2e9", "1T", "1E", "1Ei"].map(|size| bytes(size).unwrap());
        assert!(sizes.is_sorted_by(|a, b| a < b), "{sizes:?}");
        assert_eq!(["", "-1Gi", "1Zi", "1e99"].map(bytes), [None; 4]);
    }
}
