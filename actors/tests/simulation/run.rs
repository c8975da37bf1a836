//! The course of one run: trouble, perhaps across restarts; then time to settle; then rest.

use std::{
    cell::Cell,
    panic,
    sync::{Arc, Once},
    time::Duration,
};

use fastrand::Rng;
use parking_lot::Mutex;
use skiperator_actors::{Api, Engine, Metrics, Options, Store};
use tokio::time::{sleep, sleep_until};

use crate::{
    faults::FaultChances,
    network::{self, DEADLINE},
    object::ObjectKind,
    properties::{self, Property, Violation},
    toy::{CONVENTIONS, ToyKind},
    users,
    watch::WATCH_SILENCE,
    world::{Occurrence, SharedWorld, World},
};

/// Longer than the runtime's longest backoff, which is two minutes.
const TIME_TO_SETTLE: Duration = Duration::from_secs(135);
/// Long enough to show a retry that never ends.
const TIME_AT_REST: Duration = Duration::from_secs(125);

pub struct Failure {
    pub seed: u64,
    pub violation: Violation,
    pub journal: Vec<String>,
}

/// Gives what occurred in the run.
pub fn simulate(seed: u64) -> Result<Vec<Occurrence>, Failure> {
    // The runtime draws its jitter from this thread's generator.
    fastrand::seed(seed);
    let mut rng = Rng::with_seed(seed).fork();
    let world = Arc::new(Mutex::new(World::new(seed, &mut rng)));

    let restarts = rng.choice([0, 0, 0, 0, 0, 0, 1, 2]).unwrap();
    for _ in 0..restarts {
        in_new_process(&world, async {
            let engine = make_trouble(&world, &mut rng).await;
            if rng.bool() {
                world.lock().occurrences.insert(Occurrence::Crash);
            } else {
                world.lock().occurrences.insert(Occurrence::GracefulRestart);
                engine.shut_down(DEADLINE).await;
            }
        });
    }
    in_new_process(&world, async {
        let engine = make_trouble(&world, &mut rng).await;
        come_to_rest(&world, &engine.store).await;
    });

    let world = &mut *world.lock();
    match world.violation.take() {
        Some(violation) => Err(Failure { seed, violation, journal: std::mem::take(&mut world.journal) }),
        None => Ok(world.occurrences.iter().copied().collect()),
    }
}

/// Each process has a tokio runtime of its own. Dropping that ends all its tasks wherever they are, as a crash does.
fn in_new_process(world: &SharedWorld, life: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let panics_before = panics_on_this_thread();
        world.lock().start_process();
        life.await;
        if panics_on_this_thread() > panics_before {
            world.lock().violate(Property::NeverPanics, "a task panicked; its message is above the journal".into());
        }
    });
}

/// Users act before the operator starts, and while it runs.
async fn make_trouble(world: &SharedWorld, rng: &mut Rng) -> Arc<Engine> {
    users::act_on(&mut world.lock(), ObjectKind::Toy, rng.choice(ObjectKind::Toy.names()).unwrap(), rng);
    for _ in 0..rng.u8(0..=3) {
        users::act_on_any_object(&mut world.lock(), rng);
    }
    let engine = start_operator(world, rng).await;
    for _ in 0..rng.u8(1..=4) {
        sleep(pause(rng)).await;
        users::act_on_any_object(&mut world.lock(), rng);
    }
    // Often long enough for the faults to reach retries, and the cleanup after a deleted toy.
    sleep(pause(rng) * 4).await;
    engine
}

fn pause(rng: &mut Rng) -> Duration {
    let longest = rng.choice([100, 1000, 3000]).unwrap();
    Duration::from_millis(rng.u64(..longest))
}

async fn start_operator(world: &SharedWorld, rng: &mut Rng) -> Arc<Engine> {
    let (metrics, store) = (Arc::new(Metrics::default()), Arc::new(Store::new(&CONVENTIONS)));
    let api = Api::new(network::client(world.clone()), CONVENTIONS.manager, DEADLINE, metrics.clone());
    let concurrency = rng.choice([1, 4, 8, 8]).unwrap();
    let options = Options { concurrency, watch_silence: WATCH_SILENCE, election: None };
    let engine = Engine::new(api, store.clone(), metrics, options);
    engine.add(ToyKind { world: world.clone(), store }).await.unwrap();
    engine.start().await.unwrap();
    engine
}

async fn come_to_rest(world: &SharedWorld, store: &Store) {
    let trouble_ends = {
        let world = &mut *world.lock();
        world.faults = FaultChances::default();
        world.note("no more faults, and no more users".into());
        world.trouble_lasts(DEADLINE);
        world.trouble_ends
    };
    sleep_until(trouble_ends + TIME_TO_SETTLE).await;
    {
        let world = &mut *world.lock();
        world.note("all should be at rest".into());
        properties::check_no_wake_up_was_lost(world);
        properties::check_converged(world);
        properties::check_store_matches_cluster(world, store);
        world.observations.at_rest = true;
    }
    sleep(TIME_AT_REST).await;
}

/// The runtime restarts an actor that panics, so a panic would otherwise go unnoticed.
fn panics_on_this_thread() -> u64 {
    thread_local!(static PANICS: Cell<u64> = const { Cell::new(0) });
    static INSTALL_HOOK: Once = Once::new();
    INSTALL_HOOK.call_once(|| {
        let print_panic = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICS.set(PANICS.get() + 1);
            print_panic(info);
        }));
    });
    PANICS.get()
}
