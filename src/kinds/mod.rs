//! What the five kinds share: settings, the facts that are kept outside the store, and one way of being run.

pub(crate) mod application;
pub(crate) mod namespace;
mod planner;
mod revocation;
pub(crate) mod routing;
pub(crate) mod shared_hostname;
pub(crate) mod skipjob;

use std::{marker::PhantomData, sync::Arc};

use dashmap::DashMap;
use skiperator_actors::{ApiKind, Id, Kind, Pass, Plan, Report, Resource, Store, View};

use self::{
    application::Application, namespace::Namespace, routing::Routing, shared_hostname::SharedHostname, skipjob::SkipJob,
};
use crate::{
    builders::last_pass,
    cluster::kinds::*,
    compat::{network_policy, status_schema::StatusSchema},
    facts::{Facts, Tables, lookups::Resolver},
    plan::{PlanBuilder, findings::Findings},
    settings::Settings,
};
pub use planner::KindPlanner;

pub struct Planner {
    pub settings: Settings,
    pub tables: Tables,
    /// What each kind's installed CRD lets its status hold.
    pub schemas: DashMap<&'static ApiKind, StatusSchema>,
}

impl Planner {
    /// Without a resolver, whoever plans must answer the lookups.
    pub fn new(settings: Settings, store: Arc<Store>, resolver: Option<Resolver>) -> Arc<Self> {
        Arc::new(Self { settings, tables: Tables::new(store, resolver), schemas: DashMap::new() })
    }

    pub fn facts<'a>(&'a self, resource: &'a Resource, view: &'a View<'a>) -> Facts<'a> {
        Facts::new(&self.settings, &self.tables, resource, view)
    }

    /// The plan for a resource of any kind. It is a function of the resource, the view and the facts that it reads.
    pub fn plan(&self, resource: &Resource, view: &View) -> Plan<Findings> {
        let facts = self.facts(resource, view);
        let mut draft = PlanBuilder::new(&facts);
        match resource.id.kind {
            _ if draft.findings.is_halted() => {}
            kind if kind == &APPLICATION => Application::plan(&mut draft),
            kind if kind == &SKIPJOB => SkipJob::plan(&mut draft),
            kind if kind == &ROUTING => Routing::plan(&mut draft),
            kind if kind == &NAMESPACE => Namespace::plan(&mut draft),
            _ => SharedHostname::plan(&mut draft),
        }
        if !draft.findings.is_halted() {
            draft.findings.events.extend(network_policy::announce_corrections(&facts, &draft.children));
        }
        revocation::narrow_refused_policies(&mut draft);
        draft.finish()
    }

    /// Reserves the plan's claims. False means that it must be made again.
    pub fn reserve(&self, owner: &Id, findings: &Findings) -> bool {
        findings.is_halted() || self.tables.claims.reserve(&self.tables.store, owner, &findings.claims)
    }

    /// The kind to give to the engine.
    pub fn actors<B: KindPlanner>(self: &Arc<Self>) -> Actors<B> {
        Actors { planner: self.clone(), kind: PhantomData }
    }
}

pub struct Actors<B> {
    planner: Arc<Planner>,
    kind: PhantomData<B>,
}

impl<B: KindPlanner> Kind for Actors<B> {
    type Findings = Findings;

    const API: &'static ApiKind = B::API;
    const USES: &'static [&'static ApiKind] = B::USES;
    const FINALIZERS: &'static [&'static str] = B::FINALIZERS;

    fn plan(&self, resource: &Resource, view: &View) -> Plan<Findings> {
        self.planner.plan(resource, view)
    }

    fn prepare(&self, resource: &Resource, plan: &Plan<Findings>) -> bool {
        self.planner.tables.lookups.request(&resource.id, &plan.findings.lookups);
        self.planner.reserve(&resource.id, &plan.findings)
    }

    fn report(&self, resource: &Resource, findings: &Findings, pass: &Pass) -> Report {
        last_pass::record_failures(&self.planner.tables, resource, findings, pass.outcomes);
        if !findings.disposition.is_reported() {
            return Report::default();
        }
        let schema = self.planner.schemas.get(resource.id.kind).map(|schema| *schema).unwrap_or_default();
        B::report(resource, findings, pass, schema)
    }

    fn forget(&self, id: &Id) {
        self.planner.tables.lookups.request(id, &[]);
        self.planner.tables.failures.forget(id);
        self.planner.tables.claims.reserve(&self.planner.tables.store, id, &[]);
    }
}
