//! Running the operator's planner against a store in memory, until nothing more would change.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use clap::ValueEnum;
use jiff::Timestamp;
use serde_json::{Value, json};
use skiperator_actors::{Id, Plan, Store, View};

use super::{
    input::Input,
    rounds,
    writes::{Write, encode},
};
use crate::{
    cluster::{kinds::*, ownership::CONVENTIONS, summaries::restart::RestartCause},
    facts::{
        lookups::{LookupKey, LookupResult, Resolver, SecretFacts},
        restarts::Intent,
    },
    kinds::Planner,
    plan::{
        Reason,
        findings::{Finding, Findings},
    },
    settings::{EnvoyFilters, Settings, system_namespace},
};

/// One resource's children are another's facts, so a few rounds are needed; a chain is never longer than this.
pub(super) const MAX_ROUNDS: usize = 5;

/// How a namespace that is not in the input takes part in the mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum AssumedMesh {
    #[default]
    Sidecar,
    Ambient,
    None,
}

pub struct Simulation {
    pub planner: Arc<Planner>,
    /// What had to be assumed, or could not be found out.
    pub notes: BTreeSet<String>,
    /// The children that would be written, and their owners.
    pub written: BTreeMap<Id, Id>,
    /// The workloads among those whose new template would wait for a slot.
    pub paced: BTreeMap<Id, RestartCause>,
    /// Take a Secret that is not there to exist.
    pub assume_secrets: bool,
    /// Answers from a cluster; with false, not for images.
    pub resolver: Option<(Resolver, bool)>,
    /// By Application, what its release does before the workload gets what is written here.
    pub releases_ahead: BTreeMap<Id, String>,
    secrets: HashMap<Id, Value>,
}

impl Simulation {
    pub fn new(settings: Settings) -> Self {
        let store = Arc::new(Store::new(&CONVENTIONS));
        store.set_unavailable(&POD, Some("pods are not read".into()));
        Self {
            planner: Planner::new(settings, store, None),
            notes: BTreeSet::new(),
            written: BTreeMap::new(),
            paced: BTreeMap::new(),
            assume_secrets: false,
            resolver: None,
            releases_ahead: BTreeMap::new(),
            secrets: HashMap::new(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.planner.tables.store
    }

    pub fn view(&self) -> View<'_> {
        View::detached(self.store(), Timestamp::now())
    }

    /// For files alone, which cannot tell whether the cluster serves the kind.
    pub fn assume_no_envoy_filters(&mut self) {
        if self.planner.settings().envoy_filters == EnvoyFilters::Auto {
            self.store().set_unavailable(&ENVOY_FILTER, Some("no cluster is in sight".into()));
            self.notes.insert("EnvoyFilters are left out; --envoy-filters=always shows them".into());
        }
    }

    pub fn put(&mut self, id: &Id, object: &Value) {
        if id.kind == &ANY_SECRET {
            self.secrets.insert(id.clone(), object.clone());
        }
        // Its metadata has been checked, and nothing else can fail.
        let _ = self.store().put(id.kind, &encode(object));
    }

    /// Takes in the input, and makes up the namespaces that it uses but that neither it nor the cluster has.
    pub fn load(&mut self, input: &Input, mesh: AssumedMesh) {
        input.objects.iter().for_each(|(id, document)| self.put(id, &document.object));
        for name in input.objects.keys().filter(|id| id.kind.whole).map(Id::tenant) {
            let id = NAMESPACE.id("", name);
            if self.store().resource(&id).is_some() {
                continue;
            }
            let (mut labels, how) = match mesh {
                AssumedMesh::Sidecar => (json!({"istio.io/rev": "default"}), "has sidecars"),
                AssumedMesh::Ambient => (json!({"istio.io/dataplane-mode": "ambient"}), "is in ambient mode"),
                AssumedMesh::None => (json!({}), "is outside the mesh"),
            };
            for (key, value) in self.planner.settings().namespace_selector.example() {
                labels[key] = value.into();
            }
            labels["kubernetes.io/metadata.name"] = name.into();
            self.put(&id, &json!({"metadata": {"name": name, "labels": labels}}));
            self.notes.insert(format!("assumed that the namespace {name} {how}, and no labels of its own"));
        }
    }

    /// The resources, and the hostnames that they share.
    pub fn with_shared(&self, resources: &[Id]) -> Vec<Id> {
        let shared = resources.iter().filter_map(|id| (CONVENTIONS.shares)(&*self.store().resource(id)?));
        resources.iter().cloned().chain(shared.collect::<BTreeSet<_>>()).collect()
    }

    /// The plan, without the children whose names are someone else's; those become errors.
    pub fn plan(&self, id: &Id) -> Plan<Findings> {
        plan(&self.planner, id, &self.view())
    }

    /// Carries out the resources' plans in memory. After it, [`Simulation::plan`] gives each one's final plan.
    pub async fn run_to_rest(&mut self, resources: &[Id]) {
        if self.resolver.is_none() {
            rounds::run(self, resources, |_, _, _| ());
        } else {
            self.run_in_turn(resources).await;
        }
    }

    /// Plans every resource in every round, one at a time, and so can wait for a cluster's answers.
    pub async fn run_in_turn(&mut self, resources: &[Id]) {
        for _ in 0..MAX_ROUNDS {
            let mut changed = false;
            for id in resources {
                let mut plan = self.plan(id);
                if self.answer(&plan.findings).await {
                    (plan, changed) = (self.plan(id), true);
                }
                self.planner.reserve(id, &plan.findings);
                let writes = Write::take_due(self.store(), &mut plan.children);
                changed |= self.carry_out(id, &plan.findings, &writes);
            }
            if !changed {
                break;
            }
        }
    }

    /// True if there was anything to write.
    pub(super) fn carry_out(&mut self, owner: &Id, findings: &Findings, writes: &[Write]) -> bool {
        // A later round can find the workload with its new template, and nothing ahead.
        if let Some(ahead) = findings.release_ahead.as_ref().filter(|_| !findings.is_halted()) {
            self.releases_ahead.entry(owner.clone()).or_insert_with(|| ahead.clone());
        }
        self.note_pacing(findings);
        for Write { id, json } in writes {
            let _ = self.store().put(id.kind, json);
            self.written.insert(id.clone(), owner.clone());
        }
        !writes.is_empty()
    }

    /// Only a workload's first write tells, since an edit takes all that follows along.
    fn note_pacing(&mut self, findings: &Findings) {
        let intent = findings.restart.standing.as_ref().map(|standing| standing.intent);
        let workload = findings.restart.workload.as_ref().filter(|id| !self.written.contains_key(id));
        if let (Some(Intent::Unpaced(request)), Some(workload)) = (intent, workload) {
            self.paced.insert(workload.clone(), request.cause);
        }
    }

    /// True if anything was learnt.
    pub(super) async fn answer(&mut self, findings: &Findings) -> bool {
        let mut learnt = false;
        for (id, keys) in findings
            .missing_secrets
            .iter()
            .filter(|(id, keys)| !keys.is_empty() && id.namespace() != system_namespace())
        {
            if self.assume_secrets {
                let data: Value =
                    keys.iter().map(|key| (key.clone(), format!("https://assumed.invalid/{key}"))).collect();
                self.put(
                    id,
                    &json!({"metadata": {"name": id.name(), "namespace": id.namespace()}, "stringData": data}),
                );
                self.notes.insert(format!("assumed that the {id} exists, and made up its values"));
                learnt = true;
            }
        }
        for request in &findings.lookups {
            if self.planner.tables.lookups.read(&self.view(), request).is_some() {
                continue;
            }
            let answer = match (&request.key, &self.resolver) {
                // A command must not make the key, and its user may not be allowed to read it.
                (LookupKey::HashKey { .. }, _) => {
                    self.notes.insert("restartOnChange is left out; only the operator compares content".into());
                    LookupResult::HashKey(None)
                }
                (LookupKey::Secret { id, keys, .. }, _) if self.secrets.contains_key(id) => {
                    LookupResult::Secret(Arc::new(SecretFacts::of(&self.secrets[id], keys)))
                }
                (key @ (LookupKey::Secret { .. } | LookupKey::Object { .. }), Some((resolver, _)))
                | (key, Some((resolver, true))) => resolver.resolve(key).await,
                _ => {
                    self.notes.insert("images are left as typed; the operator adds their digests".into());
                    LookupResult::Digest(None)
                }
            };
            if let (LookupKey::Secret { .. }, LookupResult::Failed(cause)) = (&request.key, &answer) {
                self.notes.insert(format!("{cause}, so what depends on it is left out"));
            }
            self.planner.tables.lookups.supply(request.key.clone(), answer);
            learnt = true;
        }
        learnt
    }
}

/// See [`Simulation::plan`].
pub(super) fn plan(planner: &Planner, id: &Id, view: &View) -> Plan<Findings> {
    let resource = planner.tables.store.resource(id);
    let resource = resource.unwrap_or_else(|| Arc::new(skiperator_actors::Resource::bare(id.clone())));
    if resource.ignored || resource.deleting {
        return Plan::idle(Findings::default());
    }
    let mut plan = planner.plan(&resource, view);
    plan.children.retain(|child| {
        // Nobody else writes its own children, so those need no subscription.
        if view.child(id, &child.id).is_some() {
            return true;
        }
        let Some(record) = view.record(&child.id).filter(|record| record.owner.as_ref() != Some(id)) else {
            return true;
        };
        let holder = record.owner.as_ref().map_or("something that the operator does not manage".into(), Id::to_string);
        let message = format!("its {} belongs to {holder}; rename one of them", child.id);
        plan.findings.errors.push(Finding { reason: Reason::NameTaken, field: "metadata.name".into(), message });
        false
    });
    plan
}
