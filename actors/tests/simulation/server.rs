//! The API server's verbs, with Kubernetes's conflicts and preconditions. Like the real one, it enforces only the
//! preconditions that a request carries.

use fastrand::Rng;
use http::{Method, StatusCode};
use serde_json::Value;

use crate::{
    faults::Fault,
    object::{Object, ObjectKind, TOY_LABEL},
    properties,
    world::{Occurrence, World},
};

/// A JSON body, or the status of a refusal.
pub type Reply = Result<String, StatusCode>;

#[derive(Clone)]
pub struct Request {
    pub kind: ObjectKind,
    /// Empty for a list or a watch.
    pub name: String,
    pub verb: Verb,
}

#[derive(Clone)]
pub enum Verb {
    List {
        selector: Selector,
        start: ListStart,
    },
    Watch {
        selector: Selector,
        after_version: u64,
    },
    /// A list that is asked for its version alone.
    CurrentVersion,
    Get,
    Create(Object),
    Update(Object),
    MergePatch(Value),
    PatchStatus(Vec<Value>),
    Delete {
        preconditions: Value,
    },
    /// An event about a toy. It is not kept.
    CreateEvent,
}

#[derive(Clone)]
pub enum ListStart {
    Latest,
    Cached,
    Token(String),
}

#[derive(Clone, Copy)]
pub enum Selector {
    Everything,
    HasToyLabel,
}

impl Selector {
    pub fn matches(self, object: &Object) -> bool {
        match self {
            Self::Everything => true,
            Self::HasToyLabel => object.toy_label().is_some(),
        }
    }
}

impl Request {
    /// Panics at a request that the simulation does not know, which fails the run.
    pub fn parse(head: &http::request::Parts, body: &[u8]) -> Self {
        let json = || serde_json::from_slice::<Value>(body).unwrap();
        let object = || serde_json::from_slice::<Object>(body).unwrap();
        let parameter = |name: &str| {
            let mut pairs = head.uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
        };
        let selector = match parameter("labelSelector") {
            None => Selector::Everything,
            Some(TOY_LABEL) => Selector::HasToyLabel,
            Some(other) => panic!("unknown selector {other}"),
        };

        let segments: Vec<&str> = head.uri.path().split('/').collect();
        let (plural, rest) = match segments.as_slice() {
            ["", "api", "v1", "namespaces", _, plural, rest @ ..] | ["", "api", "v1", plural, rest @ ..] => {
                (*plural, rest)
            }
            _ => panic!("unknown path {}", head.uri),
        };
        let kind = match plural {
            "toys" | "events" => ObjectKind::Toy,
            "parts" => ObjectKind::Part,
            "facts" => ObjectKind::Fact,
            _ => panic!("unknown kind {plural}"),
        };
        let mut name = rest.first().copied().unwrap_or_default().to_owned();
        let verb = match (&head.method, rest) {
            (&Method::GET, []) if parameter("watch").is_some() => {
                Verb::Watch { selector, after_version: parameter("resourceVersion").unwrap().parse().unwrap() }
            }
            (&Method::GET, []) if parameter("limit") == Some("1") => Verb::CurrentVersion,
            (&Method::GET, []) => {
                let start = match (parameter("resourceVersion"), parameter("continue")) {
                    (None, None) => ListStart::Latest,
                    (Some("0"), None) => ListStart::Cached,
                    (None, Some(token)) => ListStart::Token(token.into()),
                    _ => panic!("Kubernetes refuses the list {}", head.uri),
                };
                Verb::List { selector, start }
            }
            (&Method::GET, [_]) => Verb::Get,
            (&Method::POST, []) if plural == "events" => {
                name = json()["involvedObject"]["name"].as_str().unwrap().into();
                Verb::CreateEvent
            }
            (&Method::POST, []) => {
                let object = object();
                name = object.metadata.name.clone();
                Verb::Create(object)
            }
            (&Method::PUT, [_]) => Verb::Update(object()),
            (&Method::PATCH, [_]) => Verb::MergePatch(json()),
            (&Method::PATCH, [_, "status"]) => Verb::PatchStatus(serde_json::from_slice(body).unwrap()),
            (&Method::DELETE, [_]) => Verb::Delete { preconditions: json()["preconditions"].take() },
            _ => panic!("unknown request {} {}", head.method, head.uri),
        };
        Self { kind, name, verb }
    }

    pub fn describe(&self) -> String {
        let verb = match self.verb {
            Verb::List { .. } => "list",
            Verb::Watch { .. } => "watch",
            Verb::CurrentVersion => "read the version of",
            Verb::Get => "get",
            Verb::Create(_) => "create",
            Verb::Update(_) => "update",
            Verb::MergePatch(_) => "patch",
            Verb::PatchStatus(_) => "patch status of",
            Verb::Delete { .. } => "delete",
            Verb::CreateEvent => "create event about",
        };
        format!("{verb} {:?} {}", self.kind, self.name).trim_end().into()
    }
}

/// Carries out a request at one instant. For a watch, that is only to accept it.
pub fn handle(world: &mut World, request: &Request, rng: &mut Rng) -> Reply {
    let (kind, name) = (request.kind, request.name.as_str());
    let live = world.cluster.stored(kind, name).cloned();
    match (&request.verb, live) {
        (Verb::List { selector, start }, _) => list(world, request, *selector, start, rng),
        (Verb::CurrentVersion, _) => Ok(format!(r#"{{"metadata":{{"resourceVersion":"{}"}}}}"#, world.cluster.version)),
        (Verb::Watch { .. } | Verb::CreateEvent, _) => Ok("{}".into()),
        (Verb::Create(object), None) => Ok(world.cluster.put(kind, object.clone()).json.clone()),
        (Verb::Create(_), Some(_)) => conflict(world, Occurrence::CreateConflict),
        (_, None) => Err(StatusCode::NOT_FOUND),
        (Verb::Get, Some(live)) => Ok(live.json.clone()),
        (Verb::Update(object), Some(live)) => update(world, kind, &live.object, object),
        (Verb::MergePatch(patch), Some(live)) => merge_patch(world, kind, &live.object, patch),
        (Verb::PatchStatus(operations), Some(live)) => patch_status(world, kind, &live.object, operations),
        (Verb::Delete { preconditions }, Some(live)) => delete(world, kind, &live.object, preconditions),
    }
}

/// All pages are from the version of the first. The token is that version and the number of objects already sent.
fn list(world: &mut World, request: &Request, selector: Selector, start: &ListStart, rng: &mut Rng) -> Reply {
    let (version, sent) = match start {
        ListStart::Token(token) => {
            let (version, sent) = token.split_once('-').unwrap();
            (version.parse().unwrap(), sent.parse().unwrap())
        }
        ListStart::Cached if world.inject(Fault::ListLags, &request.describe(), rng) => {
            (world.cluster.version - rng.u64(1..30), 0)
        }
        ListStart::Latest | ListStart::Cached => (world.cluster.version, 0),
    };
    if matches!(start, ListStart::Token(_)) && world.inject(Fault::ListExpired, &request.describe(), rng) {
        return Err(StatusCode::GONE);
    }
    let snapshot = world.cluster.snapshot(request.kind, version);
    let matching = snapshot.iter().filter(|stored| selector.matches(&stored.object));
    let mut items: Vec<&str> = matching.skip(sent).map(|stored| stored.json.as_str()).collect();
    let mut next = String::new();
    if items.len() > 1 && world.inject(Fault::ListPaged, &request.describe(), rng) {
        items.truncate(1);
        next = format!("{version}-{}", sent + 1);
    }
    Ok(format!(r#"{{"metadata":{{"resourceVersion":"{version}","continue":"{next}"}},"items":[{}]}}"#, items.join(",")))
}

fn update(world: &mut World, kind: ObjectKind, live: &Object, object: &Object) -> Reply {
    if !meets(live, &object.metadata.uid, &object.metadata.resource_version) {
        return conflict(world, Occurrence::UpdateConflict);
    }
    world.occurrences.insert(Occurrence::PartUpdated);
    Ok(overwrite(world, kind, live, Object { status: live.status.clone(), ..object.clone() }))
}

fn merge_patch(world: &mut World, kind: ObjectKind, live: &Object, patch: &Value) -> Reply {
    if !meets_fields(live, &patch["metadata"]) {
        return conflict(world, Occurrence::PatchConflict);
    }
    let mut patched = live.clone();
    for (field, value) in patch["spec"].as_object().expect("only fields of the spec are patched") {
        patched.spec[field] = value.clone();
    }
    Ok(overwrite(world, kind, live, patched))
}

fn patch_status(world: &mut World, kind: ObjectKind, live: &Object, operations: &[Value]) -> Reply {
    let mut patched = live.clone();
    for operation in operations {
        match (operation["op"].as_str(), operation["path"].as_str()) {
            (Some("test"), Some("/metadata/uid")) if operation["value"] == live.metadata.uid => {}
            (Some("test"), Some("/metadata/uid")) => {
                world.occurrences.insert(Occurrence::StatusForNamesakeRefused);
                return Err(StatusCode::UNPROCESSABLE_ENTITY);
            }
            (Some("add"), Some("/status")) => patched.status = operation["value"].clone(),
            _ => panic!("unknown operation {operation}"),
        }
    }
    Ok(overwrite(world, kind, live, patched))
}

fn delete(world: &mut World, kind: ObjectKind, live: &Object, preconditions: &Value) -> Reply {
    if !meets_fields(live, preconditions) {
        return conflict(world, Occurrence::DeleteConflict);
    }
    properties::check_delete(world, live);
    world.occurrences.insert(Occurrence::PartDeleted);
    world.cluster.delete(kind, &live.metadata.name);
    Ok("{}".into())
}

fn overwrite(world: &mut World, kind: ObjectKind, live: &Object, new: Object) -> String {
    properties::check_overwrite(world, kind, live, &new);
    world.cluster.put(kind, new).json.clone()
}

/// An empty precondition is always met.
fn meets(live: &Object, uid: &str, version: &str) -> bool {
    (uid.is_empty() || uid == live.metadata.uid) && (version.is_empty() || version == live.metadata.resource_version)
}

fn meets_fields(live: &Object, fields: &Value) -> bool {
    meets(live, fields["uid"].as_str().unwrap_or_default(), fields["resourceVersion"].as_str().unwrap_or_default())
}

fn conflict(world: &mut World, occurrence: Occurrence) -> Reply {
    world.occurrences.insert(occurrence);
    Err(StatusCode::CONFLICT)
}
