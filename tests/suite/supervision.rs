//! One actor that panics or blocks, with the real engine in this process and kinds that do so on demand.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::RwLock;
use skiperator::{
    cluster::{connection, kinds::APPLICATION, ownership::CONVENTIONS},
    kinds::Planner,
    settings::Settings,
};
use skiperator_actors::{Api, ApiKind, Engine, Kind, Metrics, Options, Pass, Plan, Report, Resource, Store, View};
use skiperator_testkit::{Cluster, until};

use crate::common::*;

async fn start<K: Kind>(
    cluster: &Cluster,
    metrics: Arc<Metrics>,
    concurrency: usize,
    kind: impl FnOnce(Arc<Planner>) -> K,
) -> Arc<Engine> {
    let config =
        connection::Connection { kubeconfig: Some(cluster.kubeconfig()), context: None }.config().await.unwrap();
    let api = Api::new(connection::client(config).unwrap(), "test", Duration::from_secs(30), metrics.clone());
    let settings = Settings::from_flags(&["--unpinned-image", IMAGE]).unwrap();
    let planner = Planner::new(settings, Arc::new(Store::new(&CONVENTIONS)), None);
    let options = Options { concurrency, watch_silence: Duration::from_secs(120), election: None };
    let engine = Engine::new(api, planner.tables.store.clone(), metrics, options);
    engine.add(kind(planner)).await.unwrap();
    engine.start().await.unwrap();
    engine
}

/// Counts the plans of `steady`, and panics in the first three of `shaky`.
struct Flaky {
    planner: Arc<Planner>,
    plans: Arc<[AtomicU32; 2]>,
}

impl Kind for Flaky {
    type Findings = ();

    const API: &'static ApiKind = &APPLICATION;
    const USES: &'static [&'static ApiKind] = &skiperator::cluster::kinds::RESOURCES;

    fn plan(&self, resource: &Resource, view: &View) -> Plan<()> {
        let is_shaky = resource.name() == "shaky";
        let earlier = self.plans[usize::from(is_shaky)].fetch_add(1, SeqCst);
        assert!(!is_shaky || earlier >= 3, "this panic is part of the test");
        let Plan { patch, children, .. } = self.planner.plan(resource, view);
        Plan { patch, children, ..Plan::idle(()) }
    }

    fn report(&self, _: &Resource, (): &(), _: &Pass) -> Report {
        Report::default()
    }
}

#[test]
fn an_actor_that_panics_is_restarted_and_no_other_notices() {
    let cluster = bare_cluster();
    cluster.namespace("x");
    cluster.apply("x", &app("steady", ""));
    let (runtime, plans) = (tokio::runtime::Runtime::new().unwrap(), Arc::<[AtomicU32; 2]>::default());
    let (metrics, mut registry) = (Arc::new(Metrics::default()), prometheus_client::registry::Registry::default());
    metrics.register(&mut registry);
    let engine = runtime.block_on(start(&cluster, metrics, 1, |planner| Flaky { planner, plans: plans.clone() }));
    cluster.wait("x/deployments/steady", |_| true);
    let scrape = || {
        engine.measure();
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
        text
    };
    // On a busy machine a write moves to the slow lane, and its end brings one more pass.
    let mut idle_scrapes = 0;
    until("the first actor to come to rest", || {
        let text = scrape();
        let is_idle = text.contains("\nslots_in_use 0") && text.contains("\nslow_requests 0");
        idle_scrapes = if is_idle { idle_scrapes + 1 } else { 0 };
        idle_scrapes >= 6
    });
    let steady_plans = plans[0].load(SeqCst);

    cluster.apply("x", &app("shaky", ""));
    cluster.wait("x/deployments/shaky", |_| true);
    let text = scrape();
    assert!(text.contains("actor_restarts_total{kind=\"Application\"} 3"), "{text}");
    assert_eq!((plans[0].load(SeqCst), engine.liveness()), (steady_plans, Ok(())));
    cluster.patch("x/applications/steady", spec("port: 9000"));
    cluster.wait("x/services/steady", |service| service["spec"]["ports"][0]["port"] == 9000);
}

/// Plans in the namespace `large` keep their thread for as long as the gate is locked.
struct Gated {
    planner: Arc<Planner>,
    gate: Arc<RwLock<()>>,
    begun: Arc<AtomicU32>,
}

impl Kind for Gated {
    type Findings = ();

    const API: &'static ApiKind = &APPLICATION;
    const USES: &'static [&'static ApiKind] = &skiperator::cluster::kinds::RESOURCES;

    fn plan(&self, resource: &Resource, view: &View) -> Plan<()> {
        if resource.namespace() == "large" {
            self.begun.fetch_add(1, SeqCst);
            drop(self.gate.read());
        }
        let Plan { patch, children, .. } = self.planner.plan(resource, view);
        Plan { patch, children, ..Plan::idle(()) }
    }

    fn report(&self, _: &Resource, (): &(), _: &Pass) -> Report {
        Report::default()
    }
}

#[test]
fn a_tenants_large_plans_are_made_one_at_a_time_and_hold_up_no_other_tenant() {
    let cluster = bare_cluster();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (gate, begun) = (Arc::new(RwLock::new(())), Arc::new(AtomicU32::new(0)));
    let closed = gate.write();
    let kind = |planner| Gated { planner, gate: gate.clone(), begun: begun.clone() };
    let _engine = runtime.block_on(start(&cluster, Arc::default(), 16, kind));
    let large = |name: &str| app(name, &format!("command: [{}]", "x".repeat(20_000)));
    ["large", "other"].into_iter().for_each(|name| cluster.namespace(name));
    cluster.apply("large", &["a", "b", "c"].map(large).concat());
    until("a large plan to begin", || begun.load(SeqCst) > 0);

    // A short spec can make a large plan too, which shows only once it has been made.
    let hosts: Vec<_> = (0..100).map(|index| format!("h{index}.example")).collect();
    cluster.apply("other", &(app("small", "") + &large("large") + &app("wide", &format!("ingresses: {hosts:?}"))));
    for name in ["small", "large", "wide"] {
        cluster.wait(&format!("other/deployments/{name}"), |_| true);
    }
    assert_eq!(begun.load(SeqCst), 1);
    drop(closed);
    until("all of them to be written", || cluster.list("large/deployments").len() == 3);
}
