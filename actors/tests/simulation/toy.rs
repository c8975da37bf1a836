//! The toy kind. A toy wants some parts, in its own size and in the colour that a fact gives.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;
use skiperator_actors::{
    ApiKind, Child, ChildError, ChildOutcome, Conventions, Event, Kind, Pass, Plan, Report, Resource, Store, View,
    WatchScope,
};

use crate::{
    object::{NAMESPACE, Object, OwnerReference, TOY_LABEL},
    properties,
    world::SharedWorld,
};

pub static TOY: ApiKind = ApiKind { scope: WatchScope::All, whole: true, ..ApiKind::new("v1", "Toy", "toys") };
pub static PART: ApiKind = ApiKind::new("v1", "Part", "parts");
/// A fact's spec is the name of a colour.
pub static FACT: ApiKind = ApiKind {
    scope: WatchScope::All,
    summary: Some(|_, body| body["spec"].clone()),
    ..ApiKind::new("v1", "Fact", "facts")
};

pub static CONVENTIONS: Conventions = Conventions {
    manager: "toymaker",
    selector: TOY_LABEL,
    ignore_label: "ignore",
    pause_annotation: "paused",
    home: "workshop",
    owner_of: |id, meta| meta.labels.get(TOY_LABEL).map(|toy| TOY.id(id.namespace(), toy)),
    shares: |_| None,
};

const DEFAULT_SIZE: u8 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct ToySpec {
    pub parts: Vec<String>,
    pub fact: String,
    /// The operator adds it by patch, if the user leaves it out.
    pub size: Option<u8>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ToyStatus {
    pub inputs: Inputs,
    pub parts: BTreeMap<String, PartState>,
}

/// All that a plan depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub uid: String,
    pub generation: i64,
    pub colour: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PartState {
    Ready,
    Taken,
    Pending,
}

pub fn wanted_part(name: &str, toy: &str, spec: &ToySpec, inputs: &Inputs) -> Object {
    let colour = inputs.colour.as_deref().unwrap_or("bare");
    let mut part = Object::new(name, format!("{colour}, size {}", spec.size.unwrap_or(DEFAULT_SIZE)));
    part.metadata.labels.insert(TOY_LABEL.into(), toy.into());
    part.metadata.owner_references.push(OwnerReference {
        kind: TOY.kind.into(),
        uid: inputs.uid.clone(),
        controller: true,
    });
    part
}

/// The fields only let the properties look on. No plan depends on them.
pub struct ToyKind {
    pub world: SharedWorld,
    pub store: Arc<Store>,
}

impl Kind for ToyKind {
    type Findings = Inputs;

    const API: &'static ApiKind = &TOY;
    const USES: &'static [&'static ApiKind] = &[&PART, &FACT];

    fn plan(&self, toy: &Resource, view: &View) -> Plan<Inputs> {
        let spec: ToySpec = toy.spec().unwrap();
        let colour = view.record(&FACT.id(NAMESPACE, &spec.fact)).map(|fact| fact.summary());
        let inputs = Inputs { uid: toy.uid.to_string(), generation: toy.generation, colour };
        properties::observe_plan(&mut self.world.lock(), &self.store, toy.name(), &inputs);

        if spec.size.is_none() {
            return Plan { patch: Some(json!({"spec": {"size": DEFAULT_SIZE}})), ..Plan::idle(inputs) };
        }
        let child = |name: &String| {
            let body = serde_json::to_value(wanted_part(name, toy.name(), &spec, &inputs)).unwrap();
            Child::new(PART.id(NAMESPACE, name), body)
        };
        Plan { children: spec.parts.iter().map(child).collect(), prune: true, ..Plan::idle(inputs) }
    }

    fn report(&self, _: &Resource, inputs: &Inputs, pass: &Pass) -> Report {
        let parts = pass.outcomes.iter().map(|(id, outcome)| (id.name().to_owned(), part_state(outcome))).collect();
        let status = ToyStatus { inputs: inputs.clone(), parts };
        let previous: Option<ToyStatus> = pass.previous.map(|json| serde_json::from_str(json).unwrap());
        if previous.as_ref() == Some(&status) {
            return Report::default();
        }

        let mut events = Vec::new();
        if status.parts.values().any(|state| *state == PartState::Taken) {
            events.push(Event { warning: true, reason: "Taken".into(), message: "a part's name is taken".into() });
        }
        let minor = previous.is_some_and(|previous| previous.inputs == status.inputs);
        Report { status: Some(serde_json::to_value(status).unwrap()), minor, events, ..Report::default() }
    }
}

fn part_state(outcome: &ChildOutcome) -> PartState {
    match outcome {
        ChildOutcome::Synced => PartState::Ready,
        ChildOutcome::Failed(ChildError::Taken(_)) => PartState::Taken,
        _ => PartState::Pending,
    }
}
