//! Choosing tests, running a few at a time, and the verdict.

use std::{
    process::ExitCode,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use crate::{
    Mesh, Trial, kubectl, mesh,
    refusals::Refusals,
    trial::{Outcome, PANIC_SITE, caught},
    wait,
};

const USAGE: &str = "usage: traffic [--jobs=N] [--patience=SECONDS] [--list] core | full | hardened | grpc | judging | installation | PART-OF-A-NAME...";
/// Tests mostly wait, but more than this many starve a cluster of two cores.
const DEFAULT_JOBS: usize = 4;

pub struct Test {
    pub name: &'static str,
    pub group: Group,
    pub body: fn(&Trial),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// The security core.
    Core,
    Rest,
    /// These need other settings of the operator than all the others, and so a run of their own.
    Hardened,
    /// These need an image that the mesh need not have.
    Grpc,
    /// These need a Prometheus that the operator is told of, and an image with counters.
    Judging,
    /// This installs the operator itself, and so needs a cluster without one.
    Installation,
    /// These fill the cluster, and count on having it alone.
    Measurement,
}

struct Options<'a> {
    tests: Vec<&'a Test>,
    jobs: usize,
    list: bool,
}

/// Runs the tests that the command line names, in the order given here.
pub fn run(tests: &[Test]) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        PANIC_SITE.set(panic.location().map(|site| format!("{}:{}: ", site.file(), site.line())).unwrap_or_default());
    }));
    match parse(tests, std::env::args().skip(1)).and_then(|options| execute(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn parse(tests: &[Test], args: impl Iterator<Item = String>) -> Result<Options<'_>, String> {
    let (mut words, mut jobs, mut list) = (Vec::new(), DEFAULT_JOBS, false);
    for arg in args {
        let number = |text: &str| text.parse::<usize>().ok().filter(|number| *number > 0).ok_or(USAGE);
        match arg.split_once('=') {
            Some(("--jobs", value)) => jobs = number(value)?,
            Some(("--patience", value)) => _ = wait::PATIENCE.set(Duration::from_secs(number(value)? as u64)),
            _ if arg == "--list" => list = true,
            _ => words.push(arg),
        }
    }
    let selects = |word: &str, test: &Test| match word {
        "full" => matches!(test.group, Group::Core | Group::Rest),
        "core" => test.group == Group::Core,
        _ => test.name.contains(word),
    };
    if let Some(word) = words.iter().find(|word| !tests.iter().any(|test| selects(word, test))) {
        return Err(format!("no test is named like {word}\n{USAGE}"));
    }
    wait::require(!words.is_empty(), USAGE)?;
    let tests = tests.iter().filter(|test| words.iter().any(|word| selects(word, test))).collect();
    Ok(Options { tests, jobs, list })
}

fn execute(options: &Options) -> Result<(), String> {
    if options.list {
        options.tests.iter().for_each(|test| println!("{}", test.name));
        return Ok(());
    }
    Mesh::from_env()?;
    let start = Instant::now();
    let refusals = caught(Refusals::watch)?;
    let outcomes = run_all(options);
    let mut failed: Vec<_> = outcomes.iter().filter(|(_, outcome)| !outcome.passed).map(|(name, _)| *name).collect();
    let mut conclude = |name, result: Result<(), String>| match result {
        Ok(()) => println!("ok    {name}"),
        Err(cause) => {
            println!("FAIL  {name}\n  {}", cause.replace('\n', "\n  "));
            failed.push(name);
        }
    };
    let deleted: Vec<_> = outcomes.iter().flat_map(|(_, outcome)| &outcome.deleted).map(String::as_str).collect();
    conclude("nothing_is_left_behind", caught(|| await_deletion(&deleted)));
    conclude("no_proxy_refused_an_update", caught(|| refusals.expect_none()));
    let mode = if mesh().strict_access { "on" } else { "off" };
    println!("\n{} tests in {} s, with strict access {mode}", outcomes.len(), start.elapsed().as_secs());
    wait::require(failed.is_empty(), format!("failed:\n  {}", failed.join("\n  ")))
}

fn run_all(options: &Options) -> Vec<(&'static str, Outcome)> {
    let (queue, outcomes) = (Mutex::new(options.tests.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().expect("no holder panics").next();
    thread::scope(|scope| {
        for _ in 0..options.jobs {
            scope.spawn(|| {
                while let Some(test) = next() {
                    let start = Instant::now();
                    let outcome = Trial::run(test.body);
                    let verdict = if outcome.passed { "ok  " } else { "FAIL" };
                    println!("{verdict}  {} ({} s)\n{}", test.name, start.elapsed().as_secs(), outcome.report);
                    outcomes.lock().expect("no holder panics").push((test.name, outcome));
                }
            });
        }
    });
    outcomes.into_inner().expect("no holder panics")
}

fn await_deletion(objects: &[&str]) {
    if !objects.is_empty() {
        wait::long("the namespaces to go", || {
            let left = kubectl::attempt(&[&["get", "--ignore-not-found", "-o", "name"], objects].concat(), None)?;
            wait::require(left.is_empty(), &left)
        });
    }
}
