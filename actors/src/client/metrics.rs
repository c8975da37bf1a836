//! The runtime's metrics. Every label takes its values from a fixed set.

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::model::kind::ApiKind;

type By<const N: usize, M> = Family<[(&'static str, &'static str); N], M>;

pub struct Metrics {
    pub(crate) reconciles: By<3, Counter>,
    pub(crate) duration: By<1, Histogram>,
    pub(crate) queue_wait: By<1, Histogram>,
    requests: By<3, Counter>,
    pub(crate) actors: By<1, Gauge>,
    pub(crate) restarts: By<1, Counter>,
    pub(crate) repairs: By<1, Counter>,
    pub(crate) contested: Gauge,
    pub(crate) backlog: Gauge,
    pub(crate) in_flight: Gauge,
    pub(crate) slow: Gauge,
    pub(crate) watch_age: Family<[(&'static str, String); 1], Gauge>,
    pub(crate) unavailable: Family<[(&'static str, String); 1], Gauge>,
    pub(crate) paused: By<1, Gauge>,
    pub(crate) leader: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        // From 1 ms to about 4 minutes.
        let seconds =
            || By::<1, Histogram>::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10)));
        Self {
            reconciles: Family::default(),
            duration: seconds(),
            queue_wait: seconds(),
            requests: Family::default(),
            actors: Family::default(),
            restarts: Family::default(),
            repairs: Family::default(),
            contested: Gauge::default(),
            backlog: Gauge::default(),
            in_flight: Gauge::default(),
            slow: Gauge::default(),
            watch_age: Family::default(),
            unavailable: Family::default(),
            paused: Family::default(),
            leader: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("reconciles", "Reconciles, by kind, cause and outcome", self.reconciles.clone());
        registry.register("reconcile_duration_seconds", "Time that a reconcile ran", self.duration.clone());
        registry.register("queue_wait_seconds", "Time from a wake-up to its reconcile", self.queue_wait.clone());
        registry.register("api_requests", "Requests to the API server", self.requests.clone());
        registry.register("actors", "Live actors", self.actors.clone());
        registry.register("actor_restarts", "Actors restarted after a panic", self.restarts.clone());
        registry.register("drift_repairs", "Children put back after someone else changed them", self.repairs.clone());
        registry.register("contested_children", "Children that something else keeps changing", self.contested.clone());
        registry.register("status_backlog", "Resources whose status waits to be written", self.backlog.clone());
        registry.register("slots_in_use", "Reconciles and status patches under way", self.in_flight.clone());
        registry.register(
            "slow_requests",
            "Writes that wait for a slow answer, apart from other work",
            self.slow.clone(),
        );
        registry.register("watch_age_seconds", "Time since a watch showed that it is alive", self.watch_age.clone());
        registry.register("kind_unavailable", "1 if a kind's CRD or permission is missing", self.unavailable.clone());
        registry.register("paused", "Paused namespaces, and 1 for a paused cluster", self.paused.clone());
        registry.register("leader", "1 if this replica may write", self.leader.clone());
    }

    pub(crate) fn count_request(&self, verb: &'static str, kind: &ApiKind, code: u16) {
        let result = match code {
            0 => "unanswered",
            200..300 => "2xx",
            404 => "404",
            409 => "409",
            429 => "429",
            500.. => "5xx",
            _ => "4xx",
        };
        self.requests.get_or_create(&[("verb", verb), ("resource", kind.plural), ("code", result)]).inc();
    }
}
