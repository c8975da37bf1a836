//! What the cluster would make of a resource's children. There it says so itself, in the status of the resource.

use std::collections::HashSet;

use skiperator_actors::{ApiKind, Child, Id};

use super::input::{Input, Severity};
use crate::{plan::findings::Finding, validation};

/// Why the API server or istiod would refuse one child of `owner`, or the pods that are made from it.
pub fn of(input: &Input, owner: &Id, child: &Child) -> Vec<Finding> {
    let resource = input.objects.get(owner);
    resource.map(|resource| validation::refusals(child, &resource.object["spec"])).unwrap_or_default()
}

/// Those refusals, and the keys that the input's Secrets and ConfigMaps lack.
pub fn all(input: &Input, owner: &Id, children: &[Child]) -> Vec<(Severity, Finding)> {
    let errors = children.iter().flat_map(|child| of(input, owner, child)).map(|it| (Severity::Error, it));
    let warnings =
        children.iter().flat_map(|child| missing_keys(input, owner, child)).map(|it| (Severity::Warning, it));
    // One bad port is in the Service, the NetworkPolicy and the pod.
    let mut fields = HashSet::new();
    errors.chain(warnings).filter(|(_, finding)| fields.insert(finding.field.clone())).collect()
}

fn missing_keys(input: &Input, owner: &Id, child: &Child) -> Vec<Finding> {
    let keys_of = |kind: &'static ApiKind, name: &str| {
        let object = &input.objects.get(&kind.id(owner.namespace(), name))?.object;
        let maps = ["data", "stringData", "binaryData"].into_iter().filter_map(|field| object[field].as_object());
        let keys: Vec<_> = maps.flat_map(|map| map.keys().cloned()).collect();
        // One without any is a placeholder that something else fills.
        (!keys.is_empty()).then_some(keys)
    };
    let resource = input.objects.get(owner);
    resource.map(|resource| validation::missing_keys(child, &resource.object["spec"], &keys_of)).unwrap_or_default()
}
