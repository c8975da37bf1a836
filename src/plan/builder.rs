//! A plan in the making.

use std::collections::HashSet;

use serde_json::Value;
use skiperator_actors::{Child, Id, Plan};

use super::{Children, Planned, Reason, findings::Findings, labelling::Labelling};
use crate::{cluster::kinds::*, facts::Facts};

/// What is done for a refused resource.
#[derive(Default)]
pub struct Revocation {
    pub written: Vec<Child>,
    pub deleted: Vec<Id>,
}

pub struct PlanBuilder<'a> {
    pub facts: &'a Facts<'a>,
    pub findings: Findings,
    pub labels: Labelling,
    pub patch: Option<Value>,
    pub revocation: Revocation,
    pub children: Vec<Child>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let owner = &facts.resource.id;
        let mut findings = Findings::about(owner.kind);
        // A namespace that the watch has yet to show would pass for one outside the mesh.
        if facts.namespace_object().map_or(owner.kind != &HOSTNAME, |namespace| namespace.deleting) {
            findings.wait();
        }
        let labels = Labelling::new(owner);
        Self { facts, findings, labels, patch: None, revocation: Revocation::default(), children: Vec::new() }
    }

    /// Another plan for the same resource, with nothing but what `build` makes and finds.
    pub fn scratch(&self, build: impl FnOnce(&mut Findings) -> Vec<Planned>) -> Self {
        let mut scratch = Self { labels: self.labels.clone(), ..Self::new(self.facts) };
        // These are many, and only their names and hosts are read, so they go without the user's labels.
        let bare = Labelling::new(&self.facts.resource.id);
        for planned in build(&mut scratch.findings) {
            let labels = if planned.id().kind == &SERVICE_ENTRY { &bare } else { &self.labels };
            scratch.children.push(planned.owned_by(self.facts.resource, labels));
        }
        scratch
    }

    /// Refuses the resource instead, if its labels are too much for so many children.
    pub fn add(&mut self, children: impl Children) {
        let children = children.into_planned();
        if self.labels.check_copies(&mut self.findings, children.iter().map(|planned| planned.id().kind.kind)) {
            self.children.extend(children.into_iter().map(|it| it.owned_by(self.facts.resource, &self.labels)));
        }
    }

    /// The child as [`PlanBuilder::add`] would add it.
    pub fn owned(&self, child: impl Into<Planned>) -> Child {
        child.into().owned_by(self.facts.resource, &self.labels)
    }

    /// Puts a child in the place of the planned one of that name.
    pub fn replace(&mut self, child: Child) {
        self.children.retain(|planned| planned.id != child.id);
        self.children.push(child);
    }

    pub fn finish(mut self) -> Plan<Findings> {
        if self.findings.is_halted() {
            let Revocation { written: mut children, deleted } = self.revocation;
            let prune = !deleted.is_empty();
            let mut others = if prune { self.facts.view.children(&self.facts.resource.id) } else { Vec::new() };
            let settled: HashSet<_> = deleted.iter().chain(children.iter().map(|child| &child.id)).collect();
            others.retain(|live| !settled.contains(&live.id));
            children.extend(others.iter().map(|live| Child::held(live.id.clone())));
            return Plan { patch: self.patch, children, prune, watch: None, findings: self.findings };
        }
        let mut planned = HashSet::new();
        self.children.retain(|child| planned.insert(child.id.clone()));
        for record in self.facts.view.children(&self.facts.resource.id) {
            if record.id.kind == &CERTIFICATE && record.is_prunable() && !planned.contains(&record.id) {
                let secret = ANY_SECRET.id(record.id.namespace(), record.id.name());
                let message = format!("{secret} outlives its Certificate, unless cert-manager is set to own it");
                self.findings.events.push(Reason::LeftoverSecret.normal_event(message));
            }
        }
        Plan {
            patch: self.patch,
            children: self.children,
            prune: true,
            watch: self.findings.watch,
            findings: self.findings,
        }
    }
}
