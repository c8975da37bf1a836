//! The CPU cost of the three things that are done for every resource: planning it, comparing the plan with what
//! exists, and making records of its children. Before that, how the offline commands grow with their input;
//! the filter `growth` or `growth/SHAPE` measures that alone.

mod fleet;
mod growth;

use std::hint::black_box;

use criterion::{Criterion, criterion_group};
use skiperator::{
    cluster::kinds::{APPLICATION, NAMESPACE},
    offline::simulation::Simulation,
    settings::Settings,
};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn per_resource(criterion: &mut Criterion) {
    for (name, index) in [("minimal", 0), ("full", 9)] {
        let (home, mut settings) = (fleet::home(index), Settings::from_flags(&[]).unwrap());
        settings.config.enable_locally_built_images = true;
        let (mut simulation, id) = (Simulation::new(settings), APPLICATION.id(&home, &format!("app-{index}")));
        simulation.put(&NAMESPACE.id("", &home), &fleet::namespace(&home));
        simulation.put(&id, &fleet::application(index, &home, "registry.example"));
        futures::executor::block_on(simulation.run_to_rest(std::slice::from_ref(&id)));

        let (children, view) = (simulation.plan(&id).children, simulation.view());
        let texts: Vec<_> =
            children.iter().filter_map(|it| Some((it.id.kind, it.body.as_ref()?.to_string()))).collect();
        let mut group = criterion.benchmark_group(name);
        group.bench_function("plan", |bencher| bencher.iter(|| simulation.plan(black_box(&id))));
        group.bench_function("compare", |bencher| {
            bencher.iter(|| assert!(children.iter().all(|it| view.is_current(it))))
        });
        group.bench_function("record", |bencher| {
            bencher.iter(|| texts.iter().for_each(|(kind, text)| drop(simulation.store().put(kind, text).unwrap())));
        });
    }
}

criterion_group!(benches, per_resource);

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    // `cargo test` does not pass this flag.
    let is_smoke = !arguments.iter().any(|argument| argument == "--bench");
    let filter = arguments.iter().find(|argument| !argument.starts_with('-')).map(String::as_str);
    if let Some(shapes) = filter.map_or(Some(""), |filter| filter.strip_prefix("growth")) {
        growth::report(is_smoke, shapes.trim_start_matches('/'));
    }
    benches();
}
