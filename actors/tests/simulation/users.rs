//! What people and other controllers do to the cluster.

use fastrand::Rng;
use serde_json::Value;

use crate::{
    object::{Object, ObjectKind},
    toy::ToySpec,
    world::{Occurrence, World},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    CreateToy,
    EditToy,
    DeleteToy,
    /// Deletes a toy and creates a namesake, which has a new UID.
    RecreateToy,
    ClearStatus,
    /// Takes a name that a toy may want, with an object that the operator does not watch.
    CreateForeignPart,
    EditPart,
    DeletePart,
    ReplacePartWithForeign,
    /// The part leaves the operator's watch, but its owner reference still makes it the toy's.
    UnlabelPart,
    /// The part keeps its UID, but is no longer the toy's.
    DisownPart,
    CreateFact,
    EditFact,
    DeleteFact,
}

impl Action {
    /// What can be done to an object. One that is listed twice is twice as likely.
    fn choices(kind: ObjectKind, exists: bool) -> &'static [Self] {
        use Action::*;
        match (kind, exists) {
            (ObjectKind::Toy, false) => &[CreateToy],
            (ObjectKind::Toy, true) => &[EditToy, EditToy, DeleteToy, RecreateToy, ClearStatus],
            (ObjectKind::Part, false) => &[CreateForeignPart],
            (ObjectKind::Part, true) => &[
                EditPart,
                EditPart,
                DeletePart,
                DeletePart,
                DeletePart,
                ReplacePartWithForeign,
                UnlabelPart,
                DisownPart,
            ],
            (ObjectKind::Fact, false) => &[CreateFact],
            (ObjectKind::Fact, true) => &[EditFact, EditFact, DeleteFact],
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let kinds = ObjectKind::ALL.into_iter();
        kinds.flat_map(|kind| [Self::choices(kind, false), Self::choices(kind, true)].concat())
    }
}

pub fn act_on_any_object(world: &mut World, rng: &mut Rng) {
    let kind = rng.choice([ObjectKind::Toy, ObjectKind::Toy, ObjectKind::Part, ObjectKind::Fact]).unwrap();
    let name = rng.choice(kind.names()).unwrap();
    act_on(world, kind, name, rng);
}

pub fn act_on(world: &mut World, kind: ObjectKind, name: &str, rng: &mut Rng) {
    let cluster = &mut world.cluster;
    let existing = cluster.get(kind, name).cloned();
    // Otherwise foreign parts would hold the names in most runs, and leave the operator little to write.
    if kind == ObjectKind::Part && existing.is_none() && rng.u8(..4) > 0 {
        return;
    }
    let action = *rng.choice(Action::choices(kind, existing.is_some())).unwrap();

    let mut object = existing.unwrap_or_else(|| Object::new(name, Value::Null));
    match action {
        Action::CreateToy | Action::CreateForeignPart | Action::CreateFact => object.spec = random_spec(kind, rng),
        Action::EditToy | Action::EditPart | Action::EditFact => object.spec = random_spec(kind, rng),
        Action::DeleteToy | Action::DeletePart | Action::DeleteFact => cluster.delete(kind, name),
        Action::RecreateToy | Action::ReplacePartWithForeign => {
            cluster.delete(kind, name);
            object = Object::new(name, random_spec(kind, rng));
        }
        Action::ClearStatus => object.status = Value::Null,
        Action::UnlabelPart => object.metadata.labels.clear(),
        Action::DisownPart => {
            object.metadata.labels.clear();
            object.metadata.owner_references.clear();
        }
    }
    if !matches!(action, Action::DeleteToy | Action::DeletePart | Action::DeleteFact) {
        cluster.put(kind, object);
    }
    world.occurrences.insert(Occurrence::User(action));
    world.note(format!("user {action:?} {name}"));
}

fn random_spec(kind: ObjectKind, rng: &mut Rng) -> Value {
    match kind {
        ObjectKind::Toy => {
            let spec = ToySpec {
                parts: ObjectKind::Part.names().into_iter().filter(|_| rng.bool()).map(String::from).collect(),
                fact: rng.choice(ObjectKind::Fact.names()).unwrap().into(),
                size: rng.choice([None, Some(2), Some(3), Some(4)]).unwrap(),
            };
            serde_json::to_value(spec).unwrap()
        }
        ObjectKind::Part => format!("made by hand, size {}", rng.u8(..)).into(),
        ObjectKind::Fact => rng.choice(["red", "green", "blue", "black"]).unwrap().into(),
    }
}
