//! `check` and a real API server agree on generated resources, and on each of their children.
//!
//! `DIFFERENTIAL=COUNT` or `DIFFERENTIAL=COUNT:SEED` sets the run. Each case has the next seed.

mod generator;
mod server;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    env,
    sync::atomic::{AtomicU64, Ordering},
    thread,
    time::Instant,
};

use serde_json::Value;
use skiperator::{
    cluster::kinds::{ROUTING, VIRTUAL_SERVICE},
    offline::{
        input::{Input, Severity},
        manifest, rejections,
        schema::Admission,
        simulation::{AssumedMesh, Simulation},
    },
    settings::Settings,
};
use skiperator_actors::{Child, Id};

use self::{generator::Case, server::Server};
use crate::common::*;

const NAMESPACE: &str = "differential";
const QUICK_RUN: &str = "300";
/// Offline, images are left as typed either way. This spares the round that finds that out.
const NO_LOOKUPS: &str = "--digest-pinning=off";
const THREADS: usize = 8;
/// The binary is run on these first cases too, to show that what is judged here is its verdict.
const CASES_FOR_THE_BINARY: u64 = 4;

/// What the operator refuses by itself. No child is made of it, so the server has nothing to judge.
const REFUSED_BY_THE_OPERATOR: [&str; 7] = [
    "InvalidApplication",
    "InvalidSKIPJob",
    "InvalidRouting",
    "InternalError",
    "InvalidRule",
    "InvalidPath",
    "AuthenticationUnresolved",
];
/// The server stores such a resource, and the operator then cannot read it.
const TOO_LARGE: &str = "does not fit in 32 bits";
/// `check` takes these for something that is in another file.
const ABSENCES: [&str; 2] = ["UnresolvedRule", "DefaultSpecFailure"];
/// What istiod's webhook refuses in a VirtualService, beyond its CRD. This server has none.
const REFUSED_BY_ISTIOD: [&str; 2] = ["must be whole milliseconds for Istio", "is not between 1 and 65535"];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Accepted,
    BothRefuseTheResource,
    BothRefuseAChild,
    OperatorRefuses(&'static str),
    IstiodRefuses,
    /// Without `SKIPERATOR_TEST_CRDS` the server takes anything of the other projects' kinds.
    PublishedCrdsWouldJudge,
}

struct Judge<'a> {
    server: &'a Server,
    settings: Settings,
    admission: Admission,
    /// The last child of each name that both accepted. Most specs leave most children as they were.
    accepted: RefCell<HashMap<Id, Value>>,
}

fn manifests(resource: &Value) -> String {
    let target = if resource["kind"] == ROUTING.kind { app("target", "") } else { String::new() };
    format!("{resource}\n{target}")
}

impl Judge<'_> {
    /// A disagreement is an error.
    fn case(&self, Case { resource, slip }: &Case) -> Result<Outcome, String> {
        let outcome = self.resource(resource)?;
        match (slip, outcome) {
            (None, outcome) if outcome != Outcome::Accepted => Err(format!("a valid spec ends as {outcome:?}")),
            (_, outcome) => Ok(outcome),
        }
    }

    fn resource(&self, resource: &Value) -> Result<Outcome, String> {
        let documents = manifest::documents("case", manifests(resource)).map_err(|error| error.cause)?;
        let input = Input::admitted(documents, NAMESPACE, &self.admission);
        let ours = input.diagnostics.iter().find(|it| it.severity == Severity::Error);
        let mut sent = resource.clone();
        sent["metadata"]["namespace"] = NAMESPACE.into();
        match (ours, self.server.refusal(&sent)) {
            (Some(_), Some(_)) => Ok(Outcome::BothRefuseTheResource),
            (Some(ours), None) if ours.message.ends_with(TOO_LARGE) => Ok(Outcome::OperatorRefuses(TOO_LARGE)),
            (None, None) => self.plan(&input, resource),
            (ours, theirs) => Err(format!("of the resource, check says {ours:?}, and the server {theirs:?}")),
        }
    }

    fn plan(&self, input: &Input, resource: &Value) -> Result<Outcome, String> {
        let id = input.resources().into_iter().find(|id| resource["kind"] == id.kind.kind).unwrap();
        let mut simulation = Simulation::new(self.settings.clone());
        simulation.assume_secrets = true;
        simulation.load(input, AssumedMesh::Sidecar);
        let owners = simulation.with_shared(std::slice::from_ref(&id));
        let mut plans = vec![(&id, simulation.plan(&id))];
        // Planning is most of the cost, and for most specs a second round would add nothing.
        let first = &plans[0].1.findings;
        if owners.len() > 1 || !first.lookups.is_empty() || !first.missing_secrets.is_empty() {
            futures::executor::block_on(simulation.run_to_rest(&owners));
            plans = owners.iter().map(|owner| (owner, simulation.plan(owner))).collect();
        }

        let mut outcomes = Vec::new();
        for (owner, plan) in plans {
            for child in &plan.children {
                let Some(body) = &child.body else { continue };
                if self.accepted.borrow().get(&child.id).is_some_and(|last| last == body) {
                    continue;
                }
                let refusals = rejections::of(input, owner, child);
                if let Some(lost) = refusals.iter().find(|it| !is_written(resource, &it.field)) {
                    return Err(format!("the refusal of {} is not traced to the spec: {lost}", child.id));
                }
                let outcome = self.child(child, refusals.iter().map(|it| it.to_string()).collect())?;
                if outcome == Outcome::Accepted {
                    self.accepted.borrow_mut().insert(child.id.clone(), body.clone());
                }
                outcomes.push(outcome);
            }
            let (errors, rules) = (&plan.findings.errors, &plan.findings.rules);
            for error in errors.iter().chain(&rules.internal).chain(&rules.external) {
                match error.reason.as_str() {
                    reason if ABSENCES.contains(&reason) => {}
                    reason if REFUSED_BY_THE_OPERATOR.contains(&reason) => {
                        outcomes.push(Outcome::OperatorRefuses(reason))
                    }
                    reason => {
                        return Err(format!("check refuses it for a reason that is not listed, {reason}: {error}"));
                    }
                }
            }
        }
        Ok(outcomes.into_iter().filter(|outcome| *outcome != Outcome::Accepted).min().unwrap_or(Outcome::Accepted))
    }

    fn child(&self, child: &Child, ours: Vec<String>) -> Result<Outcome, String> {
        let Some(mut body) = child.body.clone() else { return Ok(Outcome::Accepted) };
        // The owner is a dry run too, and so has no UID.
        body["metadata"].as_object_mut().unwrap().remove("ownerReferences");
        let is_istiods = |refusal: &String| {
            REFUSED_BY_ISTIOD.iter().any(|text| child.id.kind == &VIRTUAL_SERVICE && refusal.ends_with(text))
        };
        let is_third_party = ["istio.io", "coreos.com", "gateway.networking"]
            .iter()
            .any(|group| child.id.kind.api_version.contains(group));
        match (ours.is_empty(), self.server.refusal(&body)) {
            (true, None) => Ok(Outcome::Accepted),
            (false, Some(_)) => Ok(Outcome::BothRefuseAChild),
            (false, None) if ours.iter().all(is_istiods) => Ok(Outcome::IstiodRefuses),
            (false, None) if is_third_party && env::var_os("SKIPERATOR_TEST_CRDS").is_none() => {
                Ok(Outcome::PublishedCrdsWouldJudge)
            }
            (_, theirs) => Err(format!("of {}, check says {ours:?}, and the server {theirs:?}", child.id)),
        }
    }
}

/// Whether the resource has the field, as far as its last index. Past that it may be one that is missing.
fn is_written(resource: &Value, field: &str) -> bool {
    let start = match field.rfind(']') {
        Some(end) => field[..end].replace(['.', '['], "/").replace(']', ""),
        None => field.split('.').take(2).collect::<Vec<_>>().join("/"),
    };
    start.contains('/') && resource.pointer(&format!("/{start}")).is_some()
}

#[test]
fn check_and_the_api_server_agree() {
    let run = env::var("DIFFERENTIAL").unwrap_or(QUICK_RUN.into());
    let (count, first) = run.split_once(':').unwrap_or((&run, "1"));
    let [count, first] = [count, first].map(|text| text.parse::<u64>().expect("DIFFERENTIAL is COUNT or COUNT:SEED"));
    let cluster = given(NAMESPACE, "");
    cluster.wait(&format!("{NAMESPACE}/serviceaccounts/default"), |_| true);

    let (server, next, start) = (Server::new(cluster), AtomicU64::new(0), Instant::now());
    let work = || {
        let judge = Judge {
            server: &server,
            settings: Settings::from_flags(&[NO_LOOKUPS]).unwrap(),
            admission: Admission::default(),
            accepted: RefCell::default(),
        };
        let indexes =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|index| *index < count);
        let verdict = |index| {
            let case = generator::generate(first + index);
            let verdict = judge.case(&case).inspect(|outcome| {
                if index < CASES_FOR_THE_BINARY {
                    offline(&["check"], manifests(&case.resource)).expect((*outcome != Outcome::Accepted).into(), &[]);
                }
            });
            let describe =
                |cause| format!("DIFFERENTIAL=1:{}: {cause}\n  {:?} in {}", first + index, case.slip, case.resource);
            verdict.map_err(describe).inspect_err(|disagreement| println!("{disagreement}"))
        };
        indexes.map(verdict).collect::<Vec<_>>()
    };
    let verdicts: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    let (mut tally, mut disagreements) = (BTreeMap::<_, usize>::new(), 0);
    for verdict in verdicts {
        match verdict {
            Ok(outcome) => *tally.entry(outcome).or_default() += 1,
            Err(_) => disagreements += 1,
        }
    }
    println!("{count} specs, {:?} requests, {:.0?}: {tally:?}", server.requests, start.elapsed());
    assert_eq!(disagreements, 0, "disagreements");
    // A generator that had decayed into making only good or only malformed specs would prove nothing.
    for outcome in [Outcome::Accepted, Outcome::BothRefuseTheResource, Outcome::BothRefuseAChild] {
        assert!(
            count < 100 || tally.get(&outcome).is_some_and(|seen| *seen as u64 > count / 20),
            "few end as {outcome:?}"
        );
    }
}
