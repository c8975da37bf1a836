//! What must hold. Some properties are checked at each write or plan, and the others once the run has come to rest.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use skiperator_actors::Store;

use crate::{
    cluster::Cluster,
    object::{NAMESPACE, Object, ObjectKind},
    server::{Reply, Request, Verb},
    toy::{FACT, Inputs, PART, PartState, TOY, ToySpec, ToyStatus, wanted_part},
    world::{Occurrence, World},
};

#[derive(Clone, Copy, Debug)]
pub enum Property {
    /// Each toy ends up with the parts that it wants and can have, no others, and a status that says so. The store
    /// ends up with what the cluster holds.
    Converges,
    /// No write reaches a foreign part, another toy's part, a namesake's status or a value that a user set.
    TouchesOnlyItsOwn,
    /// No plan sees an older version of an object than an earlier plan saw, or than the reply to a write brought.
    NeverActsOnOlderVersion,
    /// Each toy's last plan was made from the toy and the fact as they are in the end.
    LosesNoWakeUp,
    /// At rest nothing is planned or requested, except to renew a watch or to look at a name that no watch covers.
    SilentAtRest,
    NeverPanics,
}

pub struct Violation {
    pub property: Property,
    pub detail: String,
}

/// What one process of the operator has been seen to know and do.
#[derive(Default)]
pub struct Observations {
    pub at_rest: bool,
    versions: BTreeMap<(ObjectKind, String), SeenVersion>,
    last_plans: BTreeMap<String, Inputs>,
    watched: BTreeSet<ObjectKind>,
}

#[derive(Clone, Copy, Debug, Default)]
struct SeenVersion {
    newest: u64,
    /// The object has been seen to be gone since, so even `newest` is out of date.
    gone: bool,
}

pub fn check_overwrite(world: &mut World, kind: ObjectKind, live: &Object, new: &Object) {
    let is_own = match kind {
        ObjectKind::Part => {
            let same_label = live.toy_label().is_some() && live.toy_label() == new.toy_label();
            let same_owner = live.owner_uid().is_some() && live.owner_uid() == new.owner_uid();
            same_label || same_owner
        }
        ObjectKind::Toy => {
            let mut set_by_user = live.spec.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
            let keeps_spec = set_by_user.all(|(field, value)| new.spec[field] == *value);
            keeps_spec && (new.status == live.status || new.status["inputs"]["uid"] == live.metadata.uid)
        }
        ObjectKind::Fact => false,
    };
    if !is_own {
        world.violate(Property::TouchesOnlyItsOwn, format!("overwrote {} with {}", live.to_json(), new.to_json()));
    }
}

pub fn check_delete(world: &mut World, live: &Object) {
    if live.toy_label().is_none() && live.owner_uid().is_none() {
        world.violate(Property::TouchesOnlyItsOwn, format!("deleted {}", live.to_json()));
    }
}

pub fn observe_request(world: &mut World, request: &Request) {
    let is_allowed_at_rest = match request.verb {
        Verb::Watch { .. } => {
            world.observations.watched.insert(request.kind);
            true
        }
        Verb::List { .. } if world.observations.watched.contains(&request.kind) => {
            world.occurrences.insert(Occurrence::Relist);
            false
        }
        Verb::CurrentVersion => true,
        Verb::Get => request.kind == ObjectKind::Part && is_unwatched_part(&world.cluster, &request.name),
        _ => false,
    };
    if world.observations.at_rest && !is_allowed_at_rest {
        world.violate(Property::SilentAtRest, format!("sent {}", request.describe()));
    }
}

pub fn observe_reply(world: &mut World, request: &Request, reply: &Reply) {
    if let (Verb::Create(_) | Verb::Update(_) | Verb::MergePatch(_), Ok(json)) = (&request.verb, reply) {
        let version = serde_json::from_str::<Object>(json).unwrap().version();
        let seen = world.observations.versions.entry((request.kind, request.name.clone())).or_default();
        if version > seen.newest {
            *seen = SeenVersion { newest: version, gone: false };
        }
    }
}

/// Reads the store itself, because a read through the plan's view would subscribe, and so hide a lost wake-up.
pub fn observe_plan(world: &mut World, store: &Store, toy: &str, inputs: &Inputs) {
    world.note(format!("plan {toy} from {inputs:?}"));
    world.observations.last_plans.insert(toy.into(), inputs.clone());
    if world.observations.at_rest && !wants_unwatched_part(&world.cluster, toy) {
        world.violate(Property::SilentAtRest, format!("planned {toy}"));
    }
    for kind in ObjectKind::ALL {
        for name in kind.names() {
            check_version(world, kind, name, version_in_store(store, kind, name));
        }
    }
}

fn version_in_store(store: &Store, kind: ObjectKind, name: &str) -> Option<u64> {
    match kind {
        ObjectKind::Toy => store.resource(&TOY.id(NAMESPACE, name)).map(|toy| toy.version),
        ObjectKind::Part => store.record(&PART.id(NAMESPACE, name)).map(|part| part.version),
        ObjectKind::Fact => store.record(&FACT.id(NAMESPACE, name)).map(|fact| fact.version),
    }
}

fn check_version(world: &mut World, kind: ObjectKind, name: &str, version: Option<u64>) {
    let seen = world.observations.versions.entry((kind, name.into())).or_default();
    match version {
        None => seen.gone = true,
        Some(version) if version > seen.newest => *seen = SeenVersion { newest: version, gone: false },
        Some(version) if version == seen.newest && !seen.gone => {}
        Some(version) => {
            let detail = format!("planned with {kind:?} {name} at v{version}, after {seen:?}");
            world.violate(Property::NeverActsOnOlderVersion, detail);
        }
    }
}

pub fn check_no_wake_up_was_lost(world: &mut World) {
    for name in ObjectKind::Toy.names() {
        let Some(toy) = world.cluster.get(ObjectKind::Toy, name) else { continue };
        let (current, planned) = (current_inputs(&world.cluster, toy), world.observations.last_plans.get(name));
        if planned != Some(&current) {
            let detail = format!("{name} was last planned from {planned:?}, not from {current:?}");
            world.violate(Property::LosesNoWakeUp, detail);
        }
    }
}

/// A wrong record may do no harm in this run, but would with the next edit.
pub fn check_store_matches_cluster(world: &mut World, store: &Store) {
    for kind in ObjectKind::ALL {
        for name in kind.names() {
            let is_watched = |object: &&Object| kind != ObjectKind::Part || object.toy_label().is_some();
            let live = world.cluster.get(kind, name).filter(is_watched).map(Object::version);
            let known = version_in_store(store, kind, name);
            if known != live {
                let detail = format!("the store has {kind:?} {name} at version {known:?}, and the cluster at {live:?}");
                world.violate(Property::Converges, detail);
            }
        }
    }
}

pub fn check_converged(world: &mut World) {
    let cluster = &world.cluster;
    let toys = cluster.all(ObjectKind::Toy).map(|toy| check_toy(cluster, toy));
    let parts = cluster.all(ObjectKind::Part).map(|part| check_part_is_wanted(cluster, part));
    let first_problem = toys.chain(parts).find_map(Result::err);
    if let Some(detail) = first_problem {
        world.violate(Property::Converges, detail);
    }
    if ObjectKind::Toy.names().iter().any(|toy| wants_unwatched_part(&world.cluster, toy)) {
        world.occurrences.insert(Occurrence::NameTakenAtRest);
    }
}

fn check_toy(cluster: &Cluster, toy: &Object) -> Result<(), String> {
    let (toy_name, spec, inputs) = (toy.metadata.name.as_str(), spec_of(toy), current_inputs(cluster, toy));
    if spec.size.is_none() {
        return Err(format!("{toy_name} did not get its default size"));
    }
    let mut parts = BTreeMap::new();
    for name in &spec.parts {
        let part = cluster.get(ObjectKind::Part, name).ok_or_else(|| format!("{toy_name} lacks its {name}"))?;
        let is_own = belongs_to(part, toy);
        let wanted = wanted_part(name, toy_name, &spec, &inputs);
        let is_as_wanted = part.spec == wanted.spec
            && part.toy_label() == wanted.toy_label()
            && part.owner_uid() == wanted.owner_uid();
        if is_own && !is_as_wanted {
            return Err(format!("{toy_name} has {}, but wants {}", part.to_json(), wanted.to_json()));
        }
        parts.insert(name.clone(), if is_own { PartState::Ready } else { PartState::Taken });
    }
    let expected = ToyStatus { inputs, parts };
    if ToyStatus::deserialize(&toy.status).ok().as_ref() != Some(&expected) {
        return Err(format!("{toy_name} has the status {}, not {expected:?}", toy.status));
    }
    Ok(())
}

fn check_part_is_wanted(cluster: &Cluster, part: &Object) -> Result<(), String> {
    let (name, Some(owner)) = (&part.metadata.name, part.toy_label()) else { return Ok(()) };
    let toy = cluster.get(ObjectKind::Toy, owner).ok_or_else(|| format!("{name} outlives {owner}"))?;
    let wanted = spec_of(toy).parts;
    // The runtime prunes a child only once those that may replace it exist.
    let awaits_replacement =
        wanted.iter().any(|other| cluster.get(ObjectKind::Part, other).is_some_and(|other| !belongs_to(other, toy)));
    if wanted.contains(name) || awaits_replacement { Ok(()) } else { Err(format!("{name} of {owner} is left over")) }
}

fn belongs_to(part: &Object, toy: &Object) -> bool {
    part.toy_label() == Some(&toy.metadata.name) || part.owner_uid() == Some(&toy.metadata.uid)
}

fn spec_of(toy: &Object) -> ToySpec {
    ToySpec::deserialize(&toy.spec).unwrap()
}

fn current_inputs(cluster: &Cluster, toy: &Object) -> Inputs {
    let fact = cluster.get(ObjectKind::Fact, &spec_of(toy).fact);
    let colour = fact.map(|fact| fact.spec.as_str().unwrap().to_owned());
    Inputs { uid: toy.metadata.uid.clone(), generation: toy.metadata.generation, colour }
}

fn is_unwatched_part(cluster: &Cluster, name: &str) -> bool {
    cluster.get(ObjectKind::Part, name).is_some_and(|part| part.toy_label().is_none())
}

fn wants_unwatched_part(cluster: &Cluster, toy: &str) -> bool {
    let Some(toy) = cluster.get(ObjectKind::Toy, toy) else { return false };
    spec_of(toy).parts.iter().any(|part| is_unwatched_part(cluster, part))
}
