//! The parts of the runtime put together, with their life cycle and health.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use ractor::{Actor, SpawnErr};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    actor::{
        aggregator::{handle::AggregatorHandle, write::StatusWriter},
        supervisor::Supervisor,
    },
    cache::store::Store,
    client::{api::Api, metrics::Metrics},
    control::{
        fence::{Leadership, WriteFence},
        lease::{Candidate, Election},
        on_demand::OnDemandWatches,
        scheduler::Scheduler,
        watcher::WatchContext,
        watchers::Watchers,
    },
    model::kind::ApiKind,
    plan::Kind,
    reconcile::writer::Writer,
};

#[derive(Clone, Debug)]
pub struct Options {
    /// The most reconciles and status patches that run at once, and so the most requests in flight.
    pub concurrency: usize,
    /// A watch that is silent for this long is replaced. The API server sends a bookmark every minute.
    pub watch_silence: Duration,
    /// Without one, the process assumes that it is the only writer.
    pub election: Option<Election>,
}

pub struct Engine {
    pub store: Arc<Store>,
    pub api: Api,
    pub(crate) options: Options,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) aggregator: AggregatorHandle,
    pub(crate) fence: Arc<WriteFence>,
    pub(crate) writer: Writer,
    pub(crate) watchers: Arc<Watchers>,
    pub(crate) on_demand: Arc<OnDemandWatches>,
    /// Cancelled when shutdown ends, which stops the watches and the election.
    stopped: CancellationToken,
    tasks: Mutex<Vec<JoinHandle<()>>>,
}

impl Engine {
    pub fn new(api: Api, store: Arc<Store>, metrics: Arc<Metrics>, options: Options) -> Arc<Self> {
        let stopped = CancellationToken::new();
        let watch_context =
            Arc::new(WatchContext { api: api.clone(), store: store.clone(), silence: options.watch_silence });
        let fence = Arc::new(WriteFence::new(store.clone()));
        let scheduler = Scheduler::new(options.concurrency);
        let status_writer =
            StatusWriter { api: api.clone(), store: store.clone(), fence: fence.clone(), scheduler: scheduler.clone() };
        Arc::new(Self {
            writer: Writer { api: api.clone(), store: store.clone(), fence: fence.clone() },
            fence,
            store,
            api,
            metrics,
            scheduler,
            options,
            aggregator: AggregatorHandle::new(status_writer),
            watchers: Arc::new(Watchers::new(watch_context.clone())),
            on_demand: OnDemandWatches::new(watch_context, stopped.clone()),
            stopped,
            tasks: Mutex::default(),
        })
    }

    /// Gives a kind its supervisor. Add every kind before [`Engine::start`].
    pub async fn add<K: Kind>(self: &Arc<Self>, kind: K) -> Result<(), SpawnErr> {
        for kind in K::USES.iter().chain([&K::API]) {
            self.watchers.add(kind);
        }
        let (supervisor, _) = Actor::spawn(None, Supervisor { engine: self.clone(), kind: Arc::new(kind) }, ()).await?;
        self.store.router.register(K::API, supervisor);
        self.metrics.restarts.get_or_create(&[("kind", K::API.kind)]).inc_by(0);
        Ok(())
    }

    /// Starts the aggregator, the watches and the election.
    pub async fn start(self: &Arc<Self>) -> Result<(), SpawnErr> {
        self.aggregator.start().await?;
        let mut tasks = self.tasks.lock();
        for watcher in self.watchers.all() {
            let stopped = self.stopped.clone();
            tasks.push(tokio::spawn(async move {
                stopped.run_until_cancelled(watcher.run()).await;
            }));
        }
        match self.options.election.clone() {
            Some(election) => {
                let (api, fence, stopped) = (self.api.clone(), self.fence.clone(), self.stopped.clone());
                tasks.push(tokio::spawn(async move { Candidate::new(&api, &fence, &election).run(&stopped).await }));
            }
            None => self.fence.set_leadership(Leadership::Alone),
        }
        Ok(())
    }

    /// Lets the passes under way finish and their status be written, for at most `patience`; then releases the Lease.
    pub async fn shut_down(&self, patience: Duration) {
        self.fence.draining.cancel();
        let drained = async {
            while self.scheduler.running() > 0 || self.aggregator.backlog() > 0 {
                sleep(Duration::from_millis(10)).await;
            }
        };
        if timeout(patience, drained).await.is_err() {
            tracing::warn!("stopping with writes still in flight");
        }
        self.stopped.cancel();
        let tasks = std::mem::take(&mut *self.tasks.lock());
        futures::future::join_all(tasks).await;
        self.fence.set_leadership(Leadership::Standby);
    }

    pub fn is_leader(&self) -> bool {
        self.fence.is_leader()
    }

    /// Ready means that the store is complete and current, for all kinds but the one whose plural is `except`.
    /// A standby is ready too.
    pub fn readiness(&self, except: &str) -> Result<(), String> {
        let counts = |kind: &ApiKind| kind.plural != except;
        if self.fence.draining.is_cancelled() {
            return Err("shutting down".into());
        }
        if let Some(watcher) =
            self.watchers.all().iter().find(|watcher| counts(watcher.kind()) && !watcher.has_listed())
        {
            return Err(format!("{} has not been listed yet", watcher.kind().full_name()));
        }
        if let Some(entry) = self.store.unavailable.iter().find(|entry| entry.key().whole) {
            return Err(entry.value().clone());
        }
        let stale = self
            .watchers
            .ages()
            .into_iter()
            .find(|(kind, age)| counts(kind) && *age > self.options.watch_silence * 3 / 2);
        stale
            .map_or(Ok(()), |(kind, age)| Err(format!("the watch of {} has been down for {age:.0?}", kind.full_name())))
    }

    /// Fails only for what a restart could cure, which an API server that is down for everyone is not.
    pub fn liveness(&self) -> Result<(), String> {
        let task_ended = !self.stopped.is_cancelled() && self.tasks.lock().iter().any(JoinHandle::is_finished);
        if task_ended || self.aggregator.has_stopped() || !self.store.router.supervisors_alive() {
            return Err("a watcher, a supervisor or the aggregator has stopped".into());
        }
        let (ages, silence) = (self.watchers.ages(), self.options.watch_silence);
        let alive = ages.iter().filter(|(_, age)| *age <= silence).count();
        match ages.iter().find(|(_, age)| *age > silence * 5).filter(|_| alive * 2 > ages.len()) {
            Some((kind, age)) => {
                Err(format!("the watch of {} has been down for {age:.0?}, while others work", kind.full_name()))
            }
            None => Ok(()),
        }
    }

    /// Brings the gauges up to date; call it before a scrape.
    pub fn measure(&self) {
        let (metrics, store) = (&self.metrics, &self.store);
        metrics.backlog.set(self.aggregator.backlog() as i64);
        metrics.in_flight.set(self.scheduler.running() as i64);
        metrics.leader.set(self.is_leader().into());
        let cluster = i64::from(store.is_cluster_paused());
        metrics.paused.get_or_create(&[("scope", "cluster")]).set(cluster);
        metrics.paused.get_or_create(&[("scope", "namespace")]).set(store.paused.len() as i64 - cluster);
        let mut ages = self.watchers.ages();
        // Of two watches on one kind, the older is set last.
        ages.sort_by_key(|(_, age)| *age);
        metrics.watch_age.clear();
        for (kind, age) in ages {
            metrics.watch_age.get_or_create(&[("resource", kind.full_name())]).set(age.as_secs() as i64);
        }
        for kind in self.watchers.all().iter().map(|watcher| watcher.kind()) {
            metrics
                .unavailable
                .get_or_create(&[("resource", kind.full_name())])
                .set(store.unavailable.contains_key(kind).into());
        }
    }
}
