//! A planned child, as a pass holds it until its turn comes.

use std::sync::Arc;

use crate::model::{child::Child, json::encode, wanted::Wanted};

/// How the bodies of a plan's children are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Parsed,
    /// It takes a tenth of the room, which is worth the time where the plan is large.
    Text,
}

pub(crate) struct Target {
    /// Without its body, if that is kept as text.
    pub(super) child: Arc<Child>,
    /// Unset if the child is held.
    pub(super) wanted: Option<Arc<Wanted>>,
    text: Option<Box<str>>,
}

impl Target {
    pub fn new(mut child: Child, storage: Storage) -> Self {
        let wanted = child.body.as_ref().map(|body| Arc::new(Wanted::new(child.id.kind, body)));
        let text = child.body.take_if(|_| storage == Storage::Text).map(|body| encode(&body).into());
        Self { child: Arc::new(child), wanted, text }
    }

    pub(super) fn child_with_body(&self) -> Arc<Child> {
        let Some(text) = &self.text else { return self.child.clone() };
        let body = serde_json::from_str(text).expect("what was encoded can be parsed");
        Arc::new(Child { body: Some(body), ..Child::clone(&self.child) })
    }
}
