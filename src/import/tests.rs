//! Nothing is dropped silently. These judge by what an import prints, and know nothing of how it keeps account.

use serde_json::Value;

use super::{Imported, convert, note::NoteKind, source::Source};
use crate::offline::manifest;

const LIBRARY: &str = include_str!("../../tests/suite/import/library.yaml");

/// A node of one of the objects.
#[derive(Clone, Debug)]
struct Node {
    object: usize,
    pointer: String,
    /// As a note would name it.
    field: String,
}

fn library() -> Vec<Value> {
    let documents = manifest::documents("library", LIBRARY.into()).ok().unwrap();
    documents.into_iter().map(|document| document.object).collect()
}

/// Without the schema's verdict, which takes most of the time and says nothing of the input's fields.
fn import(objects: &[Value]) -> Imported {
    let sources: Vec<_> = objects.iter().map(|object| Source::new(object.clone(), None, None)).collect();
    let resources = convert(&sources, "cluster.local").into_iter().map(|resource| resource.manifest).collect();
    Imported { resources, notes: sources.iter().flat_map(Source::finish).collect() }
}

fn child(parent: &Node, key: &str) -> Node {
    let field = format!("{}.{key}", parent.field).trim_start_matches('.').into();
    Node { object: parent.object, pointer: format!("{}/{}", parent.pointer, key.replace('/', "~1")), field }
}

fn nodes(objects: &[Value]) -> Vec<Node> {
    let root = |object| Node { object, pointer: String::new(), field: String::new() };
    let (mut found, mut pending) = (Vec::new(), (0..objects.len()).map(root).collect::<Vec<_>>());
    while let Some(node) = pending.pop() {
        match objects[node.object].pointer(&node.pointer).unwrap() {
            Value::Object(fields) => pending.extend(fields.keys().map(|key| child(&node, key))),
            Value::Array(items) => {
                pending.extend((0..items.len()).map(|index| Node {
                    field: format!("{}[{index}]", node.field),
                    ..child(&node, &index.to_string())
                }))
            }
            _ => {}
        }
        found.push(node);
    }
    found
}

/// Gives a leaf another value, or a map an unknown field. Returns the leaf that is new.
fn edit(objects: &mut [Value], node: &Node, random: &mut fastrand::Rng) -> Option<Node> {
    let value = objects[node.object].pointer_mut(&node.pointer)?;
    *value = match &mut *value {
        Value::Object(fields) => {
            fields.insert("unheardOf".into(), if random.bool() { "of".into() } else { 7.into() });
            return Some(child(node, "unheardOf"));
        }
        Value::Array(_) | Value::Null => return None,
        Value::Bool(is_set) => (!*is_set).into(),
        Value::Number(number) if random.u8(..4) > 0 => (number.as_i64().unwrap_or(0) + 1).into(),
        Value::String(text) if random.u8(..4) > 0 => format!("{text}x").into(),
        _ => ["another type"].into(),
    };
    Some(node.clone())
}

fn is_reported(imported: &Imported, objects: &[Value], leaf: &Node) -> bool {
    let object = &objects[leaf.object];
    let name = match (object["kind"].as_str(), object["metadata"]["name"].as_str()) {
        (None, _) => "document".into(),
        (Some(kind), None) => kind.into(),
        (Some(kind), Some(name)) => format!("{kind} {name}"),
    };
    let mut notes = imported.notes.iter().filter(|note| note.object == name);
    notes.any(|note| {
        let rest = leaf.field.strip_prefix(&note.field);
        let is_within =
            rest.is_some_and(|rest| note.field.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']));
        // A guess, or an error in the result, does not say that a field is gone.
        is_within && !matches!(note.kind, NoteKind::Review | NoteKind::Invalid)
    })
}

/// An edit that neither changes the resources nor is reported would be to a field that is ignored.
fn ignored_fields(objects: &[Value], nodes: &[Node], random: &mut fastrand::Rng) -> Vec<String> {
    let before = import(objects);
    let mut ignored = Vec::new();
    for node in nodes {
        let mut edited = objects.to_vec();
        let Some(leaf) = edit(&mut edited, node, random) else { continue };
        let after = import(&edited);
        if after.resources == before.resources && !is_reported(&after, &edited, &leaf) {
            ignored.push(format!("{} {}", objects[leaf.object]["kind"], leaf.field));
        }
    }
    ignored
}

#[test]
fn every_field_changes_the_result_or_is_reported() {
    let objects = library();
    assert_eq!(ignored_fields(&objects, &nodes(&objects), &mut fastrand::Rng::with_seed(1)), [""; 0]);
}

#[test]
fn that_holds_too_when_other_fields_are_missing_or_wrong() {
    let mut ignored = Vec::new();
    for seed in 0..25 {
        let (mut objects, mut random) = (library(), fastrand::Rng::with_seed(seed));
        for node in random.choose_multiple(nodes(&objects), 20) {
            if random.bool() {
                edit(&mut objects, &node, &mut random);
            } else if let Some(value) = objects[node.object].pointer_mut(&node.pointer) {
                *value = Value::Null;
            }
        }
        let sample = random.choose_multiple(nodes(&objects), 20);
        ignored.extend(ignored_fields(&objects, &sample, &mut random).into_iter().map(|field| (seed, field)));
    }
    assert_eq!(ignored, [], "by seed");
}
