//! A program written against `skiperator-actors` as 9695c2f released it. It names every public item.
//!
//! Enums are never matched exhaustively, and a struct is written out in full only if there is no other way to make one.
#![allow(deprecated, dead_code, clippy::type_complexity)]

use std::{
    error::Error,
    fmt::{Debug, Display},
    hash::Hash,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use prometheus_client::registry::Registry;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skiperator_actors::{
    Api, ApiError, ApiKind, Child, ChildError, Conventions, Election, Engine, Event, Id, Kind, Labels, Listener, Meta,
    Metrics, Options, Outcome, OwnerReference, Pass, Phase, Plan, Record, Report, Resource, Scope, Store, View,
    backoff, digest, merge, strip_empty,
};

use super::rust_checks::{has_fields, implements};

has_fields! {
    ApiKind {
        api_version: &'static str, kind: &'static str, plural: &'static str, scope: Scope, whole: bool, phase: Phase,
        mounted: bool, foreign: &'static [&'static str], summary: Option<fn(&Meta, &Value) -> Value>,
        terms: Option<fn(&Meta, &Value) -> Vec<String>>, remember: bool,
    }
    Child { id: Id, phase: Phase, body: Option<Value>, keep: &'static [&'static str], disposable: bool }
    Conventions {
        manager: &'static str, selector: &'static str, ignore_label: &'static str, pause_annotation: &'static str,
        home: &'static str, owner_of: fn(&Id, &Meta) -> Option<Id>, shares: fn(&Resource) -> Option<Id>,
    }
    Election { namespace: String, name: String, identity: String, duration: Duration }
    Engine { store: Arc<Store>, api: Api }
    Event { warning: bool, reason: String, message: String }
    Id { kind: &'static ApiKind }
    Meta {
        name: String, namespace: String, uid: String, resource_version: String, generation: i64,
        creation_timestamp: Option<Timestamp>, deletion_timestamp: Option<Timestamp>, labels: Labels,
        annotations: Labels, finalizers: Vec<String>, owner_references: Vec<OwnerReference>,
    }
    Options { concurrency: usize, watch_silence: Duration, election: Option<Election> }
    OwnerReference { kind: String, name: String, uid: String, controller: bool }
    Pass<'_> {
        view: &View, outcomes: &[(Id, Outcome)], contested: &[Id], wrote: bool, previous: Option<&str>, trace_id: &str,
    }
    Plan<u8> { patch: Option<Value>, children: Vec<Child>, prune: bool, watch: Option<&'static ApiKind>, findings: u8 }
    Record {
        id: Id, uid: Box<str>, version: u64, created: Timestamp, owner: Option<Id>, ignored: bool, terminating: bool,
        indirect: bool,
    }
    Report { status: Option<Value>, minor: bool, events: Vec<Event>, wake_at: Option<Timestamp>, wake_when_stored: bool }
    Resource {
        id: Id, uid: Box<str>, version: u64, generation: i64, seen: Timestamp, deleting: bool,
        finalizers: Box<[String]>, ignored: bool,
    }
}

implements!([Send + Sync] for
    Api, ApiError, ApiKind, Child, ChildError, Conventions, Election, Engine, Event, Id, Listener, Meta, Metrics,
    Options, Outcome, OwnerReference, Pass<'_>, Phase, Plan<u8>, Record, Report, Resource, Scope, Store, View<'_>,
);
implements!([Debug] for
    ApiError, ApiKind, Child, ChildError, Election, Event, Id, Meta, Options, Outcome, OwnerReference, Phase, Plan<u8>,
    Record, Report, Resource, Scope,
);
implements!([Clone] for Api, ApiError, Child, Election, Event, Id, Options, Record, Resource);
implements!([Copy + Eq] for Phase, Scope);
implements!([Eq + Hash] for ApiKind, Event, Id);
implements!([Ord] for Id, Phase);
implements!([Display] for Id);
implements!([Default] for Meta, Metrics, OwnerReference, Report);
implements!([DeserializeOwned] for Meta, OwnerReference);
implements!([Error] for ApiError, ChildError);
implements!([From<ApiError>] for ChildError);

static WIDGET: ApiKind =
    ApiKind { scope: Scope::All, whole: true, ..ApiKind::new("example.com/v1", "Widget", "widgets") };

static CONVENTIONS: Conventions = Conventions {
    manager: "example",
    selector: "managed-by=example",
    ignore_label: "example.com/ignore",
    pause_annotation: "example.com/paused",
    home: "example-system",
    owner_of: |_, _| None,
    shares: |_| None,
};

/// Implements only what the trait requires.
struct MinimalKind;

impl Kind for MinimalKind {
    type Findings = ();

    const API: &'static ApiKind = &WIDGET;
    const USES: &'static [&'static ApiKind] = &[];

    fn plan(&self, _: &Resource, _: &View) -> Plan<()> {
        Plan::idle(())
    }

    fn report(&self, _: &Resource, _: &(), _: &Pass) -> Report {
        Report::default()
    }
}

/// Overrides all that it can.
struct FullKind;

impl Kind for FullKind {
    type Findings = String;

    const API: &'static ApiKind = &WIDGET;
    const USES: &'static [&'static ApiKind] = &[&WIDGET];
    const FINALIZERS: &'static [&'static str] = &["example.com/finalizer"];

    fn plan(&self, resource: &Resource, _: &View) -> Plan<String> {
        let child = Child { disposable: true, ..Child::new(resource.id.clone(), json!({})) };
        Plan { children: vec![child], ..Plan::idle(String::new()) }
    }

    fn prepare(&self, _: &Resource, _: &Plan<String>) -> bool {
        false
    }

    fn report(&self, _: &Resource, findings: &String, _: &Pass) -> Report {
        let event = Event { warning: true, reason: "Example".into(), message: findings.clone() };
        Report { events: vec![event], ..Report::default() }
    }

    fn forget(&self, _: &Id) {}
}

fn variants(error: ApiError) {
    let _: [Scope; _] = [Scope::Managed, Scope::All, Scope::Metadata, Scope::OnDemand, Scope::Virtual];
    let _: fn(&'static str) -> Scope = Scope::Namespace;
    let _: fn(&'static str, &'static str) -> Scope = Scope::Named;
    let _: [Outcome; _] = [Outcome::Synced, Outcome::Held, Outcome::Ignored];
    let _: fn(&'static str) -> Outcome = Outcome::Waiting;
    let _: fn(ChildError) -> Outcome = Outcome::Failed;
    let _: [fn(String) -> ChildError; _] = [ChildError::Taken, ChildError::Unavailable];
    let _: fn(ApiError) -> ChildError = ChildError::Request;
    let _: [ApiError; _] = [ApiError::Timeout, ApiError::Closed];
    let _: fn(String) -> ApiError = ApiError::Transport;
    let _ = ApiError::Status { code: 429_u16, message: String::new(), retry_after: Some(Duration::ZERO) };
    let _: (u16, Duration) = (error.code(), error.retry_after());
}

fn functions() {
    let _: fn(u32, Duration) -> Duration = backoff;
    let _: fn(&Value, &[&str]) -> u64 = digest;
    let _: fn(&Child, &Value, &Value, &str) -> Value = merge;
    let _: fn(&mut Value) = strip_empty;
    let _: std::collections::BTreeMap<String, String> = Labels::new();
    let _: fn(&Metrics, &mut Registry) = Metrics::register;
}

fn identities() {
    let _: fn(&'static str, &'static str, &'static str) -> ApiKind = ApiKind::new;
    let _: fn(&ApiKind) -> &'static str = ApiKind::group;
    let _: fn(&ApiKind) -> String = ApiKind::full_name;
    let _: fn(&ApiKind, &str) -> String = ApiKind::path;
    let _: fn(&'static ApiKind, &str, &str) -> Id = ApiKind::id;
    let _: [fn(&Id) -> &str; _] = [Id::namespace, Id::name, Id::tenant];
    let _: fn(&Id) -> String = Id::path;
}

fn objects() {
    let _: fn(Id) -> Resource = Resource::bare;
    let _: [fn(&Resource) -> &str; _] = [Resource::name, Resource::namespace];
    let _: for<'a> fn(&'a Resource, &str) -> Option<&'a str> = Resource::label;
    let _: fn(&Resource) -> serde_json::Result<Value> = Resource::spec::<Value>;
    let _: fn(&Resource) -> usize = Resource::spec_len;
    let _: fn(&Resource) -> Option<Value> = Resource::status::<Value>;
    let _: fn(&Record) -> Value = Record::summary::<Value>;
    let _: fn(&Record, &Resource) -> bool = Record::controlled_by_other_than;
    let _: fn(&Record) -> bool = Record::is_prunable;
    let _: fn(Id, Value) -> Child = Child::new;
    let _: fn(Id) -> Child = Child::held;
    let _: fn(u8) -> Plan<u8> = Plan::idle;
    let _ = OwnerReference { controller: true, ..OwnerReference::default() };
}

fn store(store: &Store) {
    let _: fn(&'static Conventions) -> Store = Store::new;
    let _: fn(&Store, &Id) -> Option<Arc<Resource>> = Store::resource;
    let _: fn(&Store, &ApiKind) -> Vec<Arc<Resource>> = Store::resources;
    let _: fn(&Store, &Id) -> Option<Arc<Record>> = Store::record;
    let _: fn(&Store, &Id) -> Vec<Arc<Record>> = Store::children;
    let _: fn(&Store, &'static ApiKind, &str) -> serde_json::Result<Id> = Store::put;
    let _: fn(&Store, &'static ApiKind, Option<String>) = Store::set_unavailable;
    let _: fn(&Store, &Id) = Store::delete;
    let _: Vec<Arc<Record>> = store.records_where(|record: &Record| record.ignored);
    let () = store.announce(("any", "hashable", 1));
    let _: fn(Arc<Store>, Id) -> Listener = Listener::new;
    let _: fn(&Listener) -> View<'_> = Listener::view;
    let _: fn(&Listener) -> bool = Listener::is_woken;
}

fn view<'a>(view: &View<'a>) {
    let _: fn(&'a Store, Timestamp) -> View<'a> = View::detached;
    let _: fn(&View<'a>) -> Timestamp = View::now;
    let _: fn(&View<'a>) -> bool = View::patches_first;
    let _: fn(&View<'a>, &Id) -> Option<Arc<Resource>> = View::resource;
    let _: fn(&View<'a>, &Id) -> Option<Arc<Record>> = View::record;
    let _: fn(&View<'a>, &Id, &Id) -> Option<Arc<Record>> = View::child;
    let _: fn(&View<'a>, &Id) -> Vec<Arc<Record>> = View::children;
    let _: fn(&View<'a>, &Id) -> Option<(Arc<Record>, Timestamp)> = View::departed;
    let _: fn(&View<'a>, &str) -> Vec<Id> = View::find;
    let _: fn(&View<'a>, &str) -> Vec<Arc<Record>> = View::find_records;
    let _: fn(&View<'a>, &str) -> Vec<Arc<Resource>> = View::find_resources;
    let _: fn(&View<'a>, &'static ApiKind) -> Option<String> = View::unavailable;
    let _: fn(&View<'a>, &Child) -> bool = View::is_current;
    let () = view.subscribe(("any", "hashable", 1));
}

/// The return type holds that these futures can be spawned.
fn requests(api: Api, id: Id, kind: ApiKind, body: Value) -> impl Future<Output = ()> + Send {
    let _: fn(kube::Client, &'static str, Duration, Arc<Metrics>) -> Api = Api::new;
    async move {
        let _: Result<Option<String>, ApiError> = api.get(&id).await;
        let _: Result<Option<Value>, ApiError> = api.get_json(&id).await;
        let _: Result<String, ApiError> = api.create(&kind, id.namespace(), &body).await;
        let _: Result<String, ApiError> = api.replace(&id, &body).await;
        let _: Result<String, ApiError> = api.merge_patch(&id, &body).await;
        let mut bytes = 0;
        let _: Result<(), ApiError> =
            api.list(&WIDGET, id.name(), id.namespace(), |json: &str| bytes += json.len()).await;
    }
}

fn engine(api: Api) -> impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send {
    let _: fn(Api, Arc<Store>, Arc<Metrics>, Options) -> Arc<Engine> = Engine::new;
    let _: fn(&Engine) -> bool = Engine::is_leader;
    let _: fn(&Engine, &str) -> Result<(), String> = Engine::readiness;
    let _: fn(&Engine) -> Result<(), String> = Engine::liveness;
    let _: fn(&Engine) = Engine::measure;
    let duration = Duration::from_secs(15);
    let election = Election { namespace: "a".into(), name: "b".into(), identity: "c".into(), duration };
    let options = Options { concurrency: 1, watch_silence: duration, election: Some(election) };
    let engine = Engine::new(api, Arc::new(Store::new(&CONVENTIONS)), Arc::default(), options);
    async move {
        let () = engine.add(MinimalKind).await?;
        let () = engine.add::<FullKind>(FullKind).await?;
        let () = engine.start().await?;
        let () = engine.shut_down(duration).await;
        Ok(())
    }
}

#[test]
fn defaults_and_orders_are_kept() {
    assert!([Phase::Guard, Phase::Relax, Phase::Support, Phase::Workload, Phase::Exposure].is_sorted());
    let kind = ApiKind::new("example.com/v1", "Gadget", "gadgets");
    assert_eq!((kind.scope, kind.phase), (Scope::Managed, Phase::Support));
    assert!(!kind.whole && !kind.mounted && !kind.remember && kind.foreign.is_empty());
    assert!(kind.summary.is_none() && kind.terms.is_none());

    let id = WIDGET.id("a", "b");
    assert_eq!(id.to_string(), "Widget a/b");
    assert_eq!(id.path(), "/apis/example.com/v1/namespaces/a/widgets/b");
    let plan = Plan::idle(());
    assert!(!plan.prune && plan.children.is_empty() && plan.patch.is_none() && plan.watch.is_none());
    assert!(MinimalKind::FINALIZERS.is_empty() && MinimalKind.prepare(&Resource::bare(id), &plan));
}
