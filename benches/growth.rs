//! Whether the offline commands grow in step with their input: the CPU time at 10 n over that at n, for each shape.
//!
//! The commands run as processes, and the time of the smallest input is taken off both, so that start-up hides
//! nothing. `diff` needs a cluster, so its reading and planning run here.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use futures::executor::block_on;
use serde_json::{Value, json};
use skiperator::{
    offline::{
        dependents::Dependents,
        input::Input,
        manifest,
        simulation::{AssumedMesh, Simulation},
    },
    settings::Settings,
};

use crate::fleet;

/// Linux counts CPU time in these.
const TICK: Duration = Duration::from_millis(10);
/// A run is repeated until it has taken this long in all.
const LEAST_TOTAL: Duration = Duration::from_millis(600);
/// Of a resource whose size is varied, so that even the smaller size takes longer than starting a process.
const COPIES: usize = 10;
const HOME: &str = "team-0";

/// Runs a command on a file.
type Subject = fn(&Path);

struct Shape {
    name: &'static str,
    /// For one resource, a tenth of its limit.
    n: usize,
    text: fn(usize) -> String,
}

const SHAPES: [Shape; 14] = [
    Shape { name: "fleet", n: 100, text: |n| each(n, |at| fleet::application(at, &fleet::home(at), "r.example")) },
    Shape { name: "one namespace", n: 100, text: |n| each(n, |at| fleet::application(at, HOME, "r.example")) },
    Shape { name: "one target", n: 100, text: one_target },
    Shape { name: "one external host", n: 100, text: |n| each(n, |at| app(at, external(1))) },
    Shape { name: "findings", n: 100, text: |n| each(n, with_findings) },
    Shape {
        name: "findings in a List",
        n: 100,
        text: |n| json!({"kind": "List", "items": list(n, with_findings)}).to_string(),
    },
    Shape { name: "namespaces by label", n: 100, text: by_label },
    Shape { name: "size: labels, refused", n: 200, text: |n| one(json!({"labels": labels(100 + n)})) },
    Shape { name: "size: unknown fields", n: 100, text: |n| one(labels(n)) },
    Shape { name: "size: env", n: 100, text: |n| one(json!({"env": list(n, |at| json!({"name": format!("V{at}")}))})) },
    Shape {
        name: "size: rules",
        n: 100,
        text: |n| one(json!({"accessPolicy": {"inbound": rules(n), "outbound": rules(n)}})),
    },
    Shape { name: "size: external hosts", n: 25, text: |n| one(external(n)) },
    Shape {
        name: "size: hosts",
        n: 10,
        text: |n| one(json!({"ingresses": list(n, |at| format!("h{at}.example.com").into())})),
    },
    Shape { name: "size: routes", n: 20, text: routes },
];

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

fn each(count: usize, object: impl Fn(usize) -> Value) -> String {
    (0..count).map(|at| format!("---\n{}\n", object(at))).collect()
}

fn app(index: usize, fields: Value) -> Value {
    let mut app = fleet::application(0, HOME, "r.example");
    app["metadata"]["name"] = format!("app-{index}").into();
    json_patch::merge(&mut app["spec"], &fields);
    app
}

fn one(fields: Value) -> String {
    each(COPIES, |at| in_own_namespace(app(0, fields.clone()), at))
}

/// With hostnames of its own too, so that the copies do not meet.
fn in_own_namespace(object: Value, index: usize) -> Value {
    let text = object.to_string().replace(HOME, &format!("team-{index}"));
    serde_json::from_str(&text.replace(".example.com", &format!(".t{index}.example.com"))).unwrap()
}

fn labels(count: usize) -> Value {
    (0..count).map(|at| (format!("l{at}"), "v")).collect()
}

fn rules(count: usize) -> Value {
    json!({"rules": list(count, |at| json!({"application": format!("app-{at}"), "ports": [{"port": 8080 + at}]}))})
}

fn external(count: usize) -> Value {
    json!({"accessPolicy": {"outbound": {"external": list(count, |at| json!({"host": format!("h{at}.example.org")}))}}})
}

fn with_findings(index: usize) -> Value {
    app(index, json!({"replicas": {"mxa": 1}, "accessPolicy": {"outbound": {"rules": [{"application": "absent"}]}}}))
}

fn one_target(count: usize) -> String {
    let callers = list(count, |at| json!({"application": format!("app-{at}")}));
    each(count, |at| match at {
        0 => app(at, json!({"accessPolicy": {"inbound": {"rules": callers}}})),
        _ => app(at, json!({"accessPolicy": {"outbound": {"rules": [{"application": "app-0"}]}}})),
    })
}

fn by_label(count: usize) -> String {
    let rules = json!({"rules": [{"application": "app-0", "namespacesByLabel": {"istio.io/rev": "default"}}]});
    each(1, |at| app(at, json!({"accessPolicy": {"inbound": rules, "outbound": rules}})))
        + &each(count, |at| fleet::namespace(&format!("zone-{at}")))
        + &each(count, |at| fleet::application(0, &format!("zone-{at}"), "r.example"))
}

fn routes(count: usize) -> String {
    let routes = list(count, |at| json!({"pathPrefix": format!("/p{at}/"), "targetApp": "app-0"}));
    let routing = json!({
        "apiVersion": "skiperator.kartverket.no/v1alpha1", "kind": "Routing",
        "metadata": {"name": "r", "namespace": HOME}, "spec": {"hostname": "r.example.com", "routes": routes},
    });
    one(json!({})) + &each(COPIES, |at| in_own_namespace(routing.clone(), at))
}

/// Of this process, and of the children that it has waited for.
fn cpu_time() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let after_name = stat.rsplit_once(')').unwrap().1.split_whitespace();
    TICK * after_name.skip(11).take(4).map(|ticks| ticks.parse::<u32>().unwrap()).sum::<u32>()
}

fn mean_time(least_total: Duration, run: impl Fn()) -> Duration {
    let (began, mut runs) = (cpu_time(), 0);
    while runs == 0 || cpu_time() - began < least_total {
        run();
        runs += 1;
    }
    (cpu_time() - began) / runs
}

fn command(arguments: &[&str], file: &Path) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skiperator"));
    command.args(arguments).arg("-f").arg(file).stdout(Stdio::null()).stderr(Stdio::null());
    // `graph` and `why` end with 2 on input that has errors.
    assert!(matches!(command.status().unwrap().code(), Some(0..=2)), "{arguments:?} crashed");
}

/// What `diff` does apart from its requests and its output.
fn diff_planning(file: &Path) {
    let (documents, unreadable) = manifest::read(&[file.into()]).unwrap();
    let input = Input::new(documents, unreadable, HOME);
    let (mut simulation, resources) = (Simulation::new(Settings::from_flags(&[]).unwrap()), input.resources());
    simulation.load(&input, AssumedMesh::Sidecar);
    block_on(simulation.run_to_rest(&resources));
    Dependents::listen(&simulation, &resources[..1]).take_woken();
}

/// With `is_smoke`, it only shows that the commands still run. `filter` is a part of the names of the shapes to measure.
pub fn report(is_smoke: bool, filter: &str) {
    let (folder, least_total) = (tempfile::tempdir().unwrap(), if is_smoke { Duration::ZERO } else { LEAST_TOTAL });
    let subjects: [(&str, Subject); 5] = [
        ("render", |file| command(&["render"], file)),
        ("check", |file| command(&["check"], file)),
        ("graph", |file| command(&["graph"], file)),
        ("why", |file| command(&["why", "team-0/app-0", "team-0/app-0"], file)),
        ("diff", diff_planning),
    ];
    println!("The CPU time at 10 n over that at n, and the time at 10 n");
    println!("{:24}{:>6}{}", "", "n", subjects.map(|(name, _)| format!("{name:>18}")).concat());
    let shapes = SHAPES.iter().filter(|shape| shape.name.contains(filter));
    for shape in shapes.take(if is_smoke { 1 } else { SHAPES.len() }) {
        let sizes = if is_smoke { [1, 2, 3] } else { [1, shape.n, 10 * shape.n] };
        let files = sizes.map(|size| {
            let file = folder.path().join(format!("{size}.yaml"));
            fs::write(&file, (shape.text)(size)).unwrap();
            file
        });
        let cells = subjects.map(|(_, run)| {
            let [least, small, large] = files.each_ref().map(|file| mean_time(least_total, || run(file)));
            let [over_small, over_large] = [small, large].map(|time| time.saturating_sub(least).as_secs_f64());
            // Less than this is lost in the noise of starting a process.
            let is_measurable = over_small > least.as_secs_f64() / 10.0;
            let steps = (sizes[2] - 1) as f64 / (sizes[1] - 1) as f64;
            let ratio =
                if is_measurable { format!("{:.1}", 10.0 * over_large / over_small / steps) } else { "-".into() };
            format!("{ratio:>9}{:>6} ms", large.as_millis())
        });
        println!("{:24}{:>6}{}", shape.name, sizes[1], cells.concat());
    }
}
