//! What is kept of any object but a resource: hashes, and a few fields.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::model::{
    content::{UidHash, WRITTEN_BY_US, content_hash, hash, mark},
    conventions::Conventions,
    id::Id,
    json::encode,
    kind::WatchScope,
    meta::Meta,
    parts::{Parts, index_keys},
    resource::Resource,
};

/// What is known of a child, or of an object that plans read.
#[derive(Clone, Debug)]
pub struct Record {
    pub id: Id,
    pub uid: Box<str>,
    pub version: u64,
    pub created: Timestamp,
    /// The resource that its labels say it belongs to.
    pub owner: Option<Id>,
    pub ignored: bool,
    pub terminating: bool,
    /// It has the owner's labels, but something else made it, as a CronJob makes Jobs. It is never pruned.
    pub indirect: bool,
    /// More than its labels says that it is ours: an owner reference, our field manager, or a plan that named it.
    pub(crate) proven_ours: bool,
    /// Its content was not read, so it is never updated.
    pub(crate) too_intricate: bool,
    /// Of its controlling owner.
    pub(crate) controller: Option<UidHash>,
    pub(crate) content: u64,
    /// A hash per label and annotation, sorted; see [`mark`].
    pub(crate) marks: Arc<[u64]>,
    /// Fingerprints of what we last sent and of what the server made of it, where a webhook made them differ.
    pub(crate) accepted: Option<Box<(u64, u64)>>,
    pub(crate) summary: ArcStr,
    pub(crate) index_keys: Box<[u64]>,
}

// With its two reference counts it then just fits one of the allocator's sizes. The next is a fifth larger.
const _: () = assert!(size_of::<Record>() <= 144);

impl Record {
    pub(crate) fn parse(parts: &Parts, conventions: &Conventions) -> serde_json::Result<Self> {
        let kind = parts.id.kind;
        let meta = &parts.meta;
        let body = if kind.summary.is_some() { parts.content_and_status()? } else { parts.content()? };
        let owner = (conventions.owner_of)(&parts.id, meta);
        let controller = meta.owner_references.iter().find(|reference| reference.controller);
        let by_owner = controller.zip(owner.as_ref()).is_some_and(|(by, owner)| by.kind == owner.kind.kind);
        let marks = if owner.is_some() { marks_of(meta, conventions.manager) } else { Arc::default() };
        let has_our_marks = marks.iter().any(|mark| mark & WRITTEN_BY_US != 0);
        Ok(Self {
            id: parts.id.clone(),
            uid: meta.uid.as_str().into(),
            version: parts.version,
            created: meta.creation_timestamp.unwrap_or(Timestamp::MAX),
            ignored: meta.labels.get(conventions.ignore_label).is_some_and(|value| value == "true"),
            terminating: meta.deletion_timestamp.is_some(),
            indirect: !meta.owner_references.is_empty() && !by_owner,
            // An object without a version was planned, or read from a file, and has no field managers.
            proven_ours: by_owner || has_our_marks || parts.version == 0,
            too_intricate: parts.is_too_intricate(),
            controller: controller.map(|reference| UidHash::of(&reference.uid)),
            // With the content out of sight, any new version may have changed it.
            content: if kind.scope == WatchScope::Metadata { parts.version } else { content_hash(kind, &body) },
            marks,
            accepted: None,
            summary: kind.summary.map(|summary| encode(&summary(meta, &body)).into()).unwrap_or_default(),
            index_keys: index_keys(kind, meta, &body),
            owner,
        })
    }

    /// The kind's summary of the object.
    pub fn summary<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_str(&self.summary).unwrap_or_default()
    }

    /// Whether its controlling owner is an object with another UID, such as a deleted namesake of `resource`.
    pub fn controlled_by_other_than(&self, resource: &Resource) -> bool {
        self.controller.is_some_and(|uid| uid != UidHash::of(&resource.uid))
    }

    /// Whether it is deleted when its owner's plan no longer names it. Labels alone are no reason, since tools such as
    /// `kubectl expose` copy them.
    pub fn is_prunable(&self) -> bool {
        self.proven_ours && !(self.ignored || self.terminating || self.indirect)
    }

    /// The bytes of it that a tenant can make many of.
    pub(crate) fn bulk(&self) -> usize {
        self.summary.len() + size_of_val(&*self.marks) + size_of_val(&*self.index_keys)
    }

    /// Leaves what says whose it is, and whether it has changed.
    pub(crate) fn shed_bulk(&mut self) {
        (self.summary, self.marks, self.index_keys) = Default::default();
    }

    /// A hash of all that a write could put right.
    pub(crate) fn fingerprint(&self) -> u64 {
        hash((self.content, &self.marks, self.controller, &self.uid, self.terminating))
    }
}

fn marks_of(meta: &Meta, manager: &str) -> Arc<[u64]> {
    let mut marks = Vec::new();
    for (section, entries) in [("labels", &meta.labels), ("annotations", &meta.annotations)] {
        let ours = meta.keys_set_by(manager, section);
        for (key, value) in entries {
            marks.push(mark(section, key, value) | if ours.contains(key.as_str()) { WRITTEN_BY_US } else { 0 });
        }
    }
    marks.sort_unstable();
    marks.into()
}
