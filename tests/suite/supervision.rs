//! A panic in one actor, with the real engine in this process and a kind that panics on demand.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use skiperator::{
    cluster::{connection, kinds::APPLICATION, ownership::CONVENTIONS},
    kinds::Planner,
    settings::Settings,
};
use skiperator_actors::{Api, ApiKind, Engine, Kind, Metrics, Options, Pass, Plan, Report, Resource, Store, View};

use crate::common::*;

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
    let engine = runtime.block_on(async {
        let config =
            connection::Connection { kubeconfig: Some(cluster.kubeconfig()), context: None }.config().await.unwrap();
        let api = Api::new(connection::client(config).unwrap(), "test", Duration::from_secs(30), metrics.clone());
        let settings = Settings::from_flags(&["--unpinned-image", IMAGE]).unwrap();
        let planner = Planner::new(settings, Arc::new(Store::new(&CONVENTIONS)), None);
        let options = Options { concurrency: 1, watch_silence: Duration::from_secs(120), election: None };
        let engine = Engine::new(api, planner.tables.store.clone(), metrics, options);
        engine.add(Flaky { planner, plans: plans.clone() }).await.unwrap();
        engine.start().await.unwrap();
        engine
    });
    cluster.wait("x/deployments/steady", |_| true);
    let steady_plans = plans[0].load(SeqCst);

    cluster.apply("x", &app("shaky", ""));
    cluster.wait("x/deployments/shaky", |_| true);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
    assert!(text.contains("actor_restarts_total{kind=\"Application\"} 3"), "{text}");
    assert_eq!((plans[0].load(SeqCst), engine.liveness()), (steady_plans, Ok(())));
    cluster.patch("x/applications/steady", spec("port: 9000"));
    cluster.wait("x/services/steady", |service| service["spec"]["ports"][0]["port"] == 9000);
}
