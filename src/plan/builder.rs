//! A plan in the making.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Child, Id, Labels, Plan, Record, Resource, View};
use skiperator_crds::Status;

use super::{
    Reason,
    findings::{Finding, Findings},
    labelling::Labelling,
};
use crate::{
    builders::{limits::SPEC_BYTES, revocation::Revocation},
    cluster::{kinds::*, mesh::Mesh},
    compat::status_schema,
    facts::lookups::{LookupKey, LookupRequest, LookupResult, SecretFacts},
    kinds::Planner,
    settings::{EnvoyFilters, Settings},
    status,
};

pub struct PlanBuilder<'a> {
    pub planner: &'a Planner,
    pub settings: &'a Settings,
    pub view: &'a View<'a>,
    pub resource: &'a Resource,
    pub name: &'a str,
    /// Where the children go, unless a builder says otherwise.
    pub namespace: &'a str,
    pub home: Option<Arc<Resource>>,
    pub mesh: Mesh,
    pub labels: Labelling,
    pub findings: Findings,
    pub patch: Option<Value>,
    pub watch: Option<&'static ApiKind>,
    pub revocation: Revocation,
    children: Vec<Child>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(planner: &'a Planner, resource: &'a Resource, view: &'a View<'a>) -> Self {
        let namespace = resource.id.tenant();
        let home = view.resource(&NAMESPACE.id("", namespace));
        // A namespace that the watch has yet to show would pass for one outside the mesh.
        let absent = home.as_ref().map_or(resource.id.kind != &HOSTNAME, |home| home.deleting);
        Self {
            planner,
            settings: &planner.settings,
            view,
            resource,
            name: resource.name(),
            namespace,
            mesh: Mesh::of(home.as_deref()),
            home,
            labels: Labelling::new(&resource.id),
            findings: Findings { silent: absent, abandoned: absent, ..Findings::default() },
            patch: None,
            watch: None,
            revocation: Revocation::default(),
            children: Vec::new(),
        }
    }

    /// An empty draft for the same resource, in which to see what a builder would make.
    pub fn scratch(&self) -> Self {
        Self { labels: self.labels.clone(), ..Self::new(self.planner, self.resource, self.view) }
    }

    /// The spec, unless it cannot be read; then the resource is refused.
    pub fn spec<T: DeserializeOwned>(&mut self) -> Option<T> {
        if self.resource.spec_len() > SPEC_BYTES {
            self.refuse("spec", format!("has {} bytes, and the limit is {SPEC_BYTES}", self.resource.spec_len()));
            return None;
        }
        self.resource.spec().map_err(|error| self.refuse("spec", format!("cannot be read: {error}"))).ok()
    }

    /// Adds a child in the resource's namespace. `body` may bring labels and annotations of its own.
    pub fn add(&mut self, kind: &'static ApiKind, name: &str, body: Value) -> &mut Child {
        self.add_at(kind.id(self.namespace, name), body)
    }

    /// As [`PlanBuilder::add`], for a child that has nothing but a spec.
    pub fn add_spec(&mut self, kind: &'static ApiKind, name: &str, spec: Value) -> &mut Child {
        self.add(kind, name, Value::from_iter([("spec", spec)]))
    }

    pub fn add_at(&mut self, id: Id, mut body: Value) -> &mut Child {
        let owner = &self.resource.id;
        (body["apiVersion"], body["kind"]) = (id.kind.api_version.into(), id.kind.kind.into());
        let metadata = &mut body["metadata"];
        (metadata["name"], metadata["namespace"]) = (id.name().into(), id.namespace().into());
        let own =
            serde_json::from_value::<Option<Labels>>(metadata["labels"].take()).ok().flatten().unwrap_or_default();
        metadata["labels"] = self.labels.of_child(id.kind.kind, own).into_iter().collect();
        let bookkeeping = owner.kind == &HOSTNAME && id.kind == &CONFIG_MAP;
        if owner.kind != &NAMESPACE && !bookkeeping {
            metadata["annotations"]["argocd.argoproj.io/sync-options"] = "Prune=false".into();
        }
        if id.namespace() == owner.namespace() && !self.resource.uid.is_empty() {
            metadata["ownerReferences"] = json!([{
                "apiVersion": owner.kind.api_version, "kind": owner.kind.kind, "name": self.name,
                "uid": self.resource.uid, "controller": true, "blockOwnerDeletion": true,
            }]);
        }
        self.children.push_mut(Child::new(id, body))
    }

    /// Puts a child in the place of the planned one of that name.
    pub fn replace(&mut self, child: Child) {
        self.children.retain(|planned| planned.id != child.id);
        self.children.push(child);
    }

    /// Leaves a child as it is, whether or not it exists.
    pub fn hold(&mut self, id: Id) {
        self.children.push(Child::held(id));
    }

    /// Leaves a child as it is, if it exists. True if it does.
    pub fn keep(&mut self, kind: &'static ApiKind, name: &str) -> bool {
        self.live(kind, name).map(|record| self.hold(record.id.clone())).is_some()
    }

    /// The resource's child of that name, as it is in the cluster.
    pub fn live(&self, kind: &'static ApiKind, name: &str) -> Option<Arc<Record>> {
        self.view.child(&self.resource.id, &kind.id(self.namespace, name))
    }

    pub fn planned(&self) -> &[Child] {
        &self.children
    }

    pub fn uses_envoy_filters(&self) -> bool {
        match self.settings.envoy_filters {
            EnvoyFilters::Auto => self.view.unavailable(&ENVOY_FILTER).is_none(),
            EnvoyFilters::Always => true,
            EnvoyFilters::Never => false,
        }
    }

    /// Whether the spec is still the one that the children were last made from, by us or by Skiperator 2.18.
    /// Until it is edited, a correction that would disturb `child` waits.
    pub fn is_unedited(&self, child: &Id) -> bool {
        let Some(status) = self.resource.status::<Status>() else { return true };
        let seen = status.condition("Ready").and_then(|ready| ready.observed_generation);
        let entry = status.subresources.get(&status::key(child));
        seen.is_none_or(|seen| seen >= self.resource.generation) && entry.is_none_or(|entry| entry.status != "Error")
    }

    /// Whether the status has this warning for the present spec.
    pub fn has_warned(&self, reason: Reason) -> bool {
        let Some(mut status) = self.resource.status::<Status>() else { return false };
        let seen = status.condition("Ready").and_then(|ready| ready.observed_generation);
        seen == Some(self.resource.generation)
            && status_schema::warnings(&mut status).iter().any(|it| it.reason == reason)
    }

    /// The answer to a lookup, unless it is still under way.
    pub fn ask(&mut self, key: LookupKey, since: Timestamp) -> Option<LookupResult> {
        let request = LookupRequest { key, since };
        let answer = self.planner.lookups.read(self.view, &request);
        self.findings.lookups.push(request);
        answer
    }

    /// Some keys of a Secret, or why they cannot be had; `None` while it is being read.
    pub fn secret(
        &mut self,
        namespace: &str,
        name: &str,
        keys: Vec<String>,
    ) -> Option<Result<Arc<SecretFacts>, String>> {
        let Some(record) = self.view.record(&ANY_SECRET.id(namespace, name)) else {
            self.require(&ANY_SECRET);
            self.findings.missing_secrets.push((ANY_SECRET.id(namespace, name), keys));
            return Some(Err(format!("the Secret {namespace}/{name} does not exist")));
        };
        let key = LookupKey::Secret { id: record.id.clone(), version: record.version, keys };
        match self.ask(key, Timestamp::MIN)? {
            LookupResult::Secret(facts) => Some(Ok(facts)),
            // It exists, so this is no reason to close anything down.
            LookupResult::Failed(cause) => {
                self.fail(Reason::ResourceDependencyNotFound, "spec", format!("cannot be applied: {cause}"));
                None
            }
            LookupResult::Digest(_) | LookupResult::Object(_) => None,
        }
    }

    /// Call this before acting on an object's absence. If its kind cannot be seen, nothing is written.
    pub fn require(&mut self, kind: &'static ApiKind) {
        if let Some(reason) = self.view.unavailable(kind).filter(|_| !self.findings.abandoned) {
            self.refuse_as(Reason::ResourceDependencyNotFound, "spec", format!("cannot be applied: {reason}"));
        }
    }

    /// Writes no child until a lookup has been answered, and no status unless something has failed.
    pub fn wait(&mut self) {
        (self.findings.silent, self.findings.abandoned) = (self.findings.errors.is_empty(), true);
    }

    /// Refuses the whole resource. Its children stay as they are, but for a [`Revocation`].
    pub fn refuse(&mut self, field: impl Into<String>, message: impl Into<String>) {
        let reason = match self.resource.id.kind.kind {
            "Application" => Reason::InvalidApplication,
            "SKIPJob" => Reason::InvalidSKIPJob,
            _ => Reason::InvalidRouting,
        };
        self.refuse_as(reason, field, message);
    }

    pub fn refuse_as(&mut self, reason: Reason, field: impl Into<String>, message: impl Into<String>) {
        self.findings.abandoned = true;
        self.fail(reason, field, message);
    }

    pub fn is_refused(&self) -> bool {
        self.findings.abandoned
    }

    /// Reports a part that cannot be had. The rest is still applied.
    pub fn fail(&mut self, reason: Reason, field: impl Into<String>, message: impl Into<String>) {
        self.findings.errors.push(Finding { reason, field: field.into(), message: message.into() });
    }

    pub fn warn(&mut self, reason: Reason, field: impl Into<String>, message: impl Into<String>) {
        self.findings.warnings.push(Finding { reason, field: field.into(), message: message.into() });
    }

    pub fn finish(mut self) -> Plan<Findings> {
        if self.findings.abandoned {
            let Revocation { written: mut children, deleted } = self.revocation;
            let prune = !deleted.is_empty();
            let mut others = if prune { self.view.children(&self.resource.id) } else { Vec::new() };
            others.retain(|live| !deleted.contains(&live.id) && !children.iter().any(|child| child.id == live.id));
            children.extend(others.iter().map(|live| Child::held(live.id.clone())));
            return Plan { patch: self.patch, children, prune, watch: None, findings: self.findings };
        }
        let mut planned = HashSet::new();
        self.children.retain(|child| planned.insert(child.id.clone()));
        for record in self.view.children(&self.resource.id) {
            if record.id.kind == &CERTIFICATE && record.is_prunable() && !planned.contains(&record.id) {
                let secret = ANY_SECRET.id(record.id.namespace(), record.id.name());
                let message = format!("{secret} outlives its Certificate, unless cert-manager is set to own it");
                self.findings.events.push(Reason::LeftoverSecret.normal_event(message));
            }
        }
        Plan { patch: self.patch, children: self.children, prune: true, watch: self.watch, findings: self.findings }
    }
}
