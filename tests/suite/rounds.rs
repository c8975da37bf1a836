//! Planning ahead on several cores, and keeping plans between rounds, changes no outcome.

use std::sync::LazyLock;

use futures::executor::block_on;
use regex::Regex;
use skiperator::{
    offline::{
        input::Input,
        manifest, rounds,
        simulation::{AssumedMesh, Simulation},
    },
    settings::Settings,
};
use skiperator_actors::{Child, Id, Store};

use crate::golden;

fn loaded(text: &str) -> (Simulation, Vec<Id>) {
    let input = Input::new(manifest::documents("input", text.into()).ok().unwrap(), Vec::new(), "default");
    assert!(!input.has_errors(), "{:?}", input.diagnostics);
    let mut simulation = Simulation::new(Settings::from_flags(&[]).unwrap());
    simulation.assume_secrets = true;
    simulation.load(&input, AssumedMesh::Sidecar);
    let resources = simulation.with_shared(&input.resources());
    (simulation, resources)
}

/// A macro, since the type of the findings is private.
macro_rules! told {
    ($findings:expr) => {{
        let it = &$findings;
        format!("{:?}", (it.disposition, &it.errors, &it.warnings, &it.rules, &it.claims))
    }};
}

/// A release's objects hold the time at which they were planned.
fn shown(_: &Store, _: &Id, children: &[Child]) -> String {
    static TIME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]{4}-[0-9-]{5}T[0-9:.]+Z").unwrap());
    TIME.replace_all(&format!("{children:?}"), "").into()
}

/// Gives the share of the final plans that were kept from the rounds.
fn assert_as_in_turn(text: &str) -> f64 {
    let ((mut expected, resources), (mut actual, _)) = (loaded(text), loaded(text));
    block_on(expected.run_in_turn(&resources));
    let kept = rounds::run(&mut actual, &resources, shown);
    assert_eq!(actual.written, expected.written);
    assert_eq!((&actual.notes, &actual.releases_ahead), (&expected.notes, &expected.releases_ahead));
    for (id, kept) in resources.iter().zip(&kept) {
        let [wanted, got] = [&expected, &actual].map(|simulation| {
            let plan = simulation.plan(id);
            (told!(plan.findings), shown(simulation.store(), id, &plan.children))
        });
        assert_eq!(got, wanted, "{id}");
        if let Some((findings, children)) = kept {
            assert_eq!((told!(findings), children.clone()), wanted, "the kept plan of {id}");
        }
    }
    kept.iter().flatten().count() as f64 / kept.len() as f64
}

#[test]
fn the_golden_cases_end_as_when_all_are_planned_in_turn() {
    let all: String = golden::cases().into_iter().map(|(_, text)| format!("---\n{text}\n")).collect();
    assert!(assert_as_in_turn(&all) > 0.5);
}

/// They compete for hosts, paths and names, call those before and after them, and share images and external hosts.
fn entangled(random: &mut fastrand::Rng) -> String {
    let mut text = String::new();
    for index in 0..40 {
        let [home, host, target, image, port] = [2, 12, 40, 10, 3].map(|count| random.usize(..count));
        let provider = ["Legacy", "Standard"][random.usize(..2)];
        let (kind, spec) = if random.usize(..4) == 0 {
            let path = ["/", "/a", "/a/b", "/c"][random.usize(..4)];
            let ownership = if provider == "Standard" { "ownership: Shared, " } else { "" };
            let route = format!("{{pathPrefix: {path}, targetApp: r{target}}}");
            ("Routing", format!("hostname: h{}.example.com, {ownership}routes: [{route}]", host % 3))
        } else {
            let external = format!("{{host: x.example.org, ports: [{{name: p, port: 500{port}, protocol: TCP}}]}}");
            let outbound = format!("{{rules: [{{application: r{target}}}], external: [{external}]}}");
            let own = format!("image: 'i{image}:1', port: 808{port}, ingresses: [h{host}.example.com]");
            ("Application", format!("{own}, accessPolicy: {{outbound: {outbound}}}"))
        };
        text += &format!(
            "---\n{{apiVersion: skiperator.kartverket.no/v1alpha1, kind: {kind}, \
             metadata: {{name: r{index}, namespace: n{home}}}, spec: {{routingProvider: {provider}, {spec}}}}}\n"
        );
    }
    text
}

#[test]
fn resources_that_depend_on_each_other_end_as_when_all_are_planned_in_turn() {
    for seed in 0..5 {
        assert!(assert_as_in_turn(&entangled(&mut fastrand::Rng::with_seed(seed))) > 0.0, "seed {seed}");
    }
}
