//! An object that a plan wants to exist.

use serde_json::Value;

use crate::model::{id::Id, json::strip_empty, kind::Phase};

#[derive(Clone, Debug)]
pub struct Child {
    pub id: Id,
    pub phase: Phase,
    /// The whole object as the API server would store it. `None` keeps what exists, and creates nothing.
    pub body: Option<Value>,
    /// JSON pointers to fields whose live value an update keeps.
    pub keep: &'static [&'static str],
    /// One that a deleted namesake of the owner left behind is deleted and made anew, not adopted.
    pub disposable: bool,
}

impl Child {
    /// Fields of `body` that are null or an empty list are dropped.
    pub fn new(id: Id, mut body: Value) -> Self {
        strip_empty(&mut body);
        Self { phase: id.kind.phase, id, body: Some(body), keep: &[], disposable: false }
    }

    /// A child to leave as it is.
    pub fn held(id: Id) -> Self {
        Self { phase: id.kind.phase, id, body: None, keep: &[], disposable: false }
    }
}
