//! What the five kinds share: settings, the facts that are kept outside the store, and one way of being run.

pub(crate) mod application;
pub(crate) mod namespace;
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
    builders::revocation,
    cluster::kinds::*,
    compat::status_schema::StatusSchema,
    facts::{
        claims::Claims,
        failures::FailureTable,
        lookups::{Lookups, Resolver},
    },
    plan::{PlanBuilder, findings::Findings},
    settings::Settings,
};

/// How the resources of one kind become children and a status.
pub trait KindPlanner: Send + Sync + 'static {
    const API: &'static ApiKind;
    /// The kinds that its plans read or write.
    const USES: &'static [&'static ApiKind];
    const FINALIZERS: &'static [&'static str] = &[];

    fn plan(draft: &mut PlanBuilder);

    fn report(resource: &Resource, findings: &Findings, pass: &Pass) -> Report;
}

pub struct Planner {
    pub settings: Settings,
    pub store: Arc<Store>,
    pub lookups: Arc<Lookups>,
    pub claims: Claims,
    pub failures: FailureTable,
    /// What each kind's installed CRD lets its status hold.
    pub schemas: DashMap<&'static ApiKind, StatusSchema>,
}

impl Planner {
    /// Without a resolver, whoever plans must answer the lookups.
    pub fn new(settings: Settings, store: Arc<Store>, resolver: Option<Resolver>) -> Arc<Self> {
        Arc::new(Self {
            settings,
            lookups: Lookups::new(store.clone(), resolver),
            store,
            claims: Claims::default(),
            failures: FailureTable::default(),
            schemas: DashMap::new(),
        })
    }

    /// The plan for a resource of any kind. It is a function of the resource, the view and the facts that it reads.
    pub fn plan(&self, resource: &Resource, view: &View) -> Plan<Findings> {
        let mut draft = PlanBuilder::new(self, resource, view);
        match resource.id.kind {
            _ if draft.findings.silent => {}
            kind if kind == &APPLICATION => Application::plan(&mut draft),
            kind if kind == &SKIPJOB => SkipJob::plan(&mut draft),
            kind if kind == &ROUTING => Routing::plan(&mut draft),
            kind if kind == &NAMESPACE => Namespace::plan(&mut draft),
            _ => SharedHostname::plan(&mut draft),
        }
        revocation::narrow_refused_policies(&mut draft);
        draft.findings.schema = self.schemas.get(resource.id.kind).map(|schema| *schema).unwrap_or_default();
        draft.finish()
    }

    /// Reserves the plan's claims. False means that it must be made again.
    pub fn reserve(&self, owner: &Id, findings: &Findings) -> bool {
        findings.abandoned || self.claims.reserve(&self.store, owner, &findings.claims)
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
        self.planner.lookups.request(&resource.id, &plan.findings.lookups);
        self.planner.reserve(&resource.id, &plan.findings)
    }

    fn report(&self, resource: &Resource, findings: &Findings, pass: &Pass) -> Report {
        self.planner.failures.note(&self.planner.store, resource, findings, pass.outcomes);
        if findings.silent { Report::default() } else { B::report(resource, findings, pass) }
    }

    fn forget(&self, id: &Id) {
        self.planner.lookups.request(id, &[]);
        self.planner.failures.forget(id);
        self.planner.claims.reserve(&self.planner.store, id, &[]);
    }
}
