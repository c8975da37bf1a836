//! An object of the input, and the account of which of its fields have been dealt with.
//!
//! A field leaves the account by being taken or by being explained. Whatever is still in it at the end is reported,
//! so a field that this code has never heard of cannot go missing.

use std::{cell::RefCell, collections::HashSet};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::note::{Note, NoteKind, Place};
use crate::{offline::manifest::Document, syntax::to_json};

/// What remains in these is listed entry by entry, even if that is all of them.
const ITEMIZED: [&str; 5] = ["metadata", "spec", "annotations", "labels", "securityContext"];

pub struct Source {
    /// Boxed, so that the root keeps its address when the source moves.
    object: Box<Value>,
    /// Gives the lines. An object from a cluster has none.
    document: Option<Document>,
    /// As the object or the command line gives it.
    pub given_namespace: Option<String>,
    /// The addresses of the nodes that have been dealt with. `object` never changes, so they are stable, and unlike
    /// paths they cannot be confused by a key with a dot in it.
    settled: RefCell<HashSet<*const Value>>,
    notes: RefCell<Vec<Note>>,
}

impl Source {
    pub fn new(mut object: Value, document: Option<Document>, namespace: Option<&str>) -> Self {
        make_numbers_whole(&mut object);
        let own = object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty());
        let given_namespace = own.or(namespace).map(String::from);
        let object = Box::new(object);
        Self { object, document, given_namespace, settled: RefCell::default(), notes: RefCell::default() }
    }

    pub fn api_version(&self) -> &str {
        self.object["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.object["kind"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.given_namespace.as_deref().unwrap_or("default")
    }

    pub fn root(&self) -> Field<'_> {
        Field { source: self, value: &self.object, path: String::new() }
    }

    /// A field, by keys with dots between them.
    pub fn at(&self, path: &str) -> Field<'_> {
        self.root().at(path)
    }

    pub fn is_settled(&self) -> bool {
        self.root().is_settled()
    }

    /// The notes that were made, and one for each field that remains.
    pub fn finish(&self) -> Vec<Note> {
        self.root().report_remains();
        self.notes.take()
    }

    fn describe(&self) -> String {
        let namespace = self.given_namespace.as_ref().map(|name| format!("{name}/")).unwrap_or_default();
        match (self.kind(), self.name()) {
            ("", _) => "document".into(),
            (kind, "") => kind.into(),
            (kind, name) => format!("{kind} {namespace}{name}"),
        }
    }
}

/// kubectl sends `1e3` and `1.0` as whole numbers.
fn make_numbers_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_numbers_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_numbers_whole),
        _ => {
            let is_whole = |number: &f64| value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15;
            if let Some(whole) = value.as_f64().filter(is_whole) {
                *value = (whole as i64).into();
            }
        }
    }
}

/// A place in a [`Source`]. Its value is null if the object has nothing there. Reading it settles nothing.
#[derive(Clone)]
pub struct Field<'a> {
    pub source: &'a Source,
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn key(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) };
        Self { source: self.source, value: &self.value[key], path }
    }

    pub fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |field, key| field.key(key))
    }

    pub fn items(&self) -> Vec<Self> {
        let item = |(index, value)| Self { source: self.source, value, path: format!("{}[{index}]", self.path) };
        self.value.as_array().into_iter().flatten().enumerate().map(item).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.value.as_object().into_iter().flatten().map(|(key, _)| (key.as_str(), self.key(key))).collect()
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    /// Unset if it is empty too, which Kubernetes treats alike.
    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    /// Reads the field as a `T`, which the caller must put in the result. Only the leaves that `T` holds unchanged
    /// are settled, so an unknown field within it remains.
    pub fn take<T: Serialize + DeserializeOwned>(&self) -> Option<T> {
        let taken = T::deserialize(self.value).ok().filter(|_| self.exists())?;
        self.settle_where_equal(&to_json(&taken));
        Some(taken)
    }

    /// Takes each item that is a `T`. The others remain.
    pub fn take_each<T: Serialize + DeserializeOwned>(&self) -> Vec<T> {
        self.items().iter().filter_map(Self::take).collect()
    }

    /// Settles the field if the result has this value anyway, as a default of the API server or of the operator.
    pub fn same_as(&self, ours: impl Into<Value>) -> bool {
        let is_same = *self.value == ours.into();
        if is_same {
            self.settle();
        }
        is_same
    }

    /// For what only ties the input together or records its state, and for what the caller has carried over itself.
    pub fn settle(&self) {
        if self.exists() {
            self.source.settled.borrow_mut().insert(self.value);
        }
    }

    /// Reports all of the field, if it is there, with a better reason than that it remains.
    pub fn leave_out(&self, message: impl Into<String>) {
        self.explain(NoteKind::LeftOut, message);
    }

    /// Settles all of the field with a note, if it is there.
    pub fn explain(&self, kind: NoteKind, message: impl Into<String>) {
        if self.exists() {
            self.note(kind, message);
            self.settle();
        }
    }

    /// A note that settles nothing. The field need not be there.
    pub fn note(&self, kind: NoteKind, message: impl Into<String>) {
        let place = |document: &Document| Place { file: document.source.name.clone(), line: document.line(&self.path) };
        self.source.notes.borrow_mut().push(Note {
            kind,
            message: message.into(),
            place: self.source.document.as_ref().map(place),
            object: self.source.describe(),
            field: self.path.clone(),
        });
    }

    pub fn is_settled(&self) -> bool {
        self.source.settled.borrow().contains(&std::ptr::from_ref(self.value))
    }

    fn children(&self) -> Vec<Self> {
        self.entries().into_iter().map(|(_, field)| field).chain(self.items()).collect()
    }

    fn settle_where_equal(&self, kept: &Value) {
        if self.value == kept {
            return self.settle();
        }
        self.entries().iter().for_each(|(key, field)| field.settle_where_equal(&kept[key]));
        self.items().iter().enumerate().for_each(|(index, field)| field.settle_where_equal(&kept[index]));
    }

    /// Null, and a list or map with nothing in it, mean the same as no field.
    fn has_remains(&self) -> bool {
        let is_collection = self.value.is_object() || self.value.is_array();
        self.exists() && !self.is_settled() && (!is_collection || self.children().iter().any(Self::has_remains))
    }

    fn is_untouched(&self) -> bool {
        !self.is_settled() && self.children().iter().all(Self::is_untouched)
    }

    fn report_remains(&self) {
        if !self.has_remains() {
            return;
        }
        let is_itemized = self.value.is_object() && ITEMIZED.iter().any(|key| self.path.ends_with(key));
        if self.text().is_some_and(|text| text.parse::<i64>().is_ok()) {
            let message = "there is no counterpart for this field, or it takes a number without quotes";
            self.note(NoteKind::LeftOut, message);
        } else if self.is_untouched() && !is_itemized {
            self.note(NoteKind::LeftOut, "there is no counterpart for this field, or for the value that it has");
        } else {
            self.children().iter().for_each(Self::report_remains);
        }
    }
}
