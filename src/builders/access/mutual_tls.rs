//! Rules that cannot work, because an Application in the mesh takes only mutual TLS and its caller is outside.

use std::collections::HashMap;

use skiperator_actors::{Id, View};
use skiperator_crds::{ApplicationSpec, InternalRule};

use super::{Endpoint, RuleScope};
use crate::{
    builders::limits,
    cluster::{
        kinds::{APPLICATION, NAMESPACE},
        mesh::{Mesh, PodMarks},
    },
    facts::Facts,
    plan::{Reason, findings::Findings},
};

const REASON: Reason = Reason::CallerOutsideMesh;

/// Reads each Application once, however many rules name it.
#[derive(Default)]
struct Meshes(HashMap<Id, Option<Mesh>>);

impl Meshes {
    fn of_application(&mut self, view: &View, namespace: &str, name: &str) -> Option<Mesh> {
        *self.0.entry(APPLICATION.id(namespace, name)).or_insert_with_key(|id| {
            let spec: ApplicationSpec = limits::spec_for_access(&*view.resource(id)?)?;
            Some(PodMarks::of_application(&spec).mesh(view.resource(&NAMESPACE.id("", namespace)).as_deref()))
        })
    }
}

pub(super) fn check(facts: &Facts, findings: &mut Findings, endpoint: &Endpoint) {
    let (view, Some(policy)) = (facts.view, endpoint.policy) else { return };
    // Only rules that cross the mesh's edge read an Application, and so wake at its every edit.
    let is_outside = |namespace: &str| Mesh::of_named(view, namespace) == Some(Mesh::Outside);
    let mut meshes = Meshes::default();
    if endpoint.mesh == Mesh::Outside {
        let is_inside = |namespace: &str, name: &str| {
            !is_outside(namespace) && meshes.of_application(view, namespace, name).is_some_and(|it| it != Mesh::Outside)
        };
        let rules = policy.outbound.as_ref().map_or(&[][..], |outbound| &outbound.rules);
        for (index, target) in named_by(facts, rules, is_inside) {
            let message =
                format!("{target} takes only mutual TLS, and resets these calls; bring this workload into the mesh");
            findings.warn(REASON, format!("spec.accessPolicy.outbound.rules[{index}]"), message);
        }
    } else if endpoint.port.is_some() {
        let is_left_out = |namespace: &str, name: &str| {
            is_outside(namespace) && meshes.of_application(view, namespace, name).is_none_or(|it| it == Mesh::Outside)
        };
        let mut rules = policy.inbound.as_ref().map_or(&[][..], |inbound| &inbound.rules).to_vec();
        // A label selects namespaces whether or not the caller is in them.
        rules.iter_mut().for_each(|rule| rule.namespaces_by_label.clear());
        for (index, caller) in named_by(facts, &rules, is_left_out) {
            let message = format!("{caller} is outside the mesh, so its calls lack mutual TLS and are reset");
            findings.warn(REASON, format!("spec.accessPolicy.inbound.rules[{index}]"), message);
        }
    }
}

/// For each rule, its position and the first workload that it names and that is wanted.
fn named_by(
    facts: &Facts,
    rules: &[InternalRule],
    mut is_wanted: impl FnMut(&str, &str) -> bool,
) -> Vec<(usize, String)> {
    let first = |(index, rule): (usize, &InternalRule)| {
        let mut namespaces = RuleScope::of(rule, facts.namespace).namespaces(facts.view).into_iter();
        let namespace = namespaces.find(|namespace| is_wanted(namespace, &rule.application))?;
        Some((index, format!("{namespace}/{}", rule.application)))
    };
    rules.iter().enumerate().filter_map(first).collect()
}
