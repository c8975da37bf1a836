//! What the five kinds share: settings, the facts that are kept outside the store, and one way of being run.

pub(crate) mod application;
pub(crate) mod namespace;
pub mod pacing;
mod planner;
mod revocation;
pub(crate) mod routing;
pub(crate) mod shared_hostname;
pub(crate) mod skipjob;

use std::{marker::PhantomData, sync::Arc};

use dashmap::DashMap;
use parking_lot::RwLock;
use skiperator_actors::{Amendment, ApiError, ApiKind, Id, Kind, Pass, Plan, Report, Resource, Store, View};

pub use self::{application::Application, skipjob::SkipJob};
use self::{namespace::Namespace, routing::Routing, shared_hostname::SharedHostname};
use crate::{
    builders::last_pass,
    cluster::kinds::*,
    compat::{network_policy, status_schema::StatusSchema},
    facts::{Facts, Tables, lookups::Resolver},
    plan::{PlanBuilder, Reason, findings::Findings},
    settings::Settings,
    syntax::names,
};
pub use planner::KindPlanner;

pub struct Planner {
    settings: RwLock<Arc<Settings>>,
    pub tables: Tables,
    /// What each kind's installed CRD lets its status hold.
    pub schemas: DashMap<&'static ApiKind, StatusSchema>,
}

impl Planner {
    /// Without a resolver, whoever plans must answer the lookups.
    pub fn new(settings: Settings, store: Arc<Store>, resolver: Option<Resolver>) -> Arc<Self> {
        let settings = RwLock::new(Arc::new(settings));
        Arc::new(Self { settings, tables: Tables::new(store, resolver), schemas: DashMap::new() })
    }

    /// Ask once for each plan, since the next answer may differ.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.read().clone()
    }

    /// Has every resource planned again. False if the settings were these already.
    pub fn replace_settings(&self, settings: Settings) -> bool {
        let settings = Arc::new(settings);
        let has_changed = std::mem::replace(&mut *self.settings.write(), settings.clone()) != settings;
        // After the replacement, so that a pass which still read the old ones is followed by another.
        if has_changed {
            self.tables.restarts.begin_epoch();
            self.tables.store.wake_all();
        }
        has_changed
    }

    pub fn facts<'a>(&'a self, settings: &'a Settings, resource: &'a Resource, view: &'a View<'a>) -> Facts<'a> {
        Facts::new(settings, &self.tables, resource, view)
    }

    /// The plan for a resource of any kind. It is a function of the resource, the view and the facts that it reads.
    pub fn plan(&self, resource: &Resource, view: &View) -> Plan<Findings> {
        let settings = self.settings();
        let facts = self.facts(&settings, resource, view);
        let mut plan = PlanBuilder::new(&facts);
        match resource.id.kind {
            _ if plan.findings.is_halted() => {}
            kind if kind == &APPLICATION => plan_as::<Application>(&mut plan),
            kind if kind == &SKIPJOB => plan_as::<SkipJob>(&mut plan),
            kind if kind == &ROUTING => plan_as::<Routing>(&mut plan),
            kind if kind == &NAMESPACE => plan_as::<Namespace>(&mut plan),
            _ => plan_as::<SharedHostname>(&mut plan),
        }
        if [&APPLICATION, &SKIPJOB].contains(&resource.id.kind) {
            pacing::pace(&mut plan);
        }
        if !plan.findings.is_halted() {
            plan.findings.events.extend(network_policy::announce_corrections(&facts, &plan.children));
        }
        revocation::narrow_refused_policies(&mut plan);
        plan.findings.note_slow_lookup(&facts);
        plan.findings.adds_kstatus_conditions = settings.kstatus_conditions;
        plan.finish()
    }

    /// Reserves the plan's claims. False means that it must be made again.
    pub fn reserve(&self, owner: &Id, findings: &Findings) -> bool {
        findings.is_halted() || self.tables.claims.reserve(&self.tables.store, owner, &findings.claims)
    }

    /// The kind to give to the engine.
    pub fn actors<K: KindPlanner>(self: &Arc<Self>) -> Actors<K> {
        Actors { planner: self.clone(), kind: PhantomData }
    }
}

/// It is refused as a bad spec is: its children stay as they are, and an edit can still take access away.
fn refuse_if_unselected(plan: &mut PlanBuilder) -> bool {
    let facts = plan.facts;
    let is_tenants = [&APPLICATION, &SKIPJOB, &ROUTING].contains(&facts.resource.id.kind);
    let Some(namespace) = facts.namespace_object().filter(|namespace| is_tenants && !facts.settings.selects(namespace))
    else {
        return false;
    };
    let (name, labels) = (facts.namespace, facts.settings.namespace_selector.cure(|key| namespace.label(key)));
    let message =
        format!("the operator does not manage {name}; run `kubectl label --overwrite namespace {name} {labels}`");
    plan.findings.refuse_as(Reason::NamespaceNotSelected, "metadata.namespace", message);
    true
}

fn plan_as<K: KindPlanner>(plan: &mut PlanBuilder) {
    let is_unselected = refuse_if_unselected(plan);
    K::plan(plan);
    plan.patch.take_if(|_| is_unselected);
    for child in &plan.children {
        debug_assert!(
            K::USES.contains(&child.id.kind),
            "{} is not in the list of {}'s children",
            child.id,
            K::API.kind
        );
    }
}

pub struct Actors<K> {
    planner: Arc<Planner>,
    kind: PhantomData<K>,
}

impl<K: KindPlanner> Kind for Actors<K> {
    type Findings = Findings;

    const API: &'static ApiKind = K::API;
    const USES: &'static [&'static ApiKind] = K::USES;
    const FINALIZERS: &'static [&'static str] = K::FINALIZERS;

    fn plan(&self, resource: &Resource, view: &View) -> Plan<Findings> {
        self.planner.plan(resource, view)
    }

    fn prepare(&self, resource: &Resource, plan: &Plan<Findings>) -> bool {
        self.planner.tables.lookups.request(&resource.id, &plan.findings.lookups);
        let keeps_slot = |standing| self.planner.tables.restarts.record(&resource.id, standing);
        self.planner.reserve(&resource.id, &plan.findings)
            && plan.findings.restart.standing.as_ref().is_none_or(keeps_slot)
    }

    fn second_watch(&self, findings: &Findings) -> Option<&'static ApiKind> {
        findings.needs_events.then_some(&EVENT)
    }

    fn late_watch(&self, findings: &Findings) -> Option<&'static ApiKind> {
        findings.late_watch
    }

    fn amendments(&self, findings: &Findings) -> Vec<Amendment> {
        let amendments = if findings.is_halted() { &[][..] } else { &findings.amendments };
        amendments.iter().map(|(amendment, _)| amendment.clone()).collect()
    }

    fn amendment_refused(&self, findings: &mut Findings, index: usize, error: &ApiError) {
        let (_, warning) = findings.amendments[index];
        // The API server can go on with a diff of the whole object.
        let cause = error.to_string();
        findings.warnings[warning].message +=
            &format!("; it cannot be changed: {}", cause.lines().next().unwrap_or_default());
    }

    fn report(&self, resource: &Resource, findings: &Findings, pass: &Pass) -> Report {
        last_pass::record_failures(&self.planner.tables, resource, findings, pass.outcomes);
        application::record_hidden_pins(&self.planner.tables, resource, findings, pass);
        pacing::end_write(&self.planner.tables, resource, findings, pass);
        if !findings.is_reported() {
            return Report { wake_at: findings.wake_at, ..Report::default() };
        }
        let schema = self.planner.schemas.get(resource.id.kind).map(|schema| *schema).unwrap_or_default();
        let report = K::report(resource, findings, pass, schema);
        application::defer_counts(&self.planner.tables, resource, findings, pass, report)
    }

    fn forget(&self, id: &Id) {
        self.planner.tables.lookups.request(id, &[]);
        self.planner.tables.failures.forget(id);
        self.planner.tables.hidden_pins.forget(id);
        self.planner.tables.restarts.forget(id);
        self.planner.tables.stale_counts.forget(id);
        self.planner.tables.claims.reserve(&self.planner.tables.store, id, &[]);
    }
}

/// Every kind that is watched all the time, with those that users write first.
pub fn watched() -> Vec<&'static ApiKind> {
    let uses = [Namespace::USES, Application::USES, SkipJob::USES, Routing::USES, SharedHostname::USES];
    names::distinct(RESOURCES.into_iter().chain(uses.concat()))
}

/// Every kind that some resource has as a child.
pub fn child_kinds() -> Vec<&'static ApiKind> {
    watched().into_iter().filter(|kind| is_child_kind(kind)).collect()
}
