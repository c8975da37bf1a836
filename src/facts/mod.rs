//! What a plan reads besides its own spec. Every read subscribes to what it read.

pub mod claims;
pub mod failures;
pub mod lookups;
pub mod pins;
pub mod restarts;
pub mod stale_counts;

use std::sync::Arc;

use jiff::Timestamp;
use skiperator_actors::{ApiKind, Id, Record, Resource, Store, View};

use self::{
    claims::Claims,
    failures::{FailureTable, Failures},
    lookups::{LookupRequest, LookupResult, Lookups, Resolver},
    pins::{HiddenPins, Pins},
    restarts::{RestartTable, Verdict},
    stale_counts::StaleCounts,
};
use crate::{
    cluster::{
        exclusions,
        kinds::{ENVOY_FILTER, NAMESPACE},
        mesh::Mesh,
        steering::{self, Corrections},
    },
    settings::{EnvoyFilters, Settings},
};

/// The facts that all plans share.
pub struct Tables {
    pub store: Arc<Store>,
    pub lookups: Arc<Lookups>,
    pub claims: Claims,
    pub failures: FailureTable,
    pub hidden_pins: HiddenPins,
    pub restarts: RestartTable,
    pub stale_counts: StaleCounts,
}

impl Tables {
    /// Without a resolver, whoever plans must supply the lookups' results.
    pub fn new(store: Arc<Store>, resolver: Option<Resolver>) -> Self {
        let lookups = Lookups::new(store.clone(), resolver);
        Self {
            store,
            lookups,
            claims: Claims::default(),
            failures: FailureTable::default(),
            hidden_pins: HiddenPins::default(),
            restarts: RestartTable::default(),
            stale_counts: StaleCounts::default(),
        }
    }
}

/// The cluster as one resource's plan sees it. Nothing can be changed through it.
pub struct Facts<'a> {
    pub settings: &'a Settings,
    pub view: &'a View<'a>,
    pub resource: &'a Resource,
    pub name: &'a str,
    /// Where the children go, unless a builder says otherwise.
    pub namespace: &'a str,
    /// How that namespace takes part in the mesh.
    pub mesh: Mesh,
    /// Where the resource stands in the pacing of restarts. It is read once, so that all parts of a plan agree.
    pub restart: restarts::Entry,
    /// See [`RestartTable::epoch`].
    pub epoch: u32,
    namespace_object: Option<Arc<Resource>>,
    tables: &'a Tables,
}

impl<'a> Facts<'a> {
    pub fn new(settings: &'a Settings, tables: &'a Tables, resource: &'a Resource, view: &'a View<'a>) -> Self {
        let namespace = resource.id.tenant();
        let namespace_object = view.resource(&NAMESPACE.id("", namespace));
        let mesh = Mesh::of(namespace_object.as_deref());
        let (restart, epoch) = (tables.restarts.read(&resource.id), tables.restarts.epoch());
        Self {
            settings,
            view,
            resource,
            name: resource.name(),
            namespace,
            mesh,
            restart,
            epoch,
            namespace_object,
            tables,
        }
    }

    /// Unset until the watch has shown it.
    pub fn namespace_object(&self) -> Option<&Resource> {
        self.namespace_object.as_deref()
    }

    /// Whether the operator keeps the namespace's own objects.
    pub fn is_namespace_managed(&self) -> bool {
        exclusions::is_managed(self.view, self.namespace_object())
    }

    /// The resource's child, as it is in the cluster.
    pub fn child(&self, id: &Id) -> Option<Arc<Record>> {
        self.view.child(&self.resource.id, id)
    }

    /// As [`Facts::child`], in the resource's namespace.
    pub fn live(&self, kind: &'static ApiKind, name: &str) -> Option<Arc<Record>> {
        self.child(&kind.id(self.namespace, name))
    }

    pub fn children(&self) -> Vec<Arc<Record>> {
        self.view.children(&self.resource.id)
    }

    pub fn uses_envoy_filters(&self) -> bool {
        match self.settings.envoy_filters {
            EnvoyFilters::Auto => self.view.unavailable(&ENVOY_FILTER).is_none(),
            EnvoyFilters::Always => true,
            EnvoyFilters::Never => false,
        }
    }

    /// Someone other than `claimant` who has reserved the host, or an overlapping prefix of it.
    pub fn rival_claim(&self, claimant: &Id, host: &str, prefix: Option<&str>) -> Option<Id> {
        self.tables.claims.rival(self.view, claimant, host, prefix)
    }

    /// Unset if this process has seen no pass of the resource fail.
    pub fn recorded_failures(&self, resource: &Id) -> Option<Failures> {
        self.tables.failures.read(self.view, resource)
    }

    /// Unset until this process has seen to the resource's workload.
    pub fn hidden_pins(&self) -> Option<Pins> {
        self.tables.hidden_pins.read(self.view, &self.resource.id)
    }

    /// Unset while the lookup is under way, or until a plan has requested it.
    pub fn lookup_result(&self, request: &LookupRequest) -> Option<LookupResult> {
        self.tables.lookups.read(self.view, request)
    }

    /// Unset if the request has been answered.
    pub fn unanswered_since(&self, request: &LookupRequest) -> Option<Timestamp> {
        self.tables.lookups.unanswered_since(request, self.view.now())
    }

    /// Whether the plan is for a command, which shows what would be written in the end and waits for nothing.
    pub fn is_preview(&self) -> bool {
        !self.tables.restarts.is_in_use()
    }

    /// Whether a restart needs a slot.
    pub fn is_paced(&self) -> bool {
        self.settings.restarts.is_paced() && !self.is_preview()
    }

    pub fn may_restart(&self) -> bool {
        !self.is_paced() || self.restart.verdict == Verdict::Go
    }

    /// It is not subscribed to, since the progress beside it changes all the time. The pacer wakes all when this does.
    pub fn wants_corrections(&self) -> bool {
        self.tables.store.record(&steering::id()).is_some_and(|it| it.summary::<Corrections>().wants_corrections)
    }

    /// The one way to read without subscribing. It is for evidence that a subscribing read then confirms.
    pub fn unsubscribed_view(&self) -> View<'a> {
        View::detached(&self.tables.store, self.view.now())
    }
}
