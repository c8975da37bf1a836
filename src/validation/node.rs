//! A place in an object: its value, the way to it, and somewhere to note what is wrong with it.

use std::{cell::RefCell, collections::HashSet, hash::Hash};

use serde_json::Value;

use crate::cluster::summaries::items;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub struct Fault {
    pub path: Vec<OwnedStep>,
    /// What is wrong, and the cure. It follows the name of the user's field.
    pub message: String,
}

/// A [`Step`] that outlives the object.
pub enum OwnedStep {
    Key(String),
    Index(usize),
}

impl OwnedStep {
    pub fn borrowed(&self) -> Step<'_> {
        match self {
            Self::Key(key) => Step::Key(key),
            Self::Index(index) => Step::Index(*index),
        }
    }
}

/// A field that is absent is a node too, so that it can be reported as required.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    /// Unset in the first pass of [`faults_in`].
    path: Option<Vec<Step<'a>>>,
    faults: &'a RefCell<Vec<Fault>>,
}

pub fn faults_in(object: &Value, check: impl Fn(&Node)) -> Vec<Fault> {
    let pass = |path| {
        let faults = RefCell::default();
        check(&Node { value: object, path, faults: &faults });
        faults.into_inner()
    };
    // Most objects have none, and keeping the way to each node would be much of the work.
    if pass(None).is_empty() { Vec::new() } else { pass(Some(Vec::new())) }
}

impl<'a> Node<'a> {
    fn step(&self, step: Step<'a>, value: &'a Value) -> Self {
        Self { value, path: self.path.as_ref().map(|path| [&path[..], &[step]].concat()), faults: self.faults }
    }

    pub fn get(&self, key: &'a str) -> Self {
        self.step(Step::Key(key), &self.value[key])
    }

    /// The field, if it is set.
    pub fn optional(&self, key: &'a str) -> Option<Self> {
        self.value.get(key).map(|value| self.step(Step::Key(key), value))
    }

    pub fn list(&self, key: &'a str) -> Vec<Self> {
        self.optional(key).map(|list| list.items()).unwrap_or_default()
    }

    pub fn items(&self) -> Vec<Self> {
        items(self.value).enumerate().map(|(index, item)| self.step(Step::Index(index), item)).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), self.step(Step::Key(key), value))).collect()
    }

    /// Empty if it is unset, which Kubernetes treats alike.
    pub fn text(&self) -> &'a str {
        self.value.as_str().unwrap_or_default()
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub fn refuse(&self, message: impl Into<String>) {
        let owned = |step: &Step| match *step {
            Step::Key(key) => OwnedStep::Key(key.into()),
            Step::Index(index) => OwnedStep::Index(index),
        };
        self.faults
            .borrow_mut()
            .push(Fault { path: self.path.iter().flatten().map(owned).collect(), message: message.into() });
    }

    pub fn required(&self) {
        if self.text().is_empty() {
            self.refuse("is required");
        }
    }

    /// Text that is required. `form` completes "must be".
    pub fn must_be(&self, is_valid: impl Fn(&str) -> bool, form: &str) {
        self.required();
        self.may_be(is_valid, form);
    }

    /// Text that can be left empty.
    pub fn may_be(&self, is_valid: impl Fn(&str) -> bool, form: &str) {
        if !self.text().is_empty() && !is_valid(self.text()) {
            self.refuse(format!("{:?} must be {form}", self.text()));
        }
    }

    pub fn one_of(&self, choices: &[&str]) {
        if !choices.contains(&self.text()) {
            self.refuse(format!("must be one of {}", choices.join(", ")));
        }
    }

    /// Holds of a number that is unset, as does [`Node::between`].
    pub fn at_least(&self, least: i64) {
        if self.value.as_i64().is_some_and(|number| number < least) {
            self.refuse(format!("must be at least {least}"));
        }
    }

    pub fn between(&self, least: i64, most: i64) {
        if let Some(number) = self.value.as_i64().filter(|number| !(least..=most).contains(number)) {
            self.refuse(format!("{number} is not between {least} and {most}"));
        }
    }
}

/// The nodes that have the key of an earlier one.
pub fn repeats<'n, 'a, K: Eq + Hash>(nodes: &'n [Node<'a>], key: impl Fn(&Node<'a>) -> K) -> Vec<&'n Node<'a>> {
    let mut seen = HashSet::new();
    nodes.iter().filter(|node| !seen.insert(key(node))).collect()
}
