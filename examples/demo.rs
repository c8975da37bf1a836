//! Runs the operator on a throwaway control plane, applies the manifests beside this file, and shows the result.
//!
//! `cargo run --example demo`, or `cargo run --example demo -- --keep` to leave it up.

use std::{
    env, fs,
    path::Path,
    process::{Command, ExitCode},
};

use skiperator_testkit::{Cluster, Collector, Options, Span, documents, eventually, path_of};

/// With this set, the demo's own binary acts as `skiperator`.
const AS_SKIPERATOR: &str = "SKIPERATOR_DEMO_CHILD";

fn main() -> ExitCode {
    if env::var_os(AS_SKIPERATOR).is_some() {
        return skiperator::main();
    }
    let program = env::current_exe().expect("the demo's path");
    println!("Starting etcd, kube-apiserver and kube-controller-manager...");
    let (cluster, collector) = (Cluster::start(Options::default()), Collector::start());
    let _operator = cluster
        .operator(&program)
        .env(AS_SKIPERATOR, "1")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.http)
        .env("OTEL_BSP_SCHEDULE_DELAY", "200")
        // So that the demo needs no registry.
        .env("SKIPERATOR_UNPINNED_IMAGES", "nginxinc/nginx-unprivileged:1.27")
        .start();

    let resources = apply_examples(&cluster);
    for resource in &resources {
        let settled = |resource: &serde_json::Value| {
            resource["status"]["summary"]["status"] == "Synced"
                && resource["status"]["accessPolicies"] != "InvalidConfig"
        };
        cluster.wait(&path_of(resource).1, settled);
        let [kind, namespace, name] =
            [&resource["kind"], &resource["metadata"]["namespace"], &resource["metadata"]["name"]]
                .map(|text| text.as_str().unwrap_or_default());
        println!("\n$ skiperator status {kind}/{name} -n {namespace}");
        let mut status = Command::new(&program);
        status.env(AS_SKIPERATOR, "1").env("KUBECONFIG", cluster.kubeconfig());
        assert!(
            status.args(["status", &format!("{kind}/{name}"), "-n", namespace]).status().is_ok_and(|it| it.success())
        );
    }
    println!(
        "\nThis control plane has no nodes, so no pod starts. The reconcile that created web, as OTLP brought it:\n"
    );
    print_trace(&collector);

    if env::args().any(|argument| argument == "--keep") {
        println!("\nexport KUBECONFIG={}\nPress Ctrl-C to stop.", cluster.kubeconfig().display());
        loop {
            std::thread::park();
        }
    }
    ExitCode::SUCCESS
}

/// Returns all but the namespaces.
fn apply_examples(cluster: &Cluster) -> Vec<serde_json::Value> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")).expect("the examples");
    let mut files: Vec<_> = folder.flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    files.sort();
    let objects = files.iter().flat_map(|path| documents(&fs::read_to_string(path).expect("an example")));
    objects.inspect(|object| cluster.apply_object(object)).filter(|object| object["kind"] != "Namespace").collect()
}

fn print_trace(collector: &Collector) {
    let mut trace: Vec<Span> = eventually(|| {
        let spans = collector.spans();
        let creation = spans.iter().find(|span| span.name == "create Deployment" && span.attributes["name"] == "web");
        let trace: Vec<_> =
            spans.iter().filter(|span| creation.is_some_and(|it| it.trace == span.trace)).cloned().collect();
        trace.iter().any(|span| span.parent.is_empty()).then_some(trace).ok_or_else(|| "the trace".into())
    });
    trace.sort_by_key(|span| span.start);
    for (index, span) in trace.iter().enumerate() {
        let attribute = |key: &str| span.attributes.get(key).map_or("", String::as_str);
        if span.parent.is_empty() {
            let details = ["kind", "namespace", "name", "generation", "cause", "outcome"]
                .map(|key| format!("{key}={}", attribute(key)));
            println!("{} {:.1?} {}", span.name, span.duration, details.join(" "));
        } else {
            let branch = if index + 1 == trace.len() { "└─" } else { "├─" };
            println!("{branch} {:<32} {:>8.1?}  {}", span.name, span.duration, attribute("name"));
        }
    }
}
